"""The image at halving sizes.

Every level has a frame of one left-out pixel. So a kernel can walk along flat arrays, in which
each neighbour is a fixed step away, and needs no cases for the edges. Kernels here and in the
other steps index with unsigned numbers, as numba's test for negative ones stops vectorising.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, int16, int32, uint8, uint64

from texseg._core.compiled import in_parallel, inline, kernel
from texseg._core.tones import Quantised
from texseg.strokes.bands import VALUES_PER_TASK, planes_of

INSIDE = np.s_[1:-1, 1:-1]  # a level without its frame


class Level(NamedTuple):
    """One size of the image, with its frame."""

    planes: np.ndarray  # (C, H, W) int16, 0 where not valid
    valid: np.ndarray  # (H, W) bool


def levels_of(image: Quantised, strokes: int, least: float) -> list[Level]:
    """Return the image and its halvings, for as long as `least` pixels stay valid."""
    height, width = image.codes.shape[:2]
    valid = np.zeros((height + 2, width + 2), bool)
    valid[INSIDE] = True if image.valid is None else image.valid
    levels = [Level(planes_of(image, valid, strokes), valid)]
    while np.count_nonzero((half := halved(levels[-1])).valid) >= max(least, 2):
        levels.append(half)
    return levels


def halved(level: Level) -> Level:
    """Return the means of the valid pixels in cells of 2 × 2."""
    height, width = ((side + 1) // 2 for side in level.valid[INSIDE].shape)
    valid = np.zeros((height + 2, width + 2), bool)
    planes = np.zeros((len(level.planes), *valid.shape), int16)
    arguments = (level.planes, level.valid.view(uint8)), (planes, valid)
    in_parallel(halve_rows, height, VALUES_PER_TASK // (len(planes) * width), *arguments)
    return Level(planes, valid)


@inline
def cell_sum(plane: np.ndarray, y: int, x: int) -> int32:
    top, bottom = uint64(2 * y + 1), uint64(2 * y + 2)
    left, right = uint64(2 * x + 1), uint64(2 * x + 2)
    return int32(plane[top, left] + plane[top, right] + plane[bottom, left] + plane[bottom, right])


@kernel
def halve_rows(top: int, bottom: int, level: tuple, half: tuple) -> None:
    (planes, valid), (means, half_valid) = level, half
    for c in range(len(planes)):
        plane = planes[c]
        for y in range(top, bottom):
            for x in range(half_valid.shape[1] - 2):
                count = float32(cell_sum(valid, y, x))
                mean = float32(cell_sum(plane, y, x)) / (count if count else float32(1))
                means[c, uint64(y + 1), x + 1], half_valid[uint64(y + 1), x + 1] = mean, count > 0


def doubled(labels: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Return a level's labels on the next finer level, whose valid pixels are `valid`."""
    finer = np.zeros(valid.shape, labels.dtype)
    height, width = valid[INSIDE].shape
    in_parallel(double_rows, height, VALUES_PER_TASK // width, labels, valid, finer)
    return finer


@kernel
def double_rows(
    top: int, bottom: int, labels: np.ndarray, valid: np.ndarray, finer: np.ndarray
) -> None:
    for y in range(top, bottom):
        row, cell_row = uint64(y + 1), uint64(y // 2 + 1)
        for x in range(labels.shape[1] - 2):
            label, left, right = labels[cell_row, x + 1], uint64(2 * x + 1), uint64(2 * x + 2)
            finer[row, left] = label * valid[row, left]
            finer[row, right] = label * valid[row, right]
