"""Coarse segmentation by variance analysis. Equation numbers are those of Bayoumi et al."""

import math
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from texseg._core.checks import check_count, check_number
from texseg._core.compiled import helper, kernel
from texseg.papers.windows import pixel_labels, window_features

FLOOR = 1e-6  # of the mean variance: a flat window's variance of 0 has no logarithm
MAX_ITERATIONS = 10_000  # a guard against rounding; K-means in one dimension ends by itself


class Trial(NamedTuple):
    """One K in the search for the number of textures."""

    k: int
    centres: np.ndarray  # the clusters' pooled variances, rising
    chi2: float  # of the two most alike clusters
    iterations: int


def variance_kmeans(
    image: ArrayLike, window: int = 16, *, alpha: float = 0.05, n_textures: int | None = None
) -> np.ndarray:
    """Find regions of like texture from the variances of windows, as published.

    The paper's weaknesses are kept: borders follow the windows, textures of equal variance are
    one, and a real texture is usually split. For real work use `texseg.segment_textures`.

    Parameters
    ----------
    image : (H, W) or (H, W, 3 or 4) array
        Colour becomes grey; alpha is ignored.
    window : int, at least 2
        Side of the windows. Pixels past the last whole window take the nearest one's label.
    alpha : float, between 0 and 1
        Significance level of Bartlett's test. Higher values find more textures.
    n_textures : int, optional
        Use this K instead of searching. There are fewer labels only if the windows have
        fewer different variances.

    Returns
    -------
    (H, W) int32 array, labelled 1..K by rising variance.

    References
    ----------
    F. M. Bayoumi, S. I. Shaheen and A. A. M. Ibrahim, "Coarse Segmentation of Textured Images
    Using Variance Analysis", 1997.
    """
    critical_value(alpha)
    variances = window_variances(image, window)  # step 1
    if n_textures is None:
        centres = chosen_centres(search_k(variances, window, alpha), variances)
    else:
        k = check_count("n_textures", n_textures, 1, variances.size)
        centres = cluster_variances(np.sort(variances, axis=None), k)[0]
    return pixel_labels(nearest_centre(variances, centres), window, np.shape(image))


def window_variances(image: ArrayLike, window: int = 16) -> np.ndarray:
    """Return each whole window's sample variance (eq. 3), at least a millionth of their mean."""
    variances = window_features(image, window, 1, fill_variances)[..., 0]
    return np.maximum(variances, FLOOR * (variances.mean() or 1.0))


@kernel
def fill_variances(grey: np.ndarray, window: int, out: np.ndarray) -> None:
    """Sum down the columns first, for speed, and about the window's first pixel, for accuracy."""
    width, n = out.shape[1] * window, window * window
    origin, total, squares = np.empty(width), np.empty(width), np.empty(width)
    for i in range(len(out)):
        for j in range(out.shape[1]):
            for x in range(j * window, (j + 1) * window):
                origin[x], total[x], squares[x] = grey[i * window, j * window], 0.0, 0.0
        for y in range(i * window, (i + 1) * window):
            row = grey[y]
            for x in range(width):
                value = row[x] - origin[x]
                total[x] += value
                squares[x] += value * value
        for j in range(out.shape[1]):
            first, second = 0.0, 0.0
            for x in range(j * window, (j + 1) * window):
                first, second = first + total[x], second + squares[x]
            out[i, j, 0] = (second - first * first / n) / (n - 1)


def bartlett(variances: ArrayLike, freedom: ArrayLike) -> np.ndarray:
    """Return Bartlett's χ² for k samples along the first axis, with their degrees of freedom."""
    s2, nu = np.broadcast_arrays(np.asarray(variances, float), np.asarray(freedom, float))
    if s2.ndim == 0 or len(s2) < 2 or not ((s2 > 0).all() and (nu > 0).all()):
        raise ValueError(
            f"variances={variances!r}, freedom={freedom!r} is not possible; "
            "give two or more samples, with both above 0."
        )
    total = nu.sum(axis=0)  # eq. 4
    pooled = (nu * s2).sum(axis=0) / total  # eq. 5
    c = 1 + ((1 / nu).sum(axis=0) - 1 / total) / (3 * (len(s2) - 1))  # eq. 6
    return np.maximum((nu * np.log(pooled / s2)).sum(axis=0) / c, 0)  # eq. 2


def distance(a: ArrayLike, b: ArrayLike, freedom: float) -> np.ndarray:
    """Return the paper's distance between variances of equal degrees of freedom (eq. 7)."""
    return bartlett(np.broadcast_arrays(a, b), freedom)


def critical_value(alpha: float) -> float:
    """Return the χ² with one degree of freedom that chance exceeds with probability `alpha`."""
    return NormalDist().inv_cdf(check_number("alpha", alpha, 0, 1, ends=False) / 2) ** 2


def nearest_centre(variances: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return the index of the nearest of the rising centres under eq. 7.

    That distance grows with |ln(a/b)|, so the borders lie at the centres' geometric means.
    """
    roots = np.sqrt(centres)
    return np.searchsorted(roots[:-1] * roots[1:], variances)


@helper
def first_above(ordered: np.ndarray, value: float) -> int:
    low, high = 0, len(ordered)
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if ordered[middle] > value else (middle + 1, high)
    return low


@kernel
def cluster_variances(ordered: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray, int]:
    """Run K-means under eq. 7 on sorted variances; return centres, cluster sizes and iterations.

    The centres start at the (i + ½)/K quantiles. An empty cluster restarts at the window that
    is farthest from its centre, and is dropped if every window equals its centre.
    """
    n = len(ordered)
    running = np.zeros(n + 1)
    for i in range(n):
        running[i + 1] = running[i] + ordered[i]
    centres, sizes = np.empty(k), np.zeros(k, np.int64)
    for j in range(k):
        centres[j] = ordered[(2 * j + 1) * n // (2 * k)]  # step 3
    count, iterations, changed = k, 0, True
    while changed and iterations < MAX_ITERATIONS:
        iterations += 1
        start, filled, changed = 0, 0, False
        farthest, ratio = 0.0, 1 + 1e-9
        for j in range(count):
            stop = n
            if j + 1 < count:  # as in nearest_centre
                stop = first_above(ordered, math.sqrt(centres[j]) * math.sqrt(centres[j + 1]))
            if stop > start:
                centre = (running[stop] - running[start]) / (stop - start)  # eq. 5
                centre = min(max(centre, ordered[start]), ordered[stop - 1])
                changed |= sizes[filled] != stop - start
                centres[filled], sizes[filled] = centre, stop - start
                for end in (ordered[start], ordered[stop - 1]):
                    if max(end / centre, centre / end) > ratio:
                        farthest, ratio = end, max(end / centre, centre / end)
                start, filled = stop, filled + 1
        count = filled
        if count < k and farthest > 0:
            at = count
            while at > 0 and centres[at - 1] > farthest:
                centres[at], at = centres[at - 1], at - 1
            centres[at], count, changed = farthest, count + 1, True
    return centres[:count], sizes[:count], iterations


def search_k(
    variances: np.ndarray,
    window: int,
    alpha: float = 0.05,
    freedom: Literal["window", "pooled"] = "window",
) -> list[Trial]:
    """Raise K from 2 until two clusters are alike (steps 2 to 6), and return every trial.

    The paper does not give a cluster's degrees of freedom: "window" takes one window's,
    and "pooled" the sum over its windows.
    """
    if freedom not in ("window", "pooled"):
        raise ValueError(f"freedom={freedom!r} is not possible; give 'window' or 'pooled'.")
    threshold, ordered = critical_value(alpha), np.sort(variances, axis=None)
    trials: list[Trial] = []
    while not trials or trials[-1].chi2 > threshold:
        k = len(trials) + 2
        centres, sizes, iterations = cluster_variances(ordered, k)
        chi2 = 0.0  # with fewer than k different variances, two clusters coincide
        if len(centres) == k:
            nu = (window**2 - 1) * (sizes if freedom == "pooled" else np.ones(k))
            pairs = np.array(
                np.triu_indices(k, 1) if freedom == "pooled" else (range(k - 1), range(1, k))
            )
            chi2 = float(bartlett(centres[pairs], nu[pairs]).min())
        trials.append(Trial(k, centres, chi2, iterations))
    return trials


def chosen_centres(trials: list[Trial], variances: np.ndarray) -> np.ndarray:
    """Return the centres of the last K whose clusters all differ (step 7); K may be 1."""
    return trials[-2].centres if len(trials) > 1 else np.array([variances.mean()])
