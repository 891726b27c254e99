"""Means, covariances and Mahalanobis distances of labelled windows."""

import numpy as np

from texseg._core.compiled import inline, kernel

BORDER_WEIGHT = 0.1
LEAST_VARIANCE = 1e-3  # keeps flat regions at a finite distance


def interior_weights(labels: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Weigh down windows that touch another label, an excluded window or the image's edge."""
    marked = np.where(valid, labels, -1)
    rows = (marked[:, 1:-1] == marked[:, :-2]) & (marked[:, 1:-1] == marked[:, 2:])
    column = (marked[1:-1, 1:-1] == marked[:-2, 1:-1]) & (marked[1:-1, 1:-1] == marked[2:, 1:-1])
    weights = np.full(labels.shape, BORDER_WEIGHT)
    weights[1:-1, 1:-1][rows[:-2] & rows[1:-1] & rows[2:] & column] = 1
    return weights * valid


def region_gaussians(
    features: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    count: int,
    shrinkage: float,
    step: int = 1,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each label's mean, and its covariance as if `shrinkage` windows had the pooled one.

    `labels` and `weights` are those of every `step`th row and column of the features.
    """
    sums = np.zeros((count, len(features) + 1, len(features) + 1))
    add_moments(features, labels.astype(np.intp, "C"), weights, step, sums)
    weight = sums[:, -1:, -1:] + 1e-9  # a label without windows is centred on 0
    means = sums[:, -1:, :-1] / weight
    scatter = sums[:, :-1, :-1] - means * sums[:, :-1, -1:]
    pooled = scatter.sum(axis=0) / weight.sum() + LEAST_VARIANCE * np.eye(len(features))
    return means[:, 0], (scatter + shrinkage * pooled) / (weight + shrinkage)


def mahalanobis(
    features: np.ndarray, boxes: np.ndarray, means: np.ndarray, roots: np.ndarray
) -> np.ndarray:
    """Return the squared distances of the windows in box k from Gaussian k, box after box.

    A box is (top, left, height, width), and `roots` are the covariances' Cholesky factors.
    """
    distances = np.zeros((boxes[:, 2] * boxes[:, 3]).sum(), np.float32)
    add_distances(features, boxes, means.astype(np.float32), roots.astype(np.float32), distances)
    return distances


@kernel
def add_moments(
    features: np.ndarray, labels: np.ndarray, weights: np.ndarray, step: int, sums: np.ndarray
) -> None:
    """Add up v vᵀ for each label, where v is a window's features followed by 1."""
    count, size = sums.shape[:2]
    queues, queued = np.zeros((count, 4, size)), np.zeros(count, np.intp)
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            k, root = labels[y, x], np.sqrt(weights[y, x])
            place = queued[k] % 4
            for i in range(size - 1):
                queues[k, place, i] = root * features[i, y * step, x * step]
            queues[k, place, size - 1] = root
            queued[k] += 1
            if place == 3:
                add_four(queues[k], sums[k])
    for k in range(count):
        for place in range(queued[k] % 4, 4):
            for i in range(size):
                queues[k, place, i] = 0
        add_four(queues[k], sums[k])


@inline
def add_four(vectors: np.ndarray, sums: np.ndarray) -> None:
    """Add four outer products at once, which passes over the sums a quarter as often."""
    for i in range(len(sums)):
        a, b, c, d = vectors[0, i], vectors[1, i], vectors[2, i], vectors[3, i]
        for j in range(len(sums)):
            sums[i, j] += (a * vectors[0, j] + b * vectors[1, j]) + (
                c * vectors[2, j] + d * vectors[3, j]
            )


@kernel
def add_distances(
    features: np.ndarray, boxes: np.ndarray, means: np.ndarray, roots: np.ndarray, out: np.ndarray
) -> None:
    """Solve root · z = v - mean by forward substitution for many windows at once, and add z².

    Taking 256 windows and four axes at a time keeps the inner loop long and in the cache.
    """
    size, done = len(features), 0
    z = np.zeros((size + 3, max(features.shape[2], 256) + 16), np.float32)
    row = np.zeros(size + 3, np.float32)
    for k in range(len(boxes)):
        top, left, height, width = boxes[k, 0], boxes[k, 1], boxes[k, 2], boxes[k, 3]
        rows = max(256 // width, 1)
        for first in range(0, height, rows):
            last = min(first + rows, height)
            total = out[done : done + (last - first) * width]
            done += len(total)
            for i in range(size):
                axis, mean, scale = z[i], means[k, i], np.float32(1) / roots[k, i, i]
                for y in range(first, last):
                    source, target = features[i, top + y, left:], axis[(y - first) * width :]
                    for x in range(width):
                        target[x] = source[x] - mean
                for j in range(i + 3):
                    row[j] = roots[k, i, j] if j < i else 0
                for j in range(0, i, 4):
                    a, b, c, d = row[j], row[j + 1], row[j + 2], row[j + 3]
                    p, q = z[j], z[min(j + 1, i - 1)]
                    r, s = z[min(j + 2, i - 1)], z[min(j + 3, i - 1)]
                    for n in range((len(total) + 15) // 16 * 16):
                        axis[n] -= (a * p[n] + b * q[n]) + (c * r[n] + d * s[n])
                for n in range(len(total)):
                    axis[n] *= scale
                    total[n] += axis[n] * axis[n]
