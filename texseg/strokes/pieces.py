"""Find the 4-connected pieces of a label image, and merge them down to an exact count."""

from typing import NamedTuple

import numpy as np
from numpy import float32, int32, uint32, uint64

from texseg._core.compiled import in_parallel, inline, kernel

PART = 1 << 22  # pixels, or merges tried, between two chances for Ctrl-C


# Columns of a piece's traits: position, colour, area, weight of distance, and the grain as a
# vector at twice its angle, whose length is the share of that weight it takes off along itself.
X, Y, L, A, B, AREA, WEIGHT, GRAIN_COS, GRAIN_SIN = range(9)
TRAITS = 9
QUEUES = 2048  # eight for each doubling of a float32 cost


class Pieces(NamedTuple):
    """Pieces, stored as runs of equal labels along the rows."""

    firsts: np.ndarray  # first run of each row
    owners: np.ndarray  # piece of each run; -1 for excluded pixels
    labels: np.ndarray  # label of each piece
    areas: np.ndarray  # pixels of each piece
    pairs: np.ndarray  # (count, 2) pieces that touch; a pair may recur


@inline
def root(parents: np.ndarray, node: int) -> uint32:
    at = uint32(node)
    while parents[at] != at:
        parents[at] = parents[parents[at]]
        at = parents[at]
    return at


def find_pieces(labels: np.ndarray, excluded: int = -1) -> Pieces:
    """Return the 4-connected pieces of all labels but `excluded`."""
    height, width = labels.shape
    firsts = np.zeros(height + 1, np.int64)
    in_parallel(count_runs, height, PART // 8 // width, labels, firsts[1:])
    runs = np.cumsum(firsts, out=firsts)[-1]
    starts, names = np.empty(runs + 1, uint32), np.empty(runs, int32)
    starts[-1] = labels.size
    in_parallel(list_runs, height, PART // 8 // width, labels, firsts, starts, names)
    parents, pairs, found = np.arange(runs, dtype=uint32), np.empty((3 * runs + 1, 2), int32), 0
    step = max(PART // width, 1)
    for top in range(0, height, step):
        part = firsts[max(top - 1, 0) : top + step + 1]
        found += link_runs(part, top == 0, width, starts, names, parents, pairs[found:])
    return Pieces(firsts, *number_pieces(starts, names, parents, pairs[:found], excluded))


@kernel
def count_runs(top: int, bottom: int, labels: np.ndarray, counts: np.ndarray) -> None:
    for y in range(top, bottom):
        row, count = labels[y], 1
        for x in range(len(row) - 1):
            count += row[x] != row[x + 1]
        counts[y] = count


@kernel
def list_runs(
    top: int,
    bottom: int,
    labels: np.ndarray,
    firsts: np.ndarray,
    starts: np.ndarray,
    names: np.ndarray,
) -> None:
    width = labels.shape[1]
    columns = np.zeros(width + 1, uint32)
    for y in range(top, bottom):
        row, count = labels[y], uint64(1)
        for x in range(width - 1):
            columns[count] = x + 1
            count += uint64(row[x] != row[x + 1])
        for k in range(count):
            starts[uint64(firsts[y]) + k] = y * width + columns[k]
            names[uint64(firsts[y]) + k] = row[columns[k]]


@kernel
def link_runs(
    firsts: np.ndarray,
    from_top: bool,
    width: int,
    starts: np.ndarray,
    names: np.ndarray,
    parents: np.ndarray,
    pairs: np.ndarray,
) -> np.int64:
    """Unite touching runs of one label, and list the others that touch; return their number."""
    found, one = uint64(0), uint64(1)
    same = np.empty((2 * width + 1, 2), uint32)
    for y in range(0 if from_top else 1, len(firsts) - 1):
        for run in range(uint64(firsts[y]), uint64(firsts[y + 1] - 1)):
            pairs[found, 0], pairs[found, 1] = run, run + one
            found += one
        if y == 0:
            continue
        upper, lower, links = uint64(firsts[y - 1]), uint64(firsts[y]), uint64(0)
        while lower < uint64(firsts[y + 1]):
            equal = names[upper] == names[lower]
            pairs[found, 0], pairs[found, 1] = upper, lower
            same[links, 0], same[links, 1] = upper, lower
            found, links = found + uint64(not equal), links + uint64(equal)
            gap = np.int64(starts[upper + one]) + width - np.int64(starts[lower + one])
            upper, lower = upper + uint64(gap <= 0), lower + uint64(gap >= 0)
        for k in range(links):
            p, q = root(parents, same[k, 0]), root(parents, same[k, 1])
            parents[max(p, q)] = min(p, q)
    return np.int64(found)


@kernel
def number_pieces(
    starts: np.ndarray, names: np.ndarray, parents: np.ndarray, pairs: np.ndarray, excluded: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Number the pieces, and turn pairs of runs into pairs of pieces, without most repeats."""
    owners, count = np.empty(len(names), int32), 0
    labels, areas = np.empty(len(names) + 1, int32), np.zeros(len(names) + 1, int32)
    for run in range(len(names)):
        owners[run] = count if names[run] != excluded else -1
        owners[run] = owners[parents[run]]  # a parent comes before its children
        labels[count] = names[run]
        count += (parents[run] == run) & (names[run] != excluded)
        areas[uint64(owners[run] + 1)] += starts[run + 1] - starts[run]
    recent, kept = np.full(1 << 12, -1), uint64(0)
    for k in range(len(pairs)):
        p, q = owners[uint64(pairs[k, 0])], owners[uint64(pairs[k, 1])]
        p, q = min(p, q), max(p, q)
        slot, key = uint64((p * 40503 + q) & (len(recent) - 1)), np.int64(p) << 32 | q
        pairs[kept, 0], pairs[kept, 1] = p, q
        kept += uint64((recent[slot] != key) & (p >= 0))
        recent[slot] = key
    return owners, labels[:count], areas[1 : count + 1], pairs[:kept]


def name_runs(labels: np.ndarray, pieces: Pieces, names: np.ndarray) -> None:
    """Give every run of `labels` its name, in place."""
    in_parallel(fill_runs, len(labels), PART // 8 // labels.shape[1], pieces.firsts, names, labels)


@kernel
def fill_runs(
    top: int, bottom: int, firsts: np.ndarray, names: np.ndarray, labels: np.ndarray
) -> None:
    for y in range(top, bottom):
        row, run, previous = labels[y], uint64(firsts[y]), labels[y, 0]
        for x in range(len(row)):
            run += uint64(row[x] != previous)
            previous, row[x] = row[x], names[run]


def merge(traits: np.ndarray, pairs: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Merge touching pieces, cheapest first, until `count` are left or none touch.

    Return each piece's segment, and the segments' traits.
    """
    parents = np.arange(len(traits), dtype=uint32)
    heads, links = np.full(QUEUES, -1, int32), np.arange(1, len(pairs) + 1, dtype=int32)
    if len(pairs):
        heads[0], links[-1] = 0, -1
    left, done = len(traits), False
    while not done:
        left, done = merge_some(traits, pairs, parents, heads, links, left, count)
    return number_roots(parents), traits[parents == np.arange(len(parents))]


@inline
def merging_cost(traits: np.ndarray, p: int, q: int) -> float32:
    """Ward's rule: the squared error that the merge adds, in colour and, by the grain, position."""
    dx, dy = traits[p, X] - traits[q, X], traits[p, Y] - traits[q, Y]
    dl, da, db = (
        traits[p, L] - traits[q, L],
        traits[p, A] - traits[q, A],
        traits[p, B] - traits[q, B],
    )
    share = traits[q, AREA] / (traits[p, AREA] + traits[q, AREA])
    weight = traits[p, WEIGHT] + share * (traits[q, WEIGHT] - traits[p, WEIGHT])
    cos = traits[p, GRAIN_COS] + share * (traits[q, GRAIN_COS] - traits[p, GRAIN_COS])
    sin = traits[p, GRAIN_SIN] + share * (traits[q, GRAIN_SIN] - traits[p, GRAIN_SIN])
    space = (weight - cos) * dx * dx + (weight + cos) * dy * dy - (sin + sin) * dx * dy
    return traits[p, AREA] * share * (dl * dl + da * da + db * db + abs(space))


@kernel
def merge_some(
    traits: np.ndarray,
    pairs: np.ndarray,
    parents: np.ndarray,
    heads: np.ndarray,
    links: np.ndarray,
    left: int,
    count: int,
) -> tuple[int, bool]:
    """Take pairs from queues of rising cost; one whose cost has grown goes to a later queue."""
    queue = 0
    for _ in range(PART):
        while queue < QUEUES and heads[queue] < 0:
            queue += 1
        if queue == QUEUES or left <= count:
            return left, True
        pair = uint32(heads[queue])
        heads[queue] = links[pair]
        p, q = root(parents, pairs[pair, 0]), root(parents, pairs[pair, 1])
        if p == q:
            continue
        due = uint32(float32(merging_cost(traits, p, q)).view(uint32) >> 20)
        if due > queue:
            links[pair], heads[due] = heads[due], pair
            continue
        p, q = min(p, q), max(p, q)
        area = traits[p, AREA] + traits[q, AREA]
        share = traits[q, AREA] / area
        for trait in range(TRAITS):
            traits[p, trait] += share * (traits[q, trait] - traits[p, trait])
        traits[p, AREA], parents[q] = area, p
        left -= 1
    return left, False


@kernel
def number_roots(parents: np.ndarray) -> np.ndarray:
    names, count = np.empty(len(parents), int32), 0
    for node in range(len(parents)):
        names[node] = count
        names[node] = names[parents[node]]  # a parent comes before its children
        count += parents[node] == node
    return names
