"""The K-means of §2.4 in one area: steps 2 to 4, repeated."""

from typing import NamedTuple

import numpy as np
from numpy import float32

from texseg._core.compiled import helper, kernel
from texseg.papers.directional.blocks import BLOCK, SIDE, fill_blocks, judge_pixels
from texseg.papers.directional.equations import discrepancy
from texseg.papers.directional.table import ENTRIES, A, B, L, Weights, X, Y, move_pixels, record


class Area(NamedTuple):
    """Pixels and their segments. The sums also count the segments' pixels outside the area."""

    lab: np.ndarray
    bins: np.ndarray
    labels: np.ndarray
    sums: np.ndarray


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
    lab, bins, labels, sums = area
    table, previous, judged, blocks, bounds = buffers  # allocating them here is slow to compile
    kx = float32(weights.space)
    fill_blocks(lab, blocks)
    record(sums, weights, table)
    for done in range(1, max_passes + 1):
        judge_pixels(blocks, table, kx, bounds, judged)  # step 2
        move_pixels(lab, bins, np.int64(0), labels, judged, sums)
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
