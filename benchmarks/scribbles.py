"""Scribbles, beside scikit-image's pixel forest. Usage: python -m benchmarks.scribbles [DATA]"""

import csv
import glob
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits

import texseg
from benchmarks.timing import print_table, resized
from replication import samples
from replication.mosaics import LAYOUTS, compose, layout
from texseg import fit_textures, read_image
from texseg.models import segment_by_scribbles

Case = tuple[np.ndarray, np.ndarray, np.ndarray]  # an image, its scribbles and its truth
REAL_SETS = ("pairs", "steel", "coating", "fray", "alloy", "satellite")
PARTS = {"held-out": np.s_[1::2], "tuning": np.s_[::2]}
TREES, FOREST_PIXELS = 30, 3000
STROKES = 4  # for each class; 3 pixels wide and a tenth of the image long


def peer_features(image: np.ndarray) -> np.ndarray:
    axis = -1 if image.ndim == 3 else None
    return multiscale_basic_features(image, sigma_min=1, sigma_max=16, channel_axis=axis, workers=1)


def fit_forest(
    features: Sequence[np.ndarray], scribbles: Sequence[np.ndarray]
) -> RandomForestClassifier:
    values = np.concatenate([f[marks > 0] for f, marks in zip(features, scribbles, strict=True)])
    classes = np.concatenate([marks[marks > 0] for marks in scribbles])
    taken = np.random.default_rng(0).permutation(len(classes))[:FOREST_PIXELS]
    return RandomForestClassifier(TREES, random_state=0).fit(values[taken], classes[taken])


def forest_labels(forest: RandomForestClassifier, features: np.ndarray) -> np.ndarray:
    return forest.predict(features.reshape(-1, features.shape[2])).reshape(features.shape[:2])


def segment_by_forest(image: np.ndarray, scribbles: np.ndarray) -> np.ndarray:
    features = peer_features(image)
    return forest_labels(fit_forest([features], [scribbles]), features)


def simulated_scribbles(truth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw straight strokes through random pixels of each class, and keep what lies in it."""
    marks, length = np.zeros_like(truth), max(truth.shape) / 10
    y, x = np.ogrid[: truth.shape[0], : truth.shape[1]]
    for number in np.unique(truth[truth > 0]):
        own = truth == number
        for row, column in rng.choice(np.argwhere(own), STROKES):
            angle = rng.uniform(0, np.pi)
            along = (x - column) * np.cos(angle) + (y - row) * np.sin(angle)
            across = (x - column) * np.sin(angle) - (y - row) * np.cos(angle)
            marks[own & (np.abs(along) <= length / 2) & (np.abs(across) <= 1.5)] = number
    return marks


def real_cases(data: Path, name: str) -> list[Case]:
    cases = []
    for truth in sorted(data.glob(f"real/{name}/*_truth.png")):
        stem = truth.stem.removesuffix("_truth")
        [image] = truth.parent.glob(glob.escape(stem) + ".*")
        marks = np.array(Image.open(truth.with_stem(stem + "_scribbles")))
        cases.append((np.asarray(read_image(image)), marks, np.array(Image.open(truth))))
    return cases


def mosaic_cases(count: int, side: int) -> list[Case]:
    """Return mosaics of 2 to 5 of the project's own swatches."""
    rng, cases = np.random.default_rng(0), []
    for index in range(count):
        names = rng.choice(samples.SWATCHES, 2 + index // 2 % 4, replace=False)
        truth = layout(LAYOUTS[index % len(LAYOUTS)], side, len(names))
        image = np.rint(compose([samples.texture(str(name)) for name in names], truth))
        cases.append((image.astype(np.uint8), simulated_scribbles(truth, rng), truth))
    return cases


def thin_cases(count: int, side: int) -> list[Case]:
    """Return wavy lines, 1 to 4 pixels wide, in noise of a tenth to four tenths their contrast."""
    rng, cases = np.random.default_rng(0), []
    y, x = np.indices((side, side))
    for index in range(count):
        place = x + rng.uniform(-1, 1) * y + 8 * np.sin(y / rng.uniform(10, 30))
        truth = 1 + (place % 25 < 1 + index // 2 % 4)
        image = rng.normal(truth, 0.1 * (1 + index // 8 % 4))
        cases.append((image, simulated_scribbles(truth, rng), truth))
    return cases


def share_wrong(labels: np.ndarray, truth: np.ndarray) -> float:
    return float((labels != truth)[truth > 0].mean())


def wrong_and_seconds(segment: Callable[..., np.ndarray], case: Case) -> tuple[float, float]:
    image, marks, truth = case
    start = time.process_time()
    labels = segment(image, marks)
    seconds = time.process_time() - start
    return share_wrong(labels, truth), seconds


def score_rows(sets: dict[str, list[Case]]) -> Iterator[list[object]]:
    ratios = []
    for name, cases in sets.items():
        segment_by_scribbles(*cases[0][:2])  # compiles
        methods = segment_by_scribbles, segment_by_forest
        results = [[wrong_and_seconds(method, case) for method in methods] for case in cases]
        (wrong, seconds), (peer_wrong, peer_seconds) = np.mean(results, axis=0)
        ratios.append((wrong / max(peer_wrong, 1e-9), peer_seconds / seconds))
        errors = f"{wrong:.3f}", f"{peer_wrong:.3f}", f"{ratios[-1][0]:.2f}"
        times = f"{1e3 * seconds:.0f}", f"{1e3 * peer_seconds:.0f}", f"{ratios[-1][1]:.0f}"
        yield [name, len(cases), *errors, *times]
    share, speed = np.mean(ratios, axis=0)
    yield ["mean", "", "", "", f"{share:.2f}", "", "", f"{speed:.0f}"]


def transfer_rows(sets: dict[str, list[Case]]) -> Iterator[list[object]]:
    """Fit to the scribbles of the tuning half, and label the other half."""
    for name, cases in sets.items():
        images, scribbles, _ = zip(*cases[PARTS["tuning"]], strict=True)
        model = fit_textures(images, scribbles)
        forest = fit_forest([peer_features(image) for image in images], scribbles)
        wrong = [
            [share_wrong(model.predict(image), truth)]
            + [share_wrong(forest_labels(forest, peer_features(image)), truth)]
            for image, _, truth in cases[PARTS["held-out"]]
        ]
        yield [name, len(images), len(wrong), *(f"{1 - w:.3f}" for w in np.mean(wrong, axis=0))]


def wound_rows(folder: Path) -> Iterator[list[object]]:
    """Fit two textures to two frames; label 1, the smoother, should be the wound in all."""
    with (folder / "open.csv").open() as file:
        shares = {row["file"]: float(row["share_open"]) for row in csv.DictReader(file)}
    frames = {name: read_image(folder / name) for name in shares}
    names = sorted(frames)
    half = len(names) // 2  # there are two series
    for pair in [(0, half), (0, half - 1), (half, -1), (half // 2, half + half // 2)]:
        model = fit_textures([frames[names[index]] for index in pair], n_textures=2)
        gaps = [100 * abs((model.predict(frames[n]) == 1).mean() - shares[n]) for n in names]
        fitted = ", ".join(names[index] for index in pair)
        yield [fitted, len(gaps), f"{np.mean(gaps):.1f}", f"{max(gaps):.1f}"]


def memory_rows(height: int, width: int) -> Iterator[list[object]]:
    image = resized(samples.photograph("astronaut"), height, width)
    for count in (2, 5):
        marks = np.zeros((height, width), np.uint8)
        for number in range(1, count + 1):
            marks[height * number // (count + 1), width // 3 : width // 2] = number
        tracemalloc.start()
        start = time.process_time()
        segment_by_scribbles(image, marks)
        seconds, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield [f"{width} × {height} RGB", count, f"{peak / marks.size:.1f}", f"{seconds:.1f}"]


def main(data: Path | None, quick: bool = False) -> None:
    real = {name: cases for name in REAL_SETS if data and (cases := real_cases(data, name))}
    size = (2, 96) if quick else (32, 384)
    made = {"mosaics of data/": mosaic_cases(*size), "thin lines": thin_cases(*size)}
    threads = texseg.set_threads(1)
    with threadpool_limits(1):
        for part, taken in PARTS.items():
            header = [part, "images", "wrong", "peer's", "share", "ms", "peer's", "times as fast"]
            for sets in filter(None, [real, made]):
                print_table(header, score_rows({name: sets[name][taken] for name in sets}))
        if series := {name: real[name] for name in real if name in ("steel", "alloy")}:
            header = ["other images", "fitted on", "labelled", "right", "peer's"]
            print_table(header, transfer_rows(series))
        if data and (data / "real/wounds").exists():
            header = ["wounds, fitted on", "frames", "points off, mean", "at most"]
            print_table(header, wound_rows(data / "real/wounds"))
        header = ["memory", "classes", "bytes a pixel", "seconds"]
        print_table(header, memory_rows(*((200, 300) if quick else (4000, 6000))))
    texseg.set_threads(threads)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else None)
