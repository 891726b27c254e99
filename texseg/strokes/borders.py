"""Move borders pixel by pixel, without ever cutting a stroke in two."""

import numpy as np
from numpy import float32, int32, uint8, uint32, uint64

from texseg._core.compiled import in_parallel, inline, kernel
from texseg._core.merging import AREA, FEATURES

SIZE_FACTORS = 0.25, 4  # the least and the most by which a stroke's size scales its stiffness
EVEN_VOTE = 9  # votes run from -8 to 8; this is added, so that 0 can mean "may not move"
STRIP = 1 << 16  # pixels that stay in the processor's cache over the four sweeps


def sweep_borders(
    labels: np.ndarray, planes: np.ndarray, table: np.ndarray, stiffness: float
) -> None:
    """Let pixels join the stroke above, to the left, below and to the right, in place.

    A pixel moves if that lowers its squared error, less `stiffness` for each vote of its
    neighbours. Alternate strips are swept at once; as they do not touch, threads change nothing.
    """
    width, flat, planes = labels.shape[1], labels.ravel(), planes.reshape(len(planes), -1)
    steps = np.array([(-width, 1), (-1, width), (width, 1), (1, width)])  # ahead, and to the side
    sizes = table[:, AREA] * (len(table) / table[:, AREA].sum())
    of_each = float32(stiffness / 2) * sizes.clip(*SIZE_FACTORS)
    size, end = max(STRIP, 8 * width), flat.size - width - 1

    def sweep_strip(strip: int, _next: int, starts: range) -> None:
        start, votes = starts[strip], np.zeros(size, uint8)
        scratch = votes, votes.view(uint64), np.empty(size + 1, uint32), np.empty(size + 1, uint32)
        sweep(start, min(size, end - start), steps, flat, planes, table, of_each, *scratch)

    strips = range(width + 1, end, size)
    for starts in (strips[::2], strips[1::2]):
        in_parallel(sweep_strip, len(starts), 1, starts)


@inline
def vote_to_move(labels: np.ndarray, i: int, ahead: int, side: int) -> int:
    """Return the neighbours' vote for pixel i to join the stroke ahead, or 0 if it may not.

    It may if the pixel behind is of its stroke, and still joins up those beside it. The pixels
    behind cannot leave in the same sweep, so each stroke stays connected.
    """
    behind, own, rival = labels[uint64(i - ahead)], labels[uint64(i)], labels[uint64(i + ahead)]
    free, vote = (behind == own) & (own != rival) & (own > 0) & (rival > 0), EVEN_VOTE
    for j in (i - side, i + side):
        back, beside = labels[uint64(j - ahead)], labels[uint64(j)]
        front = labels[uint64(j + ahead)]
        free &= (beside != own) | (back == own)
        vote += 2 * (beside == rival) + (back == rival) + (front == rival)
        vote -= 2 * (beside == own) + (back == own) + (front == own)
    return vote * free


@kernel
def sweep(
    start: int,
    size: int,
    steps: np.ndarray,
    labels: np.ndarray,
    planes: np.ndarray,
    table: np.ndarray,
    stiffness: np.ndarray,
    votes: np.ndarray,
    eight_votes: np.ndarray,
    free: np.ndarray,
    listed: np.ndarray,
) -> None:
    """Sweep one strip. Only the few pixels that are free to move have their bands read."""
    for direction in range(len(steps)):
        ahead, side = steps[direction, 0], steps[direction, 1]
        for k in range(size):
            votes[k] = vote_to_move(labels, start + k, ahead, side)
        n_eights = n_free = n_moves = uint64(0)
        for k in range((size + 7) // 8):  # most votes are 0, so test them eight at a time first
            listed[n_eights] = 8 * k
            n_eights += uint64(eight_votes[k] > 0)
        for n in range(n_eights):
            first = listed[n]
            for k in range(8):
                free[n_free] = first + k
                n_free += uint64(votes[uint64(first + k)] > 0)
        for n in range(n_free):
            i = start + free[n]
            own, rival = uint32(labels[uint64(i)]), uint32(labels[uint64(i + ahead)])
            gain = (stiffness[own] + stiffness[rival]) * float32(int32(votes[free[n]]) - EVEN_VOTE)
            for c in range(len(planes)):
                to_own = float32(planes[c, uint64(i)]) - table[own, FEATURES + c]
                to_rival = float32(planes[c, uint64(i)]) - table[rival, FEATURES + c]
                gain += to_own * to_own - to_rival * to_rival
            listed[n_moves] = i
            n_moves += uint64(gain > 0)
        for n in range(n_moves):
            labels[listed[n]] = labels[uint64(listed[n] + ahead)]


def follow_moves(old: np.ndarray, new: np.ndarray, planes: np.ndarray, table: np.ndarray) -> None:
    """Bring the table's areas and colours from the old labels to the new, in place."""
    moved, excess = np.flatnonzero(old != new), np.zeros_like(table)
    add_moves(moved, old.ravel(), new.ravel(), planes.reshape(len(planes), -1), table, excess)
    table[1:] += excess[1:] / table[1:, AREA, None]


@kernel
def add_moves(
    moved: np.ndarray,
    old: np.ndarray,
    new: np.ndarray,
    planes: np.ndarray,
    table: np.ndarray,
    excess: np.ndarray,
) -> None:
    for i in moved:
        for stroke, sign in ((uint32(old[i]), float32(-1)), (uint32(new[i]), float32(1))):
            table[stroke, AREA] += sign
            for c in range(len(planes)):
                excess[stroke, FEATURES + c] += sign * (planes[c, i] - table[stroke, FEATURES + c])
