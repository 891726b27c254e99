"""The papers' equations, written out slowly, for the fast code to agree with."""

import itertools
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


def kmeans(lab, bins, labels, pixels, segments, k1, k2, kx, cap):
    """Steps 2 to 4 on the `pixels` of an area, among its `segments`."""
    y, x = np.nonzero(pixels)

    def whole_table():
        present = [j for j in segments if (labels == j).any()]
        return {j: characteristics(lab, bins, labels == j, k1, k2) for j in present}

    table = whole_table()
    for done in range(1, cap + 1):
        h = []
        for cx, cy, *colour, da, dd, dc in table.values():
            f = shape_factor(cx - x, cy - y, da, dd, dc)
            colour_term = ((np.c_[colour] - lab[:, y, x]) ** 2).sum(axis=0)
            h.append(kx * (f * (cx - x)) ** 2 + kx * (f * (cy - y)) ** 2 + colour_term)
        labels[y, x] = np.array(list(table))[np.argmin(h, axis=0)]  # step 2
        before, table = table, whole_table()  # step 3
        moves = np.array([np.subtract(table[j], before[j])[:5] for j in table])
        if (moves**2 @ [kx, kx, 1, 1, 1]).max() < 1:  # step 4
            return done, True
    return cap, False


def farthest_pixels(lab, labels, pixels, cd2):
    """The farthest of `pixels` in each segment in which that is beyond Cd2."""
    found = []
    for j in np.unique(labels[pixels]):
        gaps = np.linalg.norm(lab - lab[:, labels == j].mean(axis=1)[:, None, None], axis=0)
        gaps[(labels != j) | ~pixels] = 0
        if gaps.max() > cd2 - 0.01:
            found.append(np.unravel_index(gaps.argmax(), gaps.shape))
    return found


def directional_method(lab, k1, k2, cd2, space=0.3, spacing=12, core=48, overlap=8, cap=30):
    """The whole method as docs/directional.md reads it. Returns labels from 1, and the rounds."""
    lab, bins = lab.astype(float), directions(lab[0])
    (height, width), (y, x) = bins.shape, np.indices(bins.shape)
    down, across = math.ceil(height / spacing), math.ceil(width / spacing)
    labels = y * down // height * across + x * across // width  # step 1
    names, rounds = itertools.count(down * across), []
    cores = set(zip((y // core).flat, (x // core).flat, strict=True))
    while cores:
        for parity in [(0, 0), (0, 1), (1, 0), (1, 1)]:
            start = labels.copy()
            for i, j in sorted(c for c in cores if (c[0] % 2, c[1] % 2) == parity):
                pixels = (y + overlap >= i * core) & (y - overlap < (i + 1) * core)
                pixels &= (x + overlap >= j * core) & (x - overlap < (j + 1) * core)
                segments = list(np.unique(start[pixels]))
                own, tried, with_kmeans = start.copy(), set(), True
                while True:
                    if with_kmeans:
                        rounds.append(kmeans(lab, bins, own, pixels, segments, k1, k2, space, cap))
                    if not (seeds := farthest_pixels(lab, own, pixels, cd2)):
                        break
                    with_kmeans &= not tried.issuperset(seeds)
                    tried.update(seeds)
                    for seed in seeds:
                        own[seed] = next(names)
                        segments.append(own[seed])
                labels[pixels] = own[pixels]
        cores = {(i // core, j // core) for i, j in farthest_pixels(lab, labels, y >= 0, cd2)}
    return np.unique(labels, return_inverse=True)[1].reshape(labels.shape) + 1, rounds
