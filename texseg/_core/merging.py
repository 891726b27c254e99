"""Merge touching pieces by Ward's rule, cheapest first, down to a count."""

import numpy as np
from numpy import float32, int32, uint32, uint64

from texseg._core.compiled import inline, kernel
from texseg._core.regions import number_trees, root

# Columns of a table, one row a piece: its area, its centre, the weights of dx², dy² and dx·dy in
# its squared distances (0 if position does not count), then the means of its features.
AREA, X, Y, XX, YY, XY, FEATURES = range(7)
# Costs are sorted only to within a tenth, by the top bits of a float32, which needs no heap.
QUEUES, FINER_BITS = 1 << 11, 20
TRIES_PER_CALL = 1 << 22  # Ctrl-C takes effect between calls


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
    heads[0], surplus = len(pairs) - 1, len(table) - count
    while surplus > 0 and heads.max() >= 0:
        surplus = merge_cheapest(table, pairs, parents, heads, links, surplus)
    regions, roots = number_trees(parents)
    return regions, table.take(roots, axis=0)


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
    parents: np.ndarray,
    heads: np.ndarray,
    links: np.ndarray,
    surplus: int,
) -> int:
    """Take pairs from queues of rising cost, and return how many merges are still wanted.

    A merge updates no costs. Instead, a pair whose cost has grown moves on to a later queue.
    """
    queue = 0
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
    return surplus
