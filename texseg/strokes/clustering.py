"""The directional K-means on the smallest level. Equation numbers are Kasao and Nakajima's."""

import math

import numpy as np
from numpy import float32, int32, uint8, uint32, uint64

from texseg._core.compiled import kernel
from texseg._core.merging import AREA, FEATURES, XX, XY, YY, X, Y
from texseg._core.regions import renumber
from texseg.papers.directional import equations
from texseg.papers.directional.equations import NO_DIRECTION, UNIT_X, UNIT_Y
from texseg.papers.directional.table import Weights
from texseg.strokes.bands import WHITE
from texseg.strokes.pyramid import INSIDE, Level

COMPACTNESS = 0.062 * WHITE  # difference that weighs as much as one spacing of centres, in texture
DEAREST_STEP = 0.018 * WHITE  # the most that one pixel's distance may weigh, lest centres freeze
REACH = 2.0  # a centre competes for the pixels up to so many spacings away
TO_LAB = float32(100 / WHITE)  # eq. 2 expects L*


def grain_of(levels: list[Level]) -> np.ndarray:
    """Return the smallest level's directions da, read one level finer, where hair still shows."""
    step = 2 if len(levels) > 1 else 1
    planes, valid = levels[-step]
    read, bins = np.empty(valid.shape, uint8), np.empty(levels[-1].valid.shape, uint8)
    read_grain(planes[0], valid, step, read)
    bins[INSIDE] = read[INSIDE][::step, ::step]
    return bins


@kernel
def read_grain(plane: np.ndarray, valid: np.ndarray, step: int, bins: np.ndarray) -> None:
    """Eq. 1–4 in every `step`th row. The edge of the valid pixels is no grain."""
    for y in range(1, len(plane) - 1, step):
        above, row, below = uint64(y - 1), uint64(y), uint64(y + 1)
        rows = plane[above], plane[row], plane[below]
        for x in range(plane.shape[1] - 2):
            cc, ll = equations.mask_responses(rows[0], rows[1], rows[2], x)
            cc, ll = float32(int32(cc)) * TO_LAB, float32(int32(ll)) * TO_LAB
            whole = valid[above, x] & valid[above, x + 2] & valid[below, x] & valid[below, x + 2]
            is_edge = whole & equations.edge_exceeds(cc, ll, 1.0, math.e)
            da = equations.edge_direction(cc, ll)
            bins[row, x + 1] = da if is_edge else NO_DIRECTION


def grid_over(valid: np.ndarray, centres: float) -> tuple[np.ndarray, float]:
    """Step 1: return rectangles, of which about `centres` are valid, and their spacing."""
    height, width = valid[INSIDE].shape
    share = np.count_nonzero(valid) / (height * width)
    centres = math.ceil(centres / share)
    down = min(max(round(math.sqrt(centres * height / width)), 1), height, centres)
    across = min(math.ceil(centres / down), width)
    rows, columns = np.arange(height) * down // height, np.arange(width) * across // width
    labels = np.zeros(valid.shape, int32)
    labels[INSIDE] = int32(rows[:, None] * across + 1) + int32(columns)
    return labels if share == 1 else renumber(labels, valid), max(height / down, width / across)


def clustered(
    level: Level, bins: np.ndarray, centres: float, weights: Weights
) -> tuple[np.ndarray, Weights]:
    """Make one pass from a grid; return the labels, and the weights with that of space set."""
    labels, spacing = grid_over(level.valid, centres)
    compactness = min(COMPACTNESS, DEAREST_STEP * spacing)
    weights = weights._replace(space=(compactness / (1 + weights.k1) / spacing) ** 2)
    radius = round(REACH * spacing)
    span = min(8 * math.ceil(radius / 4), labels.shape[1])  # whole vectors of 8 are quickest
    table = table_of(level, bins, labels, weights)
    least = np.where(level.valid, float32(np.inf), float32(-np.inf))
    reassign(level.planes, table, radius, np.empty(span, float32), least, labels)
    return labels, weights


def table_of(level: Level, bins: np.ndarray, labels: np.ndarray, weights: Weights) -> np.ndarray:
    """Step 3: return a row for each label, in the columns of `merge_table`."""
    table = np.zeros((labels.max() + 1, FEATURES + len(level.planes)), float32)
    directions = np.zeros((len(table), NO_DIRECTION + 1), int32)
    fill_table(level.planes, bins, labels, *weights, directions, table)
    return table


@kernel
def fill_table(
    planes: np.ndarray,
    bins: np.ndarray,
    labels: np.ndarray,
    k1: float,
    k2: float,
    space: float,
    plain_share: float,
    directions: np.ndarray,
    table: np.ndarray,
) -> None:
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            label = uint32(labels[y, x])
            if label > 0:
                table[label, AREA] += float32(1)
                table[label, X] += float32(x)
                table[label, Y] += float32(y)
                directions[label, bins[y, x]] += 1
                for c in range(len(planes)):
                    table[label, FEATURES + c] += planes[c, y, x]
    for j in range(len(table)):
        n, area = directions[j], max(table[j, AREA], float32(1))
        for column in range(X, table.shape[1]):
            table[j, column] /= area
        da = equations.texture_direction(n, plain_share)
        dd = equations.directionality(n, da, k2)
        dc = equations.texture_strength(n, float(area), k1)
        # Eq. 15 along and across Da. Between them F² follows an ellipse, as ellipses average.
        along, across = 1 + dc * (1 - dd), 1 + dc * (1 + dd)
        most = space * across * across
        relief, cos, sin = most - space * along * along, UNIT_X[da], UNIT_Y[da]
        table[j, XX], table[j, YY] = most - relief * cos * cos, most - relief * sin * sin
        table[j, XY] = -2 * relief * cos * sin


@kernel
def reassign(
    planes: np.ndarray,
    table: np.ndarray,
    radius: int,
    distances: np.ndarray,
    least: np.ndarray,
    labels: np.ndarray,
) -> None:
    """Step 2: give each centre the pixels of its window to which it is the nearest so far."""
    height, width, span = *labels.shape, len(distances)
    for j in range(len(table)):
        if table[j, AREA] == 0:
            continue
        x, y, xx, yy, xy = table[j, X], table[j, Y], table[j, XX], table[j, YY], table[j, XY]
        left = uint64(max(min(int(x) + 1 - span // 2, width - span), 0))
        for row in range(
            uint64(max(int(y) + 1 - radius, 0)), uint64(min(int(y) + 1 + radius, height))
        ):
            dy = float32(row) - y
            for k in range(span):  # eq. 17, in loops that vectorise
                dx = float32(int32(int32(left) + k)) - x
                distances[k] = (xx * dx + xy * dy) * dx + yy * dy * dy
            for c in range(len(planes)):
                mean = table[j, FEATURES + c]
                for k in range(span):
                    gap = float32(planes[c, row, left + uint64(k)]) - mean
                    distances[k] += gap * gap
            for k in range(span):
                at = row, left + uint64(k)
                distance, best, holder = distances[k], least[at], labels[at]
                labels[at] = int32(j) if distance < best else holder
                least[at] = distance if distance < best else best
