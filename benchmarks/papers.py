"""Speed of the directional method as published. Usage: python -m benchmarks.papers"""

from functools import partial
from pathlib import Path

import numpy as np
from skimage.segmentation import slic

import texseg
from benchmarks.timing import best_times, print_table, resized
from replication import samples
from texseg import papers

NOISE = 30  # σ, in grey levels of 255


def on_one_thread(image: np.ndarray) -> None:
    threads = texseg.set_threads(1)
    papers.directional_kmeans(image)
    texseg.set_threads(threads)


def directional_row(name: str, side: int, noise: float, repeats: int) -> list[object]:
    """Time a photograph with noise, beside `slic` at the clean one's count on the clean one."""
    clean = resized(samples.photograph(name), side, side)
    photo = np.random.default_rng(0).normal(clean, noise).round().clip(0, 255).astype(np.uint8)
    calls = {
        "slic": partial(slic, clean, int(papers.directional_kmeans(clean).max())),
        "ours": partial(papers.directional_kmeans, photo),
        "one thread": partial(on_one_thread, photo),
    }
    theirs, ours, alone = best_times(calls, repeats).values()
    times = f"{ours * 1e3:.0f}", f"{theirs * 1e3:.0f}", f"{ours / theirs:.2f}"
    return [f"{name}, {side}²", noise, calls["ours"]().max(), *times, f"{alone / theirs:.2f}"]


def main(data: Path | None, quick: bool = False) -> None:
    """Print the table. It needs no `data`."""
    names = samples.PHOTOGRAPHS[:1] if quick else samples.PHOTOGRAPHS
    side, repeats = (64, 1) if quick else (512, 3)
    cases = [(name, *case) for case in [(side, 0), (side // 2, NOISE)] for name in names]
    print_table(
        ["image", "noise", "segments", "ms", "slic, ms", "ratio", "on one thread"],
        (directional_row(*case, repeats) for case in cases),
    )


if __name__ == "__main__":
    main(None)
