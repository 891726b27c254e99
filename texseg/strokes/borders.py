"""Move borders pixel by pixel, without ever cutting a stroke in two."""

from itertools import pairwise

import numpy as np
from numpy import float32, int32, uint8, uint32, uint64

from texseg._core.compiled import helper, in_parallel, kernel
from texseg._core.labels import AREA, FEATURES
from texseg.strokes.pyramid import WHITE

STIFFNESS = (0.029 * WHITE) ** 2  # the squared error that one vote outweighs, at the usual area
EVEN_VOTE = 9  # votes run from -8 to 8; this is added, so that 0 can mean "may not move"
STRIP = 1 << 16  # pixels that stay in the processor's cache over the four sweeps
STRIPS_AT_ONCE = (
    2  # in one thread's turn; on a small image, waking another costs more than it saves
)


def refine_borders(
    labels: np.ndarray, planes: np.ndarray, table: np.ndarray, count: int, rounds: int
) -> None:
    """Sweep the borders of about `count` strokes in place. Over several rounds, colours follow."""
    stiffness = float32(STIFFNESS * count / (2 * table[1:, AREA].sum()))
    for _ in range(rounds):
        old = labels.copy() if rounds > 1 else labels
        sweep(labels, planes.reshape(len(planes), -1), table, stiffness)
        if rounds > 1:
            follow_moves(old, labels, planes, table)


def sweep(labels: np.ndarray, planes: np.ndarray, table: np.ndarray, stiffness: float32) -> None:
    """Let pixels join the stroke above, to the left, below and to the right."""
    width, labels = labels.shape[1], labels.ravel()

    def sweep_part(first: int, last: int, strips: list[tuple[int, int]]) -> None:
        for start, stop in strips[first:last]:
            eights = np.zeros((stop - start) // 8 + 1, uint64)  # votes are tested eight at a time
            votes = eights.view(uint8)[: stop - start]
            lists = np.empty((2, 8 * len(eights)), uint32)
            sweep_strip(labels, start, width, planes, table, stiffness, (eights, votes, *lists))

    end = len(labels) - width - 1
    strips = list(pairwise([*range(width + 1, end, max(STRIP, 8 * width)), end]))
    for apart in strips[::2], strips[1::2]:  # these do not touch, so threads change nothing
        in_parallel(sweep_part, len(apart), STRIPS_AT_ONCE, apart)


@kernel
def sweep_strip(
    labels: np.ndarray,
    start: int,
    width: int,
    planes: np.ndarray,
    table: np.ndarray,
    stiffness: float32,
    buffers: tuple,
) -> None:
    """Move each free pixel that gains by it, in colour and votes. Small strokes bend easily."""
    eights, votes, free, busy = buffers
    for ahead, side in (-width, 1), (-1, width), (width, 1), (1, width):
        take_votes(labels, start, ahead, side, votes)
        for n in range(list_nonzero(eights, free, busy)):
            i = uint64(start + free[n])
            own, rival = labels[i], labels[uint64(start + ahead + free[n])]
            gain = float32(int32(votes[free[n]]) - EVEN_VOTE) * stiffness
            gain *= table[own, AREA] + table[rival, AREA]
            # With the first three planes apart, their loop is unrolled, which is twice as fast.
            for first, last in (0, min(len(planes), 3)), (3, len(planes)):
                for c in range(uint64(first), uint64(last)):
                    to_own = float32(planes[c, i]) - table[own, uint64(FEATURES) + c]
                    to_rival = float32(planes[c, i]) - table[rival, uint64(FEATURES) + c]
                    gain += to_own * to_own - to_rival * to_rival
            labels[i] = rival if gain > 0 else own


@helper
def take_votes(labels: np.ndarray, start: int, ahead: int, side: int, votes: np.ndarray) -> None:
    """Write the neighbours' vote for each pixel to join the stroke ahead, or 0 if it may not.

    It may if the pixel behind is of its stroke, and still joins up those beside it. The pixels
    behind cannot leave in the same sweep, so each stroke stays connected.
    """
    for k in range(len(votes)):
        i, vote = start + k, EVEN_VOTE
        behind, own, rival = labels[uint64(i - ahead)], labels[uint64(i)], labels[uint64(i + ahead)]
        free = (behind == own) & (own != rival) & (own > 0) & (rival > 0)
        for j in i - side, i + side:
            back, beside = labels[uint64(j - ahead)], labels[uint64(j)]
            front = labels[uint64(j + ahead)]
            free &= (beside != own) | (back == own)
            vote += 2 * (beside == rival) + (back == rival) + (front == rival)
            vote -= 2 * (beside == own) + (back == own) + (front == own)
        votes[k] = vote * free


@helper
def list_nonzero(eights: np.ndarray, found: np.ndarray, busy: np.ndarray) -> uint64:
    """List the bytes that are not 0, and count them, without branches, unlike `np.flatnonzero`."""
    n_busy = n_found = uint64(0)
    for k in range(len(eights)):
        busy[n_busy] = k
        n_busy += uint64(eights[k] > 0)
    for n in range(n_busy):
        first, eight = 8 * busy[n], eights[busy[n]]
        for byte in range(8):
            found[n_found] = first + byte
            n_found += uint64(eight >> uint64(8 * byte) & uint64(255) > 0)
    return n_found


def follow_moves(old: np.ndarray, new: np.ndarray, planes: np.ndarray, table: np.ndarray) -> None:
    """Bring the table's areas and colours from the old labels to the new."""
    moved = np.flatnonzero(old != new)
    strokes = np.append(old.take(moved), new.take(moved)).astype(np.intp)
    signs = np.repeat([-1.0, 1.0], len(moved))
    table[:, AREA] += np.bincount(strokes, signs, len(table))
    for plane, means in zip(planes, table.T[FEATURES:], strict=True):
        excess = signs * (np.tile(plane.take(moved), 2) - means[strokes])
        means[1:] += np.bincount(strokes, excess, len(table))[1:] / table[1:, AREA]
