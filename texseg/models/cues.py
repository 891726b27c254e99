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
FAR = 0.7  # the share of a surround that comes from still wider windows
GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly, and fall in step with no pattern
Named = tuple[str, np.ndarray]  # some planes and their kind


class Cues(NamedTuple):
    """An image, ready to be classified."""

    planes: tuple  # (cues, h, w) float32 for the levels 1, 2, ...
    kinds: np.ndarray  # of each cue, in that order; the cells' own tones come first
    levels: np.ndarray
    image: Quantised
    inside: np.ndarray  # (h, w) whether a cell has a valid pixel
    steps: list[np.ndarray]  # the `squared_steps` down the columns, and down the transpose's


def find_cues(image: Quantised, top: int) -> Cues:
    """Return the cues of the levels from 1 to `top`."""
    usable, cells, measured = usable_pixels(image.valid), [], []
    for bands in plane_groups(image, usable):
        cells.append(COLOUR_GAIN * shrink(bands, 2))
        measured.append(find_features(bands, usable, 2, range(OCTAVES)))
        del bands  # makes room for what follows
    by_level, wider = [], cells[0]
    for level in range(top, 1, -1):
        names, means = joined([block for own in measured for block in cue_blocks(own, level)])
        means = smoothed(means, usable, level)
        tones = means[np.equal(names, "tone")]
        surround = tones if level == top else add_doubled(wider, 0, np.zeros_like(tones))
        wider = FAR * surround + (1 - FAR) * tones
        more, shapes = joined([("shape", shape_of(tones[0])), ("shape", tones - surround)])
        by_level.append((names + more, np.concatenate([means, shapes])))
    del measured, means, shapes, surround, wider
    tones = smoothed(np.concatenate(cells), usable, 1)
    by_level.append(joined([*(("cell", own) for own in cells), ("shape", shape_of(tones[0]))]))
    kinds, planes = zip(*by_level[::-1], strict=True)
    levels = np.repeat(np.arange(top) + 1, [len(own) for own in kinds])
    inside = np.ones(planes[0].shape[1:], bool) if usable is None else shrink(usable, 2) > 0
    steps = [squared_steps(tones, inside), squared_steps(tones.swapaxes(1, 2), inside.T)]
    return Cues(planes, np.concatenate(kinds), levels, image, inside, steps)


def cue_blocks(features: Features, level: int) -> Iterator[Named]:
    """Yield the kinds and planes of the features, and how marked a direction is, whichever."""
    for (kind, _), block in window_blocks(features, level).items():
        if kind == "direction":
            yield "directionality", np.abs(block).mean(axis=0, keepdims=True)
        if kind != "direction" or level >= DIRECTED:
            yield "tone" if kind in ("brightness", "colour") else kind, block


def joined(blocks: list[Named]) -> tuple[list[str], np.ndarray]:
    """Return the kind of each plane, and the planes."""
    return [kind for kind, own in blocks for _ in own], np.concatenate([own for _, own in blocks])


def smoothed(planes: np.ndarray, usable: np.ndarray | None, level: int) -> np.ndarray:
    """Average each window with its neighbours."""
    coverage = None if usable is None else shrink(usable, 2**level)
    means = blur(planes if coverage is None else planes * coverage, BINOMIAL_3)
    if coverage is not None:  # or what is left out would count as a smooth texture
        fill_gaps(means, blur(coverage, BINOMIAL_3))
    return means


def shape_of(plane: np.ndarray) -> np.ndarray:
    """Return the slope, and the sum and the difference of the Hessian's eigenvalues."""
    padded = np.pad(plane, 1, "edge")
    up, down = padded[:-2, 1:-1], padded[2:, 1:-1]
    left, right = padded[1:-1, :-2], padded[1:-1, 2:]
    twist = (padded[2:, 2:] + padded[:-2, :-2] - padded[2:, :-2] - padded[:-2, 2:]) / 2
    slope = np.sqrt((right - left) ** 2 + (down - up) ** 2)
    upright, level = up + down, left + right
    return np.stack(
        [slope, upright + level - 4 * plane, np.sqrt((upright - level) ** 2 + twist**2)]
    )


def squared_steps(tones: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Return the squared change of tone down each column; infinite beside a cell left out."""
    change = np.diff(tones, axis=1)
    squares = np.einsum("cyx,cyx->yx", change, change)
    squares[~(inside[1:] & inside[:-1])] = np.inf
    return np.ascontiguousarray(squares)


def cues_at(cues: Cues, cells: np.ndarray) -> np.ndarray:
    """Return the cues of some cells, (N, cues), interpolated linearly at each level."""
    centres, values = np.array(np.unravel_index(cells, cues.inside.shape), float32) + 0.5, []
    for halvings, planes in enumerate(cues.planes):
        parts, whole = np.modf(np.maximum(centres / 2**halvings - 0.5, 0))
        (y, x), (down, across) = np.stack([whole, whole + 1], 1), np.stack([1 - parts, parts], 1)
        corners = y.astype(np.intp)[:, None], x.astype(np.intp)
        places = np.ravel_multi_index(corners, planes.shape[1:], mode="clip")
        around = planes.reshape(len(planes), -1).take(places, axis=1)
        values.append(np.einsum("cijn,ijn->cn", around, down[:, None] * across))
    return np.vstack(values).T.astype(float, order="C")


def weighted_sums(cues: Cues, weights: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return (sums, h, w) planes for `weights` of (sums, cues), interpolated to the cells."""
    sums = np.tile(offsets[:, None, None], cues.planes[-1].shape[1:])
    for level, planes in reversed(list(enumerate(cues.planes, 1))):
        own = weights[:, cues.levels == level]
        used = own.any(axis=0) if level > 1 else slice(None)  # few are; the cells' are not copied
        sums = add_doubled(sums, 0, product(own[:, used], planes[used]))
    return sums


@kernel
def add_doubled(coarse: np.ndarray, top: int, fine: np.ndarray) -> np.ndarray:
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
    return fine


def some(items: np.ndarray, most: int) -> np.ndarray:
    """Return at most so many items, spread evenly."""
    places = np.sort(np.arange(most) * GOLDEN % 1) * len(items)
    return items if len(items) <= most else items[places.astype(np.intp)]
