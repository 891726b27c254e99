"""Print and plot findings."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np

from texseg.study.claims.findings import Estimate, Finding, verdict
from texseg.study.plots import WIDTH, title


def show_claim(findings: Sequence[Finding]) -> None:
    """Print each test and the verdict, and plot the intervals against the range that passes."""
    width = max(len(finding.measure) for finding in findings)
    groups: dict[tuple[float, float], list[Finding]] = {}
    for f in findings:
        result = "pass" if f.passes() else "fail"
        print(
            f"{f.measure:{width}}  {f.estimate!s:>23}  n={f.estimate.n:<3} {f.needs():8} {result}"
        )
        groups.setdefault((f.least, f.most), []).append(f)
    print(f"Verdict: {verdict(findings)}")
    heights = [len(group) for group in groups.values()]
    size = WIDTH, 0.22 * len(findings) + 0.4 * len(groups) + 0.1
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
        colour = "C2" if finding.passes() else "C3"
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
    """Plot and print estimates against a parameter, one curve for each name."""
    print(f"{heading}; {xlabel} = {', '.join(f'{x:g}' for x in results)}")
    for name in next(iter(results.values())):
        value, low, high, _ = np.transpose([result[name] for result in results.values()])
        axes.plot(list(results), value, "o-", markersize=4, label=name)
        axes.fill_between(list(results), low, high, alpha=0.25)
        print(f"  {name:24}", " ".join(f"{v:6.2f}" for v in value))
    axes.set_xlabel(xlabel)
    axes.legend(fontsize=8)
    title(axes, heading)
