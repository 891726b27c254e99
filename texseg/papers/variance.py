"""Coarse segmentation by variance analysis. Equation numbers are those of Bayoumi et al."""

import math
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from texseg._core.checks import check_count, check_number
from texseg._core.compiled import kernel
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

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=(64, 64))
    >>> variance_kmeans(noise * np.repeat([1, 3], 32))[0, ::16].tolist()
    [1, 1, 2, 2]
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
    """Return each whole window's sample variance (step 1, eq. 3).

    Parameters
    ----------
    image, window
        As in `variance_kmeans`.

    Returns
    -------
    (H // window, W // window) array, at least a millionth of its mean.
    """

    def fill(grey: np.ndarray, side: int, out: np.ndarray) -> None:
        fill_variances(grey, side, out, np.empty((3, grey.shape[1])))

    variances = window_features(image, window, 1, fill)[..., 0]
    return np.maximum(variances, FLOOR * (variances.mean() or 1.0))


@kernel
def fill_variances(grey: np.ndarray, window: int, out: np.ndarray, columns: np.ndarray) -> None:
    """Sum down the columns first, for speed, and about the window's first pixel, for accuracy."""
    width, n = out.shape[1] * window, window * window
    origin, total, squares = columns[0], columns[1], columns[2]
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
    """Return Bartlett's χ² (eq. 2–6).

    Parameters
    ----------
    variances, freedom : arrays above 0, broadcast to (k, ...)
        The variances and the degrees of freedom of k ≥ 2 samples.

    Returns
    -------
    Array without the first axis.
    """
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
    """Return the paper's distance between variances (eq. 7).

    Parameters
    ----------
    a, b : floats or arrays, above 0
    freedom : float
        The degrees of freedom of both: M² - 1 for M × M windows.

    Returns
    -------
    Array of the shape that `a` and `b` broadcast to.
    """
    return bartlett(np.broadcast_arrays(a, b), freedom)


def critical_value(alpha: float) -> float:
    """Return the χ² with one degree of freedom above which two variances differ.

    Parameters
    ----------
    alpha : float, between 0 and 1
        The probability that chance alone exceeds it.

    Returns
    -------
    float
    """
    return NormalDist().inv_cdf(check_number("alpha", alpha, 0, 1, ends=False) / 2) ** 2


def nearest_centre(variances: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Assign variances to centres under eq. 7.

    That distance grows with |ln(a/b)|, so the borders lie at the centres' geometric means.

    Parameters
    ----------
    variances : array
    centres : (K,) array, rising

    Returns
    -------
    Array of indices into `centres`, in the shape of `variances`.
    """
    roots = np.sqrt(centres)
    return np.searchsorted(roots[:-1] * roots[1:], variances)


def cluster_variances(ordered: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray, int]:
    """Run K-means under eq. 7 on sorted variances; return centres, cluster sizes and iterations."""
    centres = ordered[(2 * np.arange(k) + 1) * len(ordered) // (2 * k)]  # step 3: the quantiles
    running, sizes = np.append(0.0, np.cumsum(ordered)), np.zeros(k, np.int64)
    count, iterations = move_centres(ordered, running, centres, sizes)  # step 4
    return centres[:count], sizes[:count], iterations


@kernel
def move_centres(
    ordered: np.ndarray, running: np.ndarray, centres: np.ndarray, sizes: np.ndarray
) -> tuple[int, int]:
    """Repeat until no cluster changes; return the numbers of clusters and iterations.

    A cluster is a run of `ordered`, whose sum `running` gives. An empty one restarts at the window
    that is farthest from its centre, and is dropped if every window equals its centre.
    """
    count, iterations, changed = len(centres), 0, True
    while changed and iterations < MAX_ITERATIONS:
        iterations += 1
        start, filled, changed = 0, 0, False
        farthest, ratio = 0.0, 1 + 1e-9
        for j in range(count):
            low, stop = start, len(ordered)
            while j + 1 < count and low < stop:  # bisect for the border of nearest_centre
                middle, border = (
                    (low + stop) // 2,
                    math.sqrt(centres[j]) * math.sqrt(centres[j + 1]),
                )
                low, stop = (low, middle) if ordered[middle] > border else (middle + 1, stop)
            if stop > start:
                least, most = ordered[start], ordered[stop - 1]
                centre = (running[stop] - running[start]) / (stop - start)  # eq. 5
                centre = least if centre < least else most if centre > most else centre  # rounding
                changed |= sizes[filled] != stop - start
                centres[filled], sizes[filled] = centre, stop - start
                if centre / least > ratio:
                    farthest, ratio = least, centre / least
                if most / centre > ratio:
                    farthest, ratio = most, most / centre
                start, filled = stop, filled + 1
        count = filled
        if count < len(centres) and farthest > 0:
            at = count
            while at > 0 and centres[at - 1] > farthest:
                centres[at], at = centres[at - 1], at - 1
            centres[at], count, changed = farthest, count + 1, True
    return count, iterations


def search_k(
    variances: np.ndarray,
    window: int,
    alpha: float = 0.05,
    freedom: Literal["window", "pooled"] = "window",
) -> list[Trial]:
    """Raise K from 2 until two clusters are alike (steps 2 to 6).

    Parameters
    ----------
    variances : array
        From `window_variances`.
    window, alpha
        As in `variance_kmeans`.
    freedom : "window" or "pooled"
        A cluster's degrees of freedom, which the paper does not give: one window's, or their sum.

    Returns
    -------
    list of Trial
        For each K tried: `k`, `centres`, `chi2` of the two most alike, and `iterations`.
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
    """Return the centres of the last K whose clusters all differ (step 7).

    Parameters
    ----------
    trials, variances
        What `search_k` returned, and what it was given.

    Returns
    -------
    (K,) array, rising. K may be 1.
    """
    return trials[-2].centres if len(trials) > 1 else np.array([variances.mean()])
