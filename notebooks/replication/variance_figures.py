"""The pictures, tables and widget of Figs 1–4."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from scipy.optimize import brentq

from replication import mosaics, samples
from replication.experiment import MAX_SCALE, SEEDS, Experiment, score_gmrf, set_up, successes
from replication.oracles import window_truth
from replication.pictures import logarithmic_x, plot_numbers
from replication.prose import judged, show_table
from replication.scores import accuracy, matching
from texseg import papers
from texseg._core.checks import check_number
from texseg.app import plots, widgets
from texseg.app.pictures import borders, coloured, enlarged

SCALES = (1, 1.5, 2, 3, 4, 6, 8)
SHOWN = 384  # pixels a side


def show_samples(run: Experiment) -> None:
    """Show the samples, and then what digitising leaves of them."""
    whole = {name: sample.astype(np.uint8) for name, sample in run.samples.items()}
    titles = (f"{name}, at {run.size} × {run.size}" for name in run.samples)
    small = dict(zip(titles, run.textures, strict=True))
    plots.show_panels({**whole, **small}, run.k if run.k > 2 else 4)


def overlay(run: Experiment, window: int, labels: np.ndarray | None = None) -> np.ndarray:
    """Tint the mosaic by its labels, under the white grid of windows and the black true borders."""
    picture = run.image[..., None].repeat(3, axis=2)
    if labels is not None:
        picture = picture // 2 + coloured(labels) // 2
    picture = enlarged(picture, SHOWN)
    zoom = len(picture) // run.size
    if (step := window * zoom) >= 8:  # a finer grid would hide the picture
        picture[step::step] = picture[:, step::step] = 255
    border = borders(enlarged(run.truth, SHOWN))
    picture[border | np.roll(border, (1, 1), (0, 1))] = 0
    return picture


def results(run: Experiment, window: int) -> dict[str, np.ndarray]:
    """Return the titled pictures of both methods at one window size."""
    methods = {
        "GMRF": papers.gmrf_kmeans(run.image, window, n_textures=run.k),
        "Variance": papers.variance_kmeans(run.image, window, alpha=run.alpha),
    }
    return {
        f"{name} {window}×{window}: K = {labels.max()}, {accuracy(labels, run.truth):.0%} right": (
            overlay(run, window, matching(labels, run.truth))
        )
        for name, labels in methods.items()
    }


def show_figure(run: Experiment) -> None:
    """Show panels (a) to (e) in the paper's order, with the truth in the spare place."""
    first = [("(a) Original", run.image), ("Truth", overlay(run, run.size, run.truth))]
    panels: dict[str, np.ndarray | None] = {}
    for row, window in enumerate(run.windows):
        panels.update([first[row] if row < 2 else (" " * row, None)])
        for column, (title, picture) in enumerate(results(run, window).items()):
            panels[f"({chr(ord('b') + 2 * row + column)}) {title}"] = picture
    plots.show_panels(panels, 3, dpi=130)


def show_scores(run: Experiment) -> None:
    """Tabulate the shares of pixels right, and set them against the paper."""
    scores = {window: run.scores(window) for window in run.windows}
    show_table(
        {
            "window": f"{window}×{window}",
            "K found": f"{s['k_found']} of {run.k}",
            "variance": f"{s['right_own_k']:.0%}",
            "variance, told K": f"{s['right_true_k']:.0%}",
            "GMRF": f"{s['right_gmrf']:.0%}",
            "GMRF, Θ alone": f"{score_gmrf(run.image, run.truth, window, 'theta'):.0%}",
            "finds K": judged(s["k_found"] == run.k),
            "no worse than GMRF": judged(s["right_own_k"] >= s["right_gmrf"]),
        }
        for window, s in scores.items()
    )


def show_successes(run: Experiment, coarse_scale: float) -> None:
    """Tabulate the successes over seeds, for each layout on the grid and at two scales."""
    kinds = mosaics.distinct_layouts(run.size, run.k, run.grid)
    show_table(
        {f"successes in {len(SEEDS)} seeds": f"at scale {scale:g}"}
        | {kind: successes(run.but(layout=kind, scale=scale).over_seeds()) for kind in kinds}
        for scale in (run.scale, check_number("coarse_scale", coarse_scale, 1, MAX_SCALE))
    )


def show_variances(run: Experiment, window: int, variances: np.ndarray) -> None:
    """Show the mosaic under its windows, and their variances."""
    mosaic, grid = plots.axes_grid(1, 2, 3.6)
    side = run.size // window
    mosaic.imshow(overlay(run, window))
    plot_numbers(grid, variances.reshape(side, side), ".0f", cmap="Oranges", norm="log")
    for axes, title in {mosaic: f"The {window}×{window} windows", grid: "Their variances"}.items():
        plots.title(axes, title)
        axes.set_axis_off()
    plt.show()


def show_gmrf(y: np.ndarray, fit: np.ndarray, neighbours: np.ndarray, theta: np.ndarray) -> None:
    """Show a window, its neighbours' weights, what they predict, and the error."""
    weights = np.full((5, 5), np.nan)
    weights[*(2 + neighbours).T] = weights[*(2 - neighbours).T] = theta
    panels = {"y": y, "Θ, about the pixel": weights, "Θ · Q": fit, "y − Θ · Q": y - fit}
    for axes, (title, values) in zip(plots.axes_grid(1, 4, 2.7), panels.items(), strict=True):
        if values is weights:
            plot_numbers(axes, weights, "z.2f", cmap="RdBu", vmin=-0.6, vmax=0.6)
        else:
            axes.imshow(values, cmap="gray", vmin=y.min() - 1, vmax=y.max() + 1)
        plots.title(axes, title)
        axes.set_axis_off()
    plt.show()


def least_ratio(window: int, alpha: float) -> float:
    """Return the ratio from which the test tells two variances apart."""
    critical, freedom = papers.critical_value(alpha), window**2 - 1
    return np.exp(brentq(lambda x: papers.distance(1, np.exp(x), freedom) - critical, 0, 700))


def show_steps(
    run: Experiment, window: int, steps: Mapping[str, tuple], bands: bool = False
) -> None:
    """Show a row for each titled step, which is its centres and its windows' classes or None.

    With `bands`, two centres are homogeneous if their bands overlap.
    """
    variances = papers.window_variances(run.image, window)
    rows = window_truth(run.truth, window).ravel() + np.linspace(-0.3, 0.3, variances.size)
    window_of = np.minimum(np.indices(run.image.shape) // window, len(variances) - 1)
    reach = np.sqrt(least_ratio(window, run.alpha))
    figure = plt.figure(figsize=(plots.WIDTH, 1.65 * len(steps) + 0.2), layout="constrained")
    grid = figure.subplots(len(steps), 2, squeeze=False, width_ratios=(5, 1))
    for (line, mosaic), (title, (centres, classes)) in zip(grid, steps.items(), strict=True):
        colours = coloured(np.arange(len(centres)) + 1) / 255
        line.scatter(variances, rows, 22, "0.6" if classes is None else colours[classes.ravel()])
        line.vlines(centres, 0.5, run.k + 0.5, colours)
        for centre, colour in zip(centres, colours, strict=True):
            line.axvspan(centre / reach, centre * reach, color=colour, alpha=0.2 * bands, lw=0)
        line.set(xlim=(variances.min() / 1.5, variances.max() * 1.5), ylim=(run.k + 0.5, 0.5))
        line.set_yticks(range(1, run.k + 1), run.samples, parse_math=False)
        logarithmic_x(line)
        plots.title(line, title)
        labels = None if classes is None else classes.reshape(variances.shape)[*window_of] + 1
        mosaic.imshow(overlay(run, window, labels))
        mosaic.set_axis_off()
    grid[-1, 0].set_xlabel("variance of a window")
    plt.show()


def show_centres(run: Experiment, window: int, centres: Mapping[str, np.ndarray]) -> None:
    """Show titled centres with their bands, and each window in the class of the nearest."""
    variances = papers.window_variances(run.image, window)
    steps = {title: (c, papers.nearest_centre(variances, c)) for title, c in centres.items()}
    show_steps(run, window, steps, bands=True)


def explorer(textures: Sequence[str], start: Experiment) -> widgets.Live:
    """Return a widget over the notebook's parameters."""
    boxes = {f"texture_{i}": widgets.source(t, samples.SWATCHES) for i, t in enumerate(textures, 1)}

    def draw(window: int, **settings: Any) -> widgets.Drawing:
        run = set_up([settings.pop(name) for name in boxes], windows=window, **settings)
        caption = "Black lines are the true borders. A texture is a swatch's name or a path."
        return {"Original": run.image, **results(run, window)}, caption

    return widgets.Live(
        draw,
        scale=widgets.steps(start.scale, SCALES),
        window=widgets.slider(start.windows[0], 4, 32),
        alpha=widgets.steps(start.alpha, widgets.ALPHAS),
        size=widgets.steps(start.size, [64, 128, 256, 512]),
        seed=widgets.slider(start.seed, 0, 20),
        grid=widgets.steps(start.grid, [1, 8, 16]),
        layout=widgets.ui.Dropdown(options=mosaics.ALL_LAYOUTS, value=start.layout),
        **boxes,
    )
