"""Where the variance method works: its scores against grain size and ratio of variances."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from replication.claims.judge_variance import better_gmrf
from replication.pictures import plot_numbers
from texseg.app import plots

GRAINS = {"< 1.5": 1.5, "1.5–2.5": 2.5, "2.5–4": 4, "4–8": 8, "≥ 8": np.inf}  # the cells' ends
RATIOS = {"< 1.5": 1.5, "1.5–2.5": 2.5, "2.5–5": 5, "≥ 5": np.inf}
FEWEST = 10  # a cell with fewer mosaics stays blank


def show_map(digitised: pd.DataFrame, window: int) -> None:
    """Show a row of panels for two textures, and one for three."""
    scores = digitised[(digitised.window == window) & (digitised.sampling == "mean")]
    grains = pd.cut(scores.grain, [0, *GRAINS.values()], right=False)
    ratios = pd.cut(scores.closest_ratio, [1, *RATIOS.values()], right=False)
    panels = {
        "K right": scores.k_found == scores.k,
        "pixels right, own K": scores.right_own_k,
        "pixels right, true K": scores.right_true_k,
        "GMRF, true K": better_gmrf(scores),
        "oracle's thresholds": scores.right_oracle,
    }
    grid = plots.axes_grid(2, len(panels), 5.2)
    for column, (heading, shares) in enumerate(panels.items()):
        cells = shares.groupby([scores.k, grains, ratios], observed=False)
        percents = 100 * cells.mean().where(cells.size() >= FEWEST).unstack()
        for k, axes in zip((2, 3), grid[column :: len(panels)], strict=True):
            plot_numbers(axes, percents.loc[k].to_numpy(), ".0f", vmin=0, vmax=100, aspect="auto")
            axes.set_xticks(range(len(RATIOS)), RATIOS, fontsize=7.5)
            axes.set_yticks(range(len(GRAINS)), [] if column else GRAINS)
            plots.title(axes, f"{k} textures:\n{heading}")
    plt.suptitle(f"Per cent, with {window}×{window} windows", fontsize=11)
    plt.gcf().supxlabel("ratio of variances between the two closest textures", fontsize=10)
    plt.gcf().supylabel("grain size of the coarsest texture (px)", fontsize=10)
    plt.show()
