"""The K-means of §2.4 in one area: steps 2 to 4, repeated."""

from typing import NamedTuple

import numba
import numpy as np
from numpy import float32, uint64

from texseg._core.compiled import kernel
from texseg.papers.directional.blocks import AT_WINNER, SIDE, judge_block, workspace
from texseg.papers.directional.equations import discrepancy
from texseg.papers.directional.table import (
    A,
    B,
    L,
    Weights,
    X,
    Y,
    characteristics,
    move_pixels,
    record,
)

FIRST_REACH = 400  # a guess at a block's largest H; it affects only the time
step = numba.njit(inline="always")  # pasted into the loop as source, and so compiled once


class Area(NamedTuple):
    """Pixels and their segments. The sums also count the segments' pixels outside the area."""

    lab: np.ndarray
    bins: np.ndarray
    labels: np.ndarray
    sums: np.ndarray


def run_kmeans(area: Area, weights: Weights, cd1: float, max_passes: int) -> tuple[int, bool]:
    """Cluster the area in place; return the passes, and whether every H′ fell below Cd1."""
    table = characteristics(area.sums, weights)
    reaches = np.full([-(-side // SIDE) for side in area.labels.shape], FIRST_REACH, float32)
    buffers = np.empty_like(table), np.empty_like(area.labels), reaches, *workspace(len(area.sums))
    return repeat_steps(area, table, weights, cd1, max_passes, buffers)


@kernel
def repeat_steps(
    area: Area, table: np.ndarray, weights: Weights, cd1: float, max_passes: int, buffers: tuple
) -> tuple[int, bool]:
    lab, bins, labels, sums = area
    previous, judged, reaches, work, near = buffers
    kx = float32(weights.space)
    for done in range(1, max_passes + 1):
        judge_pixels(lab, table, kx, reaches, work, near, judged)  # step 2
        move_pixels(lab, bins, np.int64(0), labels, judged, sums)
        previous, table = table, previous
        record(sums, weights, table)  # step 3
        if has_settled(table, previous, kx, cd1):  # step 4
            return done, True
    return max_passes, False


@step
def judge_pixels(
    lab: np.ndarray,
    table: np.ndarray,
    kx: float32,
    reaches: np.ndarray,
    work: np.ndarray,
    near: np.ndarray,
    judged: np.ndarray,
) -> None:
    """Step 2: find each pixel's nearest segment. A block's search starts where its last ended."""
    height, width = judged.shape
    for top in range(0, height, SIDE):
        for left in range(0, width, SIDE):
            block = top // SIDE, left // SIDE
            reaches[block] = judge_block(
                lab,
                top,
                left,
                table,
                table.shape[1],
                kx,
                reaches[block],
                float32(np.inf),
                work,
                near,
            )
            for row in range(min(SIDE, height - top)):
                for column in range(min(SIDE, width - left)):
                    winner = work[uint64(AT_WINNER + row * SIDE + column)]
                    judged[uint64(top + row), uint64(left + column)] = winner


@step
def has_settled(table: np.ndarray, previous: np.ndarray, kx: float32, cd1: float) -> bool:
    """Step 4: tell whether no segment's H′ reaches Cd1. An empty one has NaN, and never does."""
    for j in range(table.shape[1]):
        dx, dy = table[X, j] - previous[X, j], table[Y, j] - previous[Y, j]  # eq. 18, 19
        dl, da = table[L, j] - previous[L, j], table[A, j] - previous[A, j]  # eq. 20, 21
        if discrepancy(dx, dy, dl, da, table[B, j] - previous[B, j], kx) >= cd1:  # eq. 22, 23
            return False
    return True
