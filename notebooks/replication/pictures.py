"""Pictures of labels beside a truth, and what the replication's plots have in common."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.ticker import LogLocator, MaxNLocator

from replication.scores import matching
from texseg.app import pictures


def coloured(labels: np.ndarray, truth: np.ndarray | None = None) -> np.ndarray:
    """Colour the labels; with a truth, each as its best partner, under the true borders."""
    if truth is None:
        return pictures.coloured(labels)
    return pictures.outlined(pictures.coloured(matching(labels, truth)), truth, (0, 0, 0))


def line_drawing(labels: np.ndarray) -> np.ndarray:
    """Draw the labels' borders in black on white."""
    return np.where(pictures.borders(labels), 0, 255).astype(np.uint8)


def plot_numbers(axes: plt.Axes, values: np.ndarray, style: str, **colours: Any) -> None:
    """Plot a grid of values as colours and, if there is room, as numbers. NaN stays blank."""
    brightness = axes.imshow(values, **colours).to_rgba(values)[..., :3].sum(axis=2)
    for (row, column), value in np.ndenumerate(values):
        if np.isfinite(value) and values.size <= 64:
            ink = "black" if brightness[row, column] > 1.3 else "white"
            axes.text(
                column, row, format(value, style), ha="center", va="center", color=ink, size=9
            )


def logarithmic_x(axes: plt.Axes) -> None:
    """Make x logarithmic, with plain numbers at its ticks however narrow or wide its range."""
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    decades = LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,))
    axes.xaxis.set_major_locator(MaxNLocator(5) if high < 10 * low else decades)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()


def legend_below(grid: Sequence[plt.Axes]) -> None:
    """Put one legend for these axes under their figure, where it hides no data."""
    pairs = (pair for axes in grid for pair in zip(*axes.get_legend_handles_labels(), strict=True))
    lines = {label: line for line, label in pairs}
    grid[0].figure.legend(
        lines.values(), lines, loc="outside lower center", ncols=6, fontsize=9, frameon=False
    )
