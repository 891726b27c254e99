"""The directional K-means as `segment_strokes` runs it, and what it hands on to the merging."""

import math

import numpy as np

from texseg._core import kmeans
from texseg._core.compiled import in_parallel
from texseg._core.regions import rectangles, rename
from texseg.strokes.pieces import AREA, TRAITS, WEIGHT, X
from texseg.strokes.pyramid import colour_planes

SURPLUS = 1.75  # centres for each segment wanted
COMPACTNESS = 9.0  # colour difference that weighs as much as one spacing of centres, in texture
DEAREST_STEP = 2.7  # the most that one pixel's distance may weigh, lest close centres freeze
REACH = 0.3  # a centre is not tried beyond this share of the spatial term at one spacing
MERGING_SPACE = 0.6  # weight of position when pieces merge, against its weight in K-means


def grain_of(sizes: list[np.ndarray]) -> np.ndarray:
    """Return the smallest image's direction bins, read one size finer, where hair still shows."""
    step = 2 if len(sizes) > 1 else 1
    bins = kmeans.direction_bins(colour_planes(sizes[-step])[0])
    return np.ascontiguousarray(bins[::step, ::step])


def clustered(
    planes: np.ndarray,
    bins: np.ndarray,
    valid: np.ndarray,
    count: int,
    weights: kmeans.Weights,
    passes: int,
) -> tuple[np.ndarray, kmeans.Weights]:
    """Run directional K-means from a grid; return labels and the weights used."""
    height, width = valid.shape
    share = np.count_nonzero(valid) / valid.size
    centres = math.ceil(SURPLUS * count / share)
    down = min(max(round(math.sqrt(centres * height / width)), 1), height, centres)
    across = min(-(-centres // down), width)
    spacing = max(height / down, width / across)
    compactness = min(COMPACTNESS, DEAREST_STEP * spacing)
    weights = weights._replace(space=(compactness / (1 + weights.k1) / spacing) ** 2)
    reach = REACH * compactness**2
    labels, centres = rectangles(valid.shape, down, across), down * across
    if share < 1:
        labels[~valid] = -1
        used = np.zeros(centres, bool)
        used[labels[valid]] = True
        labels, centres = rename(labels, np.append(np.cumsum(used) - 1, -1)), int(used.sum())
    tiles = -(-height // kmeans.TILE) * -(-width // kmeans.TILE)
    for _ in range(passes):
        table = kmeans.characteristics(planes, bins, labels, centres, weights)
        old, labels = labels, np.empty_like(labels)
        in_parallel(kmeans.reassign, tiles, 4 + tiles // 256, planes, table, reach, old, labels)
    return labels, weights


def merging_traits(table: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """Turn the characteristic table into traits that average: F² becomes an ellipse."""
    traits = np.empty((len(areas), TRAITS), np.float32)
    traits[:, X:AREA], traits[:, AREA] = table[: kmeans.COS].T, areas
    cos, sin, along, gain = table[kmeans.COS :]
    least, most = MERGING_SPACE * along**2, MERGING_SPACE * (along + gain) ** 2
    swing = (most - least) / 2
    traits.T[WEIGHT:] = least + swing, swing * (cos * cos - sin * sin), swing * 2 * cos * sin
    return traits
