"""Speed of the published methods. Usage: python -m benchmarks.papers"""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from skimage.segmentation import slic

import texseg
from benchmarks.timing import best_times, print_table, resized
from texseg import papers
from texseg.study import samples, scores


def directional_rows() -> Iterator[list[object]]:
    for name in samples.PHOTOGRAPHS:
        photo = resized(samples.photograph(name), 512, 512)
        labels = papers.directional_kmeans(photo)
        longer = papers.Constants(max_passes=2 * papers.Constants().max_passes)
        doubled = papers.directional_kmeans(photo, constants=longer)
        gain = np.diff([scores.psnr(photo, texseg.paint(photo, x)) for x in (labels, doubled)])[0]
        ours, theirs = best_times(
            {
                "ours": partial(papers.directional_kmeans, photo),
                "slic": partial(slic, photo, int(labels.max())),
            }
        ).values()
        change = f"{gain:+.3f} dB, {doubled.max() / labels.max() - 1:+.1%}"
        yield [
            name,
            labels.max(),
            f"{ours * 1e3:.0f}",
            f"{theirs * 1e3:.0f}",
            f"{ours / theirs:.2f}",
            change,
        ]


def variance_rows() -> Iterator[list[object]]:
    mosaic = samples.mosaic(samples.SWATCHES[:6], "slanted", 4096)[0]
    for dtype in ("uint8", "float32", "float64"):
        image = mosaic.astype(dtype)
        ours, theirs = best_times(
            {
                "ours": partial(papers.variance_kmeans, image),
                "numpy": partial(image.reshape(256, 16, 256, 16).var, axis=(1, 3)),
            }
        ).values()
        found = papers.variance_kmeans(image).max()
        yield [dtype, found, f"{ours * 1e3:.1f}", f"{theirs * 1e3:.1f}", f"{ours / theirs:.2f}"]


def timed_speed_ups(textures: Sequence[str | Path]) -> Iterator[dict[str, object]]:
    """Time both methods at the paper's two settings, on one thread, with the true K."""
    threads = texseg.set_threads(1)
    for size, k in [(512, 6), (256, 4)]:
        for seed in range(10):
            chosen = [
                textures[i] for i in np.random.default_rng(seed).permutation(len(textures))[:k]
            ]
            image = samples.mosaic(chosen, "slanted", size, seed)[0].astype(np.uint8)
            calls = {
                "variance": partial(papers.variance_kmeans, image, n_textures=k),
                "gmrf": partial(papers.gmrf_kmeans, image, n_textures=k),
            }
            yield {"size": size, "seed": seed, **best_times(calls, 20)}
    texseg.set_threads(threads)


def speed_up_rows() -> Iterator[list[object]]:
    timings = list(timed_speed_ups(samples.SWATCHES))
    for size, k, iterations in [(512, 6, 20), (256, 4, 10)]:
        times = np.array([[t["variance"], t["gmrf"]] for t in timings if t["size"] == size])
        ours, gmrf = np.exp(np.log(times).mean(axis=0)) * 1e3
        counted = papers.speed_up(size, 16, k, iterations)
        yield [
            f"{size}², K = {k}",
            f"{ours:.2f}",
            f"{gmrf:.2f}",
            f"{gmrf / ours:.1f}",
            f"{counted:.2f}",
        ]


if __name__ == "__main__":
    header = [
        "512²",
        "segments",
        "directional_kmeans, ms",
        "slic, ms",
        "ratio",
        "with twice the cap",
    ]
    print_table(header, directional_rows())
    print_table(["4096²", "K", "variance_kmeans, ms", "NumPy var, ms", "ratio"], variance_rows())
    print_table(
        ["setting", "variance, ms", "GMRF, ms", "timed speed-up", "counted"], speed_up_rows()
    )
