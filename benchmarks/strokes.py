"""`segment_strokes` beside its peers. Usage: python -m benchmarks.strokes [DATA]"""

import importlib
import sys
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from skimage.measure import label
from skimage.segmentation import slic

import texseg
from benchmarks.timing import best_times, print_table, resized
from texseg._core.compiled import thread_count
from texseg.study import samples, scores

Segmenter = Callable[[np.ndarray, int], np.ndarray]
COUNTS = (400, 1200)


def fast_slic(image: np.ndarray, count: int) -> np.ndarray:
    kind = importlib.import_module("fast_slic.avx2").SlicAvx2
    return kind(num_components=count, num_threads=thread_count()).iterate(image)


def seeds(image: np.ndarray, count: int) -> np.ndarray:
    cv2 = importlib.import_module("cv2")
    engine = cv2.ximgproc.createSuperpixelSEEDS(image.shape[1], len(image), 3, count, 4)
    engine.iterate(cv2.cvtColor(image, cv2.COLOR_RGB2Lab), 4)
    return engine.getLabels()


def installed_peers() -> dict[str, Segmenter]:
    peers: dict[str, Segmenter] = {}
    for name, module, peer in [("fast-slic", "fast_slic", fast_slic), ("SEEDS", "cv2", seeds)]:
        if find_spec(module):
            peers[name] = peer
        else:
            print(f"\n{name} ({module}) is not installed, so it is left out; see `make peers`.")
    tuned = partial(slic, compactness=20, min_size_factor=0.1)
    return {**peers, "slic": slic, "slic, tuned": tuned}


def quality(image: np.ndarray, labels: np.ndarray, truths: list[np.ndarray]) -> list[float]:
    return [
        labels.max(),
        scores.psnr(image, texseg.paint(image, labels)),
        float(np.mean([scores.undersegmentation(labels, truth) for truth in truths])),
        float(np.mean([scores.boundary_recall(labels, truth) for truth in truths])),
        scores.compactness(labels),
    ]


def quality_rows(files: list[Path], peers: dict[str, Segmenter]) -> Iterator[list[object]]:
    """Score each peer, and ours at that peer's count of 4-connected pieces, image by image."""
    images = [texseg.read_image(file) for file in files]
    people = [loadmat(file.with_suffix(".mat"))["groundTruth"][0] for file in files]
    truths = [[person["Segmentation"][0, 0] for person in group] for group in people]
    for count in COUNTS:
        for name, peer in peers.items():
            results = []
            for image, truth in zip(images, truths, strict=True):
                theirs = label(peer(image, count).astype(int) + 1, connectivity=1)
                ours = texseg.segment_strokes(image, theirs.max())
                results.append([quality(image, labels, truth) for labels in (ours, theirs)])
            means = np.mean(results, axis=0).T
            pairs = [
                f"{a:.{d}f} / {b:.{d}f}" for (a, b), d in zip(means[1:], (2, 4, 3, 3), strict=True)
            ]
            yield [name, f"{means[0, 0]:.0f}", *pairs]


def time_rows(peers: dict[str, Segmenter]) -> Iterator[list[object]]:
    photo, cores = samples.photograph("coffee"), thread_count()
    for height, width in [(321, 481), (1000, 1500), (3000, 4000)]:
        image, repeats = resized(photo, height, width), 30 if height < 500 else 5
        y, x = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]  # type: ignore[misc]
        for count in COUNTS:
            slow = best_times({"slic": partial(slic, image, count)}, 1 if height > 500 else 3)
            for threads in sorted({1, cores}):
                texseg.set_threads(threads)
                calls = {"ours": partial(texseg.segment_strokes, image, count)}
                calls["mask"] = partial(calls["ours"], mask=np.hypot(y, x) < 0.9)
                if "fast-slic" in peers:
                    calls["fast-slic"] = partial(fast_slic, image, count)
                times = best_times(calls, repeats) | slow
                ours = times["ours"]
                ratios = [
                    f"{times[k] / ours:.1f}" if k in times else "–" for k in ("fast-slic", "slic")
                ]
                size = f"{height * width / 1e6:.2g}"
                yield [
                    size,
                    count,
                    threads,
                    f"{ours * 1e3:.1f}",
                    *ratios,
                    f"{times['mask'] / ours:.2f}",
                ]


def grain_rows(photos: list[np.ndarray]) -> Iterator[list[object]]:
    fields = [scores.grain_field(photo) for photo in photos]
    for count in (*COUNTS, None):
        errors = [
            [
                scores.axis_error(segment(photo, count), field)
                for photo, field in zip(photos, fields, strict=True)
            ]
            for segment in (texseg.segment_strokes, partial(texseg.segment_strokes, k2=0))
        ]
        ours, blind = np.mean(errors, axis=1)
        yield [count or "default", f"{ours:.1f}", f"{blind:.1f}", f"{1 - ours / blind:.0%}"]


def main(data: Path | None) -> None:
    peers = installed_peers()
    header = [
        "megapixels",
        "segments",
        "threads",
        "ms",
        "× fast-slic",
        "× slic",
        "time with a mask",
    ]
    print_table(header, time_rows(peers))
    files = sorted(data.glob("bsds500/*.jpg"))[1::2] if data else []  # the others were tuned on
    if files:
        header = ["ours / peer", "pieces", "PSNR", "undersegmentation", "recall", "compactness"]
        print_table(header, quality_rows(files, peers))
    else:
        print("\nNo DATA/bsds500, so quality is left out.")
    portraits: list[Path | str] = [*sorted(data.glob("portraits/*.jpg"))] if data else []
    photos = [samples.photograph(source) for source in portraits or ["astronaut", "chelsea"]]
    print_table(["segments", "axis error (°)", "with k2 = 0", "lower by"], grain_rows(photos))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else None)
