"""Time and memory from 1 to 100 megapixels, and the time to start.

Usage: python -m benchmarks.sizes. Memory is read from /proc, so it needs Linux.
"""

import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from os import environ
from pathlib import Path

import numpy as np

import texseg
from benchmarks.timing import print_table, resized
from texseg import papers
from texseg.study import samples

SHAPES = [(1000, 1000), (4000, 6000), (10_000, 10_000)]
SEGMENTERS: dict[str, Callable[..., object]] = {
    "segment_textures": texseg.segment_textures,
    "segment_strokes": texseg.segment_strokes,
    "papers.variance_kmeans": papers.variance_kmeans,
    "papers.gmrf_kmeans": partial(papers.gmrf_kmeans, n_textures=4),
    "papers.directional_kmeans": papers.directional_kmeans,
}
PAINTERS = ("paint", "stroke_table", "paint_svg")


def resident(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def measure(name: str, height: int, width: int) -> tuple[float, float, float]:
    """Return seconds, peak bytes a pixel beyond the input, and the longest wait for a signal."""
    tile = resized(samples.photograph("coffee"), 1000, 1000)
    for image in (tile[:200, :200].copy(), np.tile(tile, (height // 1000, width // 1000, 1))):
        if name in PAINTERS:
            call = partial(getattr(texseg, name), image, texseg.segment_strokes(image))
        else:
            call = partial(SEGMENTERS[name], image)
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        before, ticks = resident("VmRSS"), [time.perf_counter()]
        signal.signal(signal.SIGALRM, lambda *_, ticks=ticks: ticks.append(time.perf_counter()))
        signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
        call()
        signal.setitimer(signal.ITIMER_REAL, 0)
        ticks.append(time.perf_counter())
    return (
        ticks[-1] - ticks[0],
        (resident("VmHWM") - before) / (height * width),
        np.diff(ticks).max(),
    )


def size_rows() -> Iterator[list[object]]:
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        for name in [*SEGMENTERS, *PAINTERS]:
            results = [min(fresh.map(measure, [name] * 2, [h] * 2, [w] * 2)) for h, w in SHAPES]
            cells = [f"{seconds:.2g} s, {memory:.0f} B" for seconds, memory, _ in results]
            yield [f"`{name}`", *cells, f"{results[-1][2]:.2f} s"]


def start_rows() -> Iterator[list[object]]:
    """Time new processes: the import, and with it a first call from an empty and a full cache."""
    image = f"texseg.read_image({str(samples.DATA / 'rocks.png')!r})"
    calls = {
        name: f"texseg.{name}({image}{', n_textures=4' * ('gmrf' in name)})" for name in SEGMENTERS
    }
    for name, call in {"import texseg": "", **calls}.items():
        with tempfile.TemporaryDirectory() as cache:
            times = []
            for _ in range(2):
                start = time.perf_counter()
                command = [sys.executable, "-c", f"import texseg; {call}"]
                subprocess.run(command, env=environ | {"NUMBA_CACHE_DIR": cache}, check=True)
                times.append(f"{time.perf_counter() - start:.2f} s")
        yield [f"`{name}`", *times]


if __name__ == "__main__":
    print_table(["new process", "cold cache", "warm cache"], start_rows())
    if sys.platform == "linux":
        print_table(["", "1 MP", "24 MP", "100 MP", "longest wait for Ctrl-C"], size_rows())
    else:
        print("\nSizes are left out: their memory is measured on Linux only.")
