"""The directional K-means on the smallest level. Equation numbers are Kasao and Nakajima's."""

import math

import numpy as np
from numpy import float32, int32, uint8, uint32, uint64

from texseg._core.compiled import kernel
from texseg._core.labels import AREA, FEATURES, XX, XY, YY, X, Y, renumber
from texseg.papers.directional import equations
from texseg.papers.directional.equations import NO_DIRECTION, UNIT_X, UNIT_Y
from texseg.papers.directional.kernels import Weights, fill_bins
from texseg.strokes.pyramid import INSIDE, WHITE, Level

COMPACTNESS = 0.062 * WHITE  # difference that weighs as much as one spacing of centres, in texture
DEAREST_STEP = 0.018 * WHITE  # the most that one pixel's distance may weigh, lest centres freeze
TO_LAB = float32(100 / WHITE)  # eq. 2 expects L*
REACH = 2.0  # a centre competes for the pixels up to so many spacings away


def grain_of(levels: list[Level]) -> np.ndarray:
    """Return the smallest level's directions da, read one level finer, where hair still shows."""
    step = 2 if len(levels) > 1 else 1
    planes, valid = levels[-step]
    lightness, finer = planes[0] * TO_LAB, np.empty(valid[INSIDE].shape, uint8)
    lightness[~valid] = np.nan  # the edge of the valid pixels is no grain
    fill_bins(0, len(finer), lightness, 1.0, math.e, finer)
    bins = np.zeros(levels[-1].valid.shape, uint8)
    bins[INSIDE] = finer[::step, ::step]
    return bins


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
    least = np.where(level.valid, float32(np.inf), float32(-np.inf))  # no distance is below -inf
    reassign(level.planes, table, radius, np.zeros(span, float32), least, labels)
    return labels, weights


def table_of(level: Level, bins: np.ndarray, labels: np.ndarray, weights: Weights) -> np.ndarray:
    """Step 3: return a row for each label, in the columns of `merge_table`."""
    table = np.zeros((labels.max() + 1, FEATURES + len(level.planes)), float32)
    directions = np.zeros((len(table), NO_DIRECTION + 1), int32)  # N0..N16
    fill_table(level.planes, bins, labels, weights, directions, table)
    return table


@kernel
def fill_table(
    planes: np.ndarray,
    bins: np.ndarray,
    labels: np.ndarray,
    weights: Weights,
    directions: np.ndarray,
    table: np.ndarray,
) -> None:
    """Sum the pixels; turn sums into means, and counts of directions into weights of position."""
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            label = uint32(labels[y, x])
            if label > 0:
                table[label, AREA] += float32(1)
                table[label, X] += float32(x)
                table[label, Y] += float32(y)
                directions[label, bins[y, x]] += 1
                for c in range(len(planes)):
                    table[label, FEATURES + c] += float32(planes[c, y, x])
    k1, k2, space, plain_share = weights
    for j in range(len(table)):
        n, area = directions[j], table[j, AREA] if table[j, AREA] else float32(1)
        for column in range(X, table.shape[1]):
            table[j, column] /= area
        da = equations.texture_direction(n, plain_share)
        dd = equations.directionality(n, da, k2)
        dc = equations.texture_strength(n, float(area), k1)
        # Eq. 15 along and across Da. Between them F² is taken as an ellipse, so that it averages.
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
    further: np.ndarray,
    least: np.ndarray,
    labels: np.ndarray,
) -> None:
    """Step 2: give each centre the pixels of its window to which it is the nearest so far.

    One loop over three planes is twice as fast as a loop for each. So grey is read three times,
    and `further` holds a row's distances in any further planes.
    """
    height, width, span = *labels.shape, len(further)
    step = int(len(planes) > 1)
    for j in range(len(table)):
        if table[j, AREA] == 0:
            continue
        x, y, xx, yy, xy = table[j, X], table[j, Y], table[j, XX], table[j, YY], table[j, XY]
        mean = table[j, FEATURES], table[j, FEATURES + step], table[j, FEATURES + 2 * step]
        top, bottom = max(int(y) + 1 - radius, 0), min(int(y) + 1 + radius, height)
        left = uint64(max(min(int(x) + 1 - span // 2, width - span), 0))
        for row in range(uint64(top), uint64(bottom)):
            dy = float32(row) - y
            for c in range(3, len(planes)):
                for k in range(span):
                    gap = float32(planes[c, row, left + uint64(k)]) - table[j, FEATURES + c]
                    further[k] += gap * gap
            for k in range(span):  # eq. 17
                column = left + uint64(k)
                dx, dl = float32(int32(column)) - x, float32(planes[0, row, column]) - mean[0]
                da = float32(planes[step, row, column]) - mean[1]
                db = float32(planes[2 * step, row, column]) - mean[2]
                colour = dl * dl + float32(step) * (da * da + db * db) + further[k]
                distance = (xx * dx + xy * dy) * dx + yy * dy * dy + colour
                best, holder, further[k] = least[row, column], labels[row, column], 0
                labels[row, column] = int32(j) if distance < best else holder
                least[row, column] = distance if distance < best else best
