"""Find the 4-connected pieces of a label image, and which of them touch."""

from typing import NamedTuple

import numpy as np
from numpy import int32, uint32, uint64

from texseg._core.compiled import kernel
from texseg._core.regions import number_trees, root

RECENT_PAIRS = 1 << 12  # so many are remembered, which drops most repeats


class Pieces(NamedTuple):
    """Pieces as runs of equal labels. Piece 0 is all that is left out, and touches no other."""

    source: np.ndarray  # the label image
    ends: np.ndarray  # last flat index of each run
    owners: np.ndarray  # piece of each run
    labels: np.ndarray  # label of each piece
    pairs: np.ndarray  # (M, 2) pieces that touch; a pair may recur

    def image(self, names: np.ndarray) -> np.ndarray:
        """Return the label image in which each run has its name."""
        named = np.empty(self.source.shape, int32)
        fill_runs(self.source.ravel(), names, named.ravel())  # np.repeat is slow on short runs
        return named


def find_pieces(labels: np.ndarray) -> Pieces:
    """Return the pieces of labels that have a frame of 0."""
    flat = labels.ravel()
    ends = np.append(np.flatnonzero(flat[1:] != flat[:-1]), flat.size - 1)
    run_labels, parents = flat[ends].astype(int32), np.arange(len(ends), dtype=uint32)
    parents *= run_labels > 0  # the runs that are left out all join the first
    pairs = np.empty((3 * np.count_nonzero(run_labels) + 1, 2), int32)  # as in any planar graph
    found = link_runs(ends, run_labels, labels.shape[1], parents, pairs)
    owners, roots = number_trees(parents)
    kept = name_pairs(owners, np.zeros(RECENT_PAIRS, np.int64), pairs[:found])
    return Pieces(labels, ends, owners, run_labels[roots], pairs[:kept])


@kernel
def link_runs(
    ends: np.ndarray, labels: np.ndarray, width: int, parents: np.ndarray, pairs: np.ndarray
) -> uint64:
    """Unite touching runs of one label, list the others that touch, and return their number.

    The list is always written, and grows by 0 or 1, which is quicker than a branch.
    """
    upper = lower = found = uint64(0)
    while lower < len(ends) - 1:  # walk along the runs, and along those one row above them
        if labels[upper] == labels[lower]:
            first, second = root(parents, int32(upper)), root(parents, int32(lower))
            earlier, later = (first, second) if first < second else (second, first)
            parents[later] = earlier
        else:
            pairs[found, 0], pairs[found, 1] = upper, lower
            found += uint64((labels[upper] > 0) & (labels[lower] > 0))
        lead, following = ends[upper] + width - ends[lower], lower + uint64(1)
        pairs[found, 0], pairs[found, 1] = lower, following
        found += uint64((lead >= 0) & (labels[lower] > 0) & (labels[following] > 0))
        upper, lower = upper + uint64(lead <= 0), lower + uint64(lead >= 0)
    return found


@kernel
def name_pairs(owners: np.ndarray, recent: np.ndarray, pairs: np.ndarray) -> uint64:
    """Turn pairs of runs into pairs of pieces, without most repeats; return their number."""
    kept = uint64(0)
    for k in range(len(pairs)):
        p, q = owners[uint32(pairs[k, 0])], owners[uint32(pairs[k, 1])]
        p, q = (p, q) if p < q else (q, p)
        key, slot = np.int64(p) << 32 | q, uint64(61 * np.int64(p) + q) % uint64(RECENT_PAIRS)
        pairs[kept, 0], pairs[kept, 1] = p, q
        kept += uint64(recent[slot] != key)
        recent[slot] = key
    return kept


@kernel
def fill_runs(labels: np.ndarray, names: np.ndarray, named: np.ndarray) -> None:
    run, previous = uint64(0), labels[0]
    for i in range(len(labels)):
        run += uint64(labels[i] != previous)
        previous, named[i] = labels[i], names[run]
