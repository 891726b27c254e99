"""Read the scores, and print and plot the verdicts."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from replication import prose
from replication.claims.findings import SCORES, Claim, Estimate, Finding, read_scores
from replication.claims.judge_directional import directional_claims
from replication.claims.judge_variance import variance_claims
from texseg.app import plots

COLOURS = {"passes": "C2", "fails": "C3", "inconclusive": "0.45"}


class Scores(NamedTuple):
    """The tables of data/scores/."""

    textures: pd.DataFrame
    digitised: pd.DataFrame
    materials: pd.DataFrame
    mosaics: pd.DataFrame
    timings: pd.DataFrame
    photographs: pd.DataFrame

    @classmethod
    def read(cls, folder: str | Path = SCORES) -> "Scores":
        """Read the tables from a folder."""
        return cls(*(read_scores(name, folder) for name in cls._fields))

    def default_photographs(self) -> pd.DataFrame:
        """Return the photographs' scores under our default constants."""
        return self.photographs[self.photographs.reading == "default"]

    def claims(self) -> dict[str, Claim]:
        """Judge both papers."""
        variance = variance_claims(self.digitised, self.mosaics, self.timings)
        return variance | directional_claims(self.default_photographs())


def verdict_table(claims: Mapping[str, Claim]) -> str:
    """Return the README's table, in Markdown."""
    rows = [(name, c.statement, c.evidence, c.verdict()) for name, c in claims.items()]
    return prose.table(("", "the paper says", "we measure", "verdict"), rows)


def show_claim(claim: Claim, scope: str = "Verdict") -> None:
    """State the verdict, and show each test's interval against the range that passes."""
    rows = [(f.measure, f.estimate, f.estimate.n, f.needs(), f.outcome()) for f in claim.findings]
    header = "test", "estimate [95% interval]", "images", "needs", "outcome"
    verdict = f"**{scope}: {claim.verdict()}.** {claim.evidence}."
    prose.say(verdict, prose.table(header, rows) if rows else "")
    groups: dict[tuple[float, float], list[Finding]] = {}
    for finding in claim.findings:
        if finding.least < finding.most:
            groups.setdefault((finding.least, finding.most), []).append(finding)
    if groups:
        heights = [len(group) for group in groups.values()]
        size = plots.WIDTH, 0.22 * sum(heights) + 0.4 * len(groups) + 0.1
        _, grid = plt.subplots(
            len(groups), figsize=size, height_ratios=heights, layout="constrained", squeeze=False
        )
        for axes, group in zip(grid.flat, groups.values(), strict=True):
            plot_intervals(axes, group)
        plt.show()


def plot_intervals(axes: plt.Axes, findings: Sequence[Finding]) -> None:
    """Plot findings of equal bounds; the green band passes."""
    for row, finding in enumerate(findings):
        value, low, high, _ = finding.estimate
        colour = COLOURS[finding.outcome()]
        axes.plot([low, high], [row, row], color=colour, linewidth=2)
        axes.plot(value, row, "o", color=colour, markersize=5)
    least, most = findings[0].least, findings[0].most
    axes.axvline(least if np.isfinite(least) else most, color="black", linewidth=0.8)
    axes.margins(x=0.12)
    left, right = axes.get_xlim()
    axes.axvspan(max(least, left), min(most, right), color="C2", alpha=0.12)
    axes.set(xlim=(left, right), ylim=(len(findings) - 0.4, -0.6))
    axes.set_yticks(range(len(findings)), [finding.measure for finding in findings])
    axes.tick_params(labelsize=9)


def plot_curves(
    axes: plt.Axes, heading: str, xlabel: str, results: Mapping[float, Mapping[str, Estimate]]
) -> None:
    """Plot and print estimates against a parameter, one labelled curve for each name."""
    print(f"{heading}; {xlabel} = {', '.join(f'{x:g}' for x in results)}")
    for name in next(iter(results.values())):
        value, low, high, _ = np.transpose([result[name] for result in results.values()])
        (line,) = axes.plot(list(results), value, "o-", markersize=4, label=name)
        axes.fill_between(list(results), low, high, color=line.get_color(), alpha=0.2)
        print(f"  {name:30}", " ".join(f"{v:6.2f}" for v in value))
    axes.set_xlabel(xlabel)
    plots.title(axes, heading)
