"""The notebooks' common look, and grids of pictures."""

import math
from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator

from texseg._core.tones import as_bytes

WIDTH = 10.0  # inches


def axes_grid(rows: int, columns: int, height: float, polar: bool = False) -> list[plt.Axes]:
    """Return the axes of a new figure, in reading order."""
    style = {"polar": True} if polar else {}
    figure, grid = plt.subplots(
        rows,
        columns,
        figsize=(WIDTH, height),
        layout="constrained",
        squeeze=False,
        subplot_kw=style,
    )
    for axes in figure.axes:
        axes.tick_params(labelsize=9)
        if not polar:
            axes.spines[["top", "right"]].set_visible(False)
    return list(grid.flat)


def title(axes: plt.Axes, text: str) -> None:
    """Set a title as plain text: it may hold a user's file name."""
    axes.set_title(text, fontsize=10, parse_math=False)


def logarithmic_x(axes: plt.Axes, ticks: Sequence[float] | None = None) -> None:
    """Make x logarithmic, with plain numbers at its ticks however narrow or wide its range."""
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    if ticks is not None:
        axes.set_xticks(ticks)
    elif high < 10 * low:
        axes.xaxis.set_major_locator(MaxNLocator(5))
    else:
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()


def legend_below(grid: Sequence[plt.Axes], columns: int = 6) -> None:
    """Put one legend for these axes under their figure, where it hides no data."""
    entries: dict[str, Artist] = {}
    for axes in grid:
        handles, labels = axes.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    grid[0].figure.legend(
        entries.values(),
        entries,
        loc="outside lower center",
        ncols=columns,
        fontsize=9,
        frameon=False,
    )


def show_panels(
    panels: Mapping[str, np.ndarray | None], columns: int | None = None, dpi: int = 100
) -> None:
    """Show titled pictures in a grid; None leaves a gap."""
    columns = columns or len(panels)
    rows = math.ceil(len(panels) / columns)
    aspect = max(len(p) / p.shape[1] for p in panels.values() if p is not None)
    lines = max(text.count("\n") for text in panels) + 1
    grid = axes_grid(
        rows, columns, rows * (min(aspect, 2) * (WIDTH / columns - 0.1) + 0.15 + 0.17 * lines)
    )
    plt.gcf().set_dpi(dpi)
    for axes in grid:
        axes.set_axis_off()
    for axes, (text, picture) in zip(grid, panels.items(), strict=False):
        if picture is not None:
            axes.imshow(as_bytes(picture))
            title(axes, text)
    plt.show()


def as_picture(figure: Figure) -> np.ndarray:
    """Close a figure and return its pixels, for a widget."""
    plt.close(figure)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.array(canvas.buffer_rgba())
