"""Sums over regions and along their borders, of (N, D) rows with one row for each window."""

import numpy as np
from numpy import float32

from texseg._core.compiled import kernel


def power_sums(rows: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> tuple:
    """Return each label's total weight, and its weighted means and variances, (K, D)."""
    totals = np.bincount(labels.ravel(), weights.ravel())
    sums = np.zeros((2, len(totals), rows.shape[1]))
    add_powers(rows, labels.ravel(), weights.ravel(), sums)
    means, squares = sums / totals[:, None]
    return totals, means, np.maximum(squares - means**2, 0)


def border_sums(rows: np.ndarray, labels: np.ndarray, valid: np.ndarray) -> tuple:
    """Return the number of each border, (K, K), its length, and the mean step across it.

    The step of border [a, b] goes from b to a, between windows one further from it on each side.
    Regions that do not touch have border -1, which is of length 0.
    """
    count, (height, width), own = labels.max() + 1, labels.shape, labels.ravel()
    down = np.flatnonzero((labels[:-1] != labels[1:]) & valid[:-1] & valid[1:])
    y, x = np.nonzero((labels[:, :-1] != labels[:, 1:]) & valid[:, :-1] & valid[:, 1:])
    here = np.concatenate([down, y * width + x])
    stride = np.repeat([width, 1], [len(down), len(x)])
    has_before = np.concatenate([down >= width, x > 0])
    has_after = np.concatenate([down < (height - 2) * width, x < width - 2])
    steps = rows.take(here - stride * has_before, 0) - rows.take(here + stride * (1 + has_after), 0)
    a, b = own[here], own[here + stride]
    keys = np.concatenate([a * count + b, b * count + a])
    exists = np.zeros(count * count, bool)
    exists[keys] = True
    numbers = np.cumsum(exists) * exists - 1
    both = np.concatenate([steps, -steps])
    lengths, means, _ = power_sums(both, numbers[keys], np.ones(len(keys)))
    nothing = np.zeros((1, rows.shape[1]))
    return numbers.reshape(count, count), np.append(lengths, 0), np.concatenate([means, nothing])


def wide_means(rows: np.ndarray, labels: np.ndarray, weights: np.ndarray, step: int) -> np.ndarray:
    """Return planes of means over the 5 × 5 windows around every `step`th, within its region."""
    means = np.empty((rows.shape[1], *labels[::step, ::step].shape), float32)
    fill_wide_means(rows, labels, weights, step, means)
    return means


@kernel
def add_powers(rows: np.ndarray, labels: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    for n in range(len(rows)):
        k, weight = labels[n], weights[n]
        for d in range(rows.shape[1]):
            sums[0, k, d] += weight * rows[n, d]
            sums[1, k, d] += weight * rows[n, d] * rows[n, d]


@kernel
def fill_wide_means(
    rows: np.ndarray, labels: np.ndarray, weights: np.ndarray, step: int, means: np.ndarray
) -> None:
    height, width = labels.shape
    sums = np.zeros(len(means), float32)
    for y in range(0, height, step):
        for x in range(0, width, step):
            total = float32(1e-9)
            for i in range(max(y - 2, 0), min(y + 3, height)):
                for j in range(max(x - 2, 0), min(x + 3, width)):
                    if labels[i, j] == labels[y, x]:
                        weight = float32(weights[i, j])
                        total += weight
                        for d in range(len(sums)):
                            sums[d] += weight * rows[i * width + j, d]
            for d in range(len(sums)):
                means[d, y // step, x // step], sums[d] = sums[d] / total, 0
