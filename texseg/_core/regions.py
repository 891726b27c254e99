"""Small operations on label images."""

import numpy as np

from texseg._core.compiled import in_parallel, inline, kernel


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


def spread(cells: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return the int32 image `cells[rows][:, columns]`; `rows` rises."""
    labels = np.empty((len(rows), len(columns)), np.int32)
    arguments = cells.astype(np.int32, order="C"), rows, columns.astype(np.uint32), labels
    in_parallel(spread_rows, len(rows), (1 << 20) // len(columns), *arguments)
    return labels


@kernel
def spread_rows(
    top: int, bottom: int, cells: np.ndarray, rows: np.ndarray, columns: np.ndarray, out: np.ndarray
) -> None:
    line = np.empty(len(columns), np.int32)
    for y in range(top, bottom):
        if y == top or rows[y] != rows[y - 1]:
            for x in range(len(line)):
                line[x] = cells[rows[y], columns[x]]
        target = out[y]
        for x in range(len(line)):
            target[x] = line[x]


def rectangles(shape: tuple[int, ...], down: int, across: int) -> np.ndarray:
    """Return a grid of nearly equal rectangles, numbered from 0."""
    rows, columns = np.arange(shape[0]) * down // shape[0], np.arange(shape[1]) * across // shape[1]
    return spread(np.arange(down * across).reshape(down, across), rows, columns)


def rename(labels: np.ndarray, names: np.ndarray) -> np.ndarray:
    """Replace each label by `names[label]`, in place. A label of -1 takes the last name."""
    in_parallel(rename_part, labels.size, 1 << 20, labels.reshape(-1), names.astype(np.int32))
    return labels


@kernel
def rename_part(start: int, stop: int, labels: np.ndarray, names: np.ndarray) -> None:
    part = labels[start:stop]
    for i in range(len(part)):
        part[i] = names[part[i]]
