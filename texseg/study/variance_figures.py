"""What Figs 1–4 have in common: their panels, numbers, explanation and widget."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np

from texseg import papers
from texseg.study import samples, widgets
from texseg.study.mosaics import LAYOUTS
from texseg.study.pictures import coloured
from texseg.study.plots import axes_grid, show_panels, title
from texseg.study.scores import accuracy


class Comparison(NamedTuple):
    """Both methods at one window size."""

    window: int
    gmrf: np.ndarray  # with the true K
    variance: np.ndarray  # with its own K


def caption(method: str, window: int, labels: np.ndarray, truth: np.ndarray) -> str:
    return f"{method} {window}×{window}: K = {labels.max()}, {accuracy(labels, truth):.0%} right"


def show_figure(image: np.ndarray, truth: np.ndarray, results: Sequence[Comparison]) -> None:
    """Show panels (a) to (e) as the paper lays them out, with the truth in the spare place."""
    panels: dict[str, np.ndarray | None] = {}
    for row, (window, gmrf, variance) in enumerate(results):
        first = [("(a) Original", image), ("Truth", coloured(truth, truth))]
        panels.update([first[row] if row < 2 else (" " * row, None)])
        for column, (method, labels) in enumerate([("GMRF", gmrf), ("Variance", variance)]):
            letter = chr(ord("b") + 2 * row + column)
            panels[f"({letter}) {caption(method, window, labels, truth)}"] = coloured(labels, truth)
    show_panels(panels, 3)


def print_scores(image: np.ndarray, truth: np.ndarray, results: Sequence[Comparison]) -> None:
    """Print K and the accuracies, among them the variance method's with the true K."""
    print(f"{'':19}accuracy of\nwindow   K found   variance   variance, true K   GMRF, true K")
    for window, gmrf, variance in results:
        told = papers.variance_kmeans(image, window, n_textures=int(truth.max()))
        own, given, rival = (accuracy(labels, truth) for labels in (variance, told, gmrf))
        print(f"{window:6} {variance.max():9} {own:10.3f} {given:18.3f} {rival:14.3f}")


def show_reasons(
    image: np.ndarray, truth: np.ndarray, names: Sequence[str], windows: Sequence[int], alpha: float
) -> None:
    """Show each texture's window variances with the centres, and χ² against K."""
    grid = axes_grid(len(windows), 2, 2.7 * len(windows))
    for window, left, right in zip(windows, grid[::2], grid[1::2], strict=True):
        variances = papers.window_variances(image, window)
        trials = papers.search_k(variances, window, alpha)
        owners = truth[window // 2 :: window, window // 2 :: window]
        owners = owners[: len(variances), : variances.shape[1]]
        edges = np.geomspace(variances.min() / 1.1, variances.max() * 1.1, 50).tolist()
        for label, name in enumerate(names, start=1):
            left.hist(variances[owners == label], edges, alpha=0.6, label=name.replace("$", r"\$"))
        centres = papers.chosen_centres(trials, variances)
        left.vlines(centres, *left.get_ylim(), "black", "dotted", linewidth=1, label="centres")
        left.set(xscale="log", xlabel="variance", ylabel="windows")
        left.tick_params(which="minor", labelbottom=False)
        left.legend(fontsize=8)
        title(left, f"{window}×{window} windows, by their true texture")
        right.plot([t.k for t in trials], [t.chi2 for t in trials], "o-", color="black")
        right.axhline(papers.critical_value(alpha), color="C3", label=f"threshold at α = {alpha:g}")
        right.axvline(truth.max(), color="C2", linestyle="dashed", label="true K")
        right.set_yscale("symlog", linthresh=1)
        right.set(xlabel="K", ylabel="χ²", ylim=(0, None))
        right.set_ylim(0, 2 * right.get_ylim()[1])
        right.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
        right.legend(fontsize=8)
        title(right, "The two most alike clusters")
        print(f"χ² at {window}×{window}, from K = 2:", ", ".join(f"{t.chi2:.1f}" for t in trials))
    plt.show()


def explorer(
    textures: Sequence[str], layout: str, size: int, window: int, alpha: float, seed: int
) -> widgets.Live:
    """Return a widget over the notebook's parameters."""

    def draw(
        layout: str, size: int, window: int, alpha: float, seed: int, **sources: Any
    ) -> widgets.Drawing:
        image, truth = samples.mosaic(list(sources.values()), layout, size, seed)
        gmrf = papers.gmrf_kmeans(image, window, n_textures=len(sources))
        variance = papers.variance_kmeans(image, window, alpha=alpha)
        pictures = {"Original": image}
        for method, labels in [("GMRF", gmrf), ("Variance", variance)]:
            pictures[caption(method, window, labels, truth)] = coloured(labels, truth)
        return pictures, "Black lines are the true borders. A texture is a swatch's name or a path."

    return widgets.Live(
        draw,
        window=widgets.slider(window, 4, 32),
        alpha=widgets.steps(alpha, widgets.ALPHAS),
        size=widgets.steps(size, [64, 128, 256, 512]),
        seed=widgets.slider(seed, 0, 20),
        layout=widgets.ui.Dropdown(options=LAYOUTS, value=layout),
        **{f"texture_{i}": widgets.source(t, samples.SWATCHES) for i, t in enumerate(textures, 1)},
    )
