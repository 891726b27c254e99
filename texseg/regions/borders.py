"""Move the borders of regions to where their windows, and last their pixels, fit best."""

from itertools import pairwise

import numpy as np
from numpy import float32
from scipy.ndimage import find_objects

from texseg._core.compiled import kernel
from texseg._core.filters import blur, enlarge, gaussian, shrink
from texseg.regions.windows import MAIN_AXES, Windows, mixed, occupied

BORDER_WEIGHT = 0.1
LEAST_VARIANCE = 3e-4  # keeps flat regions at a finite distance
SAMPLED = 4096  # places, roughly, that the regions' models are fitted to
FREEDOM = 6  # degrees of freedom of the Student distribution of a region's windows


def at_border(labels: np.ndarray) -> np.ndarray:
    """Tell the places that touch another label."""
    down, across = labels[1:] != labels[:-1], labels[:, 1:] != labels[:, :-1]
    border = np.zeros(labels.shape, bool)
    border[1:] = down
    border[:-1] |= down
    border[:, 1:] |= across
    border[:, :-1] |= across
    return border


def interior_weights(labels: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Weigh down windows that touch another label, an excluded window or the image's edge."""
    marked = np.where(valid, labels, -1)
    rows = (marked[:, 1:-1] == marked[:, :-2]) & (marked[:, 1:-1] == marked[:, 2:])
    column = (marked[1:-1, 1:-1] == marked[:-2, 1:-1]) & (marked[1:-1, 1:-1] == marked[2:, 1:-1])
    weights = np.full(labels.shape, BORDER_WEIGHT)
    weights[1:-1, 1:-1][rows[:-2] & rows[1:-1] & rows[2:] & column] = 1
    return weights * valid


def region_gaussians(
    planes: np.ndarray, labels: np.ndarray, weights: np.ndarray, count: int, shrinkage: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return each label's mean, and its covariance as if `shrinkage` windows had the pooled one."""
    order = labels.argsort(axis=None, kind="stable")
    ends = np.bincount(labels.ravel(), minlength=count).cumsum().tolist()
    roots = np.sqrt(weights.take(order))
    values = np.vstack([planes.reshape(len(planes), -1).take(order, axis=1) * roots, roots])
    parts = (values[:, start:end] for start, end in pairwise([0, *ends]))
    sums = np.array([part @ part.T for part in parts])
    weight = sums[:, -1:, -1:] + 1e-9  # a label without windows is centred on 0
    means = sums[:, -1:, :-1] / weight
    scatter = sums[:, :-1, :-1] - means * sums[:, :-1, -1:]
    pooled = scatter.sum(axis=0) / weight.sum() + LEAST_VARIANCE * np.eye(len(planes))
    return means[:, 0], (scatter + shrinkage * pooled) / (weight + shrinkage)


def region_models(
    planes: np.ndarray, labels: np.ndarray, valid: np.ndarray, count: int, shrinkage: float
) -> tuple:
    """Return the regions' means, the Cholesky factors of their covariances, and log volumes."""
    step = max(int(np.sqrt(labels.size / SAMPLED)), 1) | 1  # odd, so out of step with patterns
    sample, planes = labels[::step, ::step], planes[:, ::step, ::step]
    weights = interior_weights(sample, valid[::step, ::step])
    means, covariances = region_gaussians(planes, sample, weights, count, shrinkage)
    roots = np.linalg.cholesky(covariances)
    return means, roots, np.log(roots.diagonal(axis1=1, axis2=2)).sum(axis=1)


def keep_every_label(new: np.ndarray, old: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Give labels that have vanished from the valid places their old places back."""
    count = old.max() + 1
    for _ in range(count):
        lost = np.bincount(new[valid], minlength=count) == 0
        if not lost.any():
            break
        new = np.where(lost[old], old, new)
    return new


# A place's own fit to a region is weighed against its neighbours' labels, as in a Potts model.
# SHRINKAGE: a region's covariance leans on the pooled one as if on this many places.
# TRUST: a factor on log-likelihoods, which are too sure as neighbours are correlated.
# CAP: the most that the fit can say against a label. PULL: what unanimous neighbours say for it.
SHRINKAGE, TRUST, CAP, PULL = 30, 0.25, 3.75, 6.0
FINE_SHRINKAGE, FINE_TRUST, FINE_CAP, FINE_PULL = 500, 0.4, 1.5, 3.0
REACH = 6  # fine windows by which a region can outgrow its bounding box
NEIGHBOURS, SWEEPS = gaussian(3.0), 4


def coarse_borders(windows: Windows, labels: np.ndarray) -> np.ndarray:
    """Give each window on a border to the region that fits it and its neighbours best."""
    count, moved = labels.max() + 1, labels.astype(np.int16)
    models = region_models(windows.points[:MAIN_AXES], moved, windows.valid, count, SHRINKAGE)
    places, sizes = np.flatnonzero(windows.valid), np.full(count, labels.size)
    vote(places, at_border(moved), moved, windows.points[:MAIN_AXES], models, sizes, TRUST)
    return moved


def fine_borders(stack: np.ndarray, labels: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Repeat belief ∝ exp(fit + blurred belief) on fine windows: mean-field inference.

    A region claims only the windows near it, so that a poor fit cannot cost another its inside.
    """
    boxes = [
        tuple(slice(max(span.start - REACH, 0), span.stop + REACH) for span in box)
        for box in find_objects(labels + 1)
    ]
    models = region_models(stack, labels, valid, len(boxes), FINE_SHRINKAGE)
    fits, best = [], np.full(labels.shape, -np.inf, float32)
    for box, mean, root, volume in zip(boxes, *models, strict=True):
        gaps = mixed(np.linalg.inv(root), stack[:, *box] - float32(mean[:, None, None]))
        misfit = (FREEDOM + len(stack)) / 2 * np.log(FREEDOM + np.einsum("d...,d...", gaps, gaps))
        fits.append(-FINE_TRUST * (misfit + float(volume)) * valid[box])
        np.maximum(best[box], fits[-1], out=best[box])
    beliefs = [(labels[box] == k).astype(float32) for k, box in enumerate(boxes)]
    for k, box in enumerate(boxes):
        is_near = blur(blur(beliefs[k], NEIGHBOURS), NEIGHBOURS) > 0
        fits[k] = np.where(is_near, np.maximum(fits[k] - best[box], -FINE_CAP), -np.inf)
    for _ in range(SWEEPS):
        totals = np.zeros(labels.shape, float32)
        for k, box in enumerate(boxes):
            beliefs[k] = np.exp(fits[k] + FINE_PULL * blur(beliefs[k], NEIGHBOURS))
            totals[box] += beliefs[k]
        beliefs = [belief / totals[box] for belief, box in zip(beliefs, boxes, strict=True)]
    moved, best = np.empty_like(labels), np.zeros(labels.shape, float32)
    for k, box in enumerate(boxes):
        moved[box][beliefs[k] > best[box]] = k
        np.maximum(best[box], beliefs[k], out=best[box])
    return moved


def pixel_borders(
    labels: np.ndarray, level: int, planes: np.ndarray, valid: np.ndarray | None
) -> np.ndarray:
    """Double the labels of `level` down to pixels. Borders follow the tones where those tell."""
    pyramid = [planes]
    for _ in range(level - 1):
        pyramid.append(shrink(pyramid[-1], 2))
    sizes = np.bincount(labels[occupied(valid, planes.shape[1:], level)])  # stays a lower bound
    for finer in reversed(range(level)):
        tones, counts = pyramid.pop(), occupied(valid, planes.shape[1:], finer)
        due = enlarge(at_border(labels), 2, counts.shape) & counts
        labels = enlarge(labels, 2, counts.shape)
        models = region_models(tones, labels, counts, len(sizes), FINE_SHRINKAGE)
        vote(np.flatnonzero(due), due, labels, tones, models, sizes, FINE_TRUST)
    return labels


@kernel
def vote(
    places: np.ndarray,
    due: np.ndarray,
    labels: np.ndarray,
    planes: np.ndarray,
    models: tuple,
    sizes: np.ndarray,
    trust: float,
) -> None:
    """Give each place that is `due` the label that its 5 × 5 neighbours and its fit favour.

    Sweeps go to and fro, and a change makes its neighbours due. No label's size falls to 0.
    """
    (size, height, width), (means, roots, volumes) = planes.shape, models
    votes, gaps, fits = np.zeros(len(means), float32), np.empty(size), np.empty(25)
    rivals = np.empty(25, np.int16)
    for turn in range(SWEEPS * len(places)):
        sweep, n = divmod(turn, len(places))
        y, x = divmod(places[-1 - n if sweep % 2 else n], width)
        own, count, best = labels[y, x], 0, -np.inf
        if not due[y, x] or sizes[own] == 1:
            continue
        for i in range(max(y - 2, 0), min(y + 3, height)):
            for j in range(max(x - 2, 0), min(x + 3, width)):
                rivals[count] = labels[i, j]
                count += votes[labels[i, j]] == 0
                votes[labels[i, j]] += 1
        for n in range(count):
            k, distance = np.uint64(rivals[n]), float(FREEDOM)
            for i in range(np.uint64(size)):  # solves root · gaps = values - mean
                gap = planes[i, y, x] - means[k, i]
                for j in range(i):
                    gap -= roots[k, i, j] * gaps[j]
                gaps[i] = gap * (1 / roots[k, i, i])  # the division need not wait for the gap
                distance += gaps[i] * gaps[i]
            fits[n] = -trust * ((FREEDOM + size) / 2 * np.log(distance) + volumes[k])
            best = max(best, fits[n])
        winner, most = own, -np.inf
        for n in range(count):
            score = PULL / 25 * votes[rivals[n]] + max(fits[n] - best, -CAP)
            if score > most:
                winner, most = rivals[n], score
            votes[rivals[n]] = 0
        if winner != own:
            for i in range(max(y - 1, 0), min(y + 2, height)):
                for j in range(max(x - 1, 0), min(x + 2, width)):
                    due[i, j] |= labels[i, j] != winner
        labels[y, x], due[y, x] = winner, False
        sizes[own] -= 1
        sizes[winner] += 1
