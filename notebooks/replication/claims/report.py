"""Read the scores, and print and plot the verdicts."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from replication import prose
from replication.claims.findings import Claim, Finding
from replication.claims.judge_directional import directional_claims
from replication.claims.judge_variance import variance_claims
from replication.samples import DATA
from texseg.app import plots

SCORES = DATA / "scores"
TABLES = ("textures", "digitised", "materials", "mosaics", "timings", "photographs")
COLOURS = {"passes": "C2", "fails": "C3", "inconclusive": "0.45"}


def read(folder: str | Path = SCORES) -> SimpleNamespace:
    """Return the tables of a folder of scores, by their names."""
    return SimpleNamespace(**{name: pd.read_csv(Path(folder, f"{name}.csv")) for name in TABLES})


def judge(tables: SimpleNamespace) -> dict[str, Claim]:
    """Judge both papers, the second under our default constants."""
    photos = tables.photographs.query("reading == 'default'")
    return variance_claims(tables.digitised, tables.mosaics) | directional_claims(photos)


def verdict_table(claims: Mapping[str, Claim]) -> str:
    """Return the table of docs/replication.md, in Markdown."""
    header = "", "the paper says", "we measure", "pass / fail / open", "verdict"
    rows = [(name, c.statement, c.evidence, c.counts(), c.verdict()) for name, c in claims.items()]
    return prose.table(dict(zip(header, row, strict=True)) for row in rows)


def show_claim(claim: Claim, scope: str = "Verdict") -> None:
    """State the verdict, and show each test's interval against the range that passes."""
    prose.say(f"**{scope}: {claim.verdict()}.** {claim.evidence}.")
    header = "test", "estimate [95% interval]", "images", "needs", "outcome"
    rows = [(f.measure, f.estimate, f.estimate.n, f.needs(), f.outcome()) for f in claim.findings]
    if rows:
        prose.show_table(dict(zip(header, row, strict=True)) for row in rows)
    groups: dict[tuple[float, float, str], list[Finding]] = {}
    for finding in claim.findings:
        if finding.least < finding.most:
            groups.setdefault((finding.least, finding.most, finding.unit), []).append(finding)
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
