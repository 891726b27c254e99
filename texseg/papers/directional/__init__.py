"""Kasao and Nakajima's K-means with texture directionality."""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from texseg._core.checks import check_count, check_number
from texseg._core.colour import cielab
from texseg._core.regions import renumber
from texseg.papers.directional.divided import cluster_divided
from texseg.papers.directional.steps import Area, run_kmeans
from texseg.papers.directional.table import checked_weights, direction_bins, segment_sums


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
