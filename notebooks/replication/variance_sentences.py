"""What the notebooks of Figs 1–4 say about a run. Every sentence is computed from it."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from replication.mosaics import ALL_LAYOUTS
from replication.oracles import search_with_best_centres, window_oracle
from replication.prose import counted, listed, quoted, say, table
from replication.scores import accuracy
from replication.variance_experiment import METHODS, NEARLY_ALL, SEEDS, Experiment
from texseg import papers
from texseg.papers.variance import pixel_labels

MOST_WINDOWS = 4096  # the time to find the best split grows with their square


def say_scores(experiment: Experiment) -> None:
    """Tabulate K and the accuracies."""
    rows = [
        (f"{r.window}×{r.window}", r.k_found, *(f"{a:.0%}" for a in (r.own_k, r.true_k, r.gmrf)))
        for r in experiment.scores().itertuples()
    ]
    say(table(("window", "K found", *METHODS.values()), rows))


def say_why(experiment: Experiment) -> None:
    """Check the method's needs at the first window size, one by one."""
    window = experiment.windows[0]
    groups = [
        (quoted(name), variances)
        for name, variances in zip(
            experiment.names, experiment.variances_by_texture(window), strict=True
        )
        if variances.size
    ]
    groups.sort(key=lambda group: group[1].mean())
    say(
        f"With {window}×{window} windows, at scale {experiment.scale:g}:",
        f"- **Between textures.** {between_textures(groups, window, experiment.alpha)}\n"
        f"- **Within a texture.** {within_textures(groups, window, experiment.alpha)}\n"
        f"- **Borders.** {borders(experiment)}\n"
        f"- **The start of K-means.** {start(experiment)}",
    )


def between_textures(groups: list[tuple[str, np.ndarray]], window: int, alpha: float) -> str:
    if len(groups) < 2:
        return "Only one texture has windows of its own."
    critical, freedom = papers.critical_value(alpha), window**2 - 1
    log_least = brentq(lambda x: papers.distance(1, np.exp(x), freedom) - critical, 0, 700)
    least = np.exp(log_least)  # e^700 is near the largest float
    sentences = [f"The test tells variances apart from a ratio of {least:.3g}."]
    for (lower_name, lower), (upper_name, upper) in pairwise(groups):
        ratio = upper.mean() / lower.mean()
        sentences.append(
            f"{upper_name} has {ratio:.2f} times the variance of {lower_name}, which is "
            f"{'enough' if ratio > least else 'too little'}; their windows' ranges "
            f"{'overlap' if upper.min() <= lower.max() else 'do not overlap'}."
        )
    return " ".join(sentences)


def within_textures(groups: list[tuple[str, np.ndarray]], window: int, alpha: float) -> str:
    found = [(name, len(papers.search_k(variances, window, alpha))) for name, variances in groups]
    split = [f"{name} for {k}" for name, k in found if k > 1]
    if not split:
        return "Given any one texture's windows alone, the test rightly finds one texture."
    return f"Given one texture's windows alone, the test takes {listed(split)} textures."


def borders(experiment: Experiment) -> str:
    best = window_oracle(experiment.mosaic()[1], experiment.windows[0])
    if best == 1:
        return "No window lies across one."
    return f"Some windows lie across one, so labelled windows can get at most {best:.0%} right."


def start(experiment: Experiment) -> str:
    (image, truth), window = experiment.mosaic(), experiment.windows[0]
    variances, own = papers.window_variances(image, window), experiment.scores().iloc[0]
    if variances.size > MOST_WINDOWS:
        return "There are too many windows to try every split in place of our start."
    clusters = search_with_best_centres(variances, window, experiment.alpha)
    k, right = clusters.max(), accuracy(pixel_labels(clusters, window, image.shape), truth)
    opening = "The paper gives no first centres. Trying every split, in place of our start,"
    if k == own.k_found and right == own.own_k:
        return f"{opening} changes neither K nor the accuracy."
    outcome = f"{opening} gives K = {k} and {right:.0%} right."
    if own.succeeds != (k == len(experiment.names) and right >= NEARLY_ALL):
        outcome += f" **So this {'success' if own.succeeds else 'miss'} depends on our start.**"
    return outcome


def say_conclusion(experiment: Experiment, sweep: pd.DataFrame) -> None:
    """Set the run against the paper's text, and against other seeds, layouts and scales."""
    k = len(experiment.names)
    say(
        *(at_one_window(row, k) for _, row in experiment.scores().iterrows()),
        f"**Is that luck?** {by_layout(experiment)}",
        f"**Does grain matter?** {by_scale(sweep, k)}",
    )


def at_one_window(scores: pd.Series, k: int) -> str:
    own, gmrf = f"{scores.own_k:.0%}", f"{scores.gmrf:.0%}"
    place = "level with" if own == gmrf else "ahead of" if scores.own_k > scores.gmrf else "behind"
    found = f"The test finds {counted(scores.k_found, 'texture')}"
    if scores.k_found != k:
        heading, found = "Does not agree", f"{found}, not {k}"
    else:
        heading = "Agrees" if scores.succeeds and place != "behind" else "Agrees on K"
    return (
        f"**{heading} at {scores.window}×{scores.window}.** {found}. With {own} of the pixels "
        f"right, the method is {place} GMRF, which is told K and gets {gmrf}."
    )


def by_layout(experiment: Experiment) -> str:
    counts = []
    for layout in ALL_LAYOUTS:
        try:
            successes = replace(experiment, layout=layout).over_seeds().succeeds.sum()
        except ValueError:  # this layout has no room for so many textures
            continue
        counts.append(f"{successes} with the {layout} layout")
    window = experiment.windows[0]
    return (
        f"Call it a success if K and at least {NEARLY_ALL:.0%} of the pixels are right, at "
        f"{window}×{window}. Of {len(SEEDS)} seeds, the successes number {listed(counts)}."
    )


def by_scale(sweep: pd.DataFrame, k: int) -> str:
    groups = sweep.groupby("scale")
    means, successes = groups.mean(), groups.succeeds.sum()
    fine, coarse = means.iloc[0], means.iloc[-1]
    return (
        f"From scale {fine.name:g} to {coarse.name:g}, the coarsest texture's grain goes from "
        f"{fine.grain:.1f} to {coarse.grain:.1f} pixels, and the widest spread of variances from "
        f"{fine.spread:.1f} to {coarse.spread:.1f} times what the test assumes. The mean K found "
        f"goes from {fine.k_found:.1f} to {coarse.k_found:.1f}, where {k} is right, and the "
        f"successes from {successes.iloc[0]} to {successes.iloc[-1]} of {len(SEEDS)}. Told K, the "
        f"method goes from {fine.true_k:.0%} to {coarse.true_k:.0%} of the pixels right, and GMRF "
        f"from {fine.gmrf:.0%} to {coarse.gmrf:.0%}."
    )
