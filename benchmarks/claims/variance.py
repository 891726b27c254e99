"""Scores for the variance paper's claims."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from texseg import papers
from texseg.papers.windows import pixel_labels
from texseg.study import samples
from texseg.study.claims.findings import ALPHAS, SETTINGS
from texseg.study.mosaics import LAYOUTS, compose, layout
from texseg.study.scores import accuracy

MOSAICS, FIGURE_SEEDS = 360, 30
FIGURES = {
    "Fig. 1": ("flowers", "tiles"),
    "Fig. 2": ("flowers", "water", "sand"),
    "Fig. 3": ("raffia", "grass", "rocks"),
    "Fig. 4": ("rocks", "stucco"),
}
texture = cache(samples.texture)


def texture_row(file: Path) -> dict[str, object]:
    """Measure how even a texture is, and how widely its windows' variances spread."""
    plate = texture(file)
    parts = [p for band in np.array_split(plate, 5) for p in np.array_split(band, 5, axis=1)]
    means, spreads = np.array([(part.mean(), part.std() + 1e-9) for part in parts]).T
    return {
        "file": file.name,
        "unevenness": means.std() / spreads.mean() + np.log(spreads).std(),
        "log_variance_spread": np.log(papers.window_variances(plate, 16)).std(),
    }


def mosaic_rows(files: Sequence[Path]) -> Iterator[dict[str, object]]:
    """Score seeded mosaics of 1 to 6 of the textures."""
    for seed in range(MOSAICS):
        chosen = np.random.default_rng(seed).choice(len(files), seed % 6 + 1, replace=False)
        yield from rows_of("random", [files[i] for i in chosen], LAYOUTS[seed // 6 % 3], seed)


def figure_rows(files: Sequence[Path]) -> Iterator[dict[str, object]]:
    """Score the materials of Figs 1–4, drawing on every file that is named after one."""
    for figure, materials in FIGURES.items():
        options = [
            [f for f in files if m in re.findall("[a-z]+", f.stem.lower())] for m in materials
        ]
        for seed in range(FIGURE_SEEDS if all(options) else 0):
            rng = np.random.default_rng(seed)
            chosen = [named[rng.integers(len(named))] for named in options]
            yield from rows_of(figure, chosen, LAYOUTS[seed % 3], seed)


def rows_of(kind: str, files: list[Path], shape: str, seed: int) -> Iterator[dict[str, object]]:
    """Score one mosaic at each size and window."""
    for size, window in SETTINGS:
        truth = layout(shape, size, len(files))
        image = compose([texture(file) for file in files], truth, seed)
        levels = np.sort([np.median(papers.window_variances(texture(f), window)) for f in files])
        yield {
            "kind": kind,
            "seed": seed,
            "files": " ".join(file.name for file in files),
            "layout": shape,
            "size": size,
            "window": window,
            "k": len(files),
            "closest_ratio": min(levels[1:] / levels[:-1], default=np.nan),
            **method_scores(image, truth, window),
            **triangle_scores(papers.window_variances(image, window), window, seed),
        }


def method_scores(image: np.ndarray, truth: np.ndarray, window: int) -> dict[str, float]:
    k, variances = int(truth.max()), papers.window_variances(image, window)
    found = {f"{a:g}": papers.variance_kmeans(image, window, alpha=a) for a in ALPHAS}
    centres = papers.chosen_centres(papers.search_k(variances, window, 0.05, "pooled"), variances)
    found["pooled"] = pixel_labels(papers.nearest_centre(variances, centres), window, image.shape)
    given = {"true_k": papers.variance_kmeans(image, window, n_textures=k)}
    for name, wrap in [("wrapped", True), ("interior", False)]:
        given[f"gmrf_{name}"] = papers.gmrf_kmeans(image, window, n_textures=k, wrap=wrap)
    return {
        **{f"k_{name}": int(labels.max()) for name, labels in found.items()},
        **{f"right_{name}": accuracy(labels, truth) for name, labels in (found | given).items()},
        "storage": papers.gmrf_features(image, window).nbytes / variances.nbytes,
    }


def triangle_scores(variances: np.ndarray, window: int, seed: int) -> dict[str, float]:
    """Return the share of 1,000 triples of windows that break the triangle inequality."""
    a, b, c = np.random.default_rng(seed).choice(variances.ravel(), (3, 1000))
    sides = np.sort([papers.distance(x, y, window**2 - 1) for x, y in [(a, b), (b, c), (a, c)]], 0)
    return {
        f"broken_{name}": float(np.mean(lengths[2] > lengths[0] + lengths[1] + 1e-5))
        for name, lengths in [("d", sides), ("root_d", np.sqrt(sides))]
    }
