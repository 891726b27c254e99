"""K-means in (x, y, L*, a*, b*) whose distance follows the grain.

Superseded by `texseg.papers.directional`: its `table` has the direction bins, the sums and the
characteristic table, and its `blocks` has `judge_block`. Equation numbers are
those of Kasao and Nakajima. Segments are numbered from 0 here, and -1 marks an excluded pixel.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import float32, uint64

from texseg._core.checks import check_number
from texseg._core.compiled import helper, in_parallel, inline, kernel

NO_DIRECTION = 16
EDGE_ENERGY = math.e**2 - 1  # LL² + CC² from which db > 1, eq. 2

# Columns of `sums`, one row a segment: position, colour, pixel count, then N0..N16.
X, Y, L, A, B, AREA, BINS = range(7)
SUMS = BINS + 17
# Rows of `table`, one column a segment: X..B, the unit vector of Da, and √kx·F along Da and
# what it gains across Da.
COS, SIN, ALONG, GAIN = range(5, 9)
ENTRIES = 9
OUT_OF_REACH = -1e12  # the X of an empty segment

ANGLES = np.arange(17) * np.pi / 16 - np.pi / 2  # of Da, anticlockwise from the x axis
UNIT_X, UNIT_Y = np.cos(ANGLES).astype(float32), -np.sin(ANGLES).astype(float32)

# Pixels are judged in 8 × 8 blocks. One flat array holds a block's planes at fixed offsets, so
# the compiler sees that they do not overlap.
SIDE = 8
BLOCK = SIDE * SIDE
UNCLAIMED = float32(1e30)
TILE, RIM = 4 * SIDE, 3
AT_X, AT_Y, AT_L, AT_A, AT_B, AT_BEST, AT_WINNER, WORK = range(0, 8 * BLOCK, BLOCK)


class Weights(NamedTuple):
    """The constants of eq. 5, 7 and 17."""

    k1: float
    k2: float
    space: float  # kx = ky; the colour weights are 1
    plain_share: float  # a direction must outnumber this share of N16


def checked_weights(k1: float, k2: float, space: float, plain_share: float = 0.1) -> Weights:
    """Return the weights, if the user's k1 and k2 are in range."""
    k1, k2 = check_number("k1", k1, 0, 100), check_number("k2", k2, 0, 1)
    return Weights(k1, k2, float(space), float(plain_share))


@inline
def folded_angle(along: float32, across: float32) -> float32:
    """Return a vector's angle to the axis `along`, from 0 to 1 right angle, to within 1e-4."""
    u, v = abs(along), abs(across)
    t = (v - u) / (v + u + float32(1e-20))
    s = t * t
    series = float32(0.0931155) - float32(0.0248181) * s
    return float32(0.5) + t * (float32(0.6361192) + s * (float32(-0.2044667) + s * series))


def direction_bins(lightness: np.ndarray, edge_energy: float = EDGE_ENERGY) -> np.ndarray:
    """Return da of eq. 1 for each pixel of L*, or 16 where db ≤ 1 or a neighbour is NaN."""
    bins = np.empty(lightness.shape, np.uint8)
    in_parallel(fill_bins, len(bins), (1 << 17) // lightness.shape[1], lightness, edge_energy, bins)
    return bins


@kernel
def fill_bins(
    top: int, bottom: int, lightness: np.ndarray, energy: float, bins: np.ndarray
) -> None:
    height, width = lightness.shape
    total, rise = np.empty(width + 2, float32), np.empty(width + 2, float32)
    for y in range(top, bottom):
        above, row, below = (
            lightness[max(y - 1, 0)],
            lightness[y],
            lightness[min(y + 1, height - 1)],
        )
        for x in range(width):
            total[x + 1] = above[x] + row[x] + below[x]
            rise[x + 1] = below[x] - above[x]
        total[0], total[-1], rise[0], rise[-1] = total[1], total[-2], rise[1], rise[-2]
        out = bins[y]
        for x in range(width):
            cc = rise[x] + rise[x + 1] + rise[x + 2]  # eq. 3
            ll = total[x + 2] - total[x]  # eq. 4
            turn = float32(8) * folded_angle(cc, ll)
            da = float32(8.5) + (turn if cc * ll > 0 else -turn)  # eq. 1, to the nearest bin
            out[x] = np.int32(da) & 15 if ll * ll + cc * cc >= float32(energy) else NO_DIRECTION


@inline
def count_pixel(
    sums: np.ndarray, segment: int, sign: float, lab: np.ndarray, bins: np.ndarray, y: int, x: int
) -> None:
    """Add pixel (y, x) to a segment's sums, or take it out with `sign` -1."""
    j, row, column = uint64(segment), uint64(y), uint64(x)
    sums[j, X] += sign * x
    sums[j, Y] += sign * y
    sums[j, L] += sign * lab[0, row, column]
    sums[j, A] += sign * lab[1, row, column]
    sums[j, B] += sign * lab[2, row, column]
    sums[j, AREA] += sign
    sums[j, uint64(BINS) + bins[row, column]] += sign


def segment_sums(lab: np.ndarray, bins: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """Return the sums from which the characteristics of segments 0..count - 1 follow."""
    sums = np.zeros((count, SUMS))
    step = max((1 << 22) // labels.shape[1], 1)
    for top in range(0, len(labels), step):
        add_rows(top, min(top + step, len(labels)), lab, bins, labels, sums)
    return sums


@kernel
def add_rows(
    top: int, bottom: int, lab: np.ndarray, bins: np.ndarray, labels: np.ndarray, sums: np.ndarray
) -> None:
    for y in range(top, bottom):
        for x in range(labels.shape[1]):
            if labels[y, x] >= 0:
                count_pixel(sums, labels[y, x], 1.0, lab, bins, y, x)


@inline
def factors(sums: np.ndarray, j: int, weights: Weights) -> tuple[int, float, float]:
    """Return the texture factors Da, Dd and Dc of segment j (§2.3)."""
    da, fullest = 0, 0.0
    for k in range(16):
        da = k if sums[j, BINS + k] > fullest else da
        fullest = max(fullest, sums[j, BINS + k])
    plain = sums[j, BINS + NO_DIRECTION]
    dc = weights.k1 * (1 - plain / max(sums[j, AREA], 1.0))  # eq. 7
    if fullest <= plain * weights.plain_share:
        return NO_DIRECTION, 0.0, dc
    crossing = 0.0
    for k in range(7, 10):
        crossing += sums[j, BINS + ((da + k) & 15)]  # eq. 6, times 3
    return da, weights.k2 * (3 * fullest - crossing) / (3 * fullest + crossing), dc  # eq. 5


@kernel
def texture_factors(sums: np.ndarray, weights: Weights) -> np.ndarray:
    """Return Da, Dd and Dc of every segment, (3, count)."""
    result = np.empty((3, len(sums)))
    for j in range(len(sums)):
        result[0, j], result[1, j], result[2, j] = factors(sums, j, weights)
    return result


@inline
def record(sums: np.ndarray, j: int, weights: Weights, table: np.ndarray) -> None:
    """Step 3: write segment j into the characteristic table; an empty one goes out of reach."""
    share = 1 / max(sums[j, AREA], 1.0)
    for column in range(AREA):
        table[column, j] = sums[j, column] * share
    if sums[j, AREA] == 0:
        table[X, j] = OUT_OF_REACH
    da, dd, dc = factors(sums, j, weights)
    table[COS, j], table[SIN, j] = UNIT_X[da], UNIT_Y[da]
    table[ALONG, j] = math.sqrt(weights.space) * (1 + dc * (1 - dd))  # eq. 15 at δ = 0
    table[GAIN, j] = math.sqrt(weights.space) * 2 * dc * dd  # what δ = 8 adds


@kernel
def record_all(
    start: int, stop: int, sums: np.ndarray, weights: Weights, table: np.ndarray
) -> None:
    """Write segments start..stop - 1 into the characteristic table."""
    for j in range(start, stop):
        record(sums, j, weights, table)


def characteristics(
    lab: np.ndarray, bins: np.ndarray, labels: np.ndarray, count: int, weights: Weights
) -> np.ndarray:
    """Return the characteristic table of segments 0..count - 1."""
    table = np.empty((ENTRIES, count), float32)
    in_parallel(record_all, count, 1 << 16, segment_sums(lab, bins, labels, count), weights, table)
    return table


@inline
def least_distance(table: np.ndarray, j: int, left: float32, top: float32) -> float32:
    """Return a lower bound of eq. 17 between segment j and a block, from its spatial term."""
    half, zero = float32((SIDE - 1) / 2), float32(0)
    dx, dy = table[X, j] - (left + half), table[Y, j] - (top + half)
    cos, sin = table[COS, j], table[SIN, j]
    gap_x, gap_y = max(abs(dx) - half, zero), max(abs(dy) - half, zero)
    across = max(abs(dy * cos - dx * sin) - half * (abs(cos) + abs(sin)), zero)
    along, gain = table[ALONG, j] * float32(0.999), table[GAIN, j] * float32(2 / np.pi)
    straight = along * along * (gap_x * gap_x + gap_y * gap_y)
    return straight + gain * (along + along + gain) * across * across  # as angle ≥ its sine


@inline
def compete(table: np.ndarray, j: int, work: np.ndarray) -> None:
    """Give segment j each pixel of the block to which it is the nearest so far."""
    x, y, light, a, b = table[X, j], table[Y, j], table[L, j], table[A, j], table[B, j]
    cos, sin, along, gain = table[COS, j], table[SIN, j], table[ALONG, j], table[GAIN, j]
    for i in range(BLOCK):
        dx, dy = x - work[AT_X + i], y - work[AT_Y + i]  # eq. 8, 9
        dl, da, db = light - work[AT_L + i], a - work[AT_A + i], b - work[AT_B + i]  # eq. 10–12
        f = along + gain * folded_angle(dx * cos + dy * sin, dy * cos - dx * sin)  # eq. 15, 16
        h = f * f * (dx * dx + dy * dy) + (dl * dl + da * da + db * db)  # eq. 13, 14, 17
        best, winner = work[AT_BEST + i], work[AT_WINNER + i]
        work[AT_WINNER + i] = float32(j) if h < best else winner
        work[AT_BEST + i] = h if h < best else best


@helper
def judge_block(
    lab: np.ndarray,
    top: int,
    left: int,
    table: np.ndarray,
    count: int,
    reaches: tuple[float32, float32],
    work: np.ndarray,
    near: np.ndarray,
) -> float32:
    """Step 2: leave each pixel's nearest segment in `work`, and return the largest distance.

    The search widens from the first of `reaches` until no other segment can come nearer, or up
    to the second; it is exact if that is infinite. A pixel whose L* is NaN takes no part.
    """
    last_y, last_x = lab.shape[1] - 1, lab.shape[2] - 1
    for row in range(SIDE):
        y = uint64(min(top + row, last_y))
        for column in range(SIDE):
            x, i = uint64(min(left + column, last_x)), row * SIDE + column
            work[AT_X + i], work[AT_Y + i] = np.int32(x), np.int32(y)
            work[AT_L + i], work[AT_A + i], work[AT_B + i] = (
                lab[0, y, x],
                lab[1, y, x],
                lab[2, y, x],
            )
            work[AT_BEST + i] = float32(0) if np.isnan(lab[0, y, x]) else UNCLAIMED
    for j in range(count):
        work[WORK + j] = least_distance(table, j, float32(left), float32(top))
    searched, reach, enough = float32(-1), reaches[0], reaches[1]
    while True:
        found = uint64(0)
        for j in range(count):
            near[found] = j
            found += uint64((work[WORK + j] > searched) & (work[WORK + j] <= reach))
        for k in range(found):
            compete(table, near[k], work)
        bits = np.int32(0)  # floats from 0 up sort like their bits, and integer maxima are quick
        for i in range(BLOCK):
            bits = max(bits, float32(work[AT_BEST + i]).view(np.int32))
        worst = np.int32(bits).view(float32)
        if worst <= reach or (reach >= enough and worst < UNCLAIMED):
            return worst
        searched, reach = reach, min(worst, float32(4) * reach + float32(100))


@kernel
def reassign(
    first: int,
    last: int,
    lab: np.ndarray,
    table: np.ndarray,
    reach: float,
    old: np.ndarray,
    new: np.ndarray,
) -> None:
    """Step 2 for tiles, each among the segments that hold a pixel in or just beside it.

    A segment whose spatial term exceeds `reach` throughout a block is not tried there.
    """
    reaches = float32(reach), float32(reach)
    height, width = old.shape
    most = (TILE + 2 * RIM) ** 2
    work, near = np.empty(WORK + most, float32), np.empty(most + 1, np.uint32)
    local, names = np.empty((ENTRIES, most), float32), np.empty(most + 1, np.int32)
    seen = np.full(table.shape[1] + 1, -1, np.int32)
    across = (width + TILE - 1) // TILE
    for tile in range(first, last):
        top, left = tile // across * TILE, tile % across * TILE
        count = uint64(0)
        seen[0] = tile
        for y in range(max(top - RIM, 0), min(top + TILE + RIM, height)):
            for x in range(max(left - RIM, 0), min(left + TILE + RIM, width)):
                name = old[uint64(y), uint64(x)]
                names[count] = name
                count += uint64(seen[uint64(name + 1)] != tile)
                seen[uint64(name + 1)] = tile
        for entry in range(ENTRIES):
            for j in range(count):
                local[entry, j] = table[entry, uint64(names[j])]
        for y0 in range(top, min(top + TILE, height), SIDE):
            for x0 in range(left, min(left + TILE, width), SIDE):
                if count > 0:
                    judge_block(lab, y0, x0, local, np.int64(count), reaches, work, near)
                for y in range(y0, min(y0 + SIDE, height)):
                    for x in range(x0, min(x0 + SIDE, width)):
                        winner = np.uint32(work[uint64(AT_WINNER + (y - y0) * SIDE + x - x0)])
                        at = uint64(y), uint64(x)
                        new[at] = names[winner] if old[at] >= 0 else -1
