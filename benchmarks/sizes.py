"""Time and memory of every public function and widget, small and large, and the time to start.

Usage: python -m benchmarks.sizes [--huge], which adds 100 megapixels and some minutes.
Memory is read from /proc, so it is given on Linux only.
"""

import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from os import environ
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tifffile
from PIL import Image

import texseg
from benchmarks.timing import best_times, print_table, resized
from replication import samples
from texseg import papers
from texseg.app import batch
from texseg.app.results import Source
from texseg.app.saving import save
from texseg.app.sketchpad import Sketchpad
from texseg.app.workbench import Workbench

SHAPES = [(250, 250), (1000, 1000), (4000, 6000)]
HUGE = (10_000, 10_000)
QUICK_SHAPES = [(100, 150)]
TILE = 1000  # a larger image repeats the photograph, so that its detail stays as fine
REPEATED_BELOW = 0.5  # seconds: a shorter call is timed again, and its best time counts
STATUS = Path("/proc/self/status")
Call = Callable[[], object]


def marks(image: np.ndarray) -> np.ndarray:
    """Return a short scribble for each of three classes."""
    scribbles = np.zeros(image.shape[:2], np.uint8)
    side = min(len(image), image.shape[1], TILE) // 10
    for number in (1, 2, 3):
        scribbles[4 * side : 6 * side, 3 * side * number :][:, :3] = number
    return scribbles


def plain(function: Callable[..., object], **options: Any) -> Callable[[np.ndarray], Call]:
    return lambda image: partial(function, image, **options)


def on_strokes(function: Callable[..., object]) -> Callable[[np.ndarray], Call]:
    return lambda image: partial(function, image, texseg.segment_strokes(image))


def prediction(image: np.ndarray) -> Call:
    example = image[:TILE, :TILE]
    return partial(texseg.fit_textures(example, marks(example)).predict, image)


def reading(image: np.ndarray) -> Call:
    file = tempfile.NamedTemporaryFile()  # removed with the call that holds it
    Image.fromarray(image).save(file.name, "jpeg", quality=90)
    return lambda: texseg.read_image(file.name)


def reading_frames(image: np.ndarray) -> Call:
    file = tempfile.NamedTemporaryFile()
    tifffile.imwrite(file.name, np.stack([image, image]), photometric="rgb")
    return lambda: next(texseg.read_frames(file.name))


def redrawing(image: np.ndarray) -> Call:
    return Workbench(batch.Recipe().apply(Source("a", image)), batch.Recipe()).segment


def saving(image: np.ndarray) -> Call:
    result, folder = batch.Recipe().apply(Source("a", image)), tempfile.TemporaryDirectory()
    return lambda: save(result, folder.name)


# Each entry takes the image, prepares the other arguments, and returns the call to be timed.
CALLS: dict[str, Callable[[np.ndarray], Call]] = {
    "segment_textures": plain(texseg.segment_textures),
    "segment_textures(scribbles=)": lambda image: partial(
        texseg.segment_textures, image, scribbles=marks(image)
    ),
    "fit_textures": lambda image: partial(texseg.fit_textures, image, marks(image)),
    "model.predict": prediction,
    "segment_strokes": plain(texseg.segment_strokes),
    "segment_strokes(effort=3)": plain(texseg.segment_strokes, effort=3),
    "papers.variance_kmeans": plain(papers.variance_kmeans),
    "papers.gmrf_kmeans": plain(papers.gmrf_kmeans, n_textures=4),
    "papers.directional_kmeans": plain(papers.directional_kmeans),
    "paint": on_strokes(texseg.paint),
    "paint_svg": on_strokes(texseg.paint_svg),
    "stroke_table": on_strokes(texseg.stroke_table),
    "texture_table": on_strokes(texseg.texture_table),
    "read_image": reading,
    "read_frames": reading_frames,
    "workbench: redraw": redrawing,
    "workbench: save": saving,
    "sketchpad: redraw": lambda image: Sketchpad(Source("a", image), marks(image)).segment,
}
FIRST_CALLS = {
    "segment_textures": "segment_textures(image)",
    "fit_textures": "fit_textures(image, n_textures=2).predict(image)",
    "segment_strokes": "segment_strokes(image)",
    "papers.variance_kmeans": "papers.variance_kmeans(image)",
    "papers.gmrf_kmeans": "papers.gmrf_kmeans(image, n_textures=4)",
    "papers.directional_kmeans": "papers.directional_kmeans(image)",
}


class Cost(NamedTuple):
    seconds: float
    peak: int  # bytes, beyond those in use before the call
    wait: float  # the longest stretch in which Python could take no signal


def photograph(height: int, width: int) -> np.ndarray:
    tile = resized(samples.photograph("coffee"), min(height, TILE), min(width, TILE))
    return np.tile(tile, (height // tile.shape[0], width // tile.shape[1], 1))


def resident(field: str) -> int:
    status = STATUS.read_text() if STATUS.exists() else f"{field}: 0"
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", status)[0])


def cost_of(call: Call) -> Cost:
    if STATUS.exists():
        STATUS.with_name("clear_refs").write_text("5")  # resets the peak
    before, ticks = resident("VmRSS"), [time.perf_counter()]
    signal.signal(signal.SIGALRM, lambda *_: ticks.append(time.perf_counter()))
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    call()
    signal.setitimer(signal.ITIMER_REAL, 0)
    ticks.append(time.perf_counter())
    peak, seconds = resident("VmHWM") - before, ticks[-1] - ticks[0]
    if seconds < REPEATED_BELOW:
        seconds = min(seconds, best_times({"again": call}, 3)["again"])
    return Cost(seconds, peak, float(np.diff(ticks).max()))


def size_row(name: str, shapes: Sequence[tuple[int, int]]) -> list[str]:
    """Time a function at each size. Its memory and its wait are those at the last."""
    CALLS[name](photograph(*shapes[0]))()  # loads the kernels
    costs = [cost_of(CALLS[name](photograph(*shape))) for shape in shapes]
    memory = f"{costs[-1].peak / np.prod(shapes[-1]):.0f}" if STATUS.exists() else "not measured"
    times = [f"{1000 * cost.seconds:,.{int(cost.seconds < 0.01)}f}" for cost in costs]
    return [f"`{name}`", *times, memory, f"{costs[-1].wait:.2f}"]


def size_rows(shapes: Sequence[tuple[int, int]]) -> Iterator[list[str]]:
    """Give each function a new process, where no memory is left over from another."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        yield from fresh.map(partial(size_row, shapes=shapes), CALLS)


def start_row(name: str, calls: Sequence[str]) -> list[str]:
    """Time a new process that makes some calls, with an empty cache and then with a full one."""
    read = f"image = read_image({str(samples.DATA / 'rocks.png')!r})"
    command = [sys.executable, "-c", "; ".join(["from texseg import *", read, *calls])]
    with tempfile.TemporaryDirectory() as cache:
        run = partial(subprocess.run, command, env=environ | {"NUMBA_CACHE_DIR": cache}, check=True)
        return [
            name,
            *(f"{seconds:.2f}" for seconds in best_times({"cold": run, "warm": run}, 1).values()),
        ]


def main(data: Path | None, quick: bool = False, huge: bool = False) -> None:
    """Print both tables. They need no `data`."""
    starts: dict[str, list[str]] = {"import, and read an image": []}
    if not quick:
        starts |= {f"`{name}`": [call] for name, call in FIRST_CALLS.items()}
        starts["all of these"] = list(FIRST_CALLS.values())
    header = ["new process", "cold cache, s", "warm cache, s"]
    print_table(header, (start_row(name, calls) for name, calls in starts.items()))
    shapes = QUICK_SHAPES if quick else SHAPES + [HUGE] * huge
    sizes = [f"{height * width / 1e6:.3g} MP, ms" for height, width in shapes]
    rows = (size_row(name, shapes) for name in CALLS) if quick else size_rows(shapes)
    print_table(["function", *sizes, "bytes a pixel", "longest wait for Ctrl-C, s"], rows)


if __name__ == "__main__":
    main(None, huge="--huge" in sys.argv)
