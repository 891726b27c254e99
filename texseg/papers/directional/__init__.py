"""Kasao and Nakajima's K-means with texture directionality."""

import itertools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy import float32
from numpy.typing import ArrayLike

from texseg._core.checks import check_count, check_number
from texseg._core.compiled import in_parallel
from texseg._core.labels import renumber
from texseg._core.tones import cielab
from texseg.papers.directional.kernels import (
    AREA,
    SUMS,
    Area,
    L,
    X,
    Y,
    checked_weights,
    direction_bins,
    move_pixels,
    run_kmeans,
    segment_sums,
)

# Neighbouring areas can undo each other's work for ever. Later sweeps only split pixels off.
SWEEPS_WITH_KMEANS = 10

Window = tuple[slice, slice]
Round = tuple[int, bool]  # the passes of one K-means, and whether it met Cd1
KMeans = Callable[[Area], Round]


@dataclass(frozen=True)
class Constants:
    """The directional paper's thresholds, and the constants that it leaves out.

    Parameters
    ----------
    tolerance : float, above 0
        Cd1: a round of K-means ends when every H′ is below it (step 4).
    weak_edge : int, 0 to 15
        A pixel with db up to this has no direction (§2.3).
    plain_share : float, at least 0
        The 1/10 of N16/10: a segment's direction must outnumber this share of its plain pixels.
    log_base : float, above 1
        The base of the logarithm in eq. 2. The paper gives neither it nor any of the following.
    spacing : int, at least 1
        Side of the first rectangles, in pixels (step 1).
    space : float, 0.001 to 1000
        kx = ky of eq. 17 and 23, beside colour weights of 1. Lower values let segments scatter.
    core : int, 8 to 1024
        Side of a core (Fig. 4). One as large as the image gives undivided K-means.
    overlap : int, 0 to half of `core`
        Width of the overlap around a core.
    max_passes : int, at least 1
        The most passes of steps 2 to 4 in a round, since segments can swap pixels for ever.
    """

    tolerance: float = 1.0
    weak_edge: int = 1
    plain_share: float = 0.1
    log_base: float = math.e
    spacing: int = 12
    space: float = 0.3
    core: int = 48
    overlap: int = 8
    max_passes: int = 30

    def __post_init__(self) -> None:
        check_number("tolerance", self.tolerance, 0, 1e6, ends=False)
        check_count("weak_edge", self.weak_edge, 0, 15)
        check_number("plain_share", self.plain_share, 0, 1e6)
        check_number("log_base", self.log_base, 1, 100, ends=False)
        check_count("spacing", self.spacing)
        check_number("space", self.space, 1e-3, 1e3)
        check_count("core", self.core, 8, 1024)
        check_count("overlap", self.overlap, 0, self.core // 2)
        check_count("max_passes", self.max_passes)


DEFAULTS = Constants()


class Run(NamedTuple):
    """A segmentation, and how its K-means went. A round is one K-means in one area."""

    labels: np.ndarray
    rounds: int
    passes: int
    capped: int  # rounds that reached `max_passes` before every H′ was below Cd1


def directional_kmeans(
    image: ArrayLike,
    *,
    k1: float = 6.0,
    k2: float = 0.9,
    max_deviation: float = 20.0,
    constants: Constants = DEFAULTS,
) -> np.ndarray:
    """Cut an image into segments like brush strokes, as published.

    The paper's weaknesses are kept: a segment may lie in several pieces, and their number cannot
    be chosen. For real work use `texseg.segment_strokes`.

    Parameters
    ----------
    image : (H, W) or (H, W, 3 or 4) array
        Grey or sRGB, with white at 1, 255, 4095 or 65535. Alpha is ignored.
    k1 : float, 0 to 100
        Higher values make segments smaller and simpler in texture (eq. 7).
    k2 : float, 0 to 1
        Higher values stretch them further along the texture (eq. 5).
    max_deviation : float, at least 1
        Cd2. Segments are added until no pixel is further from its segment's mean, in ΔE.
    constants : Constants
        The other thresholds and sizes.

    Returns
    -------
    (H, W) int32 array, labelled 1..K.

    References
    ----------
    A. Kasao and M. Nakajima, "K-Means Algorithm Using Texture Directionality for Natural Image
    Segmentation".

    Examples
    --------
    >>> from skimage.data import astronaut
    >>> directional_kmeans(astronaut()[:96, 160:280], k1=6, k2=0.9).shape
    (96, 120)
    """
    return directional_run(image, k1, k2, max_deviation, constants).labels


def directional_run(
    image: ArrayLike,
    k1: float = 6.0,
    k2: float = 0.9,
    max_deviation: float = 20.0,
    constants: Constants = DEFAULTS,
) -> Run:
    """Run `directional_kmeans`, and report how its K-means went.

    Parameters
    ----------
    image, k1, k2, max_deviation, constants
        As in `directional_kmeans`.

    Returns
    -------
    Run
        `labels`; the numbers of `rounds` and `passes`; and how many rounds were `capped`.
    """
    weights = checked_weights(k1, k2, constants.space, constants.plain_share)
    cd2 = check_number("max_deviation", max_deviation, 1, math.inf) - 0.01  # Lab is rounded
    lab = cielab(image)
    bins = direction_bins(lab[0], weak_edge=constants.weak_edge, log_base=constants.log_base)
    labels = first_rectangles(bins.shape, constants.spacing)  # step 1
    whole = Area(lab, bins, labels, segment_sums(lab, bins, labels, labels[-1, -1] + 1))
    cd1, max_passes = float(constants.tolerance), int(constants.max_passes)
    kmeans = partial(run_kmeans, weights=weights, cd1=cd1, max_passes=max_passes)  # steps 2 to 4
    rounds = cluster_divided(whole, int(constants.core), int(constants.overlap), kmeans, cd2)
    passes, met = zip(*rounds, strict=True)
    return Run(renumber(labels), len(rounds), sum(passes), met.count(False))


def first_rectangles(shape: tuple[int, ...], spacing: int) -> np.ndarray:
    """Step 1: return nearly equal rectangles of at most `spacing` a side, numbered from 0."""
    rows, columns = (np.arange(side) * math.ceil(side / spacing) // side for side in shape)
    return np.add.outer(rows * (columns[-1] + 1), columns, dtype=np.int32)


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

    def visit(index: int, _: int) -> tuple:
        window = turn[index]
        names, inverse = np.unique(image.labels[window], return_inverse=True)
        lab, bins = image.lab[:, *window].copy(), image.bins[window].copy()
        labels, sums = inverse.astype(np.int32).reshape(bins.shape), image.sums[names]
        move_origin(sums, window[0].start, window[1].start)
        area, done = cluster_area(Area(lab, bins, labels, sums), kmeans, cd2)
        move_origin(area.sums, -window[0].start, -window[1].start)
        area.sums[: len(names)] -= image.sums[names]  # a segment may change in several areas
        return names, area.labels, area.sums, done

    results = in_parallel(visit, len(turn), 1)
    count, added = len(image.sums), sum(len(r[2]) - len(r[0]) for r in results)
    sums = np.concatenate([image.sums, np.zeros((added, SUMS))])
    for window, (old_names, labels, gains, done) in zip(turn, results, strict=True):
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
    move_pixels(area := area._replace(sums=sums), labels)
    return area


def farthest_pixels(area: Area, cd2: float) -> np.ndarray:
    """Return the flat index of the farthest pixel of each segment that has one beyond Cd2."""
    means = (area.sums[:, L:AREA] / np.maximum(area.sums[:, AREA, None], 1)).astype(float32)
    squares = np.zeros(area.labels.shape, float32)
    for plane, mean in zip(area.lab, means.T, strict=True):
        squares += (plane - mean[area.labels]) ** 2
    beyond = np.flatnonzero(squares > float32(cd2 * cd2))
    pixels = beyond[np.argsort(-squares.flat[beyond], kind="stable")]
    return pixels[np.unique(area.labels.flat[pixels], return_index=True)[1]]
