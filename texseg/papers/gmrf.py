"""The variance paper's baseline: 4th-order GMRF features under Euclidean K-means (§IV)."""

import numpy as np
from numpy.typing import ArrayLike

from texseg._core.checks import check_count
from texseg._core.compiled import helper, kernel
from texseg.papers.windows import pixel_labels, window_features

NEIGHBOURS = np.array(
    [(0, 1), (1, 0), (1, 1), (-1, 1), (0, 2), (2, 0), (1, 2), (2, 1), (-1, 2), (-2, 1)]
)
ORDER = len(NEIGHBOURS)
LANES = 64  # windows fitted side by side, so that every inner loop vectorises
SINGULAR = 1e-9  # a term with less than this share of the window's energy left adds nothing
MAIN_AXES = 4
MAX_ITERATIONS = 300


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
    """
    features = gmrf_features(image, window, wrap=wrap)
    points = standardised(features.reshape(-1, features.shape[2]))
    clusters = euclidean_kmeans(points, check_count("n_textures", n_textures, 1, len(points)))
    return pixel_labels(clusters.reshape(features.shape[:2]), window, np.shape(image))


def gmrf_features(image: ArrayLike, window: int = 16, *, wrap: bool = True) -> np.ndarray:
    """Return Θ (in the order of `NEIGHBOURS`), σ² and μ of each whole window, (rows, columns, 12).

    In a singular window, a term that the earlier ones explain gets the weight 0.
    """
    margin = 0 if wrap else 2
    check_count("window", window, max(2 * margin + 1, 2))
    return window_features(
        image, window, ORDER + 2, lambda grey, side, out: fill_features(grey, side, margin, out)
    )


@kernel
def fill_features(grey: np.ndarray, window: int, margin: int, out: np.ndarray) -> None:
    flat, across = out.reshape(-1, ORDER + 2), out.shape[1]
    field = np.empty((window, window, min(LANES, len(flat))))
    gram = np.empty((ORDER + 1, ORDER + 1, LANES))
    for first in range(0, len(flat), LANES):
        lanes = min(LANES, len(flat) - first)
        for w in range(lanes):
            top, left = (first + w) // across * window, (first + w) % across * window
            pixels, total = grey[top : top + window, left : left + window], 0.0
            for i in range(window):
                for j in range(window):
                    total += pixels[i, j] - pixels[0, 0]
            mean = flat[first + w, ORDER + 1] = pixels[0, 0] + total / window**2
            for i in range(window):
                for j in range(window):
                    field[i, j, w] = pixels[i, j] - mean
        sum_products(field, margin, lanes, gram)
        solve(gram, (window - 2 * margin) ** 2, flat[first : first + lanes])


@helper
def sum_products(field: np.ndarray, margin: int, lanes: int, gram: np.ndarray) -> None:
    """Fill the upper triangle of `gram` with Σ z zᵀ over each window, where z = (Q(s), y(s))."""
    m = len(field)
    z = np.zeros((m + 3, ORDER + 1, LANES))
    gram[:] = 0.0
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


@helper
def solve(gram: np.ndarray, pixels: int, out: np.ndarray) -> None:
    """Solve the least squares by elimination, which leaves the squared error in the last corner."""
    lanes = len(out)
    inverse, energy = np.empty((ORDER, LANES)), np.empty(LANES)
    for w in range(lanes):
        energy[w] = gram[ORDER, ORDER, w]
    for r in range(ORDER):
        for w in range(lanes):
            inverse[r, w] = 1 / gram[r, r, w] if gram[r, r, w] > SINGULAR * energy[w] else 0.0
        for s in range(r + 1, ORDER + 1):
            for t in range(s, ORDER + 1):
                for w in range(lanes):
                    gram[s, t, w] -= gram[r, s, w] * inverse[r, w] * gram[r, t, w]
    for w in range(lanes):
        error = gram[ORDER, ORDER, w]
        out[w, ORDER] = error / pixels if error > SINGULAR * energy[w] else 0.0
        for r in range(ORDER - 1, -1, -1):
            rest = gram[r, ORDER, w]
            for s in range(r + 1, ORDER):
                rest -= gram[r, s, w] * out[w, s]
            out[w, r] = rest * inverse[r, w]


def standardised(points: np.ndarray) -> np.ndarray:
    """Give each column mean 0 and variance 1; one that varies only by rounding becomes 0."""
    spread, size = points.std(axis=0), np.abs(points).max(axis=0)
    size[:ORDER] = np.maximum(size[:ORDER], 1)
    return (points - points.mean(axis=0)) / np.where(spread > 1e-10 * size, spread, np.inf)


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
    columns = np.ascontiguousarray(points.T)
    clusters = first_clusters(columns, k)
    for _ in range(MAX_ITERATIONS):
        if not lloyd_step(columns, k, clusters):
            break
    return clusters


@kernel
def lloyd_step(columns: np.ndarray, k: int, clusters: np.ndarray) -> bool:
    """Move the centres to their means and the points to the nearest; tell whether any moved."""
    features, n = columns.shape
    centres, sizes = np.zeros((k, features)), np.zeros(k)
    for i in range(n):
        sizes[clusters[i]] += 1
        for f in range(features):
            centres[clusters[i], f] += columns[f, i]
    best, squared, nearest = np.full(n, np.inf), np.empty(n), np.zeros(n, np.int64)
    for j in range(k):
        if sizes[j] > 0:
            squared[:] = 0.0
            for f in range(features):
                centre = centres[j, f] / sizes[j]
                for i in range(n):
                    squared[i] += (columns[f, i] - centre) ** 2
            for i in range(n):
                closer = squared[i] < best[i] - 1e-12
                best[i], nearest[i] = (squared[i], j) if closer else (best[i], nearest[i])
    moved, farthest = False, 0
    sizes[:] = 0.0
    for i in range(n):
        moved |= nearest[i] != clusters[i]
        farthest = i if best[i] > best[farthest] else farthest
        clusters[i] = nearest[i]
        sizes[nearest[i]] += 1
    for j in range(k):
        if sizes[j] == 0 and best[farthest] > 1e-9:
            clusters[farthest] = j
            return True
    return moved
