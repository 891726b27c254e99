"""The sizes at which an image is looked at, and its features on windows of those sizes."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import distance_transform_edt

from texseg._core.filters import BINOMIAL_3, blur, shrink
from texseg.features import Block, Features, window_blocks

WINDOWS_ACROSS = 6.4  # the smallest region is this many windows wide, to within √2
MOST_WINDOWS = 1 << 18
SMALL_SCALE = 20  # pixels; texture hardly shows in less, so small images get fewer regions
EMPTY_OCTAVE = 0.35  # a level with less than this share of the next one's detail is enlargement
COVERED = 0.6  # a window counts if it is this well covered, against those around it


class Windows(NamedTuple):
    """Features on a grid of square windows."""

    features: np.ndarray  # (D, h, w) float32; a window that is not valid copies the nearest
    occupied: np.ndarray  # (h, w) bool: the window holds a pixel that counts
    valid: np.ndarray  # (h, w) bool: it holds enough of them
    level: int  # a window is 2**level pixels wide
    blocks: list[Block]  # of each feature


def default_scale(shape: tuple[int, ...], valid: np.ndarray | None) -> float:
    """Return a tenth of the side of the area that counts, and at most a quarter of a strip."""
    side = np.sqrt(occupied(valid, shape, 3).mean() * shape[0] * shape[1])
    narrow = max(min(shape[:2]) / 4, side / 30)
    return float(min(np.clip(SMALL_SCALE, side / 10, side / 5), narrow))


def occupied(valid: np.ndarray | None, shape: tuple[int, ...], level: int) -> np.ndarray:
    """Tell which windows of a level hold a pixel that counts."""
    if valid is None:
        return np.ones([-(-n // 2**level) for n in shape[:2]], bool)
    return shrink(valid.astype(np.float32), 2**level) > 0 if level else valid


def window_level(shape: tuple[int, ...], scale: float) -> int:
    """Return the level of the windows that suit regions `scale` pixels wide."""
    least = np.ceil(np.log2(shape[0] * shape[1] / MOST_WINDOWS) / 2)
    return int(max(np.rint(np.log2(scale / WINDOWS_ACROSS)), least, 0))


def first_octave(plane: np.ndarray, level: int) -> int:
    """Return how often a plane can be halved without loss: once if it was enlarged twice."""
    detail = []
    for _ in range(level - 1):
        even = plane[: len(plane) // 2 * 2, : plane.shape[1] // 2 * 2]
        step = 2 * (len(even) // 256 | 1)
        change = even[::step] - even[1::step]
        detail.append(np.abs(change[:, ::2] - change[:, 1::2]).mean() if even.size else 0.0)
        plane = shrink(plane, 2)
    jumps = [i for i in range(1, len(detail)) if max(detail[:i]) < EMPTY_OCTAVE * detail[i]]
    return max(jumps, default=0)


def windows_of(features: Features, level: int, pixels: np.ndarray | None) -> Windows:
    """Stack the features on the windows of a level; `pixels` are those that count."""
    named = window_blocks(features, level).items()
    stack = np.concatenate([planes for _, planes in named])
    valid = held = occupied(pixels, np.multiply(stack.shape[1:], 2**level), level)
    if features.coverage is not None:
        coverage = shrink(features.coverage, 2 ** (level - features.level))
        valid = held & (coverage > COVERED * blur(coverage, BINOMIAL_3))
    blocks = [block for block, planes in named for _ in planes]
    return Windows(from_nearest(stack, valid), held, valid, level, blocks)


def from_nearest(planes: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Give each place that is not `known` the values of the nearest one that is."""
    if known.all():
        return planes
    y, x = distance_transform_edt(~known, return_distances=False, return_indices=True)
    return np.ascontiguousarray(planes[..., y, x])
