"""Arithmetic on labels: number them, sum over them, find their pieces, and merge those."""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32, int32, uint32, uint64

from texseg._core.compiled import helper, inline, kernel
from texseg._core.image import kernel_input, row_parts

# Columns of a table, one row a piece: its area, its centre, the weights of dx², dy² and dx·dy in
# its squared distances (0 if position does not count), then the means of its features.
AREA, X, Y, XX, YY, XY, FEATURES = range(7)
# Costs are sorted only to within a tenth, by the top bits of a float32, which needs no heap.
QUEUES, FINER_BITS = 1 << 11, 20
RECENT_PAIRS = 1 << 12  # so many pairs of pieces are remembered, which drops most repeats
TRIES_PER_CALL = 1 << 22  # Ctrl-C takes effect between calls


def renumber(labels: np.ndarray, valid: np.ndarray | None = None) -> np.ndarray:
    """Return int32 labels 1..K without gaps, in the old labels' order; 0 where not `valid`.

    The old labels of valid pixels are any integers from 0 that can index a table.
    """
    used = np.zeros(int(labels.max(initial=0)) + 1, bool)
    used[labels if valid is None else labels[valid]] = True
    numbers = np.cumsum(used, dtype=np.int32)[labels]
    return numbers if valid is None else np.multiply(numbers, valid, out=numbers)


def label_sums(
    rows: np.ndarray, labels: np.ndarray, count: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """Return (count, D) weighted sums of (..., D) rows, by their labels from 0 to count - 1."""
    sums, shape = np.zeros((count, rows.shape[-1])), rows.shape[:-1]
    kind = rows.dtype if rows.dtype in (np.uint8, float32) else np.float64
    for part in row_parts(rows):  # bounds the copies, and lets Ctrl-C in
        own = kernel_input(labels.reshape(shape)[part], int32).ravel()
        factors = None if weights is None else weights.reshape(shape)[part].astype(float).ravel()
        add_rows(kernel_input(rows[part], kind).reshape(len(own), -1), own, factors, sums)
    return sums


def label_areas(labels: np.ndarray, count: int) -> np.ndarray:
    """Return `np.bincount`, without its copy of the labels."""
    return label_sums(np.broadcast_to(np.uint8(1), (*labels.shape, 1)), labels, count)[:, 0]


@kernel
def add_rows(rows: np.ndarray, labels: np.ndarray, weights: Any, sums: np.ndarray) -> None:
    if rows.shape[1] >= 8:  # a long row fills a vector
        for n in range(len(rows)):
            label, weight = uint32(labels[n]), 1.0 if weights is None else weights[n]
            for d in range(rows.shape[1]):
                sums[label, d] += weight * rows[n, d]
        return
    start = uint64(0)
    while start < len(rows):  # of short ones, a run of one label is added up in a register
        stop = start + uint64(1)
        while stop < len(rows) and labels[stop] == labels[start]:
            stop += uint64(1)
        for d in range(rows.shape[1]):
            total = 0.0
            for n in range(start, stop):
                total += rows[n, d] if weights is None else weights[n] * rows[n, d]
            sums[uint32(labels[start]), d] += total
        start = stop


@inline
def root(parents: np.ndarray, node: int) -> np.uint32:
    """Return the root of a node's tree, and halve the path to it."""
    at = np.uint32(node)
    while parents[at] != at:
        parents[at] = parents[parents[at]]
        at = parents[at]
    return at


@helper
def number_trees(parents: np.ndarray, trees: np.ndarray, roots: np.ndarray) -> int:
    """Write each node's tree and each tree's root, and count the trees. Parents come first."""
    count = 0
    for node in range(len(parents)):
        trees[node], roots[count] = count, node  # in case it is a root; this spares a branch
        trees[node] = trees[parents[node]]
        count += parents[node] == node
    return count


class Pieces(NamedTuple):
    """The 4-connected parts of labels. Piece 0 is all that is left out, and touches no other."""

    image: np.ndarray  # each pixel's piece
    labels: np.ndarray  # each piece's label
    pairs: np.ndarray  # (M, 2) pieces that touch; a pair may recur


def find_pieces(labels: np.ndarray) -> Pieces:
    """Return the pieces of labels that have a frame of 0."""
    flat = labels.ravel()
    ends = np.append(np.flatnonzero(flat[1:] != flat[:-1]), flat.size - 1)  # of the runs
    run_labels, parents = flat[ends].astype(int32), np.arange(len(ends), dtype=uint32)
    parents *= run_labels > 0  # the runs that are left out all join the first
    pairs = np.empty((3 * np.count_nonzero(run_labels) + 1, 2), int32)  # as in any planar graph
    (owners, roots), recent = np.empty((2, len(ends) + 1), int32), np.zeros(RECENT_PAIRS, np.int64)
    count, kept = link_runs(
        ends, run_labels, labels.shape[1], parents, owners, roots, pairs, recent
    )
    image = np.zeros(labels.shape, int32)
    image.ravel()[ends[:-1] + 1] = np.diff(owners[:-1])
    np.cumsum(image, out=image.ravel())  # np.repeat is slow on short runs
    return Pieces(image, run_labels[roots[:count]], pairs[:kept])


@kernel
def link_runs(
    ends: np.ndarray,
    labels: np.ndarray,
    width: int,
    parents: np.ndarray,
    owners: np.ndarray,
    roots: np.ndarray,
    pairs: np.ndarray,
    recent: np.ndarray,
) -> tuple[int, uint64]:
    """Unite touching runs of one label into pieces, list those that touch, and count both.

    The list is always written, and grows by 0 or 1, which is quicker than a branch.
    """
    upper = lower = found = kept = uint64(0)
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
    count = number_trees(parents, owners, roots)
    for k in range(found):  # from pairs of runs to pairs of pieces
        p, q = owners[uint32(pairs[k, 0])], owners[uint32(pairs[k, 1])]
        p, q = (p, q) if p < q else (q, p)
        key, slot = np.int64(p) << 32 | q, uint64(61 * np.int64(p) + q) % uint64(RECENT_PAIRS)
        pairs[kept, 0], pairs[kept, 1] = p, q
        kept += uint64(recent[slot] != key)
        recent[slot] = key
    return count, kept


def merge_pieces(
    means: np.ndarray, areas: np.ndarray, pairs: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Merge by the features `means`, (N, D), alone; return each piece's region, and their means."""
    table = np.zeros((len(means), FEATURES + means.shape[1]), float32)
    table[:, AREA], table[:, FEATURES:] = areas, means
    regions, table = merge_table(table, pairs, count)
    return regions, table[:, FEATURES:]


def merge_table(table: np.ndarray, pairs: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Merge touching pieces until `count` regions are left, or none touch.

    `table` is float32, and is overwritten. `pairs`, (M, 2), are the rows that touch; a pair may
    recur. Return each piece's region, numbered from 0 by first pieces, and the regions' table.
    """
    pairs, parents = np.ascontiguousarray(pairs, int32), np.arange(len(table), dtype=uint32)
    # Each queue is a linked list of pairs that ends in -1. All pairs start in the cheapest.
    heads, links = np.full(QUEUES, -1, int32), np.arange(-1, len(pairs) - 1, dtype=int32)
    heads[0] = len(pairs) - 1
    regions, roots = np.tile(np.arange(len(table) + 1, dtype=int32), (2, 1))
    left = len(table)
    while left > count and heads.max() >= 0:
        left = merge_cheapest(table, pairs, heads, links, left - count, (parents, regions, roots))
    return regions[:-1], table.take(roots[:left], axis=0)


@inline
def ward_cost(table: np.ndarray, p: uint32, q: uint32, share: float32) -> float32:
    """Return the squared error that a merge adds; `share` is q's part of the joint area."""
    dx, dy = table[p, X] - table[q, X], table[p, Y] - table[q, Y]
    of_p = table[p, XX] * dx * dx + table[p, YY] * dy * dy + table[p, XY] * dx * dy
    of_q = table[q, XX] * dx * dx + table[q, YY] * dy * dy + table[q, XY] * dx * dy
    distance = abs(of_p + share * (of_q - of_p))
    for column in range(uint64(FEATURES), uint64(table.shape[1])):
        gap = table[p, column] - table[q, column]
        distance += gap * gap
    return table[p, AREA] * share * distance


@kernel
def merge_cheapest(
    table: np.ndarray,
    pairs: np.ndarray,
    heads: np.ndarray,
    links: np.ndarray,
    surplus: int,
    trees: tuple,
) -> int:
    """Take pairs from queues of rising cost, and return how many regions are left.

    A merge updates no costs. Instead, a pair whose cost has grown moves on to a later queue.
    """
    queue, (parents, regions, roots) = 0, trees
    for _ in range(TRIES_PER_CALL):
        while queue < QUEUES and heads[queue] < 0:
            queue += 1
        if queue == QUEUES or surplus == 0:
            break
        pair = uint32(heads[queue])
        heads[queue] = links[pair]
        first, second = root(parents, pairs[pair, 0]), root(parents, pairs[pair, 1])
        if first == second:
            continue
        p, q = (first, second) if first < second else (second, first)
        area = table[p, AREA] + table[q, AREA]
        share = table[q, AREA] / area if area > 0 else float32(0)
        due = uint32(float32(ward_cost(table, p, q, share)).view(uint32) >> FINER_BITS) % QUEUES
        if due > queue:
            links[pair], heads[due] = heads[due], pair
            continue
        for column in range(table.shape[1]):
            table[p, column] += share * (table[q, column] - table[p, column])
        table[p, AREA], parents[q] = area, p
        surplus -= 1
    return number_trees(parents, regions, roots)
