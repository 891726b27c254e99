"""Carry the regions from coarse windows to fine ones, and from there to pixels."""

import numpy as np

from texseg._core.compiled import kernel
from texseg._core.filters import enlarge, shrink
from texseg.regions.borders import FINE, at_border, keep_every_label, relabel
from texseg.regions.gaussians import interior_weights, region_gaussians
from texseg.regions.windows import Windows, occupied

TONE_TRUST = 0.5  # factor on a pixel's squared distance from a region's mean tones
TONE_CAP = 3.0  # the most that a pixel's tones can say for or against a label
TONE_NOISE = 0.01
VOTE = 0.24  # what each of its 5 × 5 neighbours says
SAMPLED_ACROSS = 48  # pixels a side from which the regions' tones are estimated


def fine_borders(labels: np.ndarray, side: int, fine: Windows) -> np.ndarray:
    """Split each window into `side` × `side` fine ones, and move the borders among those."""
    start = enlarge(labels, side, fine.valid.shape)
    return keep_every_label(relabel(fine.features, start, fine.valid, FINE), start, fine.occupied)


def pixel_borders(
    labels: np.ndarray, level: int, planes: np.ndarray, valid: np.ndarray | None
) -> np.ndarray:
    """Double the labels of `level` down to pixels. Borders follow the tones where those tell."""
    pyramid = [planes]
    for _ in range(level - 1):
        pyramid.append(shrink(pyramid[-1], 2))
    sizes = np.bincount(labels[occupied(valid, planes.shape[1:], level)])  # stays a lower bound
    labels = labels.astype(np.uint16)
    for finer in reversed(range(level)):
        tones, counts = pyramid.pop(), occupied(valid, planes.shape[1:], finer)
        squares = np.flatnonzero(at_border(labels))
        labels = enlarge(labels, 2, counts.shape)
        step = max(int(np.sqrt(counts.size)) // SAMPLED_ACROSS, 1)
        sample = labels[::step, ::step].astype(np.intp)
        weights = interior_weights(sample, counts[::step, ::step]) ** 3
        means, covariances = region_gaussians(tones, sample, weights, len(sizes), 0, step)
        variances = covariances.diagonal(axis1=1, axis2=2) + TONE_NOISE**2
        vote(squares, labels, counts, tones, means.copy(), variances, sizes)
    return labels


@kernel
def vote(
    squares: np.ndarray,
    labels: np.ndarray,
    valid: np.ndarray,
    tones: np.ndarray,
    means: np.ndarray,
    variances: np.ndarray,
    sizes: np.ndarray,
) -> None:
    """Give each pixel of the 2 × 2 `squares` the label that its neighbours and its tones favour.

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
            for c in range(len(tones)):
                value, variance = tones[c, y, x], (variances[label, c] + variances[own, c]) / 2
                misfit += ((value - means[label, c]) ** 2 - (value - means[own, c]) ** 2) / variance
            score = VOTE * votes[label] - min(max(TONE_TRUST * misfit, -TONE_CAP), TONE_CAP)
            if score > best:
                winner, best = label, score
            votes[label] = 0
        labels[y, x] = winner
        sizes[own] -= 1
        sizes[winner] += 1
