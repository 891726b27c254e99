"""Where the variance method works: its scores against grain size and ratio of variances."""

from itertools import pairwise

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from replication import prose
from replication.claims.judge_variance import better_gmrf
from texseg.app import plots

GRAINS = (0, 1.5, 2.5, 4, 8, np.inf)  # edges of the cells, in pixels
RATIOS = (1, 1.5, 2.5, 5, np.inf)
FEWEST = 10  # a cell with fewer mosaics stays blank
PANELS = {
    "k_right": "K right",
    "right_0.05": "pixels right, own K",
    "right_true_k": "pixels right, true K",
    "right_gmrf": "GMRF, true K",
    "right_oracle": "oracle's thresholds",
}


def range_names(edges: tuple[float, ...]) -> list[str]:
    inner = [f"{low:g}–{high:g}" for low, high in pairwise(edges[1:-1])]
    return [f"< {edges[1]:g}", *inner, f"≥ {edges[-2]:g}"]


def in_cells(digitised: pd.DataFrame, window: int) -> pd.DataFrame:
    """Return the scores at one window size, each with its cell of the map."""
    scores = digitised[(digitised.window == window) & (digitised.sampling == "mean")]
    return scores.assign(
        k_right=scores["k_0.05"] == scores.k,
        right_gmrf=better_gmrf(scores),
        grains=pd.cut(scores.grain, GRAINS, right=False, labels=range_names(GRAINS)),
        ratios=pd.cut(scores.closest_ratio, RATIOS, right=False, labels=range_names(RATIOS)),
    )


def show_map(digitised: pd.DataFrame, window: int) -> None:
    """Show a row of panels for two textures and one for three, and tabulate the margins."""
    scores, grid = in_cells(digitised, window), plots.axes_grid(2, len(PANELS), 5.2)
    for row, k in enumerate((2, 3)):
        cells = scores[scores.k == k].groupby(["grains", "ratios"], observed=False)
        for column, (measure, heading) in enumerate(PANELS.items()):
            axes = grid[row * len(PANELS) + column]
            plot_cells(axes, cells[measure].mean().where(cells.size() >= FEWEST).unstack())
            plots.title(axes, f"{k} textures:\n{heading}")
            axes.tick_params(labelleft=column == 0)
    figure = grid[0].figure
    figure.suptitle(f"Per cent, with {window}×{window} windows", fontsize=11)
    figure.supxlabel("ratio of variances between the two closest textures", fontsize=10)
    figure.supylabel("grain size of the coarsest texture (px)", fontsize=10)
    plt.show()
    rows = [
        (f"{name} {cell}", len(part), *(f"{part[measure].mean():.0%}" for measure in PANELS))
        for name, column in [("grain", "grains"), ("ratio", "ratios")]
        for cell, part in scores.groupby(column, observed=True)
    ]
    prose.say(prose.table(["", "mosaics", *PANELS.values()], rows))


def plot_cells(axes: plt.Axes, shares: pd.DataFrame) -> None:
    axes.imshow(shares.to_numpy(float), cmap="viridis", vmin=0, vmax=1, aspect="auto")
    for (row, column), share in np.ndenumerate(shares.to_numpy(float)):
        if np.isfinite(share):
            colour = "black" if share > 0.55 else "white"
            axes.text(column, row, f"{100 * share:.0f}", ha="center", va="center", color=colour)
    axes.set_xticks(range(shares.shape[1]), shares.columns, fontsize=7.5)
    axes.set_yticks(range(len(shares)), shares.index)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
