"""Move the borders of regions on a grid of windows."""

from typing import NamedTuple

import numpy as np
from numpy import float32
from scipy.ndimage import find_objects

from texseg._core.compiled import kernel
from texseg._core.filters import blur_rows, gaussian
from texseg.regions.gaussians import interior_weights, mahalanobis, region_gaussians

FREEDOM = 6  # degrees of freedom of the Student distribution of a region's windows
MOST_CLAIMS = 1 << 23  # of a region on a window; hundreds of scattered regions would make more


class Field(NamedTuple):
    """How a window's own fit is weighed against its neighbours' labels."""

    reach: int  # windows by which a region can outgrow its bounding box
    step: int  # between the windows that a region's model is fitted to
    shrinkage: int  # a region's covariance leans on the pooled one as if on this many windows
    trust: float  # factor on log-likelihoods, which are too sure as windows are correlated
    cap: float  # the most that one window's fit can say against a label
    pull: float  # what unanimous neighbours say for it
    sigma: float  # how far neighbours count, in windows
    sweeps: int


COARSE = Field(reach=3, step=1, shrinkage=30, trust=0.25, cap=3.75, pull=6.0, sigma=1.5, sweeps=5)
FINE = Field(reach=6, step=4, shrinkage=5000, trust=0.4, cap=1.5, pull=3.0, sigma=3.0, sweeps=4)


def relabel(
    features: np.ndarray, labels: np.ndarray, valid: np.ndarray, field: Field = COARSE
) -> np.ndarray:
    """Give each window to the nearby region that explains it best and that its neighbours favour.

    This is mean-field inference in a Potts model. A region claims only the windows around its
    bounding box, so the work hardly grows with the number of regions.
    """
    boxes = grown_boxes(labels, field.reach)
    areas = boxes[:, 2] * boxes[:, 3]
    if areas.sum() > MOST_CLAIMS:
        return labels
    step = field.step if valid.sum() > 1024 * field.step else 1
    sample = labels[::step, ::step]
    weights = interior_weights(sample, valid[::step, ::step])
    means, covariances = region_gaussians(
        features, sample, weights, len(boxes), field.shrinkage, step
    )
    roots = np.linalg.cholesky(covariances)
    volumes = np.log(roots.diagonal(axis1=1, axis2=2)).sum(axis=1).astype(float32)

    fits = np.log(mahalanobis(features, boxes, means, roots) + FREEDOM)
    fits = -field.trust * (fits * ((FREEDOM + len(features)) / 2) + volumes.repeat(areas))
    taps, moved = gaussian(field.sigma) * float32(field.pull**0.5), labels.astype(np.intp, "C")
    mean_field(fits, boxes, moved, valid, taps, float32(field.cap), field.sweeps)
    return moved


def grown_boxes(labels: np.ndarray, margin: int) -> np.ndarray:
    """Return the top, left, height and width of each label's bounding box, with a margin."""
    ends = np.array([(y.start, x.start, y.stop, x.stop) for y, x in find_objects(labels + 1)])
    first = np.maximum(ends[:, :2] - margin, 0)
    return np.hstack([first, np.minimum(ends[:, 2:] + margin, labels.shape) - first])


def at_border(labels: np.ndarray) -> np.ndarray:
    """Tell the places that touch another label."""
    down, across = labels[1:] != labels[:-1], labels[:, 1:] != labels[:, :-1]
    border = np.zeros(labels.shape, bool)
    border[1:] = down
    border[:-1] |= down
    border[:, 1:] |= across
    border[:, :-1] |= across
    return border


def keep_every_label(new: np.ndarray, old: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Give labels that have vanished from the valid places their old places back."""
    count = old.max() + 1
    for _ in range(count):
        lost = np.bincount(new[valid], minlength=count) == 0
        if not lost.any():
            break
        new = np.where(lost[old], old, new)
    return new


@kernel
def mean_field(
    fits: np.ndarray,
    boxes: np.ndarray,
    labels: np.ndarray,
    valid: np.ndarray,
    taps: np.ndarray,
    cap: float32,
    sweeps: int,
) -> None:
    """Repeat belief ∝ exp(fit + blurred belief), starting from `labels`, then overwrite those.

    There is a fit and a belief for each claim of a region on a window, box after box.
    """
    beliefs, blurred = np.empty(len(fits), float32), np.empty(len(fits), float32)
    windows, regions = np.empty(len(fits), np.uint32), np.empty(len(fits), np.uint32)
    best, totals, claim = np.empty(labels.size, float32), np.empty(labels.size, float32), 0
    for window in range(labels.size):
        best[window] = -np.inf
    for k in range(len(boxes)):
        for y in range(boxes[k, 0], boxes[k, 0] + boxes[k, 2]):
            for x in range(boxes[k, 1], boxes[k, 1] + boxes[k, 3]):
                window = y * labels.shape[1] + x
                windows[claim], regions[claim], beliefs[claim] = window, k, labels[y, x] == k
                fits[claim] = fits[claim] if valid[y, x] else 0
                best[window] = max(best[window], fits[claim])
                claim += 1
    for i in range(len(fits)):
        fits[i] = max(fits[i] - best[windows[i]], -cap)
    for _ in range(sweeps):
        start = 0
        for k in range(len(boxes)):
            shape, stop = (1, boxes[k, 2], boxes[k, 3]), start + boxes[k, 2] * boxes[k, 3]
            source, target = beliefs[start:stop].reshape(shape), blurred[start:stop].reshape(shape)
            blur_rows(np.int64(0), boxes[k, 2], source, taps, target)
            start = stop
        for i in range(len(fits)):
            odds = float32(1) + (fits[i] + blurred[i]) * float32(1 / 64)
            for _ in range(6):  # (1 + v / 64)⁶⁴ is near enough to exp(v), and vectorises
                odds *= odds
            blurred[i] = odds
        for window in range(labels.size):
            totals[window] = best[window] = 0
        for i in range(len(fits)):
            totals[windows[i]] += blurred[i]
        for i in range(len(fits)):
            beliefs[i] = blurred[i] / totals[windows[i]]
    winners = labels.reshape(-1)
    for i in range(len(fits)):
        if beliefs[i] > best[windows[i]]:
            best[windows[i]], winners[windows[i]] = beliefs[i], regions[i]
