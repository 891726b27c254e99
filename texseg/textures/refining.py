"""Carry the regions from coarse windows to fine ones, and from there to pixels."""

import numpy as np

from texseg._core.compiled import kernel
from texseg.textures.bands import Windows
from texseg.textures.borders import FINE, keep_every_label, relabel
from texseg.textures.filters import enlarge
from texseg.textures.gaussians import interior_weights, mean_and_scatter, moments
from texseg.textures.pyramid import Pyramid

COLOUR_TRUST = 0.5  # factor on a pixel's squared distance from a region's colour
COLOUR_CAP = 3.0  # the most that a pixel's colour can say for or against a label
VOTE = 0.24  # what each of its 5 × 5 neighbours says


def fine_borders(labels: np.ndarray, fine: Windows, pyramid: Pyramid) -> np.ndarray:
    """Return the labels of the coarse windows on the fine ones, with their borders moved."""
    start = enlarge(labels, 2 ** (len(pyramid.colours) - 1 - fine.level), fine.valid.shape)
    moved = relabel(fine.features, start, fine.valid, FINE)
    return keep_every_label(moved, start, pyramid.valid[fine.level])


def pixel_borders(labels: np.ndarray, level: int, pyramid: Pyramid) -> np.ndarray:
    """Double the labels of `level` down to pixels. Borders follow colour where it tells them."""
    sizes = np.bincount(labels[pyramid.valid[level]])  # stays a lower bound as levels double
    labels = labels.astype(np.uint8)
    for finer in reversed(range(level)):
        colours, valid = pyramid.colours[finer], pyramid.valid[finer]
        down, across = labels[1:] != labels[:-1], labels[:, 1:] != labels[:, :-1]
        border = np.zeros(labels.shape, bool)
        border[1:] = down
        border[:-1] |= down
        border[:, 1:] |= across
        border[:, :-1] |= across
        labels = enlarge(labels, 2, valid.shape)
        step = max(int(np.sqrt(valid.size)) // 48, 1)
        sample = labels[::step, ::step].astype(np.intp)
        weights = interior_weights(sample, valid[::step, ::step]) ** 3
        weight, means, scatter = mean_and_scatter(
            moments(colours, sample, weights, len(sizes), step)
        )
        variances = scatter.diagonal(axis1=1, axis2=2) / weight[:, None] + 1e-4
        vote(np.flatnonzero(border), labels, valid, colours, means, variances, sizes)
    return labels


@kernel
def vote(
    squares: np.ndarray,
    labels: np.ndarray,
    valid: np.ndarray,
    colours: np.ndarray,
    means: np.ndarray,
    variances: np.ndarray,
    sizes: np.ndarray,
) -> None:
    """Give each pixel of the 2 × 2 `squares` the label that its neighbours and its colour favour.

    One sweep goes forwards and one backwards. No label loses its last pixel.
    """
    height, width = labels.shape
    votes, rivals = np.zeros(len(means), np.intp), np.empty(25, np.intp)
    for turn in range(8 * len(squares)):
        n = min(turn, 8 * len(squares) - 1 - turn)
        row, column = divmod(squares[n // 4], (width + 1) // 2)
        y, x = 2 * row + n // 2 % 2, 2 * column + n % 2
        if y >= height or x >= width or not valid[y, x] or sizes[labels[y, x]] <= 1:
            continue
        own, count = np.intp(labels[y, x]), 0
        for i in range(max(y - 2, 0), min(y + 3, height)):
            for j in range(max(x - 2, 0), min(x + 3, width)):
                rivals[count] = labels[i, j]
                count += votes[labels[i, j]] == 0
                votes[labels[i, j]] += 1
        winner, best = own, VOTE * votes[own]
        for label in rivals[:count]:
            misfit = 0.0
            for c in range(len(colours)):
                value, variance = colours[c, y, x], (variances[label, c] + variances[own, c]) / 2
                misfit += ((value - means[label, c]) ** 2 - (value - means[own, c]) ** 2) / variance
            score = VOTE * votes[label] - min(max(COLOUR_TRUST * misfit, -COLOUR_CAP), COLOUR_CAP)
            if score > best:
                winner, best = label, score
            votes[label] = 0
        labels[y, x] = winner
        sizes[own] -= 1
        sizes[winner] += 1
