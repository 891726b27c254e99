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
from replication import samples, scores
from texseg import segment_strokes
from texseg._core.compiled import thread_count

Segmenter = Callable[[np.ndarray, int], np.ndarray]
Labelled = tuple[np.ndarray, list[np.ndarray]]  # a photograph, and people's segmentations of it
Rows = Iterator[list[object]]
COUNTS = (425, 1320)
EFFORTS = (1, 2, 3)
SCORES = {"PSNR": ".2f", "undersegmentation": ".4f", "recall": ".3f", "compactness": ".3f"}
VISIBLE = [3, 2, 1]  # Sentinel-2's red, green and blue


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


def labelled(file: Path) -> Labelled:
    people = loadmat(file.with_suffix(".mat"))["groundTruth"][0]
    return texseg.read_image(file), [person["Segmentation"][0, 0] for person in people]


def mean_scores(photos: list[Labelled], results: list[np.ndarray]) -> list[str]:
    rows: list[list] = [
        [
            scores.psnr(image, texseg.paint(image, labels)),
            np.mean([scores.undersegmentation(labels, truth) for truth in truths]),
            np.mean([scores.boundary_recall(labels, truth) for truth in truths]),
            scores.compactness(labels),
        ]
        for (image, truths), labels in zip(photos, results, strict=True)
    ]
    return list(map(format, np.mean(rows, axis=0), SCORES.values()))


def effort_rows(photos: list[Labelled]) -> Rows:
    for count in COUNTS:
        for effort in EFFORTS:
            calls = [partial(segment_strokes, image, count, effort=effort) for image, _ in photos]
            seconds = np.mean([best_times({"ours": call})["ours"] for call in calls])
            quality = mean_scores(photos, [call() for call in calls])
            yield [count, effort, *quality, f"{seconds * 1e3:.1f}"]


def peer_rows(photos: list[Labelled], peers: dict[str, Segmenter]) -> Rows:
    """Score each peer, and ours at that peer's count of 4-connected pieces, image by image."""
    images = [image for image, _ in photos]
    for count in COUNTS:
        for name, peer in peers.items():
            theirs = [label(peer(image, count).astype(int) + 1, connectivity=1) for image in images]
            counts = [labels.max() for labels in theirs]
            ours = list(map(segment_strokes, images, counts))
            pairs = zip(mean_scores(photos, ours), mean_scores(photos, theirs), strict=True)
            yield [name, f"{np.mean(counts):.0f}", *map(" / ".join, pairs)]


def time_rows(shapes: list[tuple[int, int]], peers: dict[str, Segmenter]) -> Rows:
    photo, cores = samples.photograph("coffee"), thread_count()
    for height, width in shapes:
        image, repeats = resized(photo, height, width), 20 if height < 500 else 3
        y, x = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]  # type: ignore[misc]
        slow = best_times({"slic": partial(slic, image, COUNTS[1])}, 1 if height > 500 else 3)
        for threads in sorted({1, cores}):
            texseg.set_threads(threads)
            calls = {"ours": partial(segment_strokes, image, COUNTS[1])}
            calls["mask"] = partial(calls["ours"], mask=np.hypot(y, x) < 0.9)
            calls["effort"] = partial(calls["ours"], effort=3)
            if "fast-slic" in peers:
                calls["fast-slic"] = partial(fast_slic, image, COUNTS[1])
            times = best_times(calls, repeats) | slow
            ratios = [
                f"{times[name] / times['ours']:.1f}" if name in times else "–"
                for name in ("fast-slic", "slic", "mask", "effort")
            ]
            yield [f"{height * width / 1e6:.2g}", threads, f"{times['ours'] * 1e3:.1f}", *ratios]


def satellite_rows(truth_files: list[Path]) -> Rows:
    """Name each stroke by its commonest land cover, and count the labelled pixels then right."""
    for file in truth_files:
        name, truth = file.stem.removesuffix("_truth"), texseg.read_image(file)
        image = np.asarray(texseg.read_image(file.with_name(f"{name}.tif")))
        right = [
            [
                scores.overlaps(segment_strokes(bands, count), truth)[:, 1:].max(axis=1).sum()
                for count in range(50, 401, 50)
            ]
            for bands in (image, image[..., VISIBLE])
        ]
        yield [name, *(f"{share:.3f}" for share in np.mean(right, axis=1) / np.sum(truth > 0))]


def grain_rows(photos: list[np.ndarray]) -> Rows:
    fields = [scores.grain_field(photo) for photo in photos]
    for count in COUNTS:
        errors = [
            [
                scores.axis_error(segment_strokes(photo, count, k2=k2, effort=effort), field)
                for photo, field in zip(photos, fields, strict=True)
            ]
            for k2, effort in [(0.9, 1), (0, 1), (0.9, 3)]
        ]
        yield [count, *(f"{error:.1f}" for error in np.mean(errors, axis=1))]


def main(data: Path | None, quick: bool = False) -> None:
    peers = installed_peers()
    if data:
        photos = [labelled(file) for file in sorted(data.glob("bsds500/*.jpg"))[1::2]]  # not tuned
        print_table(["segments", "effort", *SCORES, "ms"], effort_rows(photos))
        print_table(["ours / peer", "pieces", *SCORES], peer_rows(photos, peers))
        scenes = sorted(data.glob("real/satellite/*_truth.png"))
        print_table(["scene", "13 bands", "3 visible"], satellite_rows(scenes))
    else:
        print("\nNo DATA, so the scores on BSDS500 and on satellite scenes are left out.")
    portraits: list[Path | str] = [*sorted(data.glob("portraits/*.jpg"))] if data else []
    pictures = [samples.photograph(source) for source in portraits or ["chelsea"]]
    print_table(["segments", "axis error (°)", "with k2 = 0", "at effort 3"], grain_rows(pictures))
    shapes = [(64, 96)] if quick else [(321, 481), (1000, 1500), (3000, 4000)]
    header = ["megapixels", "threads", "ms", "fast-slic", "slic", "with a mask", "at effort 3"]
    print_table(header, time_rows(shapes, peers))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else None)
