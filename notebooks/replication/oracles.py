"""What the variance method could reach with help. Each isolates one cause of its errors."""

from itertools import permutations

import numpy as np

from replication.mosaics import by_majority
from texseg import papers

MOST_CUTS = 512  # places at which sorted variances may be split; the time grows with their square


def window_oracle(truth: np.ndarray, window: int) -> float:
    """Return the best accuracy of any method that gives each window one label."""
    return float(np.mean(by_majority(truth, window) == truth))


def window_truth(truth: np.ndarray, window: int) -> np.ndarray:
    """Return the commonest true label of each whole window."""
    rows, columns = (side // window for side in truth.shape)
    return by_majority(truth, window)[::window, ::window][:rows, :columns]


def threshold_oracle(variances: np.ndarray, owners: np.ndarray) -> float:
    """Return the share of windows right under the best thresholds, chosen with the truth.

    No clustering of the variances into ranges, one for each texture, can do better.
    """
    ordered, best = owners.ravel()[np.argsort(variances, axis=None, kind="stable")], 0
    for rising in permutations(np.unique(owners)):
        right = np.zeros(len(ordered) + 1, int)  # most right among the first 0, 1, 2, … windows
        for label in rising:
            own = np.r_[0, np.cumsum(ordered == label)]
            right = own + np.maximum.accumulate(right - own)
        best = max(best, right[-1])
    return best / owners.size


def best_centres(variances: np.ndarray, k: int) -> np.ndarray:
    """Return the pooled variances of the k most homogeneous clusters, by the sum of their eq. 2.

    K-means only finds a split near its first centres, which the paper does not give. This tries
    every split of the sorted variances, by dynamic programming, and uses no truth.
    """
    ordered = np.sort(variances, axis=None)
    places = np.linspace(0, len(ordered), min(len(ordered), MOST_CUTS) + 1).round().astype(int)
    sums = np.r_[0, np.cumsum(ordered)][places]
    cost = np.full((k + 1, len(sums)), np.inf)  # of so many clusters, of so many first windows
    cost[0, 0], last_start = 0, np.zeros(cost.shape, int)
    for stop in range(1, len(sums)):
        sizes = places[stop] - places[:stop]
        # Eq. 2 without its second term, whose sum is the same for every split.
        totals = cost[:-1, :stop] + sizes * np.log((sums[stop] - sums[:stop]) / sizes)
        cost[1:, stop], last_start[1:, stop] = totals.min(axis=1), totals.argmin(axis=1)
    cuts = [len(places) - 1]
    for clusters in range(k, 0, -1):
        cuts.insert(0, last_start[clusters, cuts[0]])
    return np.diff(sums[cuts]) / np.diff(places[cuts])


def search_with_best_centres(variances: np.ndarray, window: int, alpha: float) -> np.ndarray:
    """Return the centres kept by the paper's steps 2 to 7, with `best_centres` for K-means."""
    kept = np.array([variances.mean()])
    for k in range(2, min(variances.size, MOST_CUTS) + 1):
        centres = best_centres(variances, k)
        chi2 = papers.distance(centres[:-1], centres[1:], window**2 - 1).min()
        if chi2 <= papers.critical_value(alpha):
            break
        kept = centres
    return kept
