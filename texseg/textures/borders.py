"""Move the borders of regions on a grid of windows."""

from typing import NamedTuple

import numpy as np

from texseg._core.compiled import helper, inline, kernel
from texseg.textures.filters import RADIUS, gaussian
from texseg.textures.gaussians import interior_weights, mahalanobis, mean_and_scatter, moments

SHRINKAGE = 30  # a region's covariance leans on the pooled one as if on this many windows
TAIL = 6  # degrees of freedom of the Student distribution of a region's windows


class Field(NamedTuple):
    """How a window's own fit is weighed against its neighbours' labels."""

    reach: int  # windows by which a region can outgrow its bounding box
    step: int  # between the windows that a region's model is fitted to
    trust: float  # factor on log-likelihoods, which are too sure as windows are correlated
    cap: float  # the most that one window's fit can say against a label
    pull: float  # what unanimous neighbours say for it
    sigma: float  # how far neighbours count, in windows
    sweeps: int


COARSE = Field(reach=3, step=1, trust=0.25, cap=3.75, pull=6.0, sigma=1.5, sweeps=5)
FINE = Field(reach=8, step=3, trust=0.4, cap=1.5, pull=3.0, sigma=3.0, sweeps=6)


def relabel(
    features: np.ndarray, labels: np.ndarray, valid: np.ndarray, field: Field = COARSE
) -> np.ndarray:
    """Give each window to the nearby region that explains it best and that its neighbours favour.

    This is mean-field inference in a Potts model. A region competes only around its bounding
    box, so the work hardly grows with the number of regions.
    """
    count, size = labels.max() + 1, len(features)
    step = field.step if valid.sum() > 1024 * field.step else 1
    sample = labels[::step, ::step]
    weights = interior_weights(sample, valid[::step, ::step])
    weight, means, scatter = mean_and_scatter(moments(features, sample, weights, count, step))
    pooled = scatter.sum(axis=0) / weight.sum() + 1e-3 * np.eye(size)
    roots = np.linalg.cholesky((scatter + SHRINKAGE * pooled) / (weight + SHRINKAGE)[:, None, None])
    volumes = np.log(roots.diagonal(axis1=1, axis2=2)).sum(axis=1).astype(np.float32)

    boxes = bounding_boxes(labels, count, field.reach)
    fits = np.log(mahalanobis(features, boxes, means, roots) + TAIL)
    fits *= -field.trust * (TAIL + size) / 2
    fits -= np.repeat(field.trust * volumes, boxes[:, 2] * boxes[:, 3])
    taps = gaussian(field.sigma) * np.float32(field.pull) ** 0.5
    lines, moved = box_lines(boxes, labels.shape[1]), labels.flatten()
    scratch = np.zeros((2, (len(labels) + 2 * RADIUS + 1) * (labels.shape[1] + RADIUS)), np.float32)
    cap = np.float32(field.cap)
    mean_field(fits, boxes, lines, moved, valid.ravel(), taps, cap, field.sweeps, scratch)
    return moved.reshape(labels.shape)


def box_lines(boxes: np.ndarray, width: int) -> np.ndarray:
    """List each row of each box: label, start in the grid, start among the fits, and length."""
    label = np.repeat(np.arange(len(boxes)), boxes[:, 2])
    top, left, _, length = boxes[label].T
    y = top + np.arange(len(label)) - np.searchsorted(label, label)
    return np.stack([label, y * width + left, np.cumsum(length) - length, length], axis=1)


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
def bounding_boxes(labels: np.ndarray, count: int, margin: int) -> np.ndarray:
    """Return each label's top, left, height and width, with a margin."""
    height, width = labels.shape
    boxes = np.zeros((count, 4), np.intp)
    for k in range(count):
        boxes[k, 0], boxes[k, 1] = height, width
    for y in range(height):
        for x in range(width):
            k = labels[y, x]
            if 0 < x < width - 1 and labels[y, x - 1] == k == labels[y, x + 1]:
                continue
            boxes[k, 0], boxes[k, 1] = min(boxes[k, 0], y), min(boxes[k, 1], x)
            boxes[k, 2], boxes[k, 3] = y + 1, max(boxes[k, 3], x + 1)
    for k in range(count):
        for axis, side in enumerate((height, width)):
            boxes[k, axis] = max(boxes[k, axis] - margin, 0)
            boxes[k, axis + 2] = min(boxes[k, axis + 2] + margin, side) - boxes[k, axis]
    return boxes


@kernel
def mean_field(
    fits: np.ndarray,
    boxes: np.ndarray,
    lines: np.ndarray,
    labels: np.ndarray,
    valid: np.ndarray,
    taps: np.ndarray,
    cap: float,
    sweeps: int,
    scratch: np.ndarray,
) -> None:
    """Repeat belief ∝ exp(fit + blurred belief) from the flat `labels`, then overwrite them.

    Fits and beliefs lie box after box, and `lines` tells where.
    """
    beliefs, grid = np.empty_like(fits), np.full(len(labels), -np.inf, np.float32)
    for n in range(len(lines)):
        best, fit = grid[lines[n, 1] :], fits[lines[n, 2] :]
        for x in range(lines[n, 3]):
            best[x] = max(best[x], fit[x])
    for n in range(len(lines)):
        best, owner, counts = grid[lines[n, 1] :], labels[lines[n, 1] :], valid[lines[n, 1] :]
        fit, belief, k = fits[lines[n, 2] :], beliefs[lines[n, 2] :], lines[n, 0]
        for x in range(lines[n, 3]):
            fit[x] = max(fit[x] - best[x], -cap) if counts[x] else 0
            belief[x] = owner[x] == k
    for _ in range(sweeps):
        blur_boxes(beliefs, boxes, taps, scratch)
        for i in range(len(fits)):
            odds = np.float32(1) + (fits[i] + beliefs[i]) * np.float32(1 / 64)
            for _ in range(6):  # (1 + v / 64)⁶⁴ is near enough to exp(v), and vectorises
                odds *= odds
            beliefs[i] = odds
        for i in range(len(grid)):
            grid[i] = 0
        for n in range(len(lines)):
            total, belief = grid[lines[n, 1] :], beliefs[lines[n, 2] :]
            for x in range(lines[n, 3]):
                total[x] += belief[x]
        for n in range(len(lines)):
            total, belief = grid[lines[n, 1] :], beliefs[lines[n, 2] :]
            for x in range(lines[n, 3]):
                belief[x] /= total[x]
    for i in range(len(grid)):
        grid[i] = 0
    for n in range(len(lines)):
        best, winner, belief = grid[lines[n, 1] :], labels[lines[n, 1] :], beliefs[lines[n, 2] :]
        for x in range(lines[n, 3]):
            if belief[x] > best[x]:
                best[x], winner[x] = belief[x], lines[n, 0]


@inline
def blur_boxes(
    values: np.ndarray, boxes: np.ndarray, taps: np.ndarray, scratch: np.ndarray
) -> None:
    """Blur each box in place, with zeros around it. A box is laid out as one long line."""
    start = 0
    for k in range(len(boxes)):
        height, width = boxes[k, 2], boxes[k, 3]
        pitch, padded = width + RADIUS, scratch[0]
        for i in range((height + 2 * RADIUS + 1) * pitch):
            padded[i] = 0
        for y in range(height):
            source, target = values[start + y * width :], padded[(y + RADIUS) * pitch + RADIUS :]
            for x in range(width):
                target[x] = source[x]
        convolve(padded, pitch, taps, scratch[1, : height * pitch + RADIUS])
        convolve(scratch[1], np.int64(1), taps, padded[: height * pitch - RADIUS])
        for y in range(height):
            source, target = padded[y * pitch :], values[start + y * width :]
            for x in range(width):
                target[x] = source[x]
        start += height * width


@helper
def convolve(line: np.ndarray, pitch: int, taps: np.ndarray, out: np.ndarray) -> None:
    a, b, c, d, e = line, line[pitch:], line[2 * pitch :], line[3 * pitch :], line[4 * pitch :]
    f, g, h, i = line[5 * pitch :], line[6 * pitch :], line[7 * pitch :], line[8 * pitch :]
    t0, t1, t2, t3, t4 = taps[4], taps[5], taps[6], taps[7], taps[8]
    for x in range(len(out)):
        near = t0 * e[x] + t1 * (d[x] + f[x]) + t2 * (c[x] + g[x])
        out[x] = near + (t3 * (b[x] + h[x]) + t4 * (a[x] + i[x]))
