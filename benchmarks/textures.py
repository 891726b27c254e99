"""`segment_textures` beside its peers. Usage: python -m benchmarks.textures [DATA]"""

import csv
import io
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from skimage.segmentation import felzenszwalb
from threadpoolctl import threadpool_limits

import texseg
from benchmarks import texture_sets as sets
from benchmarks.gabor import gabor_kmeans
from benchmarks.texture_scores import adjusted_rand, best_overlaps, covering
from benchmarks.texture_sets import Case
from benchmarks.timing import best_times, print_table, resized
from replication import samples
from replication.mosaics import compose, layout
from replication.scores import accuracy, label_means
from texseg import read_image, segment_textures
from texseg._core.compiled import thread_count

Rows = Iterator[list[object]]
VISIBLE = [3, 2, 1]  # Sentinel-2's red, green and blue


def means(results: Iterable[Sequence[float]], digits: int = 2) -> list[str]:
    return [f"{mean:.{digits}f}" for mean in np.mean(list(results), axis=0)]


def three_ways(case: Case) -> list[np.ndarray]:
    """Return the labels of the peer and ours with K given, and ours with K found."""
    count = len(set(np.unique(case.truths[0])) - {0})
    given = gabor_kmeans(case.image, count), segment_textures(case.image, count)
    return [*given, segment_textures(case.image)]


def real_rows(data: Path, folds: Sequence[int]) -> Rows:
    for name in ("pairs", "steel", "coating", "fray"):
        if cases := [case for fold in folds for case in sets.cases(data, name, fold)]:
            scores = ([adjusted_rand(x, c.truths[0]) for x in three_ways(c)] for c in cases)
            yield [name, len(cases), *means(scores)]


def as_jpeg(image: np.ndarray) -> np.ndarray:
    file = io.BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=90)
    return np.array(Image.open(file))


def photograph_row(cases: Sequence[Case]) -> list[object]:
    scores = []
    for image, truths in cases:
        labels, peer = segment_textures(image), felzenszwalb(image, 500, 0.8, 2000)
        agreements = (
            accuracy(segment_textures(image[1:, 1:]), labels[1:, 1:]),
            accuracy(segment_textures(image[:, ::-1]), labels[:, ::-1]),
            accuracy(segment_textures(as_jpeg(image)), labels),
        )
        coverings = covering(peer, truths), covering(labels, truths)
        scores.append([*coverings, labels.max() == 1, *(np.array(agreements) < 0.8)])
    return [len(cases), *means(scores)]


def wound_row(folder: Path) -> list[object]:
    """Take the smoother of two textures as open, and compare its share with the set's own."""
    errors = []
    for row in csv.DictReader((folder / "open.csv").read_text().splitlines()):
        image = read_image(folder / row["file"])
        labels = segment_textures(image, 2)
        roughness = label_means(labels, np.abs(np.gradient(image.astype(float), axis=1)))
        share = np.mean(labels == roughness[-2:].argmin() + 1)
        errors.append(100 * abs(share - float(row["share_open"])))
    return [len(errors), f"{np.median(errors):.0f}", sum(error > 20 for error in errors)]


def satellite_rows(data: Path) -> Rows:
    """Score each scene whole, and as a mean over cuts: one so small often tips to one region."""
    for file in sorted(data.glob("real/satellite/*.tif")):
        whole, [truth] = np.asarray(read_image(file)), sets.truths_of(file, "satellite")
        counts, scores = (None, len(set(np.unique(truth)) - {0})), []
        for top, left in np.ndindex(4, 4):
            image = whole[top:, left:]
            results = [segment_textures(image, count, channel_axis=-1) for count in counts]
            results += [segment_textures(image[..., VISIBLE], count) for count in counts]
            scores.append([adjusted_rand(labels, truth[top:, left:]) for labels in results])
        yield [file.stem, *means(scores[:1])]
        yield [f"{file.stem}, less 0 to 3 rows and columns", *means(scores)]


def mosaic_rows(named: dict[str, list[Case]]) -> Rows:
    for name, cases in named.items():
        scores = []
        for case in cases:
            results, [truth] = three_ways(case), case.truths
            scores.append([*(accuracy(x, truth) for x in results), results[2].max() == truth.max()])
        if scores:
            yield [name, len(cases), *means(scores, 3)]


def property_rows(textures: Sequence[np.ndarray]) -> Rows:
    """Count how often what should make a border does, and what should not does not."""

    def alone(name: str, images: Iterable[np.ndarray]) -> list[object]:
        right = [segment_textures(image).max() == 1 for image in images]
        return [f"One region: {name}", len(right), f"{np.mean(right):.0%}"]

    def found(name: str, images: Iterable[np.ndarray], truth: np.ndarray) -> list[object]:
        right = [best_overlaps(segment_textures(image), truth)[1] > 0.5 for image in images]
        return [f"Found: {name}", len(right), f"{np.mean(right):.0%}"]

    def lit(image: np.ndarray) -> list[np.ndarray]:
        y, x = np.indices(image.shape) / np.reshape(image.shape, (2, 1, 1)) - 0.5
        return [image * (1 + 0.5 * x), image * (1 - 0.8 * (x**2 + y**2))]

    rng, disc = np.random.default_rng(0), layout("curved", 256, 2)
    crops, inside = [compose([texture], np.ones_like(disc)) for texture in textures], disc == 2
    yield alone("one texture, whole and cut to 256²", [*textures, *crops])
    yield alone("one texture under a ramp or a vignette", (i for t in textures for i in lit(t)))
    noises = [gain * rng.normal(size=(side, side)) for side in (64, 256) for gain in (0, 1, 1)]
    yield alone("noise or flat", noises)
    small = 1 + (np.hypot(*(np.indices((512, 512)) - [[[220]], [[300]]])) < 25.6)
    pairs = [[ground, textures[i - shift]] for i, ground in enumerate(textures) for shift in (1, 3)]
    yield found("a disc a tenth of the image wide", (compose(p, small) for p in pairs), small)
    yield found("brighter by one deviation", (c + inside * c.std() for c in crops), disc)
    tint = inside[..., None] * np.array([10, -10, 0])
    yield found("redder by 10 levels of 255", (c[..., None] + tint for c in crops), disc)
    y, x = np.indices(disc.shape)
    angles = [angle + inside * np.pi / 6 for angle in rng.uniform(0, np.pi, len(textures))]
    stripes = [rng.normal(np.sin(0.8 * (x * np.cos(a) + y * np.sin(a))), 0.3) for a in angles]
    yield found("noisy stripes turned by 30°", stripes, disc)
    mosaics = [image for image, _ in sets.mosaics(textures, range(3000, 3000 + 2 * len(textures)))]
    alike = []
    for image in mosaics:
        large = segment_textures(resized(image, *np.multiply(image.shape, 2)))
        alike.append(accuracy(large[::2, ::2], segment_textures(image)) > 0.95)
    yield ["Same on 95% of pixels: a mosaic enlarged 2×", len(alike), f"{np.mean(alike):.0%}"]


def time_rows(repeats_by_side: dict[int, int]) -> Rows:
    textures, most = [sets.grey(name) for name in samples.SWATCHES[:5]], thread_count()
    for side, repeats in repeats_by_side.items():
        image = compose(textures, layout("slanted", side, len(textures)))
        for threads in sorted({1, most}):
            texseg.set_threads(threads)
            calls = {
                "ours": partial(segment_textures, image),
                "peer": partial(gabor_kmeans, image, len(textures), threads),
            }
            with threadpool_limits(threads):
                ours, peer = best_times(calls, repeats).values()
            times = f"{1e3 * ours:.0f}", f"{1e3 * peer:.0f}"
            yield [f"{side}²", threads, *times, f"{peer / ours:.1f}"]


def score_part(data: Path, part: str, folds: Sequence[int]) -> None:
    ways = ["images", "peer, K given", "K given", "K found"]
    print_table([f"ARI, {part}", *ways], real_rows(data, folds))
    if photographs := [case for fold in folds for case in sets.cases(data, "bsds500", fold)]:
        header = [f"BSDS500, {part}", "felzenszwalb", "covering", "one region"]
        print_table([*header, "crop", "flip", "JPEG"], [photograph_row(photographs)])
    named = {n: [c for f in folds for c in sets.cases(data, n, f)] for n in sets.PUBLISHED_MOSAICS}
    plates = [plate for fold in folds for plate in sets.plates(data, fold)]
    named["Brodatz plates"] = sets.mosaics(plates, range(2000, 2060))
    colours = [texture for fold in folds for texture in sets.colour_textures(data, fold)]
    named["colour textures"] = sets.mosaics(colours, range(2000, 2010))
    print_table([f"accuracy, {part}", *ways, "K right"], mosaic_rows(named))


def main(data: Path | None, quick: bool = False) -> None:
    sizes = {128: 1} if quick else {512: 15, 2048: 3}
    header = ["pixels", "threads", "ms, K found", "peer's ms, K given", "ratio"]
    print_table(header, time_rows(sizes))
    textures = sets.plates(data, sets.HELD_BACK) if data else []
    if data:
        score_part(data, "held back", [sets.HELD_BACK])
        score_part(data, "fitted on", sets.FITTED)
        if (data / "real/wounds").exists():
            header = ["wound frames", "median error, points", "over 20 points off"]
            print_table(header, [wound_row(data / "real/wounds")])
        header = ["ARI", "13 bands, K found", "K given", "3 visible, K found", "K given"]
        print_table(header, satellite_rows(data))
    if not textures:
        print("\nNo DATA/brodatz, so swatches that the rule was fitted on stand in.")
        textures = [sets.grey(name) for name in samples.SWATCHES[: 3 if quick else None]]
        named = {"swatches": sets.mosaics(textures, range(2000, 2001 if quick else 2030))}
        header = ["accuracy", "images", "peer, K given", "K given", "K found", "K right"]
        print_table(header, mosaic_rows(named))
    print_table(["with K found", "images", "right"], property_rows(textures))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else None)
