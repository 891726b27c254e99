"""Linear discriminants between clusters of samples.

The algebra is in float64 and its results are rounded to float32, so that the order in which
BLAS adds, which may vary with its threads, leaves no trace.
"""

from typing import NamedTuple

import numpy as np

from texseg.textures.cues import Cues, weighted_sums

PARTS = 2  # clusters in each class, which may hold unlike things
DOUBT = 0.3
DOUBT_BY_KIND = {"direction": 20, "brightness": 0.5, "colour": 0.5, "ridge": 0.5}
DOUBT_BY_LEVEL = 1.3
STEPS = 3


def clusters(points: np.ndarray, count: int, steps: int) -> np.ndarray:
    """Number the points by K-means, adding one centre at a time by halving the widest cluster."""
    members = np.zeros(len(points), np.intp)
    for new in range(1, count):
        centres = means_of(points, members, new)
        offsets = points - centres[members]
        squares = np.einsum("nd,nd->n", offsets, offsets)
        widest = members == np.bincount(members, squares).argmax()
        offsets = offsets[widest]
        axis = offsets[squares[widest].argmax()]
        for _ in range(steps):  # towards the principal axis
            axis = np.sign(offsets @ axis) @ offsets
        members[widest] = np.where(offsets @ axis > 0, new, members[widest])
        for _ in range(steps):
            centres = means_of(points, members, new + 1)
            members = (points @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1)
    return members


def means_of(points: np.ndarray, members: np.ndarray, count: int) -> np.ndarray:
    """Return the mean of each cluster; that of all points for an empty one."""
    belongs = (members == np.arange(count)[:, None]) + 1e-9
    return belongs @ points / belongs.sum(axis=1, keepdims=True)


def texture_clusters(values: np.ndarray, cues: Cues, count: int) -> np.ndarray:
    """Number samples from 1 by K-means on the cues of wide windows, the smoothest cluster first."""
    kinds, levels = np.array(cues.kinds), cue_levels(cues)
    members = clusters(values[:, levels >= 3], count, 10)
    roughness = means_of(values[:, kinds == "energy"], members, count).mean(axis=1)
    return roughness.argsort().argsort()[members] + 1


def cue_levels(cues: Cues) -> np.ndarray:
    return np.repeat(np.arange(len(cues.levels)), [len(planes) for planes in cues.levels])


class Discriminant(NamedTuple):
    """Weighted sums of cues, which are the log likelihoods of each class's parts."""

    weights: np.ndarray  # (cues, classes × PARTS)
    offsets: np.ndarray

    def shares(self, cues: Cues) -> np.ndarray:
        """Return each class's probability in each cell, (classes, h, w)."""
        sums = weighted_sums(cues, *self)
        odds = sums.reshape(-1, PARTS, *sums.shape[1:]).max(axis=1)
        odds -= odds.max(axis=0)
        np.exp(np.maximum(odds, -20, out=odds), out=odds)  # subnormal numbers would be slow
        return np.divide(odds, odds.sum(axis=0), out=odds)


def fit_discriminant(
    values: np.ndarray, classes: np.ndarray, everywhere: np.ndarray, cues: Cues
) -> Discriminant:
    """Fit Gaussians of one covariance to the parts of each class; all classes weigh the same."""
    doubt = DOUBT * DOUBT_BY_LEVEL ** cue_levels(cues) * (everywhere.var(axis=0) + 1e-5)
    doubt *= [DOUBT_BY_KIND.get(kind, 1) for kind in cues.kinds]
    centres, covariance, count = [], np.diag(doubt), classes.max() + 1
    for own in range(count):
        samples = values[classes == own]
        parts = clusters(samples / np.sqrt(doubt), PARTS, STEPS)
        centres.append(means_of(samples, parts, PARTS))
        offsets = samples - centres[-1][parts]
        covariance += offsets.T @ offsets / (len(samples) * count)
    means = np.concatenate(centres)
    middle = means.mean(axis=0)
    weights = np.linalg.solve(covariance, (means - middle).T)
    offsets = -((means + middle).T * weights).sum(axis=0) / 2
    return Discriminant(weights.astype(np.float32, order="C"), offsets.astype(np.float32))
