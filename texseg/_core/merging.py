"""Merge touching pieces by Ward's rule, cheapest first, down to a count."""

import numpy as np
from numpy import float32, int32, uint32, uint64

from texseg._core.compiled import inline, kernel
from texseg._core.regions import root

# Columns of `traits`, one row a piece: its area, its place, then its features.
AREA, X, Y, XX, YY, XY, FEATURES = range(7)
# Costs are sorted only to within a tenth, by the top bits of a float32, which needs no heap.
QUEUES, FINER_BITS = 1 << 11, 20
TRIES_PER_CALL = 1 << 22  # Ctrl-C takes effect between calls


def merge_pieces(
    means: np.ndarray,
    areas: np.ndarray,
    pairs: np.ndarray,
    count: int,
    places: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Merge touching pieces until `count` regions are left, or none touch.

    Parameters
    ----------
    means : (N, D) array
        Each piece's finite features, scaled so that their squared differences add up.
    areas : (N,) array
        Each piece's weight. A piece of weight 0 merges for free.
    pairs : (M, 2) int array
        The pieces that touch, numbered from 0, in any order; a pair may recur.
    count : int
        The number of regions wanted.
    places : (N, 5) array, optional
        Each piece's x and y, then the weights of dx², dy² and dx·dy in its squared distances.

    Returns
    -------
    regions : (N,) int32 array
        Each piece's region, numbered from 0 in the order of their first pieces.
    means : (K, D) float32 array
        Each region's features.
    """
    traits = np.zeros((len(means), FEATURES + means.shape[1]), float32)
    traits[:, AREA], traits[:, FEATURES:] = areas, means
    if places is not None:
        traits[:, X:FEATURES] = places
    pairs, parents = np.ascontiguousarray(pairs, int32), np.arange(len(means), dtype=uint32)
    # Each queue is a linked list of pairs that ends in -1. All pairs start in the cheapest.
    heads, links = np.full(QUEUES, -1, int32), np.arange(-1, len(pairs) - 1, dtype=int32)
    heads[0], surplus = len(pairs) - 1, len(means) - count
    while surplus > 0 and heads.max() >= 0:
        surplus = merge_cheapest(traits, pairs, parents, heads, links, surplus)
    is_root = parents == np.arange(len(parents))
    while not is_root[parents].all():
        parents = parents[parents]
    return (np.cumsum(is_root, dtype=int32) - 1)[parents], traits[is_root, FEATURES:]


@inline
def ward_cost(traits: np.ndarray, p: uint32, q: uint32, share: float32) -> float32:
    """Return the squared error that a merge adds; `share` is q's part of the joint area."""
    dx, dy = traits[p, X] - traits[q, X], traits[p, Y] - traits[q, Y]
    of_p = traits[p, XX] * dx * dx + traits[p, YY] * dy * dy + traits[p, XY] * dx * dy
    of_q = traits[q, XX] * dx * dx + traits[q, YY] * dy * dy + traits[q, XY] * dx * dy
    distance = abs(of_p + share * (of_q - of_p))
    for column in range(uint64(FEATURES), uint64(traits.shape[1])):
        gap = traits[p, column] - traits[q, column]
        distance += gap * gap
    return traits[p, AREA] * share * distance


@kernel
def merge_cheapest(
    traits: np.ndarray,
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
        area = traits[p, AREA] + traits[q, AREA]
        share = traits[q, AREA] / area if area > 0 else float32(0)
        due = uint32(float32(ward_cost(traits, p, q, share)).view(uint32) >> FINER_BITS) % QUEUES
        if due > queue:
            links[pair], heads[due] = heads[due], pair
            continue
        for column in range(traits.shape[1]):
            traits[p, column] += share * (traits[q, column] - traits[p, column])
        traits[p, AREA], parents[q] = area, p
        surplus -= 1
    return surplus
