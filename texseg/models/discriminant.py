"""A linear discriminant between classes of a few parts each, fitted to samples of cues.

The algebra is in float64 and its results are rounded to float32, so that the order in which
BLAS adds, which may vary with its threads, leaves no trace.
"""

from typing import NamedTuple

import numpy as np

from texseg._core.compiled import in_parallel
from texseg.models.cues import Cues, weighted_sums

PARTS = 2  # clusters in each class, which may hold unlike things
MOST_CUES = 48  # so that many bands neither drown the one that differs nor slow the fit
# Scribbles understate how much a class varies, so a share of each cue's variance over the whole
# image is added as doubt. A stroke crosses few wide windows, and few of a texture's directions.
DOUBT = 0.4
DOUBT_PER_LEVEL = 1.3
DOUBT_OF_DIRECTION = 3
LEAST_DOUBT = 0.003  # or faint noise in wide windows would pass for a difference
DOUBT_OF_BEST = 0.4  # factor for the most telling cue; the others' doubt grows as they tell less
CAUTION = 3  # divides the log likelihoods, so that pooling can overrule a cell
LEAST_LOG_ODDS = -20  # keeps shares from becoming subnormal numbers, which are slow
KMEANS_STEPS = 3
TINY = 1e-9


class Discriminant(NamedTuple):
    """Weighted sums of cues, which are the log odds of each class's parts."""

    weights: np.ndarray  # (classes × PARTS, cues)
    offsets: np.ndarray
    slopes: np.ndarray  # (classes, tones) how a share changes with the tones within a cell

    def shares(self, cues: Cues) -> np.ndarray:
        """Return each class's probability in each cell, (classes, h, w)."""
        odds = np.empty((len(self.slopes), *cues.inside.shape), np.float32)

        def fill(own: int, _: int) -> None:  # class by class, which bounds the memory
            parts = np.s_[own * PARTS : (own + 1) * PARTS]
            weighted_sums(cues, self.weights[parts], self.offsets[parts]).max(axis=0, out=odds[own])

        in_parallel(fill, len(odds), 1)
        odds -= odds.max(axis=0)
        np.exp(np.maximum(odds, LEAST_LOG_ODDS, out=odds), out=odds)
        return np.divide(odds, odds.sum(axis=0), out=odds)


def cue_doubts(everywhere: np.ndarray, cues: Cues) -> np.ndarray:
    """Return the variance to add to each cue, given samples from all over the examples."""
    factors = DOUBT_PER_LEVEL ** (cues.levels - 1)
    factors[cues.kinds == "direction"] *= DOUBT_OF_DIRECTION
    return DOUBT * factors * everywhere.var(axis=0) + LEAST_DOUBT


def fit_discriminant(
    values: np.ndarray, classes: np.ndarray, doubts: np.ndarray, cues: Cues
) -> Discriminant:
    """Fit Gaussians of one covariance to (N, cues) samples of the classes 0, 1, ..."""
    merits, count = cue_merits(values, classes, doubts), classes.max() + 1
    kept, doubts = np.argsort(-merits, kind="stable")[:MOST_CUES], DOUBT_OF_BEST * doubts / merits
    slopes = ridge_slopes(values[:, cues.levels == 1], classes, doubts[cues.levels == 1])
    values, parts = values[:, kept], PARTS * classes
    for own in range(count):
        parts[classes == own] += clusters(values[classes == own] / np.sqrt(doubts[kept]), PARTS)
    means = means_of(values, parts, PARTS * count)
    deviations, middle = values - means[parts], values.mean(axis=0)
    covariance = deviations.T @ deviations / len(values) + np.diag(doubts[kept])
    weights = np.zeros((len(means), len(doubts)))
    weights[:, kept] = np.linalg.solve(covariance, (means - middle).T).T / CAUTION
    priors = np.log(np.bincount(parts, minlength=len(means)) + TINY)
    offsets = priors - ((means + middle) / 2 * weights[:, kept]).sum(axis=1)
    return Discriminant(*(array.astype(np.float32) for array in (weights, offsets, slopes)))


def cue_merits(values: np.ndarray, classes: np.ndarray, doubts: np.ndarray) -> np.ndarray:
    """Return how near each cue comes to the best at telling some two classes apart, from 0 to 1.

    This is Fisher's ratio, with unlike spreads counted as well as unlike means.
    """
    means, squares = (means_of(v, classes, classes.max() + 1) for v in (values, values**2))
    spreads, merits = np.sqrt(np.abs(squares - means**2)), np.zeros(len(doubts))
    for own in range(1, len(means)):
        gaps = (means[:own] - means[own]) ** 2 + (spreads[:own] - spreads[own]) ** 2
        ratios = gaps / ((spreads**2).mean(axis=0) + doubts) + TINY
        merits = np.maximum(merits, (ratios / ratios.max(axis=1, keepdims=True)).max(axis=0))
    return merits


def ridge_slopes(values: np.ndarray, classes: np.ndarray, doubts: np.ndarray) -> np.ndarray:
    """Regress each class on the cells' tones and ridges, and return the ridges' weights."""
    centred, members = values - values.mean(axis=0), np.eye(classes.max() + 1)[classes]
    normal = centred.T @ centred + len(values) * np.diag(doubts)
    return np.split(np.linalg.solve(normal, centred.T @ members), 2)[1].T


def clusters(points: np.ndarray, count: int) -> np.ndarray:
    """Number the points by K-means, adding one centre at a time by halving the widest cluster."""
    members = np.zeros(len(points), np.intp)
    for new in range(1, count):
        deviations = points - means_of(points, members, new)[members]
        squares = np.einsum("nd,nd->n", deviations, deviations)
        widest = members == np.bincount(members, squares).argmax()
        farthest = deviations[(squares * widest).argmax()]
        members[widest & (deviations @ farthest > 0)] = new
        for _ in range(KMEANS_STEPS):
            centres = means_of(points, members, new + 1)
            members = (points @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1)
    return members


def means_of(points: np.ndarray, members: np.ndarray, count: int) -> np.ndarray:
    """Return the mean of each cluster; that of all points for an empty one."""
    belongs = (members == np.arange(count)[:, None]) + TINY
    return belongs @ points / belongs.sum(axis=1, keepdims=True)
