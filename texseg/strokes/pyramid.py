"""The image as planes at halving sizes.

Every level has a frame of one left-out pixel. So a kernel can walk along flat arrays, in which
each neighbour is a fixed step away, and needs no cases for the edges. Kernels here and in the
other steps index with unsigned numbers, as numba's test for negative ones stops vectorising.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import float32, int16, int32, uint8, uint64

from texseg._core.compiled import in_parallel, inline, kernel
from texseg._core.tones import Quantised, opponent_colours

INSIDE = np.s_[1:-1, 1:-1]  # a level without its frame
WHITE = 1000  # a plane's units from black to white
SHARED_PLANES = 3  # the most patterns that bands other than RGB are taken to share
LEAST_SIGNAL = 0.04  # a band of pure noise counts as this share of a clean one
SAMPLE = 4096  # pixels from which patterns and noise are measured
VALUES_PER_TASK = 1 << 19  # so many stay in the processor's cache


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


def planes_of(image: Quantised, valid: np.ndarray, strokes: int) -> np.ndarray:
    """Return int16 planes of the framed shape of `valid`, which are 0 where it is false."""
    height, width, bands = image.codes.shape
    shared = 0 if image.is_rgb else min(bands // 2, SHARED_PLANES)
    planes = np.zeros((shared + bands, *valid.shape), int16)
    tones = np.rint(image.tones * (WHITE / 3 if image.is_rgb else WHITE)).astype(int16)

    def fill(top: int, bottom: int) -> None:
        look_up(top, bottom, image.codes, tones, image.is_rgb, planes[shared:])
        if image.valid is not None:
            planes[:, top + 1 : bottom + 1] *= valid[top + 1 : bottom + 1]

    in_parallel(fill, height, VALUES_PER_TASK // (bands * width))
    if shared:
        half_stroke = math.ceil(math.sqrt(np.count_nonzero(valid) / strokes) / 2)
        balance(planes.reshape(len(planes), -1), valid.ravel(), shared, half_stroke)
    return planes


@kernel
def look_up(
    top: int, bottom: int, codes: np.ndarray, tones: np.ndarray, is_rgb: bool, planes: np.ndarray
) -> None:
    for y in range(uint64(top), uint64(bottom)):
        row = y + uint64(1)
        if is_rgb:  # lightness and two opponent colours, in which objects' borders show better
            for x in range(codes.shape[1]):
                red, green = tones[0, codes[y, x, 0]], tones[0, codes[y, x, 1]]
                light, redness, yellowness = opponent_colours(red, green, tones[0, codes[y, x, 2]])
                planes[0, row, x + 1] = light
                planes[1, row, x + 1], planes[2, row, x + 1] = 2 * redness, 2 * yellowness
        else:
            for band in range(len(planes)):
                for x in range(codes.shape[1]):
                    planes[band, row, x + 1] = tones[band, codes[y, x, band]]


def balance(planes: np.ndarray, valid: np.ndarray, shared: int, lag: int) -> None:
    """Damp the noisy bands, and move their main components into the first `shared` flat planes.

    Neither noise nor what the bands share, such as shading, may drown what one band shows.
    """
    gains, axes, scales = main_components(planes[shared:], valid, shared, lag)

    def split(start: int, stop: int) -> None:
        bands = np.rint(gains * planes[shared:, start:stop])
        components = axes @ bands
        planes[:shared, start:stop] = scales * components
        planes[shared:, start:stop] = bands - axes.T @ components

    in_parallel(split, len(valid), VALUES_PER_TASK // 4 // len(planes))


def main_components(bands: np.ndarray, valid: np.ndarray, count: int, lag: int) -> list[np.ndarray]:
    """Return each band's gain, the leading axes, and the scales that make each count as one band.

    Signal is what pixels `lag` apart have in common; the rest is noise.
    """
    left = np.flatnonzero(valid[:-lag] & valid[lag:])
    left = left[:: len(left) // SAMPLE + 1]
    centre = np.rint(bands[:, left].sum(axis=1, keepdims=True) / max(len(left), 1))
    first, second = bands[:, left] - centre, bands[:, left + lag] - centre
    signal, total = first @ second.T, (first * first).sum(axis=1)
    gains = np.sqrt(np.clip((signal.diagonal() + 1) / (total + 1), LEAST_SIGNAL, 1))[:, None]
    signal = gains * gains.T * (signal + signal.T)
    variances, axes = np.linalg.eigh(signal)
    one_band = max(signal.diagonal().max(), 1)
    scales = np.sqrt(one_band / np.maximum(variances[::-1][:count, None], one_band))
    # On a binary grid the products with whole numbers are exact, and so alike on any processor.
    return [np.rint(factors * 4096) / 4096 for factors in (gains, axes.T[::-1][:count], scales)]
