"""The papers' equations, written out slowly, for the fast code to agree with."""

import math

import numpy as np
from scipy.ndimage import correlate

NEIGHBOURS = np.array(  # N_s of §IV
    [(0, 1), (1, 0), (1, 1), (-1, 1), (0, 2), (2, 0), (1, 2), (2, 1), (-1, 2), (-2, 1)]
)


def windows(image, m):
    return [
        image[y : y + m, x : x + m].astype(float)
        for y in range(0, image.shape[0] - m + 1, m)
        for x in range(0, image.shape[1] - m + 1, m)
    ]


def distance(a, b, nu):
    c = 1 + (2 / nu - 1 / (2 * nu)) / 3
    return (2 * nu * math.log((a + b) / 2) - nu * math.log(a) - nu * math.log(b)) / c


def variance_clusters(variances, k, nu):
    centres = [sorted(variances)[int((i + 0.5) / k * len(variances))] for i in range(k)]
    labels = None
    while True:
        new = np.array([np.argmin([distance(v, c, nu) for c in centres]) for v in variances])
        if np.array_equal(new, labels):
            return labels, centres
        labels, centres = new, [variances[new == j].mean() for j in range(k)]


def variance_method(image, m, threshold):
    variances = np.array([window.var(ddof=1) for window in windows(image, m)])
    kept, nu = np.zeros(len(variances), int), m * m - 1
    for k in range(2, len(variances)):
        labels, centres = variance_clusters(variances, k, nu)
        if any(distance(a, b, nu) <= threshold for i, a in enumerate(centres) for b in centres[:i]):
            break
        kept = labels
    return kept


def gmrf(window, wrap):
    y, inside = window - window.mean(), (slice(None) if wrap else slice(2, -2),) * 2
    q = [(np.roll(y, -r, (0, 1)) + np.roll(y, r, (0, 1)))[inside].ravel() for r in NEIGHBOURS]
    theta = np.linalg.lstsq(np.transpose(q), y[inside].ravel())[0]
    return [*theta, np.mean((y[inside].ravel() - theta @ q) ** 2), window.mean()]


def directions(lightness):
    mask = np.array([[-1, -1, -1], [0, 0, 0], [1, 1, 1]])
    cc, ll = (correlate(lightness.astype(float), m, mode="nearest") for m in (mask, mask.T))
    da = np.rint(16 / np.pi * (np.arctan2(ll, cc) + np.pi / 2)).astype(int) % 16
    return np.where(np.log(ll**2 + cc**2 + 1).astype(int) > 1, da, 16)


def characteristics(lab, bins, inside, k1, k2):
    n = np.bincount(bins[inside], minlength=17)
    da, dd = int(n[:16].argmax()), 0.0
    if n[da] > n[16] / 10:
        across = sum(n[(da + i) % 16] for i in (7, 8, 9)) / 3
        dd = k2 * (n[da] - across) / (n[da] + across)
    else:
        da = 16
    y, x = np.nonzero(inside)
    return x.mean(), y.mean(), *lab[:, inside].mean(axis=1), da, dd, k1 * n[:16].sum() / n.sum()


def shape_factor(dx, dy, da, dd, dc):
    with np.errstate(divide="ignore", invalid="ignore"):
        gap = abs(da - (np.nan_to_num(np.arctan(-dy / dx)) + np.pi / 2) * 16 / np.pi)
    return 1 + dc * (1 + dd * (np.where(gap < 8, gap, 16 - gap) / 4 - 1))


def distances(lab, bins, labels, k1, k2, kx):
    """H of eq. 17 from every segment to every pixel."""
    y, x = np.indices(labels.shape)
    result = []
    for j in range(labels.max() + 1):
        cx, cy, *colour, da, dd, dc = characteristics(lab, bins, labels == j, k1, k2)
        f = shape_factor(cx - x, cy - y, da, dd, dc)
        colour_term = sum((mean - plane) ** 2 for mean, plane in zip(colour, lab, strict=True))
        result.append(kx * (f * (cx - x)) ** 2 + kx * (f * (cy - y)) ** 2 + colour_term)
    return np.array(result)
