"""The experiment behind Figs 1–4: digitise samples, make a mosaic, and segment it both ways."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from replication import mosaics, samples
from replication.oracles import window_truth
from replication.scores import accuracy, grain_size
from texseg import papers
from texseg._core.checks import check_count, check_number

SCALES = (1, 1.5, 2, 3, 4, 6, 8)
SEEDS = range(20)
METHODS = {"own_k": "variance, own K", "true_k": "variance, true K", "gmrf": "GMRF, true K"}
NEARLY_ALL = 0.9  # a run succeeds if K is right and so is this share of the pixels


class Comparison(NamedTuple):
    """Both methods at one window size."""

    window: int
    gmrf: np.ndarray  # with the true K
    variance: np.ndarray  # with its own K


@dataclass(frozen=True)
class Experiment:
    """A figure's samples and checked parameters. `set_up` makes one."""

    names: list[str]
    samples: list[np.ndarray]
    layout: str
    size: int
    scale: float
    grid: int
    windows: list[int]
    alpha: float
    seed: int

    def at_scale(self, scale: float) -> "Experiment":
        """Return the same experiment with another grain."""
        return replace(self, scale=scale)

    def textures(self) -> list[np.ndarray]:
        """Digitise each sample. Seed 0 starts them at their top left, and any other at random."""
        corners = np.random.default_rng(self.seed).random((len(self.samples), 2))
        return [
            mosaics.digitised(sample, self.size, self.scale, corner if self.seed else (0, 0))
            for sample, corner in zip(self.samples, corners, strict=True)
        ]

    def mosaic(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the image and its truth."""
        truth = mosaics.layout_on_grid(self.layout, self.size, len(self.names), self.grid)
        return mosaics.compose(self.textures(), truth), truth

    def compare(self) -> list[Comparison]:
        """Segment the mosaic by both methods, at each window size."""
        image = self.mosaic()[0]
        return [
            Comparison(
                window,
                gmrf=papers.gmrf_kmeans(image, window, n_textures=len(self.names)),
                variance=papers.variance_kmeans(image, window, alpha=self.alpha),
            )
            for window in self.windows
        ]

    def variances_by_texture(self, window: int) -> list[np.ndarray]:
        """Return the variances of the windows that lie mostly in each texture."""
        image, truth = self.mosaic()
        variances, owners = papers.window_variances(image, window), window_truth(truth, window)
        return [variances[owners == label] for label in range(1, len(self.names) + 1)]

    def scores(self) -> pd.DataFrame:
        """Return K and the accuracies, with a row for each window size."""
        (image, truth), k = self.mosaic(), len(self.names)
        rows = pd.DataFrame(score_methods(image, truth, side, self.alpha) for side in self.windows)
        return rows.assign(succeeds=(rows.k_found == k) & (rows.own_k >= NEARLY_ALL))

    def over_seeds(self) -> pd.DataFrame:
        """Return the first window size's scores for each of `SEEDS`, and the textures' grain."""
        window, rows = self.windows[0], []
        for seed in SEEDS:
            run = replace(self, seed=seed, windows=[window])
            textures = run.textures()
            spreads = [excess_spread(papers.window_variances(t, window), window) for t in textures]
            grain = max(map(grain_size, textures))
            rows.append(run.scores().assign(scale=self.scale, grain=grain, spread=max(spreads)))
        return pd.concat(rows, ignore_index=True)

    def over_scales(self) -> pd.DataFrame:
        """Return `over_seeds` for each of `SCALES`."""
        return pd.concat([self.at_scale(scale).over_seeds() for scale in SCALES], ignore_index=True)


def score_methods(
    image: np.ndarray, truth: np.ndarray, window: int, alpha: float = 0.05
) -> dict[str, float]:
    """Return the K found, and the accuracy with that K, with the true K, and of GMRF."""
    k, own = int(truth.max()), papers.variance_kmeans(image, window, alpha=alpha)
    return {
        "window": window,
        "k_found": own.max(),
        "own_k": accuracy(own, truth),
        "true_k": accuracy(papers.variance_kmeans(image, window, n_textures=k), truth),
        "gmrf": accuracy(papers.gmrf_kmeans(image, window, n_textures=k), truth),
    }


def excess_spread(variances: np.ndarray, window: int) -> float:
    """Return the spread of log variances, over that of independent Gaussian pixels."""
    return float(np.log(variances).std() / np.sqrt(2 / (window**2 - 1)))


def set_up(
    textures: Sequence[str | Path],
    layout: str = "blocks",
    size: int = 64,
    scale: float = 1,
    grid: int = 16,
    windows: int | Sequence[int] = (16, 8),
    alpha: float = 0.05,
    seed: int = 0,
) -> Experiment:
    """Check a notebook's parameters and read its samples. The defaults are the paper's setting."""
    if not isinstance(textures, list | tuple) or not textures:
        raise ValueError(f"textures={textures!r} is not possible; give a list of names or paths.")
    size = check_count("size", size, 8, 1024)
    sides = windows if isinstance(windows, list | tuple) and windows else [windows]
    checked = [check_count("windows", side, 2, size // 2) for side in sides]
    if (size // max(checked)) ** 2 < len(textures):
        raise ValueError(
            f"size={size} holds fewer windows of {max(checked)} pixels than the {len(textures)} "
            "textures; give a larger size or smaller windows."
        )
    return Experiment(
        samples=[trimmed(samples.texture(source), size) for source in textures],
        names=[Path(source).stem for source in textures],
        layout=layout,
        size=size,
        scale=check_number("scale", scale, 1, mosaics.MAX_SCALE),
        grid=grid,
        windows=list(dict.fromkeys(checked)),
        alpha=check_number("alpha", alpha, 0, 1, ends=False),
        seed=check_count("seed", seed, 0),
    )


def trimmed(sample: np.ndarray, size: int) -> np.ndarray:
    """Average away the detail of a large sample that no scale would show, for speed."""
    factor = max(min(sample.shape) // (size * mosaics.MAX_SCALE), 1)
    return samples.square_means(sample, factor)
