"""Number regions, from a label image or from the trees of a union–find."""

import numpy as np

from texseg._core.compiled import inline, kernel


def renumber(labels: np.ndarray, valid: np.ndarray | None = None) -> np.ndarray:
    """Return int32 labels 1..K without gaps, in the old labels' order; 0 where not `valid`.

    The old labels of valid pixels are any integers from 0 that can index a table.
    """
    used = np.zeros(int(labels.max(initial=0)) + 1, bool)
    used[labels if valid is None else labels[valid]] = True
    numbers = np.cumsum(used, dtype=np.int32)[labels]
    return numbers if valid is None else np.multiply(numbers, valid, out=numbers)


@inline
def root(parents: np.ndarray, node: int) -> np.uint32:
    """Return the root of a node's tree, and halve the path to it."""
    at = np.uint32(node)
    while parents[at] != at:
        parents[at] = parents[parents[at]]
        at = parents[at]
    return at


def number_trees(parents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each node's tree, numbered from 0, and the roots. Parents come before children."""
    trees, roots = np.empty((2, len(parents) + 1), np.int32)
    return trees[:-1], roots[: fill_trees(parents, trees, roots)]


@kernel
def fill_trees(parents: np.ndarray, trees: np.ndarray, roots: np.ndarray) -> int:
    count = 0
    for node in range(len(parents)):
        trees[node], roots[count] = count, node  # in case it is a root; this spares a branch
        trees[node] = trees[parents[node]]
        count += parents[node] == node
    return count
