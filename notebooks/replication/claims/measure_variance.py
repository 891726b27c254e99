"""Scores for the variance paper's claims."""

import re
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import product
from timeit import Timer

import numpy as np
import pandas as pd
from tqdm import tqdm

import texseg
from replication import mosaics, oracles
from replication.claims.findings import SEPARATOR
from replication.scores import accuracy, grain_size
from replication.variance_experiment import excess_spread
from texseg import papers
from texseg.papers.variance import pixel_labels

Plates = Mapping[str, np.ndarray]  # grey samples by their file's name
Row = dict[str, object]

PAPER_SIZE, WINDOWS, ALPHAS = 64, (16, 8), (0.005, 0.01, 0.025, 0.05, 0.1)
SIZES = (64, 256)  # of the mosaics in general
DIGITISINGS = [(1, "mean"), (1, "point"), (2, "mean"), (4, "mean"), (8, "mean")]  # scale, sampling
QUOTED = [(512, 6, 20, 88.54), (256, 4, 10, 144.56)]  # §IV: size, K, iterations, speed-up
FIGURES = {
    "Fig. 1": ("flowers", "tiles"),
    "Fig. 2": ("flowers", "water", "sand"),
    "Fig. 3": ("raffia", "grass", "rocks"),
    "Fig. 4": ("rocks", "stucco"),
}


def plate_rows(plates: Plates) -> Iterator[Row]:
    """Measure how even each plate is, and how widely its windows' variances spread."""
    for name, plate in plates.items():
        parts = [p for strip in np.array_split(plate, 5) for p in np.array_split(strip, 5, axis=1)]
        means, contrasts = np.array([(part.mean(), part.std() + 1e-9) for part in parts]).T
        digitised = mosaics.digitised(plate, PAPER_SIZE)
        yield {
            "file": name,
            "unevenness": means.std() / contrasts.mean() + np.log(contrasts).std(),
            "spread_native": excess_spread(papers.window_variances(plate, 16), 16),
            "spread_digitised": excess_spread(papers.window_variances(digitised, 16), 16),
        }


def drawn(plates: Plates, count: int, seed: int) -> Plates:
    """Return `count` different plates, at random."""
    names = list(plates)
    chosen = np.random.default_rng(seed).choice(len(names), count, replace=False)
    return {names[index]: plates[names[index]] for index in chosen}


def digitised_rows(plates: Plates, count: int) -> Iterator[Row]:
    """Score mosaics of 2 or 3 plates in the paper's setting, and then with coarser grain."""
    for seed in tqdm(range(count), "mosaics of digitised plates"):
        chosen, layout = drawn(plates, seed % 2 + 2, seed), mosaics.ALL_LAYOUTS[seed // 2 % 4]
        for scale, sampling in DIGITISINGS:
            for row in score_digitised(chosen, layout, scale, sampling, seed):
                yield {"seed": seed, "scale": scale, "sampling": sampling, **row}


def material_table(materials: Plates) -> pd.DataFrame:
    """Score Figs 1–4 in the paper's setting, with every choice of files named after a material."""
    words = {name: re.findall("[a-z]+", name.lower()) for name in materials}
    rows: list[Row] = []
    for figure, wanted in FIGURES.items():
        options = [[name for name in materials if word in words[name]] for word in wanted]
        for *names, layout in product(*options, mosaics.ALL_LAYOUTS):
            if len(set(names)) == len(names):
                chosen = {name: materials[name] for name in names}
                rows += ({"figure": figure, **row} for row in score_digitised(chosen, layout))
    return pd.DataFrame(rows or {"figure": [], "window": []})  # a CSV file needs a header


def score_digitised(
    plates: Plates, layout: str, scale: float = 1, sampling: str = "mean", seed: int = 0
) -> Iterator[Row]:
    """Score one 64 × 64 mosaic, whose borders follow the windows, at each window size."""
    corners = np.random.default_rng(seed).random((len(plates), 2)) * (1 - 1 / scale)  # no mirroring
    textures = [
        mosaics.digitised(plate, PAPER_SIZE, scale, corner, average=sampling == "mean")
        for plate, corner in zip(plates.values(), corners, strict=True)
    ]
    truth = mosaics.layout_on_grid(layout, PAPER_SIZE, len(plates), max(WINDOWS))
    image = mosaics.compose(textures, truth)
    for window in WINDOWS:
        variances = papers.window_variances(image, window)
        owners = oracles.window_truth(truth, window)
        best_split = oracles.search_with_best_centres(variances, window, 0.05)
        yield {
            "plates": SEPARATOR.join(plates),
            "layout": layout,
            "window": window,
            "grain": max(map(grain_size, textures)),
            "closest_ratio": closest_ratio(textures, window),
            **method_scores(image, truth, window),
            "k_best_split": best_split.max(),
            "right_best_split": accuracy(best_split, owners),
            "right_oracle": oracles.threshold_oracle(variances, owners),
        }


def mosaic_rows(plates: Plates, count: int) -> Iterator[Row]:
    """Score mosaics in general: crops of 1 to 6 plates at full resolution, with free borders."""
    for seed in tqdm(range(count), "mosaics of cropped plates"):
        chosen, layout = drawn(plates, seed % 6 + 1, seed), mosaics.LAYOUTS[seed // 6 % 3]
        textures = list(chosen.values())
        for size, window in product(SIZES, WINDOWS):
            truth = mosaics.layout(layout, size, len(chosen))
            image = mosaics.compose(textures, truth, seed)
            yield {
                "seed": seed,
                "plates": SEPARATOR.join(chosen),
                "layout": layout,
                "size": size,
                "window": window,
                "closest_ratio": closest_ratio(textures, window),
                **method_scores(image, truth, window),
                "right_window_oracle": oracles.window_oracle(truth, window),
                **triangle_scores(papers.window_variances(image, window), window, seed),
            }


def closest_ratio(textures: list[np.ndarray], window: int) -> float:
    """Return the least ratio between two textures' median window variances."""
    medians = np.sort([np.median(papers.window_variances(t, window)) for t in textures])
    return min(medians[1:] / medians[:-1], default=np.nan)


def method_scores(image: np.ndarray, truth: np.ndarray, window: int) -> dict[str, float]:
    """Return the K found (`k_…`) and the accuracy (`right_…`) of each method and reading."""
    k, variances = int(truth.max()), papers.window_variances(image, window)
    found = {f"{alpha:g}": papers.variance_kmeans(image, window, alpha=alpha) for alpha in ALPHAS}
    centres = papers.chosen_centres(papers.search_k(variances, window, 0.05, "pooled"), variances)
    found["pooled"] = pixel_labels(papers.nearest_centre(variances, centres), window, image.shape)
    scored = {
        "0.05": found["0.05"],
        "0.1": found["0.1"],
        "true_k": papers.variance_kmeans(image, window, n_textures=k),
        "gmrf_wrapped": papers.gmrf_kmeans(image, window, n_textures=k, wrap=True),
        "gmrf_interior": papers.gmrf_kmeans(image, window, n_textures=k, wrap=False),
    }
    return {
        "k": k,
        **{f"k_{name}": int(labels.max()) for name, labels in found.items()},
        **{f"right_{name}": accuracy(labels, truth) for name, labels in scored.items()},
    }


def triangle_scores(variances: np.ndarray, window: int, seed: int) -> dict[str, float]:
    """Return the share of 1,000 triples of windows that break the triangle inequality."""
    a, b, c = np.random.default_rng(seed).choice(variances.ravel(), (3, 1000))
    sides = np.sort([papers.distance(x, y, window**2 - 1) for x, y in [(a, b), (b, c), (a, c)]], 0)
    return {
        f"broken_{name}": float(np.mean(lengths[2] > lengths[0] + lengths[1] + 1e-5))
        for name, lengths in [("d", sides), ("root_d", np.sqrt(sides))]
    }


def timing_rows(plates: Plates, count: int) -> Iterator[Row]:
    """Take both methods' CPU seconds at the two settings of §IV, on one thread, with the true K."""
    threads = texseg.set_threads(1)
    try:
        for (size, k, _, _), seed in product(QUOTED, range(count)):
            textures = list(drawn(plates, k, seed).values())
            truth = mosaics.layout("slanted", size, k)
            image = mosaics.compose(textures, truth, seed).astype(np.uint8)
            yield {
                "size": size,
                "seed": seed,
                "variance": cpu_seconds(partial(papers.variance_kmeans, image, n_textures=k)),
                "gmrf": cpu_seconds(partial(papers.gmrf_kmeans, image, n_textures=k)),
            }
    finally:
        texseg.set_threads(threads)


def cpu_seconds(call: Callable[[], object], calls: int = 20) -> float:
    """Return the mean CPU time of a call, in the best of five batches."""
    return min(Timer(call, timer=time.process_time).repeat(5, calls)) / calls
