"""The panels, plots and widget that Figs 1–4 have in common."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from replication import samples
from replication.mosaics import ALL_LAYOUTS
from replication.pictures import coloured
from replication.scores import accuracy
from replication.variance_experiment import METHODS, SCALES, SEEDS, Comparison, Experiment, set_up
from texseg import papers
from texseg.app import plots, widgets


def caption(method: str, window: int, labels: np.ndarray, truth: np.ndarray) -> str:
    return f"{method} {window}×{window}: K = {labels.max()}, {accuracy(labels, truth):.0%} right"


def show_figure(image: np.ndarray, truth: np.ndarray, results: Sequence[Comparison]) -> None:
    """Show panels (a) to (e) in the paper's order, with the truth in the spare place."""
    panels: dict[str, np.ndarray | None] = {}
    for row, (window, gmrf, variance) in enumerate(results):
        first = [("(a) Original", image), ("Truth", coloured(truth, truth))]
        panels.update([first[row] if row < 2 else (" " * row, None)])
        for column, (method, labels) in enumerate([("GMRF", gmrf), ("Variance", variance)]):
            letter = chr(ord("b") + 2 * row + column)
            panels[f"({letter}) {caption(method, window, labels, truth)}"] = coloured(labels, truth)
    plots.show_panels(panels, 3)


def show_reasons(experiment: Experiment) -> None:
    """Show each texture's window variances with the centres, and χ² against K."""
    image, windows = experiment.mosaic()[0], experiment.windows
    grid = plots.axes_grid(len(windows), 2, 2.2 * len(windows) + 0.4)
    for window, left, right in zip(windows, grid[::2], grid[1::2], strict=True):
        variances = papers.window_variances(image, window)
        trials = papers.search_k(variances, window, experiment.alpha)
        plot_variances(left, experiment, window, papers.chosen_centres(trials, variances))
        plot_search(right, [trial.chi2 for trial in trials], experiment)
        print(f"χ² at {window}×{window}, from K = 2:", ", ".join(f"{t.chi2:.1f}" for t in trials))
    plots.legend_below(grid[:2])
    plt.show()


def plot_variances(
    axes: plt.Axes, experiment: Experiment, window: int, centres: np.ndarray
) -> None:
    """Plot a dot for each window, in its true texture's row."""
    for row, variances in enumerate(experiment.variances_by_texture(window)):
        offsets = np.linspace(-0.25, 0.25, len(variances))  # keep equal variances apart
        axes.plot(variances, row + offsets, "o", markersize=4, alpha=0.7)
    rows = len(experiment.names)
    axes.vlines(centres, -0.5, rows - 0.5, "black", "dotted", linewidth=1, label="centres found")
    axes.set_yticks(range(rows), [name[-24:] for name in experiment.names], parse_math=False)
    axes.set(xlabel="variance", ylim=(rows - 0.5, -0.5))
    plots.logarithmic_x(axes)
    plots.title(axes, f"The {window}×{window} windows, by their true texture")


def plot_search(axes: plt.Axes, chi2: Sequence[float], experiment: Experiment) -> None:
    """Plot χ² from K = 2 on."""
    critical, true_k = papers.critical_value(experiment.alpha), len(experiment.names)
    axes.plot(range(2, len(chi2) + 2), chi2, "o-", color="black", clip_on=False)
    axes.axhline(critical, color="C3", label=f"critical value at α = {experiment.alpha:g}")
    axes.axvline(true_k, color="C2", linestyle="dashed", label="true K")
    axes.set_yscale("symlog", linthresh=1)
    axes.set(xlabel="K", ylabel="χ²", ylim=(0, 2 * max(*chi2, critical, 5)))
    axes.set_xlim(min(true_k, 2) - 0.5, max(true_k, len(chi2) + 1) + 0.5)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.yaxis.set_major_formatter("{x:g}")
    plots.title(axes, "The two most alike clusters")


def show_sweep(experiment: Experiment, sweep: pd.DataFrame) -> None:
    """Plot cause and effect against the scale: the spread of variances, K, and the accuracy."""
    groups, window = sweep.groupby("scale"), experiment.windows[0]
    spread, found, right = grid = plots.axes_grid(1, 3, 3.2)
    for axes, column, goal in [(spread, "spread", 1), (found, "k_found", len(experiment.names))]:
        means = groups[column].mean()
        axes.plot(means, "o-", color="black", markersize=4, label=f"mean of {len(SEEDS)} seeds")
        low, high = groups[column].min(), groups[column].max()
        axes.fill_between(means.index, low, high, color="0.88", label="their range")
        axes.axhline(goal, color="C2", linestyle="dashed", label="assumed or true")
        axes.set_ylim(0, None)
    for (column, name), colour in zip(METHODS.items(), ("C0", "C9", "C1"), strict=True):
        right.plot(groups[column].mean(), "o-", color=colour, markersize=4, label=name)
    right.set_ylim(0, 1.03)
    right.yaxis.set_major_formatter("{x:.0%}")
    found.yaxis.set_major_locator(MaxNLocator(integer=True))
    headings = "Widest spread, over the assumed", f"K found at {window}×{window}", "Pixels right"
    for axes, heading in zip(grid, headings, strict=True):
        axes.set(xlabel="scale")
        plots.logarithmic_x(axes, SCALES)
        plots.title(axes, heading)
    plots.legend_below(grid)
    plt.show()


def explorer(textures: Sequence[str], start: Experiment) -> widgets.Live:
    """Return a widget over the notebook's parameters."""
    boxes = {f"texture_{i}": widgets.source(t, samples.SWATCHES) for i, t in enumerate(textures, 1)}

    def draw(window: int, **settings: Any) -> widgets.Drawing:
        sources = [settings.pop(name) for name in boxes]
        experiment = set_up(sources, windows=window, **settings)
        (image, truth), ((_, gmrf, variance),) = experiment.mosaic(), experiment.compare()
        pictures = {"Original": image}
        for method, labels in [("GMRF", gmrf), ("Variance", variance)]:
            pictures[caption(method, window, labels, truth)] = coloured(labels, truth)
        return pictures, "Black lines are the true borders. A texture is a swatch's name or a path."

    return widgets.Live(
        draw,
        scale=widgets.steps(start.scale, SCALES),
        window=widgets.slider(start.windows[0], 4, 32),
        alpha=widgets.steps(start.alpha, widgets.ALPHAS),
        size=widgets.steps(start.size, [64, 128, 256, 512]),
        seed=widgets.slider(start.seed, 0, 20),
        grid=widgets.steps(start.grid, [1, 8, 16]),
        layout=widgets.ui.Dropdown(options=ALL_LAYOUTS, value=start.layout),
        **boxes,
    )
