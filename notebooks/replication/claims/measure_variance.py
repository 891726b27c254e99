"""Scores for the variance paper's claims."""

import time
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from timeit import Timer

import numpy as np
import pandas as pd
from tqdm import tqdm

import texseg
from replication import mosaics, oracles, samples
from replication.claims.findings import SEPARATOR
from replication.experiment import Experiment, excess_spread, score, score_gmrf
from replication.scores import accuracy, grain_size
from texseg import papers

Plates = Mapping[str, np.ndarray]  # grey samples by their file's name
Row = dict[str, object]

PAPER_SIZE, WINDOWS, ALPHA, OTHER_ALPHAS = 64, (16, 8), 0.05, (0.005, 0.01, 0.025)
SIZES = (64, 256)  # of the mosaics in general
DIGITISINGS = [(1, "mean"), (1, "point"), (2, "mean"), (4, "mean"), (8, "mean")]  # scale, sampling
QUOTED = [(512, 6, 20, 88.54), (256, 4, 10, 144.56)]  # §IV: size, K, iterations, speed-up
FIGURES = {
    "Fig. 1": ("flowers", "tiles"),
    "Fig. 2": ("flowers", "water", "sand"),
    "Fig. 3": ("raffia", "grass", "rocks"),
    "Fig. 4": ("rocks", "stucco"),
}


def plate_tables(files: Sequence[Path], quick: bool) -> dict[str, pd.DataFrame]:
    """Measure the plates, and the mosaics of their more even half."""
    plates = {file.name: samples.texture(file) for file in files}
    textures = pd.DataFrame(plate_rows(plates))
    textures["used"] = textures.unevenness.rank(method="first") <= max(len(plates) // 2, 6)
    even = {name: plates[name] for name in textures.file[textures.used]}
    return {
        "textures": textures,
        "digitised": pd.DataFrame(digitised_rows(even, 8 if quick else 800)),
        "mosaics": pd.DataFrame(mosaic_rows(even, 6 if quick else 360)),
        "timings": pd.DataFrame(timing_rows(even, 1 if quick else 10)),
    }


def plate_rows(plates: Plates) -> Iterator[Row]:
    """Measure how even each plate is, and how widely its windows' variances spread."""
    for name, plate in plates.items():
        parts = [p for strip in np.array_split(plate, 5) for p in np.array_split(strip, 5, axis=1)]
        means, contrasts = np.array([(part.mean(), part.std() + 1e-9) for part in parts]).T
        yield {
            "file": name,
            "unevenness": means.std() / contrasts.mean() + np.log(contrasts).std(),
            "spread_native": excess_spread(plate, 16),
            "spread_digitised": excess_spread(mosaics.digitised(plate, PAPER_SIZE), 16),
        }


def drawn(plates: Plates, count: int, seed: int) -> Plates:
    """Return `count` different plates, at random."""
    names = np.random.default_rng(seed).choice(list(plates), count, replace=False)
    return {name: plates[name] for name in names}


def digitised_rows(plates: Plates, count: int) -> Iterator[Row]:
    """Score mosaics of 2 or 3 plates in the paper's setting, and then with coarser grain."""
    for seed in tqdm(range(count), "mosaics of digitised plates"):
        chosen = drawn(plates, seed % 2 + 2, seed)
        layouts = mosaics.distinct_layouts(PAPER_SIZE, len(chosen), max(WINDOWS))
        start = Experiment(chosen, layouts[seed // 2 % len(layouts)], seed=seed, mirror=False)
        for scale, sampling in DIGITISINGS:
            for row in experiment_rows(start.but(scale=scale, average=sampling == "mean")):
                yield {"seed": seed, "scale": scale, "sampling": sampling, **row}


def material_rows(scans: Mapping[str, Path]) -> Iterator[Row]:
    """Score Figs 1–4 in each layout: on swatches, and with the scans in their places."""
    for (figure, materials), real in product(FIGURES.items(), (False, True)):
        sources = [scans.get(name, name) if real else name for name in materials]
        if not real or scans.keys() & set(materials):
            chosen = {Path(source).name: samples.texture(source) for source in sources}
            for layout in mosaics.distinct_layouts(PAPER_SIZE, len(chosen), max(WINDOWS)):
                for row in experiment_rows(Experiment(chosen, layout)):
                    yield {"figure": figure, "scans": real, **row}


def experiment_rows(run: Experiment) -> Iterator[Row]:
    """Score one mosaic of the paper's setting at each window size."""
    for window in WINDOWS:
        variances = papers.window_variances(run.image, window)
        owners = oracles.window_truth(run.truth, window)
        yield {
            "plates": SEPARATOR.join(run.samples),
            "layout": run.layout,
            "grain": max(map(grain_size, run.textures)),
            **all_scores(run.textures, run.image, run.truth, window),
            "k_best_split": len(oracles.search_with_best_centres(variances, window, ALPHA)),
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
                **all_scores(textures, image, truth, window),
                "right_window_oracle": oracles.window_oracle(truth, window),
                **triangle_scores(papers.window_variances(image, window), window, seed),
            }


def all_scores(
    textures: list[np.ndarray], image: np.ndarray, truth: np.ndarray, window: int
) -> Row:
    """Return `score`, and K (`k_…`) or the accuracy (`right_…`) under the other readings."""
    variances = papers.window_variances(image, window)
    medians = np.sort([np.median(papers.window_variances(t, window)) for t in textures])
    gmrf = partial(score_gmrf, image, truth, window)
    return {
        "size": len(image),
        "window": window,
        "closest_ratio": min(medians[1:] / medians[:-1], default=np.nan),
        **score(image, truth, window, ALPHA),
        **{f"k_{a:g}": len(papers.search_k(variances, window, a)) for a in OTHER_ALPHAS},
        "k_pooled": len(papers.search_k(variances, window, ALPHA, "pooled")),
        "right_0.1": accuracy(papers.variance_kmeans(image, window, alpha=0.1), truth),
        **{f"right_{name}": gmrf(name) for name in ("theta", "relative", "mean")},
        **{f"right_{name}_interior": gmrf(name, False) for name in ("gmrf", "theta", "relative")},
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
    for (size, k, _, _), seed in product(QUOTED, range(count)):
        textures, truth = list(drawn(plates, k, seed).values()), mosaics.layout("slanted", size, k)
        image = mosaics.compose(textures, truth, seed).astype(np.uint8)
        variance = partial(papers.variance_kmeans, image, n_textures=k)
        gmrf = partial(papers.gmrf_kmeans, image, n_textures=k)
        timers = (Timer(call, timer=time.process_time) for call in (variance, gmrf))
        ours, theirs = (min(timer.repeat(5, 20)) / 20 for timer in timers)
        yield {"size": size, "seed": seed, "variance": ours, "gmrf": theirs}
    texseg.set_threads(threads)
