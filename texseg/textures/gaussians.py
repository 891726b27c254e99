"""Means, covariances and Mahalanobis distances of labelled windows."""

import numpy as np

from texseg.compiled import kernel

BORDER_WEIGHT = 0.1


def interior_weights(labels: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Weigh down windows that touch another label, an excluded window or the image's edge."""
    marked = np.where(valid, labels, -1)
    rows = (marked[:, 1:-1] == marked[:, :-2]) & (marked[:, 1:-1] == marked[:, 2:])
    column = (marked[1:-1, 1:-1] == marked[:-2, 1:-1]) & (marked[1:-1, 1:-1] == marked[2:, 1:-1])
    weights = np.full(labels.shape, BORDER_WEIGHT, np.float32)
    weights[1:-1, 1:-1][rows[:-2] & rows[1:-1] & rows[2:] & column] = 1
    weights[~valid] = 1e-4
    return weights


def moments(
    features: np.ndarray, labels: np.ndarray, weights: np.ndarray, count: int
) -> np.ndarray:
    """Return each label's weighted sum of v vᵀ, where v is a window's features followed by 1."""
    samples = np.ones((labels.size, len(features) + 1))
    samples[:, :-1] = features.reshape(len(features), -1).T
    sums = np.zeros((count, len(features) + 1, len(features) + 1))
    add_products(samples, labels.ravel().astype(np.intp), weights.ravel().astype(np.float64), sums)
    return sums


def mean_and_scatter(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the weights, the means and the sums of squares about the means, from `moments`."""
    weight = sums[:, -1, -1]
    means = sums[:, -1, :-1] / np.maximum(weight, 1e-9)[:, None]
    return weight, means, sums[:, :-1, :-1] - means[:, :, None] * sums[:, None, -1, :-1]


def whitener(covariance: np.ndarray) -> np.ndarray:
    """Return the lower triangular matrices that turn these covariances into the identity."""
    return np.linalg.inv(np.linalg.cholesky(covariance))


def project(matrix: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """Multiply each place's vector by a matrix. Unlike BLAS, einsum rounds alike on any threads."""
    return np.einsum("ij,j...->i...", matrix.astype(np.float32), planes)


@kernel
def add_products(
    samples: np.ndarray, labels: np.ndarray, weights: np.ndarray, sums: np.ndarray
) -> None:
    size = samples.shape[1]
    for n in range(len(samples)):
        label = labels[n]
        for i in range(size):
            value = weights[n] * samples[n, i]
            for j in range(size):
                sums[label, i, j] += value * samples[n, j]


@kernel
def mahalanobis(
    features: np.ndarray, top: int, left: int, mean: np.ndarray, matrix: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out` with |matrix (v - mean)|² of the windows in the box that starts at (top, left)."""
    size, (height, width) = len(mean), out.shape
    rows = max(256 // width, 1)  # taken together, to keep the inner loops long
    centred = np.zeros((size + 3, rows * width), np.float32)
    axis = np.empty(rows * width, np.float32)
    row = np.zeros(size + 3, np.float32)
    for first in range(0, height, rows):
        last = min(first + rows, height)
        total = out.reshape(-1)[first * width : last * width]
        for i in range(size):
            for y in range(first, last):
                source, target = features[i, top + y, left:], centred[i, (y - first) * width :]
                for x in range(width):
                    target[x] = source[x] - mean[i]
        for n in range(len(total)):
            total[n] = 0
        for i in range(size):
            for j in range(size):
                row[j] = matrix[i, j] if j <= i else 0
            for n in range(len(total)):
                axis[n] = 0
            for j in range(0, i + 1, 4):
                a, b, c, d = row[j], row[j + 1], row[j + 2], row[j + 3]
                p, q, r, s = centred[j], centred[j + 1], centred[j + 2], centred[j + 3]
                for n in range(len(total)):
                    axis[n] += (a * p[n] + b * q[n]) + (c * r[n] + d * s[n])
            for n in range(len(total)):
                total[n] += axis[n] * axis[n]
