"""Steps 2 to 4 of §2.4, compiled. Segments are numbered from 0 here."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy import float32, int32, uint32, uint64

from texseg._core.checks import check_number
from texseg._core.compiled import helper, in_parallel, inline, kernel
from texseg._core.image import row_parts
from texseg.papers.directional import equations
from texseg.papers.directional.equations import (
    NO_DIRECTION,
    UNIT_X,
    UNIT_Y,
    discrepancy,
    distance,
    shape_factor,
)

# Columns of `sums`, one row a segment: position, colour, the pixel count N, then N0..N16.
X, Y, L, A, B, AREA, BINS = range(7)
SUMS = BINS + NO_DIRECTION + 1
# Rows of `table`, one column a segment: X..B, the texture factors, and the unit vector of Da.
DA, DD, DC, COS, SIN, ENTRIES = range(5, 11)
SIDE = 8
PIXELS, HALF, ZERO = SIDE * SIDE, float32((SIDE - 1) / 2), float32(0)
# In one record, the compiler sees that the fields do not overlap, and vectorises their loops.
FLOATS = [(name, float32, PIXELS) for name in ("x", "y", "l", "a", "b", "least_h")]
BLOCK = np.dtype((np.record, [*FLOATS, ("index", uint32, PIXELS), ("nearest", uint32, PIXELS)]))
Record = Any  # a record of that type


class Weights(NamedTuple):
    """The constants of eq. 5, 7 and 17."""

    k1: float
    k2: float
    space: float  # kx = ky; the colour weights are 1
    plain_share: float  # a direction must outnumber this share of N16


class Area(NamedTuple):
    """Pixels and their segments. The sums also count the segments' pixels outside the area."""

    lab: np.ndarray
    bins: np.ndarray
    labels: np.ndarray
    sums: np.ndarray


def checked_weights(k1: float, k2: float, space: float, plain_share: float = 0.1) -> Weights:
    """Return the weights, if the user's k1 and k2 are in range."""
    k1, k2 = check_number("k1", k1, 0, 100), check_number("k2", k2, 0, 1)
    return Weights(k1, k2, float(space), float(plain_share))


def direction_bins(
    lightness: np.ndarray, *, weak_edge: int = 1, log_base: float = math.e
) -> np.ndarray:
    """Return each pixel's direction da (eq. 1–4). The image's edge is repeated outwards.

    Parameters
    ----------
    lightness : (H, W) array
        L*, the first plane of `cielab`.
    weak_edge : int
        A pixel with db up to this has no direction.
    log_base : float
        The base of the logarithm in eq. 2.

    Returns
    -------
    (H, W) uint8 array
        0 (vertical) to 15, anticlockwise; 16 for no direction, or if a neighbour is NaN.
    """
    padded = np.pad(np.ascontiguousarray(lightness, float32), 1, "edge")
    bins = np.empty(np.shape(lightness), np.uint8)
    arguments = padded, float(weak_edge), float(log_base), bins
    in_parallel(fill_bins, len(bins), (1 << 17) // padded.shape[1], *arguments)
    return bins


@kernel
def fill_bins(
    top: int, bottom: int, padded: np.ndarray, weak_edge: float, log_base: float, bins: np.ndarray
) -> None:
    for y in range(top, bottom):
        above, row, below, out = padded[y], padded[y + 1], padded[y + 2], bins[y]
        for x in range(len(out)):
            cc, ll = equations.mask_responses(above, row, below, x)
            is_edge = equations.edge_exceeds(cc, ll, weak_edge, log_base)
            out[x] = equations.edge_direction(cc, ll) if is_edge else NO_DIRECTION


def segment_sums(lab: np.ndarray, bins: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """Return the sums from which the characteristics of segments 0..count - 1 follow."""
    sums = np.zeros((count, SUMS))
    for rows in row_parts(labels):  # Ctrl-C takes effect between parts
        add_pixels(lab, bins, labels[rows], rows.start, sums)
    return sums


@kernel
def add_pixels(
    lab: np.ndarray, bins: np.ndarray, labels: np.ndarray, top: int, sums: np.ndarray
) -> None:
    for y in range(len(labels)):
        row, start = labels[y], 0
        for x in range(1, len(row) + 1):
            if x == len(row) or row[x] != row[start]:
                count_run(lab, bins, top + y, start, x, 1.0, sums[uint64(row[start])])
                start = x


@inline
def count_run(
    lab: np.ndarray, bins: np.ndarray, y: int, start: int, stop: int, sign: float, sums: np.ndarray
) -> None:
    """Add a run of pixels to one segment's sums, or with a `sign` of -1 take it out."""
    row, area, light, a, b = uint64(y), sign * (stop - start), 0.0, 0.0, 0.0
    for x in range(uint64(start), uint64(stop)):
        light, a, b = light + lab[0, row, x], a + lab[1, row, x], b + lab[2, row, x]
        sums[uint64(BINS) + bins[row, x]] += sign
    totals = area * (start + stop - 1) / 2, area * y, sign * light, sign * a, sign * b, area
    for column in range(BINS):
        sums[column] += totals[column]


@kernel
def move_pixels(area: Area, new: np.ndarray) -> None:
    """Give the area new labels, and correct its sums."""
    lab, bins, labels, sums = area
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            if labels[y, x] != new[y, x]:
                count_run(lab, bins, y, x, x + 1, -1.0, sums[uint64(labels[y, x])])
                count_run(lab, bins, y, x, x + 1, 1.0, sums[uint64(new[y, x])])
                labels[y, x] = new[y, x]


def characteristics(sums: np.ndarray, weights: Weights) -> np.ndarray:
    """Return the characteristic table, (ENTRIES, segments) in float32."""
    table = np.empty((ENTRIES, len(sums)), float32)
    record(sums, weights, table)
    return table


@kernel
def record(sums: np.ndarray, weights: Weights, table: np.ndarray) -> None:
    """Step 3: write every segment into the table. An empty one gets NaN, so it never wins again."""
    for j in range(len(sums)):
        n, area = sums[j, BINS:], sums[j, AREA] if sums[j, AREA] > 0 else np.nan
        for column in range(AREA):
            table[column, j] = sums[j, column] / area
        da = equations.texture_direction(n, weights.plain_share)
        table[DA, j], table[COS, j], table[SIN, j] = da, UNIT_X[da], UNIT_Y[da]
        table[DD, j] = equations.directionality(n, da, weights.k2)
        table[DC, j] = equations.texture_strength(n, area, weights.k1)


def run_kmeans(area: Area, weights: Weights, cd1: float, max_passes: int) -> tuple[int, bool]:
    """Cluster the area in place; return the passes, and whether every H′ fell below Cd1."""
    table, previous = np.empty((2, ENTRIES, len(area.sums)), float32)
    blocks = np.empty([-(-side // SIDE) for side in area.labels.shape], BLOCK)
    buffers = table, previous, area.labels.copy(), blocks, np.empty(len(area.sums), float32)
    return repeat_steps(area, weights, cd1, max_passes, buffers)


@kernel
def repeat_steps(
    area: Area, weights: Weights, cd1: float, max_passes: int, buffers: tuple
) -> tuple[int, bool]:
    lab, _, _, sums = area
    table, previous, judged, blocks, bounds = buffers  # allocating them here is slow to compile
    kx = float32(weights.space)
    fill_blocks(lab, blocks)
    record(sums, weights, table)
    for done in range(1, max_passes + 1):
        judge_pixels(blocks, table, kx, bounds, judged)  # step 2
        move_pixels(area, judged)
        previous, table = table, previous
        record(sums, weights, table)  # step 3
        if has_settled(table, previous, kx, cd1):  # step 4
            return done, True
    return max_passes, False


@helper
def has_settled(table: np.ndarray, previous: np.ndarray, kx: float32, cd1: float) -> bool:
    """Step 4: tell whether no segment's H′ reaches Cd1. An empty one has NaN, and never does."""
    for j in range(table.shape[1]):
        dx, dy = table[X, j] - previous[X, j], table[Y, j] - previous[Y, j]  # eq. 18, 19
        dl, da = table[L, j] - previous[L, j], table[A, j] - previous[A, j]  # eq. 20, 21
        if discrepancy(dx, dy, dl, da, table[B, j] - previous[B, j], kx) >= cd1:  # eq. 22, 23
            return False
    return True


@helper
def fill_blocks(lab: np.ndarray, blocks: np.ndarray) -> None:
    """Copy the pixels into a grid of blocks. Those past the edge repeat the last."""
    height, width = lab.shape[1], lab.shape[2]
    for row in range(blocks.shape[0] * SIDE):
        for column in range(blocks.shape[1] * SIDE):
            block, i = blocks[row // SIDE, column // SIDE], row % SIDE * SIDE + column % SIDE
            y, x = min(row, height - 1), min(column, width - 1)
            block.x[i], block.y[i], block.index[i] = x, y, y * width + x
            block.l[i], block.a[i], block.b[i] = lab[0, y, x], lab[1, y, x], lab[2, y, x]


@helper
def judge_pixels(
    blocks: np.ndarray, table: np.ndarray, kx: float32, bounds: np.ndarray, labels: np.ndarray
) -> None:
    """Step 2: give each pixel its nearest segment. The present ones rule out most others."""
    for k in range(blocks.size):
        block, worst = blocks.flat[k], ZERO
        for j in range(len(bounds)):
            bounds[j] = least_spatial_term(table, j, block.x[0] + HALF, block.y[0] + HALF, HALF, kx)
        for i in range(PIXELS):
            block.least_h[i] = np.inf
        for i in range(PIXELS):
            present = uint32(labels.flat[block.index[i]])
            if bounds[present] < np.inf:
                worst, bounds[present] = compete(block, table, present, kx), np.inf
        for j in range(len(bounds)):
            if bounds[j] <= worst and may_win(block, table, j, kx):
                worst = compete(block, table, uint32(j), kx)
        for i in range(PIXELS):
            labels.flat[block.index[i]] = block.nearest[i]


@inline
def least_spatial_term(
    table: np.ndarray, j: int, x: float32, y: float32, half: float32, kx: float32
) -> float32:
    """Return a lower bound of H's spatial term, for the pixels up to `half` away from (x, y)."""
    dx, dy, cos, sin = table[X, j] - x, table[Y, j] - y, table[COS, j], table[SIN, j]
    gap_x, gap_y = max(abs(dx) - half, ZERO), max(abs(dy) - half, ZERO)
    across = max(abs(dy * cos - dx * sin) - half * (abs(cos) + abs(sin)), ZERO)
    # F = along + rise · angle, and an angle is at least its sine, which is at least its square.
    dc, dd, safely = table[DC, j], table[DD, j], float32(0.999) * kx  # less, for rounding
    along, rise = float32(1) + dc - dc * dd, float32(4 / np.pi) * dc * dd
    round_part = safely * along * along * (gap_x * gap_x + gap_y * gap_y)
    return round_part + safely * rise * (along + along + rise) * (across * across)


@inline
def may_win(block: Record, table: np.ndarray, j: int, kx: float32) -> bool:
    """Tell whether segment j may win a pixel of the block, at half the cost of trying."""
    hope = False
    for i in range(PIXELS):
        dl, da, db = table[L, j] - block.l[i], table[A, j] - block.a[i], table[B, j] - block.b[i]
        spatial = least_spatial_term(table, j, block.x[i], block.y[i], ZERO, kx)
        hope |= spatial + (dl * dl + da * da + db * db) <= block.least_h[i]
    return hope


@inline
def compete(block: Record, table: np.ndarray, j: uint32, kx: float32) -> float32:
    """Give segment j each pixel to which it is the nearest so far; return the largest H left."""
    x, y, light, a, b = table[X, j], table[Y, j], table[L, j], table[A, j], table[B, j]
    da, dd, dc = uint64(table[DA, j]), table[DD, j], table[DC, j]
    bits = int32(0)  # floats from 0 up sort like their bits, and integer maxima vectorise
    for i in range(PIXELS):
        dx, dy = x - block.x[i], y - block.y[i]  # eq. 8, 9
        f = shape_factor(dx, dy, da, dd, dc)
        h = distance(dx, dy, light - block.l[i], a - block.a[i], b - block.b[i], f, kx)  # eq. 10–12
        least, nearest = block.least_h[i], block.nearest[i]
        wins = (h < least) | ((h == least) & (j < nearest))
        block.least_h[i], block.nearest[i] = h if wins else least, j if wins else nearest
        bits = max(bits, float32(block.least_h[i]).view(int32))
    return int32(bits).view(float32)
