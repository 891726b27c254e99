"""Scribbles, beside scikit-image's pixel forest. Usage: python -m benchmarks.scribbles [DATA]"""

import csv
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage.feature import multiscale_basic_features
from skimage.measure import label
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

from benchmarks.timing import print_table
from replication import samples
from replication.mosaics import LAYOUTS, compose, layout
from texseg import fit_textures, read_image, segment_textures, set_threads

Case = tuple[np.ndarray, np.ndarray, np.ndarray]  # an image, its scribbles and its truth
SETS = ("steel", "alloy", "fray", "nuclei", "neurons", "cracks", "coating", "weeds", "salt")
STROKES = 4  # for each class; 3 pixels wide and a tenth of the image long


def fit_forest(images: Sequence[np.ndarray], marks: Sequence[np.ndarray]) -> Callable:
    """Return the peer's `predict`. It measures an example only once."""

    def features(image: np.ndarray) -> np.ndarray:
        axis = -1 if image.ndim == 3 else None
        table = multiscale_basic_features(image, sigma_min=1, channel_axis=axis, workers=1)
        return table.reshape(-1, table.shape[2])

    tables = {id(image): features(image) for image in images}
    taken = [np.random.default_rng(0).permutation(np.flatnonzero(own))[:3000] for own in marks]
    forest = RandomForestClassifier(30, max_depth=12, random_state=0).fit(
        np.vstack([table[own] for table, own in zip(tables.values(), taken, strict=True)]),
        np.hstack([plane.flat[own] for plane, own in zip(marks, taken, strict=True)]),
    )
    return lambda x: forest.predict(tables[id(x)] if id(x) in tables else features(x))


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
    truths = sorted(data.glob(f"real/{name}/*_truth.png"))
    files = [
        [str(t).replace("_truth", end) for end in ("", "_scribbles", "_truth")] for t in truths
    ]
    return [(read_image(i), np.array(Image.open(s)), np.array(Image.open(t))) for i, s, t in files]


def mosaic_cases(count: int, side: int) -> list[Case]:
    """Return mosaics of 2 to 5 of the project's own swatches."""
    rng, cases = np.random.default_rng(0), []
    for index in range(count):
        names = rng.choice(samples.SWATCHES, 2 + index // 2 % 4, replace=False)
        truth = layout(LAYOUTS[index % len(LAYOUTS)], side, len(names))
        image = np.rint(compose([samples.texture(str(name)) for name in names], truth))
        cases.append((image.astype(np.uint8), simulated_scribbles(truth, rng), truth))
    return cases


def share_wrong(labels: np.ndarray, truth: np.ndarray) -> float:
    return float((labels != truth)[truth > 0].mean())


def miss(labels: np.ndarray, truth: np.ndarray) -> float:
    """Return 1 less the mean intersection over union of the classes."""
    found, true = labels.ravel()[truth.ravel() > 0], truth[truth > 0]
    pairs = [(found == number, true == number) for number in np.unique(true)]
    return 1 - float(np.mean([(a & b).sum() / (a | b).sum() for a, b in pairs]))


def splits(cases: list[Case], count: int, taught_by: int = 1) -> Iterator[tuple[list, list, list]]:
    """Yield three choices of examples, with their scribbles (1) or truths (2), and other cases."""
    count = min(count, len(cases) - 2)
    for first in np.arange(3) * len(cases) // 3:
        turned = cases[first:] + cases[:first]
        yield [c[0] for c in turned[:count]], [c[taught_by] for c in turned[:count]], turned[count:]


def against_forest(cases: list[Case]) -> list[float]:
    """Return our miss and its share of the forest's in each kind of use, and the gain in speed."""
    misses, seconds = [], np.zeros(2)
    segment_textures(cases[0][0], scribbles=cases[0][1])  # compiles
    for image, marks, truth in cases:
        start, ours = time.process_time(), segment_textures(image, scribbles=marks)
        middle, peers = time.process_time(), fit_forest([image], [marks])(image)
        seconds += middle - start, time.process_time() - middle
        misses.append([miss(ours, truth), miss(peers, truth)])
    uses = [np.mean(misses, axis=0)]
    for count, taught_by in (3, 1), (6, 2):
        misses = []
        for images, taught, others in splits(cases, count, taught_by):
            both = fit_textures(images, taught).predict, fit_forest(images, taught)
            misses += [[miss(predict(i), t) for predict in both] for i, _, t in others]
        uses.append(np.mean(misses, axis=0))
    return [*(x for ours, peers in uses for x in (ours, ours / peers)), seconds[1] / seconds[0]]


def next_images(cases: list[Case], foreign: list[np.ndarray]) -> list[float]:
    """Return the pixels wrong at three gains and in crops of one class; then the shares novel."""
    wrong, crops, novelties = [], [], []
    for images, marks, others in splits(cases, 3):
        model, grey = fit_textures(images, marks), images[0].ndim == 2
        strange = [own if grey else np.dstack([own] * 3) for own in foreign]
        for index, (image, _, truth) in enumerate(others):
            exposed = [(gain * image).round().clip(0, 255).astype("u1") for gain in (1, 0.7, 1.2)]
            wrong.append([share_wrong(model.predict(own), truth) for own in exposed])
            for number in np.unique(truth[truth > 0]):
                fits = ndimage.minimum_filter(truth == number, 48, mode="constant")
                for y, x in np.argwhere(fits)[fits.sum() // 2 :][:1] - 24:
                    crops.append(np.mean(model.predict(image[y : y + 48, x : x + 48]) != number))
            blurred = ndimage.gaussian_filter(image, 4, axes=(0, 1))
            blank = np.full_like(image, 255 * index // len(others))
            kinds = image, strange[len(wrong) % len(strange)], blank, blurred
            novelties.append([model.novelty(own) > 2 for own in kinds])
    return [*np.mean(wrong, axis=0), float(np.mean(crops)), *np.mean(novelties, axis=0)]


def corrections(cases: list[Case]) -> list[float]:
    """Draw ten strokes, each along the largest wrong region, through its deepest pixel."""
    growths, mended = [], []
    for image, marks, truth in cases:
        wrong = (segment_textures(image, scribbles=marks) != truth) & (truth > 0)
        for _ in range(10):
            pieces = label(truth * wrong, connectivity=1)
            region, before = pieces == np.bincount(pieces[wrong]).argmax(), wrong.sum()
            offsets = (
                np.argwhere(region)
                - np.argwhere(region)[ndimage.distance_transform_cdt(region)[region].argmax()]
            )
            near = np.hypot(*offsets.T) <= max(truth.shape) / 20
            across = np.linalg.eigh(offsets[near].T @ offsets[near])[1][:, 0]
            marks = marks.copy()
            marks[region] = truth[region] * (near & (np.abs(offsets @ across) <= 1.5))
            wrong = (segment_textures(image, scribbles=marks) != truth) & (truth > 0)
            growths.append((wrong.sum() + 1) / (before + 1))
            mended.append(1 - wrong[region].mean())
    left = np.reshape(growths, (-1, 10)).prod(axis=1).mean()
    return [np.greater(growths, 1.1).mean(), float(np.median(mended)), left]


def unaided(cases: list[Case]) -> list[float]:
    """Return the adjusted Rand index of `fit_textures` and of `segment_textures`, told K."""
    scores = []
    for image, _, truth in cases:
        count = max(len(np.unique(truth[truth > 0])), 2)
        both = fit_textures(image, n_textures=count).predict(image), segment_textures(image, count)
        scores.append([adjusted_rand_score(truth[truth > 0], own[truth > 0]) for own in both])
    return np.mean(scores, axis=0).tolist()


def wound_rows(data: Path) -> Iterator[list[object]]:
    """Fit two textures to two frames; label 1, the smoother, should be the wound in all."""
    with (data / "real/wounds/open.csv").open() as file:
        shares = {row["file"]: float(row["share_open"]) for row in csv.DictReader(file)}
    frames = {name: read_image(data / "real/wounds" / name) for name in shares}
    names, half = sorted(frames), len(frames) // 2  # there are two series
    for pair in [(0, half), (0, half - 1), (half, -1), (half // 2, half + half // 2)]:
        model = fit_textures([frames[names[index]] for index in pair], n_textures=2)
        gaps = [100 * abs((model.predict(frames[n]) == 1).mean() - shares[n]) for n in names]
        fitted = ", ".join(names[index] for index in pair)
        yield [fitted, len(gaps), f"{np.mean(gaps):.1f}", f"{max(gaps):.1f}"]


def main(data: Path | None, quick: bool = False) -> None:
    sets = {name: real_cases(data, name) for name in SETS} if data else {}
    sets = sets or {"mosaics": mosaic_cases(*((3, 160) if quick else (16, 384)))}
    greys = {name: np.atleast_3d(cases[0][0])[..., 0] for name, cases in sets.items()}

    def exposure(cases: list[Case]) -> list[float]:
        others = [greys[name] for name in sets if sets[name] is not cases]
        return next_images(cases, others or [samples.photograph("camera")])

    tables = {
        against_forest: "same image, share, three others, share, six masks, share, times as fast",
        exposure: "wrong, at 0.7, at 1.2, in crops, novel: own, foreign, blank, blurred",
        corrections: "strokes that add a tenth, region mended, errors left",
        unaided: "ARI of fit_textures, of segment_textures",
    }
    threads = set_threads(1)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=UserWarning):
        for measure, header in tables.items():
            rows = {f"{name} ({len(cases)})": measure(cases) for name, cases in sets.items()}
            rows["mean"] = np.mean(list(rows.values()), axis=0).tolist()
            lines = ([name, *(f"{value:.3f}" for value in row)] for name, row in rows.items())
            print_table(["set", *header.split(", ")], lines)
        if data:
            print_table(["wounds", "frames", "points off", "most"], wound_rows(data))
    set_threads(threads)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else None)
