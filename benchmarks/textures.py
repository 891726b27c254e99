"""`segment_textures` beside Gabor + K-means. Usage: python -m benchmarks.textures [DATA]"""

import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

import texseg
from benchmarks.gabor import gabor_kmeans
from benchmarks.timing import best_times, print_table, resized
from texseg import read_image, segment_textures
from texseg._core.compiled import thread_count
from texseg.study import samples
from texseg.study.mosaics import compose, layout
from texseg.study.random_mosaics import EVEN_PLATES, SEEDS, part_of, random_mosaic
from texseg.study.scores import accuracy

Mosaic = tuple[np.ndarray, np.ndarray]  # an image and its truth


def with_truth(image: Path, truth: Path) -> Mosaic:
    values = np.array(Image.open(truth))
    labels = np.unique(values, return_inverse=True)[1].reshape(values.shape) + 1
    return read_image(image), labels


def grey(path: Path | str) -> np.ndarray:
    return np.rint(samples.texture(path)).astype(np.uint8)


def even_plates(data: Path | None, part: str) -> list[np.ndarray]:
    files = [data / f"brodatz/D{n}.gif" for n in part_of(EVEN_PLATES, part)] if data else []
    return [grey(file) for file in files if file.exists()]


def mosaics_of(textures: Sequence[np.ndarray], part: str, count: int = 100) -> list[Mosaic]:
    return [random_mosaic(textures, seed) for seed in SEEDS[part][:count] if len(textures) > 1]


def data_sets(data: Path | None, part: str) -> Iterator[tuple[str, list[Mosaic]]]:
    def files(pattern: str) -> Sequence[Path]:
        return part_of(sorted(data.glob(pattern)), part) if data else []

    yield "Outex", [with_truth(f, f.with_stem("gt")) for f in files("outex/[0-9]*.png")]
    randen = files("randen/*_img.png")
    yield "Randen", [with_truth(f, f.with_stem(f.stem.replace("_img", "_gt"))) for f in randen]
    yield "Brodatz mosaics", mosaics_of(even_plates(data, part), part)
    colours = sorted(data.glob("colour/*.png")) if data else []
    swatches = [samples.photograph(f) for f in colours if "meadow" not in f.name]  # a landscape
    yield "Colour mosaics", mosaics_of(part_of(swatches, part), part, 20)
    if part == "held-out":
        yield "Mosaics of data/", mosaics_of([grey(name) for name in samples.SWATCHES], part, 30)


def score_rows(data: Path | None, part: str) -> Iterator[list[object]]:
    for name, mosaics in data_sets(data, part):
        results = []
        for image, truth in mosaics:
            count, found = int(truth.max()), segment_textures(image)
            given = gabor_kmeans(image, count), segment_textures(image, count)
            results.append([*(accuracy(x, truth) for x in (*given, found)), found.max() == count])
        if results:
            *means, right = np.mean(results, axis=0)
            yield [name, len(results), *(f"{mean:.3f}" for mean in means), f"{right:.0%}"]
        else:
            yield [name, "not in DATA", "", "", "", ""]


def property_rows(textures: Sequence[np.ndarray]) -> Iterator[list[object]]:
    """Score what should make a border and what should not, always with K found."""

    def row(name: str, mosaics: Iterable[Mosaic]) -> list[object]:
        pairs = [(segment_textures(image), truth) for image, truth in mosaics]
        right = np.mean([labels.max() == truth.max() for labels, truth in pairs])
        return [name, len(pairs), f"{np.mean([accuracy(*p) for p in pairs]):.3f}", f"{right:.0%}"]

    def alone(images: Iterable[np.ndarray]) -> list[Mosaic]:
        return [(image, np.ones(image.shape[:2], int)) for image in images]

    def lit(image: np.ndarray) -> list[np.ndarray]:
        y, x = np.indices(image.shape) / np.reshape(image.shape, (2, 1, 1)) - 0.5
        return [image * (1 + 0.5 * x), image * (1 - 0.8 * (x**2 + y**2))]

    rng, disc = np.random.default_rng(SEEDS["held-out"][0]), layout("curved", 256, 2)
    crops = [compose([texture], np.ones_like(disc)) for texture in textures]
    inside = disc == 2
    yield row("One texture, whole and 256²", alone([*textures, *crops]))
    yield row("One texture, lit by a ramp or vignette", alone(i for t in textures for i in lit(t)))
    sides = (64, 128, 256, 512, 1024)
    yield row("Noise or flat", alone(g * rng.normal(size=(n, n)) for n in sides for g in (0, 1, 1)))
    yield row("Brighter by one deviation", [(c + inside * c.std(), disc) for c in crops])
    tint = inside[..., None] * np.array([10, -10, 0])
    yield row("Redder by 10 levels", [(c[..., None] + tint, disc) for c in crops])
    y, x = np.indices(disc.shape)
    angles = [angle + inside * np.pi / 6 for angle in rng.uniform(0, np.pi, 10)]
    stripes = [np.sin(0.8 * (x * np.cos(a) + y * np.sin(a))) for a in angles]
    yield row("Noisy stripes turned by 30°", [(rng.normal(s, 0.3), disc) for s in stripes])
    small = [image for image, _ in mosaics_of(textures, "held-out", 40) if len(image) <= 512]
    for zoom in (2, 4):
        large = [resized(image, zoom * len(image), zoom * image.shape[1]) for image in small]
        truths = [segment_textures(image).repeat(zoom, 0).repeat(zoom, 1) for image in small]
        name = f"Mosaic enlarged {zoom}×, against its own result"
        yield row(name, zip(large, truths, strict=True))


def time_rows() -> Iterator[list[object]]:
    textures, most = [grey(name) for name in samples.SWATCHES[:5]], thread_count()
    for side, repeats in ((512, 15), (2048, 3)):
        image = compose(textures, layout("slanted", side, len(textures)))
        for threads in sorted({1, most}):
            texseg.set_threads(threads)
            calls = {
                "ours": partial(segment_textures, image),
                "peer": partial(gabor_kmeans, image, len(textures), threads),
            }
            with threadpool_limits(threads):
                ours, peer = best_times(calls, repeats).values()
            yield [
                f"{side}²",
                threads,
                f"{1e3 * ours:.0f}",
                f"{1e3 * peer:.0f}",
                f"{peer / ours:.1f}",
            ]


def main(data: Path | None) -> None:
    print_table(["pixels", "threads", "ms, K found", "peer's ms, K given", "ratio"], time_rows())
    for part in ("held-out", "tuning") if data else ("held-out",):
        header = [part, "images", "peer, K given", "K given", "K found", "K right"]
        print_table(header, score_rows(data, part))
    plates = even_plates(data, "held-out")
    if not plates:
        print("\nNo DATA/brodatz, so the swatches in data/ stand in for its plates.")
    textures = plates or [grey(name) for name in samples.SWATCHES]
    print_table(["K found", "images", "accuracy", "K right"], property_rows(textures))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else None)
