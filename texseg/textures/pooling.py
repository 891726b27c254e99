"""Pool the classes' shares along the image's grain and not across its edges; then label pixels."""

from collections.abc import Iterable

import numpy as np
from numpy import float32

from texseg._core.compiled import in_parallel, kernel
from texseg._core.filters import BINOMIAL_3, FILTERED_AT_ONCE, blur, shrink
from texseg.textures.cues import Cues

FIRST_REACH = 6.0
EDGE = 0.1  # of the examples' mean squared step


def squared_steps(cues: Cues) -> list[np.ndarray]:
    """Return the squared change of tone from each cell to the one below, and to its right."""
    tones = blur(cues.tones, BINOMIAL_3)
    steps = np.diff(tones, axis=1), np.diff(tones, axis=2)
    return [np.einsum("cyx,cyx->yx", step, step) for step in steps]


def usual_edge(cues: Cues) -> float:
    """Return the squared step that counts as an edge in an image like this one."""
    return (
        EDGE * float(np.mean([steps.sum() / max(steps.size, 1) for steps in squared_steps(cues)]))
        + 1e-9
    )


def cell_links(cues: Cues, edge: float) -> list[np.ndarray]:
    """Return how freely shares pass down and across; a squared step of `edge` lets a quarter by."""
    down, across = (np.square(edge / (edge + steps)) for steps in squared_steps(cues))
    if cues.valid is not None:
        inside = shrink(cues.valid.astype(float32), 2) > 0
        down *= inside[1:] & inside[:-1]
        across *= inside[:, 1:] & inside[:, :-1]
    return [down, np.ascontiguousarray(across.T)]


def pool(shares: np.ndarray, links: list[np.ndarray], rounds: Iterable[int]) -> np.ndarray:
    """Return the shares after some rounds of pooling, of which each reaches twice as far."""
    for done in rounds:
        stiffness = float32((FIRST_REACH * 2**done) ** 2 / 2)
        for link in links:
            shares = np.array(shares, order="C")
            in_parallel(pool_columns, shares.shape[2], 256, shares, link, stiffness)
            shares = shares.swapaxes(1, 2)
    return shares


@kernel
def pool_columns(
    left: int, right: int, shares: np.ndarray, links: np.ndarray, stiffness: float32
) -> None:
    """Minimise Σ (new - old)² + stiffness Σ link (new - new below)², by Thomas's algorithm."""
    height, width = shares.shape[1], right - left
    passed, kept = np.empty((height, width), float32), np.ones(width, float32)
    scale = np.empty(width, float32)
    for y in range(height - 1):
        link = links[y, left:right]
        for x in range(width):
            pull = stiffness * link[x]
            scale[x] = float32(1) / (kept[x] + pull)
            passed[y, x] = pull * scale[x]
            kept[x] = float32(1) + kept[x] * passed[y, x]
        for k in range(len(shares)):
            row, below = shares[k, y, left:right], shares[k, y + 1, left:right]
            for x in range(width):
                below[x] += passed[y, x] * row[x]
                row[x] *= scale[x]
    for k in range(len(shares)):
        row = shares[k, height - 1, left:right]
        for x in range(width):
            row[x] /= kept[x]
        for y in range(height - 2, -1, -1):
            row, below = shares[k, y, left:right], shares[k, y + 1, left:right]
            for x in range(width):
                row[x] += passed[y, x] * below[x]


def label_pixels(cues: Cues, shares: np.ndarray, classes: np.ndarray) -> tuple:
    """Return each pixel's class and that class's share."""
    shares = np.ascontiguousarray(shares)
    labels, best = (
        np.empty(cues.brightness.shape, np.int32),
        np.empty(cues.brightness.shape, float32),
    )
    step = FILTERED_AT_ONCE // len(labels[0])
    in_parallel(label_rows, len(labels), step, shares, classes, labels, best)
    if cues.valid is not None:
        labels *= cues.valid
        best *= cues.valid
    return labels, best


@kernel
def label_rows(
    top: int,
    bottom: int,
    shares: np.ndarray,
    classes: np.ndarray,
    labels: np.ndarray,
    best: np.ndarray,
) -> None:
    for y in range(top, bottom):
        for x in range(labels.shape[1]):
            most = float32(-1)
            for k in range(len(shares)):
                if shares[k, y // 2, x // 2] > most:
                    most, labels[y, x] = shares[k, y // 2, x // 2], classes[k]
            best[y, x] = most
