"""Merge patches into textures, and find how many there are."""

import math
from typing import NamedTuple

import numpy as np

from texseg.compiled import kernel
from texseg.textures.bands import Windows
from texseg.textures.borders import keep_every_label, relabel
from texseg.textures.gaussians import interior_weights, mean_and_scatter, moments
from texseg.textures.patches import renumber

M = dict(
    s3=60.0,
    le=1.0,
    cd=0.2,
    ca=0.4,
    a0=0.02,
    tt=1.0,
    far=24,
    rate=0.65,
    th=2.6,
    pri=0.35,
    aN=0.5,
    ak=0.0,
    k=1.0,
    cn=0.0,
    r=2,
)


class Merge(NamedTuple):
    """A partition, and the evidence against its next merge."""

    labels: np.ndarray  # of the windows at the start of the round
    names: np.ndarray  # what these labels have become
    count: int
    evidence: float


def merge_path(
    features: np.ndarray, axes: np.ndarray, windows: Windows, labels: np.ndarray, fewest: int = 1
) -> list[Merge]:
    """Merge the two most alike regions until `fewest` are left, moving borders every few merges."""
    tolerated = (axes * windows.tolerance**2) @ axes.T + 1e-3 * np.eye(len(axes))
    path: list[Merge] = []
    while True:
        moved = relabel(features, labels, windows.valid)
        if np.count_nonzero(np.bincount(moved[windows.valid])) < fewest:
            moved = keep_every_label(moved, labels, windows.valid)
        labels = renumber(moved)
        count = labels.max() + 1
        if count <= fewest:
            return [*path, Merge(labels, np.arange(count), count, math.inf)]
        stop = max(int(count * M["rate"]), fewest)
        steps = merge_round(features, tolerated, windows, labels, stop)
        path += steps[:-1]
        labels = renumber(steps[-1].names)[labels]


def merge_round(
    features: np.ndarray, tolerated: np.ndarray, windows: Windows, labels: np.ndarray, stop: int
) -> list[Merge]:
    """Merge down to `stop` regions. A merge only adds up the regions' sums."""
    count = labels.max() + 1
    weights = interior_weights(labels, windows.valid)
    vectors = np.concatenate([features, np.indices(labels.shape, np.float32)])
    wide = means_within_regions(
        np.ascontiguousarray(vectors.transpose(1, 2, 0)), labels, weights, M["r"]
    )
    sums = moments(wide.transpose(2, 0, 1), labels, weights, count)
    weight, _, scatter = mean_and_scatter(sums)
    pooled = scatter.sum(axis=0) / weight.sum()
    terms = [windows.valid + 1e-4, *(windows.direction * weights)]
    totals = np.stack([np.bincount(labels.ravel(), term.ravel()) for term in terms], axis=1)
    borders = border_lengths(labels, windows.valid, count)
    p = np.array([M[k] for k in "s3 le cd ca a0 tt k cn".split()], float)
    offset = M["aN"] * math.log(max(windows.valid.sum(), 1024) / 4096)

    names, costs, steps = np.arange(count), np.full((count, count), np.inf), []
    stale = np.tri(count, k=-1, dtype=bool)
    for left in range(count, stop, -1):
        if count > M["far"] and (borders > 0).sum() > 2 * left:
            stale &= borders > 0
        weigh_pairs(stale, sums, totals, borders, pooled, tolerated, p, costs)
        a, b = divmod(int(costs.argmin()), count)
        steps.append(Merge(labels, names, left, costs[a, b] - offset))
        names = np.where(names == b, a, names)
        for table in (sums, totals, borders, borders.T):
            table[a] += table[b]
            table[b] = 0
        costs[[a, b]] = costs[:, [a, b]] = np.inf
        borders[a, a] = 0
        stale[:] = False
        stale[a, names[names != a]] = True
    return [*steps, Merge(labels, names, stop, math.inf)]


def border_lengths(labels: np.ndarray, valid: np.ndarray, count: int) -> np.ndarray:
    """Count the window sides that each two regions share."""
    down = (labels[1:] * count + labels[:-1])[valid[1:] & valid[:-1]]
    across = (labels[:, 1:] * count + labels[:, :-1])[valid[:, 1:] & valid[:, :-1]]
    lengths = np.bincount(np.concatenate([down, across]), minlength=count**2).reshape(count, count)
    np.fill_diagonal(lengths, 0)
    return lengths + lengths.T


def steadiest(path: list[Merge]) -> Merge:
    """Return the partition at which merging most probably stops, as the threshold is uncertain."""
    passed = np.maximum.accumulate([step.evidence for step in path])
    chances = [math.erf((evidence - M["th"]) / (M["pri"] * math.sqrt(2))) for evidence in passed]
    return path[np.diff(chances, prepend=-1).argmax()]


@kernel
def means_within_regions(
    vectors: np.ndarray, labels: np.ndarray, weights: np.ndarray, r: int
) -> np.ndarray:
    """Average (h, w, D) vectors over the 5 × 5 windows around each, as far as its region goes."""
    height, width, size = vectors.shape
    means = np.zeros_like(vectors)
    for y in range(height):
        for x in range(width):
            total = np.float32(0)
            for i in range(max(y - r, 0), min(y + r + 1, height)):
                for j in range(max(x - r, 0), min(x + r + 1, width)):
                    if labels[i, j] == labels[y, x]:
                        weight = weights[i, j]
                        total += weight
                        for d in range(size):
                            means[y, x, d] += weight * vectors[i, j, d]
            for d in range(size):
                means[y, x, d] /= total
    return means


@kernel
def weigh_pairs(
    stale: np.ndarray,
    sums: np.ndarray,
    totals: np.ndarray,
    borders: np.ndarray,
    pooled: np.ndarray,
    tolerated: np.ndarray,
    p: np.ndarray,
    costs: np.ndarray,
) -> None:
    size = len(tolerated)
    y, x = size, size + 1
    gap, drift, within = np.empty(size + 2), np.empty(size), np.empty((size + 2, size + 2))
    for a in range(len(stale)):
        for b in range(len(stale)):
            if not stale[a, b]:
                continue
            na, nb = sums[a, -1, -1], sums[b, -1, -1]
            n = na + nb
            wa, wb = na / n / (na + p[0]), nb / n / (nb + p[0])
            for i in range(size + 2):
                ma, mb = sums[a, -1, i] / na, sums[b, -1, i] / nb
                gap[i] = ma - mb
                for j in range(i + 1):
                    within[i, j] = (
                        wa * (sums[a, i, j] - ma * sums[a, -1, j])
                        + wb * (sums[b, i, j] - mb * sums[b, -1, j])
                        + (wa + wb) * p[0] * pooled[i, j]
                    )
            yy, xx, xy = within[y, y] + 1, within[x, x] + 1, within[x, y]
            cy = (xx * gap[y] - xy * gap[x]) / (xx * yy - xy * xy)
            cx = (yy * gap[x] - xy * gap[y]) / (xx * yy - xy * xy)
            for i in range(size):
                drift[i] = within[y, i] * cy + within[x, i] * cx
                for j in range(i + 1):
                    within[i, j] += tolerated[i, j] + p[5] * drift[i] * drift[j]
            q = squared_distance(within, gap, size) + 1e-9
            shared = 0.0
            for i in range(1, totals.shape[1]):
                shared += totals[a, i] * totals[b, i] / (na * nb * (totals.shape[1] - 1))
            area = totals[a, 0] * totals[b, 0] / (totals[a, 0] + totals[b, 0])
            gain = n * np.log1p(q * na * nb / n**2 * p[6]) / (borders[a, b] + p[1] * np.sqrt(area))
            costs[a, b] = (
                np.log(gain)
                + p[2] * np.log(q / 30)
                - p[3] * np.log1p(max(shared, 0) / p[4])
                + p[7] * np.log(area / 200)
            )


@kernel
def squared_distance(covariance: np.ndarray, gap: np.ndarray, size: int) -> float:
    """Return gapᵀ covariance⁻¹ gap over the first `size` axes, by Cholesky's method in place."""
    total = 0.0
    for i in range(size):
        for j in range(i + 1):
            value = covariance[i, j]
            for k in range(j):
                value -= covariance[i, k] * covariance[j, k]
            covariance[i, j] = value * covariance[j, j] if j < i else 1 / np.sqrt(value)
        for k in range(i):
            gap[i] -= covariance[i, k] * gap[k]
        gap[i] *= covariance[i, i]
        total += gap[i] ** 2
    return total
