"""The experiment of Figs 1–4 and of their claims: digitise samples, make a mosaic, segment it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from replication import mosaics, samples
from replication.scores import accuracy
from texseg import papers
from texseg._core.checks import check_count, check_number
from texseg.app.pictures import reduced
from texseg.papers.gmrf import euclidean_kmeans, standardised
from texseg.papers.variance import pixel_labels

SEEDS = range(20)
MAX_SCALE = 16
NEARLY_ALL = 0.9  # a run succeeds if K is right and so is this share of the pixels
GMRF_READINGS = {  # what K-means may see of the windows' features Θ, σ² and μ
    "gmrf": standardised,
    "theta": lambda features: standardised(features[:, :10]),
    "relative": lambda features: features / np.maximum(abs(features).mean(axis=0), 1e-9),
    "mean": lambda features: standardised(features[:, 11:]),
}


@dataclass(frozen=True)
class Experiment:
    """A mosaic of grey samples, and how it is segmented. The defaults are the paper's setting."""

    samples: Mapping[str, np.ndarray]
    layout: str = "blocks"
    size: int = 64
    scale: float = 1
    grid: int = 16
    windows: Sequence[int] = (16, 8)
    alpha: float = 0.05
    seed: int = 0
    mirror: bool = True  # whether a seed may shift a sample past its edge; seed 0 shifts none
    average: bool = True  # whether a pixel is the mean over its area, or the value at its centre

    def __post_init__(self) -> None:
        check_number("scale", self.scale, 1, MAX_SCALE)
        check_count("grid", self.grid)
        check_number("alpha", self.alpha, 0, 1, ends=False)
        check_count("seed", self.seed, 0)
        if self.layout not in (known := mosaics.ALL_LAYOUTS):
            raise ValueError(f"layout={self.layout!r} is not possible; give one of {known}.")
        if min(len(np.unique(self.truth)), (self.size // max(self.windows)) ** 2) < self.k:
            raise ValueError(
                f"With size={self.size}, grid={self.grid} and windows={self.windows}, the "
                f"{self.layout} layout has no room for {self.k} textures; give a larger size."
            )

    @property
    def k(self) -> int:
        """The true number of textures."""
        return len(self.samples)

    @cached_property
    def textures(self) -> list[np.ndarray]:
        """The digitised samples."""
        reach = min(self.seed, 1) if self.mirror else 1 - 1 / self.scale
        corners = reach * np.random.default_rng(self.seed).random((self.k, 2))
        return [
            mosaics.digitised(sample, self.size, self.scale, corner, self.average)
            for sample, corner in zip(self.samples.values(), corners, strict=True)
        ]

    @cached_property
    def truth(self) -> np.ndarray:
        """Each pixel's texture, from 1."""
        if self.layout in mosaics.ON_GRID:
            return mosaics.layout_on_grid(self.layout, self.size, self.k, self.grid)
        return mosaics.layout(self.layout, self.size, self.k)

    @cached_property
    def image(self) -> np.ndarray:
        """The mosaic."""
        return mosaics.compose(self.textures, self.truth)

    def but(self, **changes: Any) -> "Experiment":
        """Return the same experiment with other parameters."""
        return replace(self, **changes)

    def scores(self, window: int) -> dict[str, float]:
        """Return `score` at one window size."""
        return score(self.image, self.truth, window, self.alpha)

    def over_seeds(self) -> pd.DataFrame:
        """Return the scores at the first window size, with a row for each of `SEEDS`."""
        return pd.DataFrame(self.but(seed=seed).scores(self.windows[0]) for seed in SEEDS)


def score(image: np.ndarray, truth: np.ndarray, window: int, alpha: float) -> dict[str, float]:
    """Return the K found, and the share of pixels right with that K, with the true K, by GMRF."""
    k, own = truth.max(), papers.variance_kmeans(image, window, alpha=alpha)
    return {
        "k": k,
        "k_found": own.max(),
        "right_own_k": accuracy(own, truth),
        "right_true_k": accuracy(papers.variance_kmeans(image, window, n_textures=k), truth),
        "right_gmrf": score_gmrf(image, truth, window, "gmrf"),
    }


def score_gmrf(
    image: np.ndarray, truth: np.ndarray, window: int, reading: str, wrap: bool = True
) -> float:
    """Return the share of pixels right under one of `GMRF_READINGS`, with the true K."""
    features = papers.gmrf_features(image, window, wrap=wrap)
    clusters = euclidean_kmeans(GMRF_READINGS[reading](features.reshape(-1, 12)), truth.max())
    return accuracy(pixel_labels(clusters.reshape(features.shape[:2]), window, image.shape), truth)


def successes(scores: pd.DataFrame) -> int:
    """Count the runs in which K and nearly all of the pixels are right."""
    return int(((scores.k_found == scores.k) & (scores.right_own_k >= NEARLY_ALL)).sum())


def excess_spread(texture: np.ndarray, window: int) -> float:
    """Return the spread of the windows' log variances, over that of independent Gaussian pixels."""
    return np.log(papers.window_variances(texture, window)).std() / np.sqrt(2 / (window**2 - 1))


def set_up(
    textures: Sequence[str | Path], size: int = 64, windows: Any = (16, 8), **options: Any
) -> Experiment:
    """Read a notebook's samples. The `options` are those of `Experiment`."""
    check_count("size", size, 8, 1024)
    sides = windows if isinstance(windows, list | tuple) and windows else [windows]
    sides = list(dict.fromkeys(check_count("windows", side, 2, size // 2) for side in sides))
    greys = [samples.texture(source) for source in samples.check_textures(textures)]
    # For speed, average away the detail that no scale would show.
    greys = [reduced(g, size * MAX_SCALE * max(g.shape) // min(g.shape)) for g in greys]
    named = dict(zip(distinct_names(textures), greys, strict=True))
    return Experiment(named, size=size, windows=sides, **options)


def distinct_names(sources: Sequence[str | Path]) -> list[str]:
    """Return the ends of the files' names, with their folders or numbers if they need them."""
    stems = [Path(source).stem[-18:] for source in sources]
    for names in (stems, ["/".join(Path(source).parts[-2:])[-18:] for source in sources]):
        if len(set(names)) == len(names):
            return names
    return [f"{stem} ({number})" for number, stem in enumerate(stems, start=1)]
