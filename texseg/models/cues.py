"""What a fitted model sees of an image: the features of each band, on windows of every size.

A window of level i is 2**i pixels wide, and one of level 1 is a cell. A weighted sum of cues is
taken at each cue's own level and enlarged afterwards, which spares enlarging every cue.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy import float32

from texseg._core.compiled import kernel
from texseg._core.filters import BINOMIAL_3, blur, product, shrink
from texseg._core.tones import Quantised
from texseg.features import (
    COLOUR_GAIN,
    Features,
    fill_gaps,
    find_features,
    plane_groups,
    usable_pixels,
    window_blocks,
)

OCTAVES = 4  # wavelengths up to 32 pixels
DIRECTED = 3  # the level from which each direction is a cue; below, they cost much and add little


class Cues(NamedTuple):
    """An image, ready to be classified."""

    planes: tuple  # (cues, h, w) float32 for level 1, which is tones and then ridges, 2, ...
    kinds: np.ndarray  # of each cue, in that order
    levels: np.ndarray
    image: Quantised
    inside: np.ndarray  # (h, w) whether a cell has a valid pixel


def find_cues(image: Quantised, top: int) -> Cues:
    """Return the cues of the levels from 1 to `top`."""
    usable = usable_pixels(image.valid)
    tones, measured, by_level = [], [], []
    for bands in plane_groups(image, usable):
        tones.append(("tone", COLOUR_GAIN * shrink(bands, 2)))
        measured.append(find_features(bands, usable, 2, range(OCTAVES)))
        del bands  # this and the next make room for what follows
    for level in range(2, top + 1):
        blocks = [block for features in measured for block in cue_blocks(features, level)]
        by_level.append(smoothed(blocks, usable, level))
    del measured
    planes, kinds = zip(smoothed(tones, usable, 1), *by_level, strict=True)
    levels = np.repeat(np.arange(top) + 1, [len(own) for own in kinds])
    inside = np.ones(planes[0].shape[1:], bool) if usable is None else shrink(usable, 2) > 0
    return Cues(planes, np.concatenate(kinds), levels, image, inside)


def cue_blocks(features: Features, level: int) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the kinds and planes of the features, and how marked a direction is, whichever."""
    for (kind, _), block in window_blocks(features, level).items():
        if kind == "direction":
            yield "directionality", np.abs(block).mean(axis=0, keepdims=True)
        if kind != "direction" or level >= DIRECTED:
            yield "tone" if kind in ("brightness", "colour") else kind, block


def smoothed(blocks: list[tuple[str, np.ndarray]], usable: np.ndarray | None, level: int) -> tuple:
    """Average each window with its neighbours; add how far each tone stands out, its "ridge"."""
    kinds = np.array([kind for kind, block in blocks for _ in block])
    planes = np.concatenate([block for _, block in blocks])
    coverage = None if usable is None else shrink(usable, 2**level)
    means = blur(planes if coverage is None else planes * coverage, BINOMIAL_3)
    if coverage is not None:  # or what is left out would count as a smooth texture
        fill_gaps(means, blur(coverage, BINOMIAL_3))
    ridges = planes[kinds == "tone"] - means[kinds == "tone"]
    return np.concatenate([means, ridges]), np.append(kinds, ["ridge"] * len(ridges))


def cues_at(cues: Cues, cells: np.ndarray) -> np.ndarray:
    """Return the cues of some cells, (N, cues), interpolated linearly at each level."""
    centres = np.array(np.unravel_index(cells, cues.inside.shape)) + 0.5
    values = [np.empty((len(cells), len(planes))) for planes in cues.planes]
    for halvings, planes in enumerate(cues.planes):
        interpolate(planes, np.maximum(centres / 2**halvings - 0.5, 0), values[halvings])
    return np.hstack(values)


@kernel
def interpolate(planes: np.ndarray, places: np.ndarray, values: np.ndarray) -> None:
    for n in range(len(values)):
        y, x = int(places[0, n]), int(places[1, n])
        below, right = min(y + 1, planes.shape[1] - 1), min(x + 1, planes.shape[2] - 1)
        down, across = places[0, n] - y, places[1, n] - x
        for i in range(len(planes)):
            upper = (1 - across) * planes[i, y, x] + across * planes[i, y, right]
            lower = (1 - across) * planes[i, below, x] + across * planes[i, below, right]
            values[n, i] = (1 - down) * upper + down * lower


def weighted_sums(cues: Cues, weights: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return (sums, h, w) planes for `weights` of (sums, cues), interpolated to the cells."""
    sums = np.tile(offsets[:, None, None], cues.planes[-1].shape[1:])
    for level, planes in reversed(list(enumerate(cues.planes, 1))):
        coarser, sums = sums, product(weights[:, cues.levels == level], planes)
        add_doubled(coarser, 0, sums)
    return sums


@kernel
def add_doubled(coarse: np.ndarray, top: int, fine: np.ndarray) -> None:
    """Interpolate planes linearly to twice their size, and add their rows from `top` to `fine`."""
    count, height, width = coarse.shape
    line, row = np.empty(width + 2, float32), np.empty(2 * width, float32)
    near, far = float32(0.75), float32(0.25)
    for k in range(count):
        for y in range(top, top + fine.shape[1]):
            other = min(max(y // 2 + 2 * (y % 2) - 1, 0), height - 1)
            for x in range(width):
                line[x + 1] = near * coarse[k, y // 2, x] + far * coarse[k, other, x]
            line[0], line[width + 1] = line[1], line[width]
            for x in range(width):
                row[2 * x] = near * line[x + 1] + far * line[x]
                row[2 * x + 1] = near * line[x + 1] + far * line[x + 2]
            for x in range(fine.shape[2]):
                fine[k, y - top, x] += row[x]
