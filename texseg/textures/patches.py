"""A first cut of the windows into small patches, each of which holds one texture."""

import numpy as np

from texseg._core.compiled import kernel
from texseg.textures.bands import Windows
from texseg.textures.filters import blur, enlarge, gaussian, shrink
from texseg.textures.gaussians import mahalanobis, moments, project
from texseg.textures.pyramid import spread

AXES = 16
LAG = 3  # windows this far apart share few pixels, yet mostly share their texture
NOISE_FLOOR = 0.01
SMOOTHING = gaussian(1.0)
PATCHES = 64


def telling_axes(windows: Windows) -> np.ndarray:
    """Return the mixtures of features that vary most over the image and least between neighbours.

    This is discriminant analysis without labels: differences between neighbours stand for the
    spread within a texture, and the large ones, which cross a border, are weighed down.
    """
    size, valid = len(windows.features), windows.valid
    smooth = np.array([blur(plane, SMOOTHING) for plane in windows.features])
    step = 3 if valid.sum() > 1024 else 1
    steps = [np.zeros((size, 1), np.float32)]
    for planes, known in ((smooth, valid), (smooth.transpose(0, 2, 1), valid.T)):
        change = planes[:, LAG::step, ::step] - planes[:, :-LAG:step, ::step]
        steps.append(change[:, known[LAG::step, ::step] & known[:-LAG:step, ::step]])
    row = np.ascontiguousarray(np.concatenate(steps, axis=1)[:, None])
    weights = np.ones(row.shape[1:])
    for _ in range(3):
        sums = moments(row, np.zeros(weights.shape), weights, 1)[0]
        root = np.linalg.cholesky(sums[:-1, :-1] / sums[-1, -1] / 2 + NOISE_FLOOR**2 * np.eye(size))
        box = np.array([[0, 0, *weights.shape]])
        lengths = mahalanobis(row, box, np.zeros((1, size)), root[None]) + 1e-6
        weights[0] = np.minimum(np.median(lengths) / lengths, 1) ** 2
    whitener = np.linalg.inv(root)
    wide = project(whitener, shrink(smooth, 4).reshape(size, -1)).astype(np.float64)
    wide -= wide.mean(axis=1, keepdims=True)
    vectors = np.linalg.eigh(np.einsum("in,jn->ij", wide, wide))[1]
    return vectors[:, ::-1][:, :AXES].T @ whitener


def first_patches(features: np.ndarray, valid: np.ndarray, count: int = PATCHES) -> np.ndarray:
    """Join neighbouring windows by Ward's rule into `count` patches, labelled from 0."""
    side = 2 if valid.sum() > 1024 else 1
    weights = shrink(valid.astype(np.float32), side).ravel().astype(np.float64)
    means = shrink(features, side)
    index = np.arange(weights.size).reshape(means.shape[1:])
    ends = np.r_[
        np.c_[index[1:].ravel(), index[:-1].ravel()],
        np.c_[index[:, 1:].ravel(), index[:, :-1].ravel()],
    ]
    means = means.reshape(len(means), -1).T.copy()
    parents = ward(means, weights, ends.ravel(), np.count_nonzero(weights) - count)
    return renumber(enlarge(parents.reshape(index.shape), side, valid.shape), valid)


def renumber(labels: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Number the labels of valid windows without gaps; the others take the nearest label."""
    labels = spread(labels, valid)
    return (np.cumsum(np.bincount(labels.ravel()) > 0) - 1)[labels]


@kernel
def ward(means: np.ndarray, weights: np.ndarray, ends: np.ndarray, joins: int) -> np.ndarray:
    """Join the pair of least added variance per √border, and return each node's final parent.

    Edge e links ends[2e] and ends[2e + 1]. Nodes without weight join for free, and do not count.
    """
    nodes, edges = len(means), len(ends) // 2
    parents, edge_to, heads = np.arange(nodes), np.full(nodes, -1), np.full(nodes, -1)
    following = np.full(len(ends), -1)  # with `heads`, a linked list of the ends at each node
    for end in range(len(ends)):
        following[end], heads[ends[end]] = heads[ends[end]], end
    lengths, costs = np.ones(edges), np.empty(edges, np.float32)
    stale, pending = np.arange(edges), edges
    # Positive floats sort like their bits, and a minimum of integers vectorises.
    ranks, gone = costs.view(np.int32), np.int32(2**31 - 1)
    while True:
        for e in stale[:pending]:
            a, b, gap = ends[2 * e], ends[2 * e + 1], 1e-6
            for d in range(means.shape[1]):
                gap += (means[a, d] - means[b, d]) ** 2
            size = weights[a] * weights[b] / (weights[a] + weights[b] + 1e-9)
            costs[e] = gap * size / np.sqrt(lengths[e])
            edge_to[a] = edge_to[b] = -1
        least, best = gone, np.int32(edges)
        for e in range(edges):
            least = min(least, ranks[e])
        if least == gone or (joins <= 0 and least > 0):
            break
        for e in range(edges):
            best = min(best, np.int32(e) if ranks[e] == least else gone)
        a, b = ends[2 * best], ends[2 * best + 1]
        joins -= 1 if least > 0 else 0
        share = weights[b] / (weights[a] + weights[b] + 1e-9)
        for d in range(means.shape[1]):
            means[a, d] += share * (means[b, d] - means[a, d])
        weights[a] += weights[b]
        lists = heads[a], heads[b]
        parents[b], ranks[best], heads[a], pending = a, gone, -1, 0
        for end in lists:
            while end >= 0:
                e, other, after = end // 2, ends[end ^ 1], following[end]
                if ranks[e] != gone and edge_to[other] >= 0:
                    lengths[edge_to[other]] += lengths[e]
                    ranks[e] = gone
                elif ranks[e] != gone:
                    ends[end], edge_to[other], following[end], heads[a] = a, e, heads[a], end
                    stale[pending] = e
                    pending += 1
                end = after
    for node in range(nodes):
        while parents[parents[node]] != parents[node]:
            parents[node] = parents[parents[node]]
    return parents
