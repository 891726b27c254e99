"""Estimates with 95% intervals, and the rule that turns them into verdicts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

SEPARATOR = "|"  # between the names of a mosaic's plates
UPPER = 0.975  # the quantile at the top of a 95% interval


class Estimate(NamedTuple):
    """A value, its 95% interval, and the number of images behind it."""

    value: float
    low: float
    high: float
    n: int

    def __str__(self) -> str:
        digits = 3 if max(abs(self.low), abs(self.high)) < 0.1 else 2
        return f"{self.value:.{digits}f} [{self.low:.{digits}f}, {self.high:.{digits}f}]"


class Finding(NamedTuple):
    """One test of a claim: an estimate, and the bounds that the claim puts on it."""

    measure: str
    estimate: Estimate
    least: float = -np.inf
    most: float = np.inf
    unit: str = ""  # tests share an axis only if they share this and their bounds

    def outcome(self) -> str:
        """Say whether the interval lies within the bounds, outside them, or across one."""
        if self.least <= self.estimate.low and self.estimate.high <= self.most:
            return "passes"
        if self.estimate.high < self.least or self.most < self.estimate.low:
            return "fails"
        return "inconclusive"

    def needs(self) -> str:
        """Return the bounds as text."""
        if self.least == self.most:
            return f"= {self.least:g}"
        return f"≤ {self.most:g}" if self.least == -np.inf else f"≥ {self.least:g}"


class Claim(NamedTuple):
    """What a paper says, the chief measurement, and the tests."""

    statement: str
    evidence: str
    findings: Sequence[Finding]

    def counts(self) -> str:
        """Count the tests by their outcome."""
        outcomes = [finding.outcome() for finding in self.findings]
        return " / ".join(str(outcomes.count(word)) for word in ("passes", "fails", "inconclusive"))

    def verdict(self) -> str:
        """Sum up the tests. An inconclusive one counts neither for the claim nor against it."""
        outcomes = {finding.outcome() for finding in self.findings}
        if not outcomes:
            return "true by arithmetic"
        if outcomes == {"inconclusive"}:
            return "inconclusive"
        if outcomes >= {"passes", "fails"}:
            return "holds in part"
        word = "holds" if "passes" in outcomes else "fails"
        return f"{word} where decided" if "inconclusive" in outcomes else word


def mean(values: ArrayLike) -> Estimate:
    """Return the mean of independent values, with Student's interval. NaN is left out."""
    known = np.asarray(values, float)
    known = known[np.isfinite(known)]
    if len(known) < 2:
        return Estimate(known[0] if len(known) else np.nan, np.nan, np.nan, len(known))
    half = stats.t.ppf(UPPER, len(known) - 1) * known.std(ddof=1) / np.sqrt(len(known))
    return Estimate(known.mean(), known.mean() - half, known.mean() + half, len(known))


def ratio(above: ArrayLike, below: ArrayLike = 1.0) -> Estimate:
    """Return the geometric mean of independent paired ratios."""
    value, low, high, n = mean(np.log(np.divide(above, below)))
    return Estimate(np.exp(value), np.exp(low), np.exp(high), n)


def plates_used(values: pd.Series) -> np.ndarray:
    """Return which mosaic (row) uses which plate (column), from the index level "plates"."""
    return values.index.get_level_values("plates").str.get_dummies(SEPARATOR).to_frame().to_numpy()


def mean_over_plates(values: pd.Series) -> Estimate:
    """Return the mean over mosaics, with a jackknife interval that leaves out one plate at a time.

    Mosaics that share a plate are alike, so they are not independent trials. The plates are.
    """
    if len(values) < 2:
        return mean(values)
    without = 1 - plates_used(values)
    if not without.any(axis=0).all():  # one plate is in every mosaic
        return Estimate(values.mean(), np.nan, np.nan, len(values))
    means, plates = values.to_numpy(float) @ without / without.sum(axis=0), without.shape[1]
    half = stats.t.ppf(UPPER, plates - 1) * np.sqrt((plates - 1) * means.var())
    return Estimate(values.mean(), values.mean() - half, values.mean() + half, len(values))


def share_over_plates(hits: pd.Series) -> Estimate:
    """Return a share of mosaics, with Wilson's interval for as many trials as they are worth.

    That many independent trials would give the width of `mean_over_plates`.
    """
    value, low, high, n = estimate = mean_over_plates(hits)
    if np.isnan(low):
        return estimate
    if high - low > 1e-9:
        worth = value * (1 - value) * (2 * stats.norm.ppf(UPPER) / (high - low)) ** 2
    else:  # all alike: count each plate once
        worth = plates_used(hits).shape[1]
    trials, z = np.clip(worth, 1, n), stats.norm.ppf(UPPER)
    middle = (value * trials + z**2 / 2) / (trials + z**2)
    half = z * np.sqrt(value * (1 - value) * trials + z**2 / 4) / (trials + z**2)
    return Estimate(value, max(middle - half, 0), min(middle + half, 1), n)
