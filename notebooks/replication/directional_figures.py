"""The pictures of the directional method's steps."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib import colormaps

from texseg.app.pictures import enlarged, outlined
from texseg.app.plots import axes_grid, title
from texseg.papers.directional.equations import UNIT_X, UNIT_Y

WHEEL = np.vstack([colormaps["hsv"](np.arange(16) / 16)[:, :3], [0.85] * 3])


def show_directions(patch: np.ndarray, bins: np.ndarray) -> None:
    """Show a patch, each pixel's direction, the 16 directions, and the pixels' counts."""
    photo, field, wheel, counts = axes_grid(1, 4, 2.8)
    photo.imshow(patch)
    field.imshow(WHEEL[bins])
    for da, (x, y) in enumerate(zip(UNIT_X[:16], UNIT_Y[:16], strict=True)):
        wheel.plot([-x, x], [-y, y], color=WHEEL[da], linewidth=2)
        wheel.text(1.15 * x, 1.15 * y, str(da), ha="center", va="center", fontsize=8)
    wheel.set(xlim=(-1.25, 1.25), ylim=(1.25, -1.25), aspect="equal")
    counts.bar(range(17), np.bincount(bins.ravel(), minlength=17), color=WHEEL)
    counts.set_xticks(range(0, 17, 4))
    title(counts, "Pixels by direction")
    for axes, text in {
        photo: "The patch",
        field: "da; grey if db ≤ 1",
        wheel: "Directions",
    }.items():
        axes.set_axis_off()
        title(axes, text)
    plt.show()


def with_borders(patch: np.ndarray, labels: np.ndarray, side: int) -> np.ndarray:
    """Enlarge a patch up to `side`, and draw its segments' borders over it."""
    return outlined(enlarged(patch, side), enlarged(labels, side), (0, 0, 0))


def plot_segments(
    axes: plt.Axes, patch: np.ndarray, labels: np.ndarray, text: str, table: dict | None = None
) -> None:
    """Plot the segments; with their table, also their centres, and lines along Da as long as Dd."""
    height, width = labels.shape
    picture = with_borders(patch, labels, int(1.3 * axes.bbox.width))  # borders of a screen pixel
    axes.imshow(picture, extent=(-0.5, width - 0.5, height - 0.5, -0.5))
    axes.autoscale(False)
    for row in (table or {}).values():
        line = [[row.X], [row.Y]] + np.outer([UNIT_X[row.Da], UNIT_Y[row.Da]], [-4, 0, 4]) * row.Dd
        axes.plot(*line, "o-", markevery=[1], markersize=4, color="white", linewidth=1.2)
    axes.set_axis_off()
    title(axes, text)
