"""Merge patches into textures, and find how many there are.

The paper's test takes pixels as independent, and so finds every difference significant. Here
the spread within a region is measured, on means over 5 × 5 windows, and two regions stay apart
only if their distance in units of that spread pays for the border between them.
"""

import math
from typing import NamedTuple

import numpy as np

from texseg._core.compiled import inline, kernel
from texseg.textures.bands import Windows
from texseg.textures.borders import keep_every_label, relabel
from texseg.textures.gaussians import interior_weights, mean_and_scatter, moments
from texseg.textures.patches import renumber

THRESHOLD = 2.9  # regions with more evidence than this are different textures
KEPT_PER_ROUND = 0.55  # borders move whenever the regions are down to this share
SHRINKAGE = 150  # a region's covariance leans on the pooled one as if on this many windows
DRIFT = 6.0  # how far a trend within two regions excuses the gap between them
FARTHEST = 300  # cap on squared distances, which are boundless between flat regions


class Regions(NamedTuple):
    """Sums over each region, which a merge only adds up."""

    moments: np.ndarray  # (K, D + 3, D + 3) of the features, y, x and 1
    areas: np.ndarray  # (K,) in windows
    leanings: np.ndarray  # (K, B) of each band less the mean of its ring
    borders: np.ndarray  # (K, K) window sides shared


def merge_patches(
    features: np.ndarray,
    axes: np.ndarray,
    windows: Windows,
    labels: np.ndarray,
    n_textures: int | None = None,
) -> tuple[np.ndarray, dict[int, float]]:
    """Merge the most alike regions until all differ, or until `n_textures` are left.

    Return the windows' labels, and for each number of regions the evidence against a merge.
    """
    valid, trace = windows.valid, dict[int, float]()
    tolerated = (axes * windows.tolerance**2) @ axes.T + 1e-4 * np.eye(len(axes))
    vectors = np.dstack([*features, *np.indices(labels.shape, np.float32)])
    step = 2 if valid.sum() > 1024 else 1  # neighbouring means are nearly the same
    rings = [windows.features[ring, ::step, ::step] for ring in windows.rings[:4]]
    leanings = np.concatenate([ring - ring.mean(axis=0) for ring in rings])
    fewest, limit = (n_textures, math.inf) if n_textures else (1, THRESHOLD)
    while True:
        moved = relabel(features, labels, valid)
        if np.count_nonzero(np.bincount(moved[valid])) < fewest:
            moved = keep_every_label(moved, labels, valid)
        labels = renumber(moved, valid)
        count = int(labels.max()) + 1
        if count <= fewest:
            return labels, trace
        regions = region_sums(vectors, leanings, labels, valid, step)
        stop = max(int(count * KEPT_PER_ROUND), fewest)
        names = merge_round(regions, tolerated, stop, limit, trace)
        if len(set(names)) == count:
            return labels, trace
        labels = renumber(names[labels], valid)


def region_sums(
    vectors: np.ndarray, leanings: np.ndarray, labels: np.ndarray, valid: np.ndarray, step: int
) -> Regions:
    """Sum up each region, from every `step`th row and column."""
    count, bands = labels.max() + 1, len(leanings)
    weights = interior_weights(labels, valid)
    wide = means_within_regions(vectors, labels, weights, step)
    sample, weights = labels[::step, ::step], weights[::step, ::step] * step**2
    bins = sample * bands + np.arange(bands)[:, None, None]
    down = (labels[1:] * count + labels[:-1])[valid[1:] & valid[:-1]]
    across = (labels[:, 1:] * count + labels[:, :-1])[valid[:, 1:] & valid[:, :-1]]
    sides = np.bincount(np.concatenate([down, across]), minlength=count**2).reshape(count, count)
    return Regions(
        moments(wide, sample, weights, count),
        np.bincount(labels[valid]),
        np.bincount(bins.ravel(), (leanings * weights).ravel(), count * bands).reshape(count, -1),
        sides + sides.T,
    )


def merge_round(
    regions: Regions, tolerated: np.ndarray, stop: int, limit: float, trace: dict[int, float]
) -> np.ndarray:
    """Merge until `stop` regions are left or the evidence passes `limit`; return their new names.

    Regions that do not touch are compared only once no neighbours are plainly alike.
    """
    count = left = len(regions.areas)
    weight, _, scatter = mean_and_scatter(regions.moments)
    pooled = scatter.sum(axis=0) / weight.sum()
    # Size per border grows with the grid's side. A small grid gets no credit: it has few samples.
    grid_scale = math.sqrt(4096 / max(regions.areas.sum(), 2048))
    names, costs = np.arange(count), np.full((count, count), np.inf)
    stale, all_pairs = np.tril(regions.borders > 0, -1), False
    while left > stop:
        weigh_pairs(stale, *regions, pooled, tolerated, costs)
        a, b = divmod(int(costs.argmin()), count)
        # Sizes count against those of the other regions: among many, a small one is no speck.
        evidence = float(costs[a, b]) * grid_scale * (min(max(left, 6), 16) / 6) ** 0.6
        if not all_pairs and evidence > 0.35 * THRESHOLD:
            alive = regions.areas > 0
            stale, all_pairs = np.tril(np.outer(alive, alive) & (regions.borders == 0), -1), True
            continue
        trace[left] = evidence
        if evidence > limit:
            break
        for table in (*regions, regions.borders.T):
            table[a] += table[b]
            table[b] = 0
        names[names == b] = a
        costs[a] = costs[b] = costs[:, a] = costs[:, b] = np.inf
        stale[:] = False
        stale[a] = (regions.areas if all_pairs else regions.borders[a]) > 0
        stale[a, a], left = False, left - 1
    return names


@kernel
def means_within_regions(
    vectors: np.ndarray, labels: np.ndarray, weights: np.ndarray, step: int
) -> np.ndarray:
    """Average (h, w, D) vectors over the 5 × 5 windows around every `step`th, within its region."""
    height, width, size = vectors.shape
    means = np.empty((size, -(-height // step), -(-width // step)), np.float32)
    sums = np.zeros(size, np.float32)
    for y in range(0, height, step):
        for x in range(0, width, step):
            total = np.float32(1e-9)
            for i in range(max(y - 2, 0), min(y + 3, height)):
                for j in range(max(x - 2, 0), min(x + 3, width)):
                    if labels[i, j] == labels[y, x]:
                        weight = np.float32(weights[i, j])
                        total += weight
                        for d in range(size):
                            sums[d] += weight * vectors[i, j, d]
            for d in range(size):
                means[d, y // step, x // step], sums[d] = sums[d] / total, 0
    return means


@kernel
def weigh_pairs(
    stale: np.ndarray,
    sums: np.ndarray,
    areas: np.ndarray,
    leanings: np.ndarray,
    borders: np.ndarray,
    pooled: np.ndarray,
    tolerated: np.ndarray,
    costs: np.ndarray,
) -> None:
    """Write the evidence that the regions of each `stale` pair differ.

    It grows slowly with their distance, and with their size per length of border. It is less
    where both lean the same way, because a slight turn of such a texture changes its bands much.
    """
    gap, within = np.empty(len(pooled)), np.empty_like(pooled)
    for a in range(len(stale)):
        for b in range(len(stale)):
            if not stale[a, b]:
                continue
            gap_and_spread(sums[a], sums[b], pooled, tolerated, gap, within)
            distance = min(squared_distance(within, gap, len(tolerated)), FARTHEST)
            na, nb, shared = sums[a, -1, -1], sums[b, -1, -1], 0.0
            for i in range(leanings.shape[1]):
                shared += leanings[a, i] * leanings[b, i] / (na * nb * leanings.shape[1])
            # Regions far apart pay too, for a border that suits the smaller one.
            border = borders[a, b] + 3 * np.sqrt(areas[a] * areas[b] / (areas[a] + areas[b]))
            size = na * nb / (na + nb)
            leaning = (1 + max(shared, 0) / 0.03) ** 0.2
            costs[a, b] = np.log1p(distance / 6) * size / border / leaning


@inline
def gap_and_spread(
    a: np.ndarray,
    b: np.ndarray,
    pooled: np.ndarray,
    tolerated: np.ndarray,
    gap: np.ndarray,
    within: np.ndarray,
) -> None:
    """From two regions' moments, write the gap of their means and their covariance's lower half.

    The covariance is widened along what a linear trend, as of lighting, predicts for the gap.
    """
    size, na, nb = len(tolerated), a[-1, -1], b[-1, -1]
    wa, wb = na / (na + nb) / (na + SHRINKAGE), nb / (na + nb) / (nb + SHRINKAGE)
    for i in range(size + 2):
        mean_a, mean_b = a[-1, i] / na, b[-1, i] / nb
        gap[i] = mean_a - mean_b
        for j in range(i + 1):
            own = wa * (a[i, j] - mean_a * a[-1, j]) + wb * (b[i, j] - mean_b * b[-1, j])
            within[i, j] = own + (wa + wb) * SHRINKAGE * pooled[i, j]
    y, x = size, size + 1
    ridge = 1 + 0.05 * (gap[y] ** 2 + gap[x] ** 2)  # a trend says little about far places
    yy, xx, xy = within[y, y] + ridge, within[x, x] + ridge, within[x, y]
    along_y = (xx * gap[y] - xy * gap[x]) / (xx * yy - xy * xy)
    along_x = (yy * gap[x] - xy * gap[y]) / (xx * yy - xy * xy)
    drift = within[y]
    for i in range(size):
        drift[i] = within[y, i] * along_y + within[x, i] * along_x
        for j in range(i + 1):
            within[i, j] += tolerated[i, j] + DRIFT * drift[i] * drift[j]


@inline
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
