"""A first cut of the windows into small patches, each of which holds one texture."""

import numpy as np

from texseg.compiled import kernel
from texseg.textures.bands import Windows
from texseg.textures.filters import blur, gaussian
from texseg.textures.gaussians import moments, project, whitener
from texseg.textures.pyramid import enlarge, shrink

AXES = 16
LAG = 3  # windows this far apart share few pixels, yet mostly share their texture
NOISE_FLOOR = 0.01
PATCHES = 48


def telling_axes(windows: Windows) -> np.ndarray:
    """Return the mixtures of features that vary most over the image and least between neighbours.

    This is discriminant analysis without labels: differences between neighbours stand for the
    spread within a texture, and the large ones, which cross a border, are weighed down.
    """
    size, valid = len(windows.features), windows.valid
    smooth = np.array([blur(plane, gaussian(1.0)) for plane in windows.features])
    down = (smooth[:, LAG::2, ::2] - smooth[:, :-LAG:2, ::2])[:, valid[LAG::2, ::2]]
    across = (smooth[:, ::2, LAG::2] - smooth[:, ::2, :-LAG:2])[:, valid[::2, LAG::2]]
    steps = np.concatenate([down, across, np.zeros((size, 1), np.float32)], axis=1)
    weights = np.ones(steps.shape[1])
    for _ in range(3):
        sums = moments(steps, np.zeros(len(weights), int), weights, 1)[0]
        matrix = whitener(sums[:-1, :-1] / (2 * sums[-1, -1]) + NOISE_FLOOR**2 * np.eye(size))
        lengths = (project(matrix, steps) ** 2).sum(axis=0) + 1e-6
        weights = np.minimum(np.median(lengths) / lengths, 1) ** 2
    wide = project(matrix, shrink(smooth, 4).reshape(size, -1)).astype(np.float64)
    wide -= wide.mean(axis=1, keepdims=True)
    vectors = np.linalg.eigh(np.einsum("in,jn->ij", wide, wide))[1]
    return vectors[:, ::-1][:, :AXES].T @ matrix


def first_patches(features: np.ndarray, valid: np.ndarray, count: int) -> np.ndarray:
    """Join neighbouring windows by Ward's rule into `count` patches, labelled from 0."""
    side = 2 if valid.sum() > 1024 else 1
    means = shrink(features, side)
    weights = shrink(valid[None].astype(np.float32), side).ravel().astype(np.float64)
    index = np.arange(weights.size).reshape(means.shape[1:])
    first = np.concatenate([index[1:], index[:, 1:]], axis=None)
    second = np.concatenate([index[:-1], index[:, :-1]], axis=None)
    means = np.ascontiguousarray(means.reshape(len(means), -1).T)
    joins = np.count_nonzero(weights) - count
    parents = ward(means, weights, first, second, joins)
    return renumber(enlarge(parents.reshape(index.shape), side, valid.shape))


def renumber(labels: np.ndarray) -> np.ndarray:
    """Close the gaps between labels."""
    return (np.cumsum(np.bincount(labels.ravel()) > 0) - 1)[labels]


@kernel
def ward(
    means: np.ndarray, weights: np.ndarray, first: np.ndarray, second: np.ndarray, joins: int
) -> np.ndarray:
    """Join the pair of least added variance per √border, and return each node's final parent.

    Edge e links first[e] and second[e]. Nodes without weight join for free, and do not count.
    """
    edges = len(first)
    parents, edge_to = np.arange(len(means)), np.full(len(means), -1)
    lengths, costs = np.ones(edges), np.empty(edges, np.float32)
    ranks, stale, pending = costs.view(np.int32), np.arange(edges), edges
    gone = np.int32(2**31 - 1)  # positive floats sort like their bits, and integer minima vectorise
    while True:
        for e in stale[:pending]:
            a, b, gap = first[e], second[e], 0.0
            for d in range(means.shape[1]):
                gap += (means[a, d] - means[b, d]) ** 2
            size = weights[a] * weights[b] / (weights[a] + weights[b] + 1e-9)
            costs[e] = (gap + 1e-6) * size / np.sqrt(lengths[e])
            edge_to[b] = -1
        least, best = gone, edges
        for e in range(edges):
            least = min(least, ranks[e])
        if least == gone or (joins <= 0 and least > 0):
            break
        for e in range(edges):
            best = min(best, e if ranks[e] == least else edges)
        a, b = first[best], second[best]
        joins -= least > 0
        share = weights[b] / (weights[a] + weights[b] + 1e-9)
        for d in range(means.shape[1]):
            means[a, d] += share * (means[b, d] - means[a, d])
        weights[a] += weights[b]
        parents[b], pending = a, 0
        for e in range(edges):
            if (first[e] == a) | (first[e] == b) | (second[e] == a) | (second[e] == b):
                other = second[e] if first[e] == a or first[e] == b else first[e]
                if e != best and edge_to[other] < 0:
                    first[e], second[e], edge_to[other], stale[pending] = a, other, e, e
                    pending += 1
                    continue
                if e != best:
                    lengths[edge_to[other]] += lengths[e]
                first[e], second[e], ranks[e] = -1, -1, gone
    for node in range(len(parents)):
        while parents[parents[node]] != parents[node]:
            parents[node] = parents[parents[node]]
    return parents
