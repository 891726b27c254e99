"""Coarse segmentation by variance analysis. Equation numbers are those of Bayoumi et al."""

import math
from collections.abc import Callable
from itertools import combinations
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from texseg._core.checks import check_count, check_number
from texseg._core.compiled import in_parallel, kernel
from texseg._core.filters import enlarge
from texseg._core.image import complete_colour, kernel_input
from texseg._core.labels import renumber

FLOOR = 1e-6  # of the mean variance: a flat window's variance of 0 has no logarithm
MAX_ITERATIONS = 10_000  # a guard against rounding; K-means in one dimension ends by itself
LUMA = (0.2125, 0.7154, 0.0721)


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
    variances = window_features(image, window, 1, fill_variances)[..., 0]
    return np.maximum(variances, FLOOR * (variances.mean() or 1.0))


@kernel
def fill_variances(grey: np.ndarray, m: int, out: np.ndarray) -> None:
    """Eq. 3 in one pass. The sums are taken about a window's first pixel, for accuracy."""
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            origin, total, squares = grey[i * m, j * m], 0.0, 0.0
            for y in range(i * m, (i + 1) * m):
                for x in range(np.uint64(j * m), np.uint64((j + 1) * m)):  # unsigned is faster
                    total += grey[y, x] - origin
                    squares += (grey[y, x] - origin) * (grey[y, x] - origin)
            out[i, j, 0] = (squares - total * total / (m * m)) / (m * m - 1)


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

    Parameters
    ----------
    variances : array
    centres : (K,) array, rising

    Returns
    -------
    Array of indices into `centres`, in the shape of `variances`.
    """
    roots = np.sqrt(centres)  # eq. 7 grows with |ln(a/b)|, so borders lie at geometric means
    return np.searchsorted(roots[:-1] * roots[1:], variances)


def cluster_variances(ordered: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray, int]:
    """Run K-means under eq. 7 on sorted variances; return centres, cluster sizes and iterations.

    An empty cluster restarts at the window that is farthest from its centre, and is dropped if
    every window equals its centre.
    """
    centres = ordered[(2 * np.arange(k) + 1) * len(ordered) // (2 * k)]  # step 3: the quantiles
    running, iterations = np.append(0.0, np.cumsum(ordered)), 0
    while True:
        sizes = np.zeros(len(centres), np.int64)
        iterations += move_centres(ordered, running, centres, sizes)  # step 4
        centres, sizes = centres[sizes > 0], sizes[sizes > 0]
        if len(centres) == k or iterations >= MAX_ITERATIONS:
            break
        gaps = abs(np.log(ordered / centres.repeat(sizes)))
        if gaps.max() < 1e-9:
            break
        centres = np.sort([*centres, ordered[gaps.argmax()]])
    return centres, sizes, iterations


@kernel
def move_centres(
    ordered: np.ndarray, running: np.ndarray, centres: np.ndarray, sizes: np.ndarray
) -> int:
    """Iterate until no cluster changes or one is empty. A cluster is a run of `ordered`."""
    for iteration in range(1, MAX_ITERATIONS):
        start, changed, emptied = 0, False, False
        for j in range(len(centres)):
            low, stop = start, len(ordered)
            while j + 1 < len(centres) and low < stop:  # bisect for `nearest_centre`'s border
                middle = (low + stop) // 2
                beyond = ordered[middle] > math.sqrt(centres[j]) * math.sqrt(centres[j + 1])
                low, stop = (low, middle) if beyond else (middle + 1, stop)
            changed, emptied = changed or sizes[j] != stop - start, emptied or stop == start
            centres[j] = (running[stop] - running[start]) / max(stop - start, 1)  # eq. 5
            sizes[j], start = stop - start, stop
        if emptied or not changed:
            return iteration
    return MAX_ITERATIONS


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
            pairs = np.array(list(combinations(range(k), 2))).T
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


def window_features(
    image: ArrayLike, window: int, count: int, fill: Callable[[np.ndarray, int, np.ndarray], None]
) -> np.ndarray:
    """Return `count` features of each whole window, which `fill` finds in float64 grey strips."""
    colour, window = complete_colour(image), check_count("window", window, 2)
    height, width = colour.shape[:2]
    if window > min(height, width):
        raise ValueError(
            f"The image, {height} × {width}, is smaller than window={window}; "
            "give a smaller window or a larger image."
        )
    features = np.empty((height // window, width // window, count))

    def fill_strip(first: int, last: int) -> None:
        fill(grey_of(colour[first * window : last * window]), window, features[first:last])

    in_parallel(fill_strip, len(features), (1 << 16) // (window * width))
    if not np.isfinite(features).all():
        raise ValueError("The image's values are too large to square; divide it by its maximum.")
    return features


def grey_of(colour: np.ndarray) -> np.ndarray:
    """Return (H, W, 1 or 3) channels as float64 grey, in their own units."""
    if colour.shape[2] == 1:
        return kernel_input(colour[..., 0], np.float64)
    grey = np.zeros(colour.shape[:2])
    for channel, weight in enumerate(LUMA):
        grey += colour[..., channel] * np.float64(weight)
    return grey


def pixel_labels(clusters: np.ndarray, window: int, shape: tuple[int, ...]) -> np.ndarray:
    """Give each pixel its window's cluster, from 1; past the last window, the nearest one's."""
    return enlarge(renumber(clusters), int(window), shape[:2])
