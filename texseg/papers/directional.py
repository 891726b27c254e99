"""Kasao and Nakajima's K-means with texture directionality."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from texseg._core import kmeans
from texseg._core.checks import check_count, check_number
from texseg._core.colour import cielab
from texseg._core.regions import rectangles, rename
from texseg.papers.divided import State, cluster_divided


@dataclass(frozen=True)
class Constants:
    """The paper's thresholds, and the constants that it leaves out."""

    tolerance: float = 1.0  # Cd1
    weak_edge: int = 1  # a pixel with db up to this has no direction
    plain_share: float = 0.1  # the 1/10 of N16/10
    log_base: float = math.e  # of eq. 2
    spacing: int = 12  # side of the first rectangles, in pixels
    space: float = 0.3  # kx = ky of eq. 17 and 23
    core: int = 48  # side of a core; one as large as the image gives undivided K-means
    overlap: int = 8  # width of the overlap around a core
    max_passes: int = 30  # of steps 2 to 4, in each round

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
    """
    return directional_run(image, k1, k2, max_deviation, constants).labels


def directional_run(
    image: ArrayLike,
    k1: float = 6.0,
    k2: float = 0.9,
    max_deviation: float = 20.0,
    constants: Constants = DEFAULTS,
) -> Run:
    """Run `directional_kmeans`, and report its rounds and passes too."""
    weights = kmeans.checked_weights(k1, k2, constants.space, constants.plain_share)
    limit = check_number("max_deviation", max_deviation, 1, math.inf) - 0.01  # Lab is rounded
    lab = cielab(image)
    bins = kmeans.direction_bins(lab[0], constants.log_base ** (constants.weak_edge + 1) - 1.0)
    down, across = (-(-side // constants.spacing) for side in bins.shape)
    labels = rectangles(bins.shape, down, across)  # step 1
    sums = kmeans.segment_sums(lab, bins, labels, down * across)
    state = State(lab, bins, labels, sums, weights, limit, float(constants.tolerance))
    rounds = cluster_divided(state, constants.core, constants.overlap, constants.max_passes)
    passes, met = zip(*rounds, strict=True)
    rename(labels, np.cumsum(state.sums[:, kmeans.AREA] > 0))
    return Run(labels, len(rounds), sum(passes), met.count(False))


def shape_factor(dx: ArrayLike, dy: ArrayLike, da: int, dd: float, dc: float) -> np.ndarray:
    """Return F of eq. 15 and 16 for steps (dx, dy), y downwards, from a segment's centre."""
    step = (np.arctan2(np.negative(dy), dx) + np.pi / 2) * 16 / np.pi
    delta = 8 - np.abs((step - da) % 16 - 8)  # the angle to Da, folded into 0..8
    return 1 + dc * (1 + dd * (delta / 4 - 1))
