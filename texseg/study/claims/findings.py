"""Estimates with 95% intervals, and the rule that turns them into verdicts."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from texseg.study.samples import DATA

SCORES = DATA / "scores"
SETTINGS = [(64, 16), (64, 8), (256, 16), (256, 8)]  # size and window
ALPHAS = (0.005, 0.01, 0.025, 0.05, 0.1)


class Estimate(NamedTuple):
    """A value, its 95% interval, and the number of images behind it."""

    value: float
    low: float
    high: float
    n: int

    def __str__(self) -> str:
        digits = 3 if max(abs(self.low), abs(self.high)) < 0.1 else 2
        return "{1:.{0}f} [{2:.{0}f}, {3:.{0}f}]".format(digits, *self[:3])


class Finding(NamedTuple):
    """One test of a claim. It passes if the whole interval lies within its bounds."""

    measure: str
    estimate: Estimate
    least: float = -np.inf
    most: float = np.inf

    def passes(self) -> bool:
        return bool(self.least <= self.estimate.low and self.estimate.high <= self.most)

    def needs(self) -> str:
        if self.least == -np.inf:
            return f"≤ {self.most:g}"
        return f"≥ {self.least:g}" if self.most == np.inf else f"{self.least:g} to {self.most:g}"


def verdict(findings: Sequence[Finding]) -> str:
    """Say whether all, some or none of the tests pass."""
    passed = sum(finding.passes() for finding in findings)
    return "holds" if passed == len(findings) else "holds in part" if passed else "does not hold"


def read_scores(name: str, folder: str | Path = SCORES) -> pd.DataFrame:
    """Read one table of scores."""
    return pd.read_csv(Path(folder) / f"{name}.csv")


def mean(values: ArrayLike) -> Estimate:
    """Return the mean with Student's interval. Images without the measure (NaN) are left out."""
    x = np.asarray(values, float)
    x = x[np.isfinite(x)]
    if len(x) < 2:
        return Estimate(np.nan, np.nan, np.nan, len(x))
    half = stdtrit(len(x) - 1, 0.975) * x.std(ddof=1) / np.sqrt(len(x))
    return Estimate(x.mean(), x.mean() - half, x.mean() + half, len(x))


def ratio(above: ArrayLike, below: ArrayLike = 1.0) -> Estimate:
    """Return the geometric mean of paired ratios."""
    value, low, high, n = mean(np.log(np.divide(above, below)))
    return Estimate(np.exp(value), np.exp(low), np.exp(high), n)


def share(hits: ArrayLike) -> Estimate:
    """Return a share with Wilson's interval."""
    n, z = np.size(hits), 1.96
    p = np.count_nonzero(hits) / n
    middle, half = p + z * z / (2 * n), z * np.sqrt(p * (1 - p) / n + z * z / (4 * n * n))
    return Estimate(
        p, max(middle - half, 0) / (1 + z * z / n), (middle + half) / (1 + z * z / n), n
    )
