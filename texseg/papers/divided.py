"""Divided K-means (Fig. 4), and the adding of segments until Cd2 is met."""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy import uint64

from texseg._core import kmeans
from texseg._core.compiled import in_parallel, kernel
from texseg._core.kmeans import AREA, ENTRIES, OUT_OF_REACH, SIDE, SUMS, A, B, L, Weights, X
from texseg._core.regions import rename

# K-means can undo what a new centre gained. After this many rounds in an area, or visits to it,
# the farthest pixels are split off without K-means, which always ends.
PATIENCE = 40

Area = tuple[slice, slice]
Rounds = list[tuple[int, bool]]  # the passes of each, and whether it met Cd1


@dataclass
class State:
    """An image, its segments so far, and the rules for them."""

    lab: np.ndarray
    bins: np.ndarray
    labels: np.ndarray
    sums: np.ndarray
    weights: Weights
    limit: float  # Cd2
    tolerance: float  # Cd1


class Visit(NamedTuple):
    """What the clustering of one area gave."""

    labels: np.ndarray  # indices into `gains`
    names: np.ndarray  # the image's numbers for the segments that were there before
    gains: np.ndarray  # the change in those segments' sums, then the sums of the new ones
    rounds: Rounds


def area_groups(shape: tuple[int, ...], core: int, overlap: int) -> list[list[Area]]:
    """Return the areas, which are cores with their overlaps, in groups that share no pixel."""
    rows, columns = (
        [slice(max(at - overlap, 0), min(at + core + overlap, side)) for at in range(0, side, core)]
        for side in shape[:2]
    )
    return [[(r, c) for r in rows[i::2] for c in columns[j::2]] for i in (0, 1) for j in (0, 1)]


def cluster_divided(state: State, core: int, overlap: int, max_passes: int) -> Rounds:
    """Cluster every area, each after some of its neighbours; return all their rounds.

    An area also moves the means of pixels beyond its edge, so areas that Cd2 no longer
    holds in are clustered again.
    """
    count = len(state.sums)
    rounds: Rounds = []
    visits: dict[int, Visit] = {}

    def visit(index: int, _: int, group: list[Area], sweep: int) -> None:
        if sweep == 0 or breaks_limit(state, group[index]):
            visits[index] = cluster_area(state, group[index], max_passes if sweep < PATIENCE else 0)

    for sweep in itertools.count():
        rounds_before = len(rounds)
        for group in area_groups(state.labels.shape, core, overlap):
            in_parallel(visit, len(group), 1, group, sweep)
            for index in sorted(visits):
                labels, names, gains, area_rounds = visits.pop(index)
                names = np.concatenate([names, count + np.arange(len(gains) - len(names))])
                count = max(count, names.max() + 1)
                if count > len(state.sums):
                    state.sums = lengthened(state.sums, 3 * count // 2 - len(state.sums))
                state.sums[names] += gains
                state.labels[group[index]] = rename(labels, names)
                rounds += area_rounds
        if len(rounds) == rounds_before:
            break
    return rounds


def cluster_area(state: State, area: Area, max_passes: int) -> Visit:
    """Cluster one area among the segments that reach into it, adding more until Cd2 is met.

    Pixels outside the area keep their labels, and still count in their segments' sums.
    """
    lab, bins, corner = state.lab, state.bins, (area[0].start, area[1].start)
    labels = state.labels[area].copy()
    names = number_from_zero(labels.reshape(-1))
    sums = state.sums[names]
    table = np.empty((ENTRIES, len(sums)), np.float32)
    kmeans.record_all(0, len(sums), sums, state.weights, table)
    blocks = stale_blocks(area)
    rounds: Rounds = []
    while True:
        rules = state.weights, state.tolerance, max_passes if len(rounds) < PATIENCE else 0
        rounds.append(kmeans.settle(lab, bins, labels, blocks, sums, table, *rules))
        farthest = farthest_pixels(lab, labels, corner, sums, state.limit)
        if not len(farthest):
            break
        sums = lengthened(sums, len(farthest))
        kmeans.split_off(lab, bins, labels, corner, farthest, sums)
        unrecorded = np.zeros((ENTRIES, len(farthest)), np.float32)
        unrecorded[X] = OUT_OF_REACH
        table = np.concatenate([table, unrecorded], axis=1)
    sums[: len(names)] -= state.sums[names]
    return Visit(labels, names, sums, rounds)


def breaks_limit(state: State, area: Area) -> bool:
    """Tell whether a pixel of the area is further than Cd2 from its segment's mean."""
    labels, corner = state.labels[area].copy(), (area[0].start, area[1].start)
    sums = state.sums[number_from_zero(labels.reshape(-1))]
    return len(farthest_pixels(state.lab, labels, corner, sums, state.limit)) > 0


def lengthened(sums: np.ndarray, more: int) -> np.ndarray:
    """Return the sums followed by `more` empty segments."""
    return np.concatenate([sums, np.zeros((more, SUMS))])


def stale_blocks(area: Area) -> np.ndarray:
    """Return the area's blocks as `kmeans.settle` takes them, all still to be judged."""
    tops, lefts = (np.arange(side.start, side.stop, SIDE) for side in area)
    blocks = np.empty((4, len(tops), len(lefts)), np.float32)
    blocks[0], blocks[1], blocks[2], blocks[3] = lefts, tops[:, None], 200, 1
    return blocks.reshape(4, -1)


@kernel
def number_from_zero(labels: np.ndarray) -> np.ndarray:
    """Renumber labels in place, in order of appearance, and return the old numbers."""
    size = 2 << int(np.log2(len(labels)) + 1)  # of a hash table
    slots, names = np.full(size, -1, np.int32), np.empty(len(labels), np.int32)
    count = 0
    for i in range(len(labels)):
        at = labels[i] * 40503 & (size - 1)
        while slots[at] >= 0 and names[slots[at]] != labels[i]:
            at = (at + 1) & (size - 1)
        if slots[at] < 0:
            slots[at], names[count] = count, labels[i]
            count += 1
        labels[i] = slots[at]
    return names[:count]


@kernel
def farthest_pixels(
    lab: np.ndarray, labels: np.ndarray, corner: tuple[int, int], sums: np.ndarray, limit: float
) -> np.ndarray:
    """Return the flat index of the farthest pixel of each segment that has one beyond `limit`."""
    means, pixels = np.empty((len(sums), 4), np.float32), np.full(len(sums), -1)
    for k in range(len(sums)):  # the mean colour, then the squared ΔE to beat
        means[k, 0], means[k, 1] = sums[k, L] / sums[k, AREA], sums[k, A] / sums[k, AREA]
        means[k, 2], means[k, 3] = sums[k, B] / sums[k, AREA], limit * limit
    height, width = labels.shape
    for y in range(height):
        row = uint64(corner[0] + y)
        for x in range(width):
            j, column = uint64(labels[y, x]), uint64(corner[1] + x)
            dl, da = lab[0, row, column] - means[j, 0], lab[1, row, column] - means[j, 1]
            db = lab[2, row, column] - means[j, 2]
            if dl * dl + da * da + db * db > means[j, 3]:
                means[j, 3], pixels[j] = dl * dl + da * da + db * db, y * width + x
    found = 0
    for k in range(len(sums)):
        pixels[found] = pixels[k]
        found += pixels[k] >= 0
    return pixels[:found]
