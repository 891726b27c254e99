"""`segment_textures` beside its peers. Usage: python -m benchmarks.textures [DATA]"""

import csv
import io
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PIL import Image
from skimage.segmentation import felzenszwalb
from threadpoolctl import threadpool_limits

from benchmarks import texture_sets as sets
from benchmarks.fit_merging import LEFT_OUT
from benchmarks.gabor import gabor_kmeans
from benchmarks.texture_scenes import PLAIN, plain_scene
from benchmarks.texture_scores import adjusted_rand, best_overlaps, covering
from benchmarks.texture_sets import Case
from benchmarks.timing import best_times, print_table
from replication import samples
from replication.mosaics import compose, layout
from replication.scores import accuracy
from texseg import read_image, segment_textures, set_threads
from texseg.regions.merging import fitted_rule


def without(part: int | str, score: Callable, case: Case) -> list[float]:
    """Score a case by the rule that was fitted without a part of the data."""
    with patch("texseg.regions.fitted_rule", partial(fitted_rule, LEFT_OUT / f"{part}.json")):
        return score(*case)


def cross_validated(name: str, cases: Callable[[int], list[Case]], score: Callable) -> list:
    """Return a row of mean scores, each with its range over the folds."""
    folds = [[without(fold, score, case) for case in cases(fold)] for fold in sets.FOLDS]
    every, means = np.concatenate(folds), np.array([np.mean(fold, axis=0) for fold in folds])
    cells = zip(every.mean(axis=0), means.min(axis=0), means.max(axis=0), strict=True)
    return [name, len(every), *("{:.3f} ({:.2f}–{:.2f})".format(*cell) for cell in cells)]


def three_ways(measure: Callable, image: np.ndarray, truths: list[np.ndarray]) -> list[float]:
    """Score the peer and ours with K given, and ours with K found."""
    count = len(set(np.unique(truths[0])) - {0})
    results = gabor_kmeans(image, count), segment_textures(image, count), segment_textures(image)
    return [measure(labels, truths[0]) for labels in results]


def photograph_scores(image: np.ndarray, truths: list[np.ndarray]) -> list[float]:
    labels, peer, jpeg = segment_textures(image), felzenszwalb(image, 500, 0.8, 2000), io.BytesIO()
    Image.fromarray(image).save(jpeg, "JPEG", quality=90)
    changes = (lambda a: a[1:, 1:]), np.fliplr, (lambda a: a.swapaxes(0, 1))
    same = [accuracy(segment_textures(change(image)), change(labels)) for change in changes]
    same.append(accuracy(segment_textures(np.array(Image.open(jpeg))), labels))
    return [covering(peer, truths), covering(labels, truths), *np.less(same, 0.8)]


def one_texture_scores(plate: np.ndarray, _: list) -> list[float]:
    y, x = np.indices(plate.shape) / np.reshape(plate.shape, (2, 1, 1)) - 0.5
    images = plate, plate[:256, :256], plate * (1 + 0.5 * x), plate * (1 - 0.8 * (x**2 + y**2))
    return [segment_textures(image).max() == 1 for image in images]


def wound_row(folder: Path) -> list[object]:
    """Take the smoother of two textures as open, and compare its share with the set's own."""
    errors = []
    for row in csv.DictReader((folder / "open.csv").read_text().splitlines()):
        image = read_image(folder / row["file"])
        first, rough = segment_textures(image, 2) == 1, abs(np.gradient(np.float32(image), axis=1))
        share = np.mean(first == (rough[first].mean() < rough[~first].mean()))
        errors.append(100 * abs(share - float(row["share_open"])))
    return [len(errors), f"{np.median(errors):.0f}", sum(error > 20 for error in errors)]


def plain_row(family: str, count: int) -> list[object]:
    cases = (plain_scene(family, np.random.default_rng(1000 + seed)) for seed in range(count))
    results = [(segment_textures(image), truth) for image, [truth] in cases]
    found = sum(best_overlaps(labels, truth).min() > 0.5 for labels, truth in results)
    return [family, count, found, sum(labels.max() == 2 for labels, _ in results)]


def time_rows(images: dict[str, np.ndarray], repeats: int) -> Iterator[list[object]]:
    for name, image in images.items():
        for threads in (1, 2):
            before, peer = set_threads(threads), partial(gabor_kmeans, image, 5, threads)
            with threadpool_limits(threads):
                calls = {"ours": partial(segment_textures, image), "peer": peer}
                ours, theirs = best_times(calls, repeats).values()
            set_threads(before)
            yield [
                name,
                threads,
                f"{1e3 * ours:.0f}",
                f"{1e3 * theirs:.0f}",
                f"{theirs / ours:.1f}",
            ]


def print_scores(data: Path) -> None:
    def table(header: Sequence[str], score: Callable, named: dict) -> None:
        rows = (cross_validated(name, cases, score) for name, cases in named.items())
        print_table([header[0], "images", *header[1:]], rows)

    ways, ari = ["peer, K given", "K given", "K found"], partial(three_ways, adjusted_rand)
    real = {name: partial(sets.cases, data, name) for name in sets.REAL}
    photographs = {"BSDS500": real.pop("bsds500")}
    table(["ARI", *ways], ari, real)
    fields = {n: [c for fold in sets.FOLDS for c in real[n](fold)] for n in sets.FIELDS}
    rows = (
        [n, *np.mean([without("fields", ari, c) for c in fields[n]], 0).round(2)] for n in fields
    )
    print_table(["ARI, none of these fitted", *ways], rows)
    header = ["photographs", "felzenszwalb", "covering", "crop", "flip", "transposed", "JPEG 90"]
    table(header, photograph_scores, photographs)
    mosaics: dict = {name: partial(sets.cases, data, name) for name in sets.PUBLISHED_MOSAICS}
    mosaics["Brodatz"] = lambda fold: sets.mosaics(sets.plates(data, fold), fold, 20)
    mosaics["colour"] = lambda fold: sets.mosaics(sets.colour_textures(data, fold), fold, 4)
    table(["pixels right", *ways], partial(three_ways, accuracy), mosaics)
    plates = {"Brodatz": lambda fold: [Case(plate, []) for plate in sets.plates(data, fold)]}
    table(["one region", "whole", "256²", "ramp", "vignette"], one_texture_scores, plates)
    header = ["wound frames", "median error, points", "over 20 points off"]
    print_table(header, [wound_row(data / "real/wounds")])


def main(data: Path | None, quick: bool = False) -> None:
    textures, sides = [sets.grey(name) for name in samples.SWATCHES[:5]], (512, 2048)
    images = {
        f"{n}²": compose(textures, layout("slanted", n, 5)) for n in ([128] if quick else sides)
    }
    images |= {name: samples.photograph(name) for name in ([] if quick else samples.PHOTOGRAPHS)}
    header = ["image", "threads", "ms, K found", "peer's ms, K = 5", "ratio"]
    print_table(header, time_rows(images, 1 if quick else 5))
    header = ["plain difference", "images", "found", "two regions"]
    print_table(header, (plain_row(family, 1 if quick else 100) for family in PLAIN))
    if data:
        print_scores(data)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else None)
