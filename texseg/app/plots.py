"""The notebooks' common look, and grids of pictures."""

import math
from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np

from texseg._core.tones import as_bytes

WIDTH = 10.0  # inches


def axes_grid(rows: int, columns: int, height: float) -> list[plt.Axes]:
    """Return the axes of a new figure, in reading order."""
    size = WIDTH, height
    figure, grid = plt.subplots(rows, columns, figsize=size, layout="constrained", squeeze=False)
    for axes in figure.axes:
        axes.tick_params(labelsize=9)
        axes.spines[["top", "right"]].set_visible(False)
    return list(grid.flat)


def title(axes: plt.Axes, text: str) -> None:
    """Set a title as plain text: it may hold a user's file name."""
    axes.set_title(text, fontsize=10, parse_math=False)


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
