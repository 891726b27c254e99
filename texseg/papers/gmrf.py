"""The variance paper's §IV: its baseline, GMRF features under Euclidean K-means, and their cost."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from texseg._core.checks import check_count
from texseg._core.compiled import kernel
from texseg.papers.variance import pixel_labels, window_features

NEIGHBOURS = np.array(
    [(0, 1), (1, 0), (1, 1), (-1, 1), (0, 2), (2, 0), (1, 2), (2, 1), (-1, 2), (-2, 1)]
)
ORDER = len(NEIGHBOURS)
SINGULAR = 1e-9  # a term with less than this share of the window's energy left adds nothing
MAIN_AXES = 4
MAX_LLOYD_STEPS = 300
VALUES_PER_WINDOW = {"variance": 1, "gmrf": 12}


def gmrf_kmeans(
    image: ArrayLike, window: int = 16, *, n_textures: int, wrap: bool = True
) -> np.ndarray:
    """Cluster windows by their Gauss–Markov random field, as the variance paper's baseline does.

    Its weaknesses are kept: borders follow the windows, and it cannot find K.

    Parameters
    ----------
    image : (H, W) or (H, W, 3 or 4) array
        Colour becomes grey; alpha is ignored.
    window : int, at least 2
        Side of the windows. Pixels past the last whole window take the nearest one's label.
    n_textures : int
        K. There are fewer labels only if the windows have fewer different features.
    wrap : bool
        Wrap neighbours around the window, or sum over its interior only (`window` ≥ 5).

    Returns
    -------
    (H, W) int32 array, labelled 1..K.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=(64, 32))
    >>> int(gmrf_kmeans(np.hstack([noise, noise.cumsum(axis=0)]), n_textures=2).max())
    2
    """
    features = gmrf_features(image, window, wrap=wrap)
    points = standardised(features.reshape(-1, features.shape[2]))
    clusters = euclidean_kmeans(points, check_count("n_textures", n_textures, 1, len(points)))
    return pixel_labels(clusters.reshape(features.shape[:2]), window, np.shape(image))


def gmrf_features(image: ArrayLike, window: int = 16, *, wrap: bool = True) -> np.ndarray:
    """Return the feature vector Φ of each whole window (§IV).

    Parameters
    ----------
    image, window, wrap
        As in `gmrf_kmeans`.

    Returns
    -------
    (H // window, W // window, 12) array
        Θ in the order of `NEIGHBOURS`, σ² and μ. A term that the earlier ones explain gets 0.
    """
    margin = 0 if wrap else 2
    check_count("window", window, max(2 * margin + 1, 2))
    return window_features(image, window, ORDER + 2, partial(fill_features, margin=margin))


def fill_features(grey: np.ndarray, m: int, out: np.ndarray, margin: int) -> None:
    """Fit the windows of a strip, side by side on the last axis so that every loop vectorises."""
    windows = grey[:, : out.shape[1] * m].reshape(len(out), m, -1, m).transpose(1, 3, 0, 2)
    field = windows.copy().reshape(m, m, -1)
    means = field[0, 0] + (field - field[0, 0]).mean(axis=(0, 1))  # exact in a flat window
    field -= means
    gram = np.zeros((ORDER + 1, ORDER + 1, len(means)))
    sum_products(field, margin, np.zeros((m + 3, *gram.shape[1:])), gram)
    negligible, theta = SINGULAR * gram[ORDER, ORDER], np.zeros((ORDER, len(means)))
    for r in range(ORDER):  # elimination, which leaves the squared error in the last corner
        gram[r, r] = np.where(gram[r, r] > negligible, gram[r, r], np.inf)
        gram[r + 1 :, r + 1 :] -= gram[r, r + 1 :, None] * (gram[r, r + 1 :] / gram[r, r])
    for r in reversed(range(ORDER)):
        theta[r] = (gram[r, ORDER] - (gram[r, r + 1 : ORDER] * theta[r + 1 :]).sum(0)) / gram[r, r]
    error = np.where(gram[ORDER, ORDER] > negligible, gram[ORDER, ORDER], 0) / (m - 2 * margin) ** 2
    out[:] = np.vstack([theta, error, means]).T.reshape(out.shape)


@kernel
def sum_products(field: np.ndarray, margin: int, z: np.ndarray, gram: np.ndarray) -> None:
    """Add Σ z zᵀ over each window to the upper triangle of `gram`, where z = (Q(s), y(s))."""
    m, lanes = len(field), field.shape[2]
    for i in range(margin, m - margin):
        for j in range(margin, m - margin):
            for r in range(ORDER):
                di, dj = NEIGHBOURS[r, 0], NEIGHBOURS[r, 1]
                ai, aj, bi, bj = (i + di) % m, (j + dj) % m, (i - di) % m, (j - dj) % m
                for w in range(lanes):
                    z[j, r, w] = field[ai, aj, w] + field[bi, bj, w]
            for w in range(lanes):
                z[j, ORDER, w] = field[i, j, w]
        for j in range(margin, m - margin, 4):  # four pixels a step; those past the end are 0
            for r in range(ORDER + 1):
                for s in range(r, ORDER + 1):
                    for w in range(lanes):
                        pair = z[j, r, w] * z[j, s, w] + z[j + 1, r, w] * z[j + 1, s, w]
                        pair += z[j + 2, r, w] * z[j + 2, s, w] + z[j + 3, r, w] * z[j + 3, s, w]
                        gram[r, s, w] += pair


def standardised(points: np.ndarray) -> np.ndarray:
    """Give each column mean 0 and variance 1; one that varies only by rounding becomes 0."""
    deviation, size = points.std(axis=0), np.abs(points).max(axis=0)
    size[:ORDER] = np.maximum(size[:ORDER], 1)
    return (points - points.mean(axis=0)) / np.where(deviation > 1e-10 * size, deviation, np.inf)


def first_clusters(columns: np.ndarray, k: int) -> np.ndarray:
    """Cut the points into equal slices along each main axis; return the slices that fit best.

    The longest axis alone is often one of noise.
    """
    n = columns.shape[1]
    axes = np.linalg.eigh(np.einsum("in,jn->ij", columns, columns))[1].T[::-1][:MAIN_AXES]
    axes *= np.sign(axes[range(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
    orders = np.argsort(np.einsum("ai,in->an", axes, columns).round(9), kind="stable")
    slices = np.arange(n) * k // n
    sums = np.add.reduceat(columns[:, orders], np.searchsorted(slices, range(k)), axis=2)
    explained = (sums**2 / np.bincount(slices)).sum(axis=(0, 2))
    clusters = np.empty(n, np.int64)
    clusters[orders[explained.round(6).argmax()]] = slices
    return clusters


def euclidean_kmeans(points: np.ndarray, k: int) -> np.ndarray:
    """Return each point's cluster. An empty one restarts at the point farthest from its centre."""
    from scipy.cluster.vq import vq  # slow to import

    columns = np.ascontiguousarray(points.T)
    clusters = first_clusters(columns, k)
    for _ in range(MAX_LLOYD_STEPS):
        before, sizes = clusters, np.bincount(clusters, minlength=k)
        filled, sums = np.flatnonzero(sizes), [np.bincount(clusters, c, k) for c in columns]
        centres = np.transpose(sums)[filled] / sizes[filled, None]
        nearest, distances = vq(points, centres.round(9))  # centres of like windows must tie
        clusters = filled[nearest]
        sizes = np.bincount(clusters, minlength=k)
        if not sizes.all() and distances.max() > 1e-4:  # any less is rounding
            clusters[distances.argmax()] = sizes.argmin()
        elif np.array_equal(clusters, before):
            break
    return clusters


def cost(additions: int, multiplications: int, divisions: int) -> int:
    """Count a multiplication as 5 additions and a division as 6."""
    return additions + 5 * multiplications + 6 * divisions


def operation_counts(
    size: int, window: int, textures: int, iterations: int
) -> dict[str, dict[str, float]]:
    """Return the rows of Table 1, without GMRF's matrix inversions.

    Parameters
    ----------
    size, window, textures, iterations : int
        The image's side, and the paper's M, K and I.

    Returns
    -------
    dict
        For "variance" and "gmrf", the additions of "features", "normalisation" and "K-means".
    """
    window = check_count("window", window, 2, check_count("size", size, 2))
    m2, w = window**2, (size // window) ** 2
    wk, i = w * check_count("textures", textures), check_count("iterations", iterations)
    return {
        "variance": {
            "features": w * cost(m2, m2, 1),
            "normalisation": 0,
            "K-means": i * (cost(3, 0, 4) + wk * cost(3, 2, 1)),
        },
        "gmrf": {
            "features": w * cost(232 * m2 + 100, 211 * m2 + 100, 2),
            "normalisation": w * cost(12, 0, 12),
            "K-means": i * (cost(14, 0, 15) + wk * cost(19, 10, 0)),
        },
    }


def speed_up(
    size: int, window: int, textures: int, iterations: int, *, misprint: bool = False
) -> float:
    """Return GMRF's operation count over the variance method's.

    Parameters
    ----------
    size, window, textures, iterations
        As in `operation_counts`.
    misprint : bool
        Follow the formula below Table 1, which has 55WK for the table's 19WK.

    Returns
    -------
    float
    """
    counts = operation_counts(size, window, textures, iterations)
    extra = (55 - 19) * (size // window) ** 2 * textures * iterations if misprint else 0
    return sum(counts["gmrf"].values()) / (sum(counts["variance"].values()) + extra)
