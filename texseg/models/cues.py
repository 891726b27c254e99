"""What a fitted model sees of an image: the features of each band, on windows of every size.

A window of level i is 2**i pixels wide, and one of level 1 is a cell. A weighted sum of cues is
taken at each cue's own level and enlarged afterwards, which spares enlarging every cue.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy import float32
from scipy.spatial.distance import cdist

from texseg._core.compiled import kernel
from texseg._core.filters import BINOMIAL_3, blur, product, shrink
from texseg._core.image import WHITES, Raster, crop_to_valid
from texseg._core.tones import Quantised
from texseg.features import (
    COLOUR_GAIN,
    FAINT,
    Features,
    fill_gaps,
    find_features,
    plane_groups,
    usable_pixels,
    window_blocks,
)

OCTAVES = 4  # wavelengths up to 32 pixels
DIRECTED = 3  # the level from which each direction is a cue; below, they cost much and add little
GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly, and fall in step with no pattern
PATCH, LATTICE, PROBES = 16, 24, 200  # pixels a side; patches a side; patches probed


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
    centres, values = np.array(np.unravel_index(cells, cues.inside.shape)) + 0.5, []
    for halvings, planes in enumerate(cues.planes):
        parts, whole = np.modf(np.maximum(centres / 2**halvings - 0.5, 0))
        (down, across), (y, x) = parts, whole.astype(np.intp)
        below, right = (
            np.minimum(y + 1, planes.shape[1] - 1),
            np.minimum(x + 1, planes.shape[2] - 1),
        )
        upper = (1 - across) * planes[:, y, x] + across * planes[:, y, right]
        lower = (1 - across) * planes[:, below, x] + across * planes[:, below, right]
        values.append((1 - down) * upper + down * lower)
    return np.vstack(values, dtype=float).T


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


def some(items: np.ndarray, most: int) -> np.ndarray:
    """Return at most so many items, spread evenly."""
    places = np.sort(np.arange(most) * GOLDEN % 1) * len(items)
    return items if len(items) <= most else items[places.astype(np.intp)]


def lattice(image: Any) -> Any:
    """Return evenly spread rows and columns of patches as one small image; lazily for Dask."""
    rows, columns = (
        (some(np.arange(max(n // PATCH, 1)), LATTICE)[:, None] * PATCH + range(PATCH)).ravel() % n
        for n in image.shape[:2]
    )
    return image[rows][:, columns]


def probe(raster: Raster) -> np.ndarray:
    """Return (N, C, 1 + scales): some patches' mean and detail at each scale, in the image's units.

    These follow a change of exposure by arithmetic, so many readings can be tried on them.
    """
    bands, valid, _ = crop_to_valid(raster)[0]
    values = lattice(bands).astype(float)
    if valid is not None:
        values[~lattice(valid)] = np.nan
    patches = values.reshape(-1, PATCH, values.shape[1] // PATCH, PATCH, values.shape[2])
    shown = ~np.isnan(patches[..., 0]).all(axis=(1, 3))
    y, x = some(np.argwhere(shown), PROBES).T
    means, details = np.ma.masked_invalid(patches[y, :, x]), []
    while (side := means.shape[1] // 2) > 0:
        quarters = means.reshape(len(y), side, 2, side, 2, bands.shape[2])
        means = quarters.mean(axis=(2, 4))
        details.append(np.abs(quarters - means[:, :, None, :, None]).mean(axis=(1, 2, 3, 4)))
    return np.stack([means[:, 0, 0].data, *(detail.data for detail in details)], axis=2)


def looks(probes: np.ndarray, ranges: np.ndarray) -> np.ndarray:
    """Return (N, D) tones and log details of probes, given the bands' black and white."""
    black, span = ranges[:, :1], np.diff(ranges) + 1e-30
    tones = COLOUR_GAIN * (probes[..., :1] - black) / span
    return np.dstack([tones, np.log(probes[..., 1:] / span + FAINT)]).reshape(len(probes), -1)


def novelty(probes: np.ndarray, ranges: np.ndarray, known: np.ndarray) -> float:
    """Return how far the probes lie from the examples' looks, against those from each other."""

    def distance(points: np.ndarray, rank: int) -> float:
        return float(np.median(np.sort(cdist(points, known))[:, min(rank, len(known) - 1)]))

    return distance(looks(probes, ranges), 2) / (distance(known, 3) + 0.1)


def best_ranges(probes: np.ndarray, ranges: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Return the examples' black and white, unless others make an image clearly more like them."""
    units = np.divide(WHITES, WHITES[np.searchsorted(WHITES[:-1], 0.8 * ranges.max())])
    gains = np.r_[1, units[units != 1]]
    costs = [novelty(probes, gain * ranges, known) * (1 if gain == 1 else 1.2) for gain in gains]
    return gains[np.argmin(costs)] * ranges
