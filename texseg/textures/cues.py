"""What a fitted model sees of an image: features on windows of every size, down to cells.

A cell is a window of level 1, two pixels wide. A weighted sum of cues is taken at each cue's own
level and interpolated afterwards, so the cues of a level are never enlarged.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32

from texseg._core.compiled import in_parallel, kernel
from texseg._core.filters import BINOMIAL_3, FILTERED_AT_ONCE, blur, shrink
from texseg._core.tones import Quantised
from texseg.textures.features import FAINT, measure, window_features
from texseg.textures.planes import plane_groups, usable_pixels

SPANS = (1, 2, 3)
WIDE = (2, 4, 5, 6, 7)
WSPAN = 3
KINDS = ("brightness", "colour", "contrast", "energy", "direction", "aniso")


class Cues(NamedTuple):
    """An image, ready to be classified."""

    levels: list[np.ndarray]  # (cues, h, w) float32 for level 1, 2, ...
    kinds: list[str]  # of each cue, in that order
    brightness: np.ndarray  # (H, W)
    tones: np.ndarray  # (planes, h, w) of the cells
    valid: np.ndarray | None  # (H, W)


def find_cues(image: Quantised, top: int) -> Cues:
    """Return the cues of the levels from 1 to `top`."""
    usable = usable_pixels(image.valid)
    planes, *others = plane_groups(image, usable)
    if others:
        planes = np.concatenate([planes, planes, *others])
        planes[0] = planes[1:].mean(axis=0)
    measures = measure(planes, usable, 2, range(top))
    tones = shrink(planes, 2)
    levels, kinds = [], []
    plane, coverage = planes[:1], usable
    pools: list[np.ndarray] = []
    detail = plane - blur(plane, BINOMIAL_3)
    for level in range(1, top + 1):
        size = np.abs(detail) if coverage is None else np.abs(detail) * coverage
        fresh = np.concatenate([shrink(size, 2), shrink(size * detail, 2), shrink(size, 2, True)])
        pools = [fresh] + [shrink(pool, 2) for pool in pools[: max(SPANS) - 1]]
        pools = [blur(pool, BINOMIAL_3) for pool in pools]
        plane = shrink(plane - detail, 2)
        detail = plane - blur(plane, BINOMIAL_3)
        coverage = None if coverage is None else shrink(coverage, 2)
        blocks = [("ridge", detail)]
        for span, pool in enumerate(pools, 1):
            if span in SPANS:
                blocks += [
                    ("edge", np.log(pool[:1] + FAINT)),
                    ("skew", pool[1:2] / (pool[2] + FAINT**2)),
                ]
        if level == 1:
            blocks += [("brightness", 4 * tones[:1])] + [("colour", 4 * tones[1:])]
        else:
            for name, block in window_features(measures, level).items():
                if name.kind in KINDS and (
                    not name.wavelength or level in WIDE and name.wavelength << WSPAN >= 4 << level
                ):
                    blocks.append((name.kind, block))
                    if name.kind == "direction" and "aniso" in KINDS:
                        blocks.append(("aniso", np.abs(block).mean(0, keepdims=True)))
        levels.append(np.concatenate([block for _, block in blocks]))
        kinds += [kind for kind, block in blocks for _ in block]
    return Cues(levels, kinds, planes[0], tones, image.valid)


def cues_at(cues: Cues, cells: np.ndarray) -> np.ndarray:
    """Return the cues of some cells, (N, cues); `cells` is (2, N) rows and columns."""
    samples, first = np.empty((cells.shape[1], len(cues.kinds))), 0
    for halvings, planes in enumerate(cues.levels):
        interpolate(planes, np.maximum((cells + 0.5) / 2**halvings - 0.5, 0), first, samples)
        first += len(planes)
    return samples


@kernel
def interpolate(planes: np.ndarray, places: np.ndarray, first: int, samples: np.ndarray) -> None:
    for n in range(len(samples)):
        y, x = int(places[0, n]), int(places[1, n])
        below, right = min(y + 1, planes.shape[1] - 1), min(x + 1, planes.shape[2] - 1)
        down, across = places[0, n] - y, places[1, n] - x
        for i in range(len(planes)):
            upper = (1 - across) * planes[i, y, x] + across * planes[i, y, right]
            lower = (1 - across) * planes[i, below, x] + across * planes[i, below, right]
            samples[n, first + i] = (1 - down) * upper + down * lower


def weighted_sums(cues: Cues, weights: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return `cues_at(all cells) @ weights + offsets` as (sums, h, w) planes."""
    sums, last = np.tile(offsets[:, None, None], cues.levels[-1].shape[1:]), len(weights)
    for planes in reversed(cues.levels):
        coarser, sums = sums, np.empty((len(offsets), *planes.shape[1:]), float32)
        own, last = weights[last - len(planes) : last], last - len(planes)
        step = FILTERED_AT_ONCE // planes[:, 0].size
        in_parallel(add_level, planes.shape[1], step, planes, own, coarser, sums)
    return sums


@kernel
def add_level(
    top: int,
    bottom: int,
    planes: np.ndarray,
    weights: np.ndarray,
    coarser: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Interpolate the coarser sums to twice their size, and add the weighted planes."""
    height, width = coarser.shape[1:]
    line, near, far = np.empty(width + 2, float32), float32(0.75), float32(0.25)
    row = np.empty(2 * width, float32)
    for y in range(top, bottom):
        other = min(max(y // 2 + 2 * (y % 2) - 1, 0), height - 1)
        for k in range(len(sums)):
            for x in range(width):
                line[x + 1] = near * coarser[k, y // 2, x] + far * coarser[k, other, x]
            line[0], line[width + 1] = line[1], line[width]
            for x in range(width):
                row[2 * x] = near * line[x + 1] + far * line[x]
                row[2 * x + 1] = near * line[x + 1] + far * line[x + 2]
            for i in range(len(planes)):
                weight = weights[i, k]
                for x in range(sums.shape[2]):
                    row[x] += weight * planes[i, y, x]
            for x in range(sums.shape[2]):
                sums[k, y, x] = row[x]
