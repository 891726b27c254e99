"""Move the borders of regions: on coarse windows, on fine ones, and at last on pixels."""

import numpy as np

from texseg.compiled import in_parallel, kernel
from texseg.pixels import PART
from texseg.textures.bands import Windows
from texseg.textures.filters import blur_rows, gaussian
from texseg.textures.gaussians import (
    interior_weights,
    mahalanobis,
    mean_and_scatter,
    moments,
    whitener,
)
from texseg.textures.pyramid import Pyramid, enlarge

SHRINKAGE = 30  # a region's covariance leans on the pooled one as if on this many windows
TAIL = 10  # degrees of freedom of the Student distribution of a region's windows
COARSE = dict(trust=0.25, cap=3.75, pull=6, sigma=1.3, steps=5, s0=0.8)
FINE = dict(trust=0.25, cap=2.0, pull=3, sigma=3.0, steps=6, s0=1.0)
PIX = dict(trust=0.5, cap=3.0, pull=6.0, sweeps=2)


def relabel(
    features: np.ndarray, labels: np.ndarray, valid: np.ndarray, reach: int = 3, s: dict = COARSE
) -> np.ndarray:
    """Give each window to the nearby region that explains it best and that its neighbours favour.

    This is mean-field inference in a Potts model. A region competes only inside its bounding
    box widened by `reach`, so the work hardly grows with the number of regions.
    """
    count, size = labels.max() + 1, len(features)
    step = 1 if reach <= 3 else 3
    sample = np.s_[..., ::step, ::step]
    weights = interior_weights(labels[sample], valid[sample])
    weight, means, scatter = mean_and_scatter(
        moments(features[sample], labels[sample], weights, count)
    )
    pooled = scatter.sum(axis=0) / weight.sum() + 1e-3 * np.eye(size)
    matrices = whitener((scatter + SHRINKAGE * pooled) / (weight + SHRINKAGE)[:, None, None])
    volumes = np.log(matrices.diagonal(axis1=1, axis2=2)).sum(axis=1).astype(np.float32)
    means, matrices = means.astype(np.float32), matrices.astype(np.float32)

    boxes = [np.s_[a:b, c:d] for a, b, c, d in bounding_boxes(labels, count, reach).tolist()]
    fits, best = [], np.full(labels.shape, -np.inf, np.float32)
    for label, box in enumerate(boxes):
        fit = np.empty(labels[box].shape, np.float32)
        mahalanobis(features, box[0].start, box[1].start, means[label], matrices[label], fit)
        fits.append(s["trust"] * (volumes[label] - (TAIL + size) / 2 * np.log(fit + TAIL)))
        np.maximum(best[box], fits[-1], out=best[box])
    beliefs, taps = [], gaussian(s["s0"])
    for label, (box, fit) in enumerate(zip(boxes, fits, strict=True)):
        blur_rows(0, len(fit), np.maximum(fit - best[box], -s["cap"]) * valid[box], taps, fit)
        np.exp(fit, out=fit)
        beliefs.append((labels[box] == label).astype(np.float32))

    total, taps = np.ones(labels.shape, np.float32), gaussian(s["sigma"])
    gain = np.float32(np.exp(s["pull"] / 16) - 1)
    for _ in range(s["steps"]):
        previous, total = total, np.zeros_like(total)
        for box, fit, belief in zip(boxes, fits, beliefs, strict=True):
            blur_rows(0, len(fit), belief / previous[box], taps, belief)
            weigh_votes(belief, fit, gain, total, box[0].start, box[1].start)
    winners = np.empty_like(labels)
    best[:] = -1
    for label, (box, belief) in enumerate(zip(boxes, beliefs, strict=True)):
        np.copyto(winners[box], label, where=belief > best[box])
        np.maximum(best[box], belief, out=best[box])
    return winners


def keep_every_label(new: np.ndarray, old: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Give labels that have vanished from the valid places their old places back."""
    count = old.max() + 1
    for _ in range(count):
        lost = np.bincount(new[valid], minlength=count) == 0
        if not lost.any():
            break
        new = np.where(lost[old], old, new)
    return new


def fine_borders(labels: np.ndarray, coarse: Windows, fine: Windows) -> np.ndarray:
    """Carry the labels of coarse windows over to the fine ones, and move their borders there."""
    side = 2 ** (coarse.level - fine.level)
    start = enlarge(labels, side, fine.valid.shape)
    moved = relabel(fine.features, start, fine.valid, max(2 * side, 4), FINE)
    return keep_every_label(moved, start, fine.valid)


def pixel_borders(labels: np.ndarray, level: int, pyramid: Pyramid) -> np.ndarray:
    """Double the labels of `level` down to pixels; borders follow colour where it tells them."""
    labels = labels.astype(np.uint8)
    count = int(labels.max()) + 1
    for finer in reversed(range(level)):
        colours = pyramid.colours[finer]
        height, width = colours.shape[1:]
        y, x = (np.arange(0, n, n // 96 | 1)[:, None] for n in (height, width))
        owners = labels[y // 2, x.T // 2]
        valid = pyramid.coverage[finer][y, x.T] > 0 if pyramid.coverage else owners >= 0
        sums = moments(
            colours[:, y, x.T],
            owners.astype(int),
            interior_weights(owners.astype(int), valid) ** 3,
            count,
        )
        weight, means, scatter = mean_and_scatter(sums)
        variances = (scatter.diagonal(axis1=1, axis2=2) + 1e-3) / (weight[:, None] + 1e-3) + 1e-4
        labels = enlarge(labels, 2, colours.shape)
        for _ in range(PIX["sweeps"]):
            old, labels = labels, labels.copy()
            in_parallel(
                vote,
                height,
                PART // width,
                old,
                colours,
                means,
                variances,
                labels,
                PIX["trust"],
                PIX["cap"],
                PIX["pull"],
            )
    return labels


@kernel
def bounding_boxes(labels: np.ndarray, count: int, margin: int) -> np.ndarray:
    """Return each label's top, bottom, left and right, with a margin that may pass the far edges."""
    boxes = np.zeros((count, 4), np.intp)
    for label in range(count):
        boxes[label, 0], boxes[label, 2] = labels.shape
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            k = labels[y, x]
            if 0 < x < labels.shape[1] - 1 and labels[y, x - 1] == k == labels[y, x + 1]:
                continue
            boxes[k, 0], boxes[k, 1] = min(boxes[k, 0], max(y - margin, 0)), y + margin + 1
            boxes[k, 2] = min(boxes[k, 2], max(x - margin, 0))
            boxes[k, 3] = max(boxes[k, 3], x + margin + 1)
    return boxes


@kernel
def weigh_votes(
    votes: np.ndarray, fit: np.ndarray, gain: float, total: np.ndarray, top: int, left: int
) -> None:
    """Turn the neighbours' votes into fit · (1 + gain · votes)¹⁶, and add that to `total`."""
    for y in range(len(votes)):
        sums = total[top + y, left:]
        for x in range(votes.shape[1]):
            prior = np.float32(1) + gain * votes[y, x]
            for _ in range(4):
                prior *= prior
            votes[y, x] = prior * fit[y, x]
            sums[x] += votes[y, x]


@kernel
def vote(
    top: int,
    bottom: int,
    old: np.ndarray,
    colours: np.ndarray,
    means: np.ndarray,
    variances: np.ndarray,
    new: np.ndarray,
    trust: float,
    cap: float,
    pull: float,
) -> None:
    """Give each pixel on a border the label that its 5 × 5 neighbours and its colour favour."""
    height, width = old.shape
    votes, rivals = np.zeros(len(means)), np.empty(25, np.intp)
    for y in range(top, bottom):
        above, below = old[max(y - 1, 0)], old[min(y + 1, height - 1)]
        for x in range(width):
            own = old[y, x]
            if (
                above[x]
                == below[x]
                == own
                == old[y, max(x - 1, 0)]
                == old[y, min(x + 1, width - 1)]
            ):
                continue
            count = 0
            for i in range(y - 2, y + 3):
                for j in range(x - 2, x + 3):
                    label = old[min(max(i, 0), height - 1), min(max(j, 0), width - 1)]
                    rivals[count] = label
                    count += votes[label] == 0
                    votes[label] += pull / 25
            best = -np.inf
            for label in rivals[:count]:
                misfit = 0.0
                for c in range(len(colours)):
                    variance = (variances[label, c] + variances[own, c]) / 2
                    gap = (colours[c, y, x] - means[label, c]) ** 2
                    misfit += (gap - (colours[c, y, x] - means[own, c]) ** 2) / variance
                score = votes[label] - min(max(trust * misfit / 2, -cap), cap)
                if score > best:
                    best, new[y, x] = score, label
                votes[label] = 0
