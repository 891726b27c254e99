"""Step 2 made fast: pixels are judged in 8 × 8 blocks, among the segments that can win there.

The result is that of trying every segment on every pixel; of equals, the first wins.
"""

import math

import numpy as np
from numpy import float32, uint64

from texseg._core.compiled import helper, inline
from texseg.papers.directional.equations import distance, shape_factor
from texseg.papers.directional.table import COS, DA, DC, DD, SIN, A, B, L, X, Y

SIDE = 8
BLOCK = SIDE * SIDE
ROW, COLUMN = np.indices((SIDE, SIDE), float32).reshape(2, BLOCK)
UNCLAIMED = float32(1e30)
# The flat array `work` holds a block's planes at fixed offsets, so that the compiler sees that
# they do not overlap: colour, least H, the segment that has it; then one bound a segment.
AT_L, AT_A, AT_B, AT_BEST, AT_WINNER, AT_BOUND = range(0, 6 * BLOCK, BLOCK)


def workspace(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return `work` and `near` for `judge_block`, for up to `count` segments."""
    return np.zeros(AT_BOUND + count, float32), np.empty(count + 1, np.uint32)


@inline
def least_distance(table: np.ndarray, j: int, left: float32, top: float32, kx: float32) -> float32:
    """Return a lower bound of H between segment j and a block, from its spatial term."""
    half, zero = float32((SIDE - 1) / 2), float32(0)
    dx, dy = table[X, j] - (left + half), table[Y, j] - (top + half)
    cos, sin, dd, dc = table[COS, j], table[SIN, j], table[DD, j], table[DC, j]
    gap_x, gap_y = max(abs(dx) - half, zero), max(abs(dy) - half, zero)
    gap_across = max(abs(dy * cos - dx * sin) - half * (abs(cos) + abs(sin)), zero)
    # F is 1 + Dc (1 - Dd) + 4/π Dc Dd · angle, and an angle is at least its sine.
    length = (float32(1) + dc - dc * dd) * math.sqrt(gap_x * gap_x + gap_y * gap_y)
    length += float32(4 / np.pi) * dc * dd * gap_across
    return float32(0.999) * kx * length * length  # a little less, for rounding


@helper
def judge_block(
    lab: np.ndarray,
    top: int,
    left: int,
    table: np.ndarray,
    count: int,
    kx: float32,
    reach: float32,
    enough: float32,
    work: np.ndarray,
    near: np.ndarray,
) -> float32:
    """Leave each pixel's nearest of `count` segments in `work`, and return the largest H.

    The search widens from the H `reach` until no other segment can come nearer, or up to the H
    `enough`; it is exact if that is infinite. A pixel whose L* is NaN takes no part.
    """
    last_y, last_x = lab.shape[1] - 1, lab.shape[2] - 1
    for row in range(SIDE):
        y = uint64(min(top + row, last_y))
        for column in range(SIDE):
            x, i = uint64(min(left + column, last_x)), row * SIDE + column
            for plane in range(3):
                work[AT_L + plane * BLOCK + i] = lab[plane, y, x]
    for i in range(BLOCK):
        work[AT_BEST + i] = float32(0) if math.isnan(work[AT_L + i]) else UNCLAIMED
    for j in range(count):
        work[AT_BOUND + j] = least_distance(table, j, float32(left), float32(top), kx)
    searched = float32(-1)
    while True:
        found = uint64(0)
        for j in range(count):  # without a branch, which would be mispredicted
            near[found] = j
            found += uint64((work[AT_BOUND + j] > searched) & (work[AT_BOUND + j] <= reach))
        for k in range(found):
            compete(table, near[k], float32(left), float32(top), kx, work)
        bits = np.int32(0)  # floats from 0 up sort like their bits, and integer maxima vectorise
        for i in range(BLOCK):
            bits = max(bits, float32(work[AT_BEST + i]).view(np.int32))
        worst = np.int32(bits).view(float32)
        if worst <= reach or (reach >= enough and worst < UNCLAIMED):
            return worst
        searched, reach = reach, worst if worst < UNCLAIMED else float32(4) * reach + float32(100)


@inline
def compete(
    table: np.ndarray, j: int, left: float32, top: float32, kx: float32, work: np.ndarray
) -> None:
    """Give segment j each pixel of the block to which it is the nearest so far."""
    x, y, light, a, b = table[X, j] - left, table[Y, j] - top, table[L, j], table[A, j], table[B, j]
    da, dd, dc = uint64(table[DA, j]), table[DD, j], table[DC, j]
    for i in range(BLOCK):
        dx, dy = x - COLUMN[i], y - ROW[i]  # eq. 8, 9
        colour = light - work[AT_L + i], a - work[AT_A + i], b - work[AT_B + i]  # eq. 10–12
        h = distance(dx, dy, *colour, shape_factor(dx, dy, da, dd, dc), kx)
        best, winner = work[AT_BEST + i], work[AT_WINNER + i]
        wins = (h < best) | ((h == best) & (float32(j) < winner))
        work[AT_BEST + i], work[AT_WINNER + i] = h if wins else best, float32(j) if wins else winner
