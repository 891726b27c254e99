"""The directional method's own figures: masks, directions, the shape of F, and the areas."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib import colormaps
from matplotlib.patches import Rectangle

from texseg import papers
from texseg.app.plots import axes_grid, legend_below, title
from texseg.papers.directional import turns
from texseg.papers.directional.equations import UNIT_X, UNIT_Y

WHEEL = np.vstack([colormaps["hsv"](np.arange(16) / 16)[:, :3], [0.85] * 3])


def show_directions(bins: np.ndarray) -> None:
    """Show the two masks, the 16 directions, and each pixel's direction."""
    first, second, wheel, field = axes_grid(1, 4, 2.8)
    rising = np.repeat([[-1], [0], [1]], 3, axis=1)
    for axes, mask, text in [(first, rising, "Mask for CC"), (second, rising.T, "Mask for LL")]:
        axes.imshow(mask, cmap="RdBu", vmin=-2.5, vmax=2.5)
        for (y, x), weight in np.ndenumerate(mask):
            axes.text(x, y, str(weight), ha="center", va="center", fontsize=14)
        title(axes, text)
    for da, (x, y) in enumerate(zip(UNIT_X[:16], -UNIT_Y[:16], strict=True)):
        wheel.plot([-x, x], [-y, y], color=WHEEL[da], linewidth=2)
        wheel.text(1.15 * x, 1.15 * y, str(da), ha="center", va="center", fontsize=8)
    wheel.set(xlim=(-1.25, 1.25), ylim=(-1.25, 1.25), aspect="equal")
    title(wheel, "The 16 directions")
    field.imshow(WHEEL[bins], interpolation="nearest")
    title(field, "da; grey where db ≤ 1")
    for axes in (first, second, wheel, field):
        axes.set_axis_off()
    plt.show()


def show_shape_factor(k1: float, k2: float) -> None:
    """Show F against the angle, and the outline of equal spatial distance that it gives."""
    curve, outline = axes_grid(1, 2, 3.2)
    turn = np.linspace(0, 2 * np.pi, 721)
    for dd, dc in [(0, 0), (0, k1), (k2 / 2, k1), (k2, k1)]:
        f = papers.shape_factor(np.cos(turn), -np.sin(turn), 8, dd, dc)
        curve.plot(np.degrees(turn[:361]), f[:361], label=f"Dc = {dc:g}, Dd = {dd:g}")
        outline.plot(np.cos(turn) / f, np.sin(turn) / f)
    curve.set(
        xlabel="angle between the step and Da (degrees)", ylabel="F", xticks=range(0, 181, 45)
    )
    title(curve, "F, eq. 15 and 16")
    outline.set_aspect("equal")
    title(outline, "Steps of equal cost, with Da = 8")
    legend_below([curve])
    plt.show()


def show_areas(image: np.ndarray, core: int, overlap: int) -> None:
    """Show the cores on a corner of the image, and the areas of each of the four turns."""
    corner = image[: 4 * core, : 4 * core]
    groups = turns(np.ndindex(-(-len(corner) // core), -(-corner.shape[1] // core)), core, overlap)
    for turn, (axes, group) in enumerate(zip(axes_grid(1, 4, 2.8), groups, strict=True), start=1):
        axes.imshow(corner, extent=(0, corner.shape[1], len(corner), 0), alpha=0.6)
        axes.vlines(range(0, corner.shape[1], core), 0, len(corner), "black", linewidth=0.8)
        axes.hlines(range(0, len(corner), core), 0, corner.shape[1], "black", linewidth=0.8)
        for rows, columns in group:
            size = corner[rows, columns].shape[1::-1]
            look = {"facecolor": (0.1, 0.4, 0.9, 0.3), "edgecolor": "C0"}
            axes.add_patch(Rectangle((columns.start, rows.start), *size, **look))  # type: ignore[arg-type]
        axes.set_axis_off()
        title(axes, f"Turn {turn}")
    plt.show()
