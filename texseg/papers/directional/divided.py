"""The end of §2.4: K-means one area at a time (Fig. 4), adding segments until Cd2 is met."""

import itertools
from collections.abc import Callable, Iterable

import numpy as np
from numpy import float32, uint64

from texseg._core.compiled import in_parallel, kernel
from texseg.papers.directional.steps import Area
from texseg.papers.directional.table import AREA, SUMS, L, X, Y, move_pixels

# Neighbouring areas can undo each other's work for ever. Later sweeps only split pixels off.
SWEEPS_WITH_KMEANS = 10

Window = tuple[slice, slice]
Round = tuple[int, bool]  # the passes of one K-means, and whether it met Cd1
KMeans = Callable[[Area], Round]


def cluster_divided(
    image: Area, core: int, overlap: int, kmeans: KMeans, cd2: float
) -> list[Round]:
    """Cluster every area into `image.labels`, and return all their rounds.

    An area also moves the means of pixels beyond its edge, so further sweeps go to the cores
    that hold the farthest pixel of a segment over Cd2.
    """
    height, width = image.labels.shape
    cores = set(np.ndindex(-(-height // core), -(-width // core)))
    rounds: list[Round] = []
    for sweep in itertools.count():
        for turn in turns(cores, core, overlap):
            method = kmeans if sweep < SWEEPS_WITH_KMEANS else None
            image = cluster_turn(image, turn, method, cd2, rounds)
        rows, columns = np.divmod(farthest_pixels(image, cd2), width)
        cores = set(zip(rows // core, columns // core, strict=True))
        if not cores:
            break
    return rounds


def turns(cores: Iterable[tuple[int, ...]], core: int, overlap: int) -> list[list[Window]]:
    """Return the areas of the cores (row, column) in four groups, none of which overlaps itself."""
    groups: list[list[Window]] = [[], [], [], []]
    for i, j in sorted(cores):
        rows, columns = (
            slice(max(k * core - overlap, 0), (k + 1) * core + overlap) for k in (i, j)
        )
        groups[i % 2 * 2 + j % 2].append((rows, columns))
    return groups


def cluster_turn(
    image: Area, turn: list[Window], kmeans: KMeans | None, cd2: float, rounds: list[Round]
) -> Area:
    """Cluster a copy of each area, all from the same state, and write the results back in order."""
    results = {}

    def visit(index: int, _: int) -> None:
        window = turn[index]
        names, inverse = np.unique(image.labels[window], return_inverse=True)
        lab, bins = image.lab[:, *window].copy(), image.bins[window].copy()
        labels, sums = inverse.astype(np.int32).reshape(bins.shape), image.sums[names]
        move_origin(sums, window[0].start, window[1].start)
        area, done = cluster_area(Area(lab, bins, labels, sums), kmeans, cd2)
        move_origin(area.sums, -window[0].start, -window[1].start)
        area.sums[: len(names)] -= image.sums[names]  # a segment may change in several areas
        results[index] = names, area.labels, area.sums, done

    in_parallel(visit, len(turn), 1)
    count, added = len(image.sums), sum(len(r[2]) - len(r[0]) for r in results.values())
    sums = np.concatenate([image.sums, np.zeros((added, SUMS))])
    for index, window in enumerate(turn):
        old_names, labels, gains, done = results[index]
        names = np.concatenate([old_names, count + np.arange(len(gains) - len(old_names))])
        count += len(names) - len(old_names)
        sums[names] += gains
        image.labels[window] = names[labels]
        rounds += done
    return image._replace(sums=sums)


def move_origin(sums: np.ndarray, top: int, left: int) -> None:
    """Count the positions in `sums` from the pixel (top, left)."""
    sums[:, Y] -= top * sums[:, AREA]
    sums[:, X] -= left * sums[:, AREA]


def cluster_area(area: Area, kmeans: KMeans | None, cd2: float) -> tuple[Area, list[Round]]:
    """Run K-means, and add segments, until no pixel is further than Cd2 from its segment's mean.

    K-means can undo what a new centre gained. Once a round has only centres to offer that were
    tried before, the rest are split off without it, which always ends.
    """
    rounds: list[Round] = []
    tried = np.zeros(area.labels.size, bool)
    while True:
        if kmeans:
            rounds.append(kmeans(area))
        farthest = farthest_pixels(area, cd2)
        if not len(farthest):
            return area, rounds
        if tried[farthest].all():
            kmeans = None
        tried[farthest] = True
        area = split_off(area, farthest)


def split_off(area: Area, pixels: np.ndarray) -> Area:
    """Make each of the `pixels` a new segment."""
    sums, labels = np.concatenate([area.sums, np.zeros((len(pixels), SUMS))]), area.labels.copy()
    labels.flat[pixels] = np.arange(len(area.sums), len(sums))
    move_pixels(area.lab, area.bins, 0, area.labels, labels, sums)
    return area._replace(sums=sums)


def farthest_pixels(area: Area, cd2: float) -> np.ndarray:
    """Return the flat index of the farthest pixel of each segment that has one beyond Cd2."""
    means = (area.sums[:, L:AREA] / np.maximum(area.sums[:, AREA, None], 1)).astype(float32)
    worst, pixels = np.full(len(means), cd2 * cd2, float32), np.full(len(means), -1)
    find_farthest(area.lab.reshape(3, -1), area.labels.reshape(-1), means, worst, pixels)
    return pixels[pixels >= 0]


@kernel
def find_farthest(
    lab: np.ndarray, labels: np.ndarray, means: np.ndarray, worst: np.ndarray, pixels: np.ndarray
) -> None:
    for i in range(len(labels)):
        j, squared = uint64(labels[i]), float32(0)
        for plane in range(3):
            gap = lab[plane, i] - means[j, plane]
            squared += gap * gap
        if squared > worst[j]:
            worst[j], pixels[j] = squared, i
