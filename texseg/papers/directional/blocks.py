"""Step 2 made fast: pixels are judged in 8 × 8 blocks, among the segments that can win there.

The result is that of trying every segment on every pixel; of equals, the first wins.
"""

from typing import Any

import numpy as np
from numpy import float32, int32, uint32, uint64

from texseg._core.compiled import helper, inline
from texseg.papers.directional.equations import distance, shape_factor
from texseg.papers.directional.table import COS, DA, DC, DD, SIN, A, B, L, X, Y

SIDE = 8
PIXELS, HALF, ZERO = SIDE * SIDE, float32((SIDE - 1) / 2), float32(0)
# In one record, the compiler sees that the fields do not overlap, and vectorises their loops.
FLOATS = [(name, float32, PIXELS) for name in ("x", "y", "l", "a", "b", "least_h")]
BLOCK = np.dtype((np.record, [*FLOATS, ("index", uint32, PIXELS), ("nearest", uint32, PIXELS)]))
Record = Any  # a record of that type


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
