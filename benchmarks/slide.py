"""A Zarr slide to a Zarr of labels, on Dask. Usage: python -m benchmarks.slide [GIGAPIXELS]"""

import resource
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster

import texseg
from benchmarks.scribbles import mosaic_cases
from benchmarks.timing import print_table

CHUNK = 2048  # pixels a side
EXAMPLE = 1000  # pixels a side; enough for the widest windows
LOCAL: dict = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


def stained(grey: np.ndarray) -> np.ndarray:
    return np.dstack([grey, grey // 2, 128 + grey // 2])


def seconds_and_peak() -> tuple[float, float]:
    """Return this process's CPU time, and its greatest resident size in GB."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return time.process_time(), peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def slide_rows(side: int, example_side: int, folder: Path) -> Iterator[list[object]]:
    grey, marks, _ = mosaic_cases(3, example_side)[2]
    model = texseg.fit_textures(stained(grey), marks)
    copies = da.tile(da.from_array(stained(grey)), (side // len(grey) + 1,) * 2 + (1,))
    copies[:side, :side].rechunk((CHUNK, CHUNK, 3)).to_zarr(folder / "slide.zarr")
    slide = da.from_zarr(folder / "slide.zarr")
    for workers in (1, 2):
        cluster = LocalCluster(n_workers=workers, threads_per_worker=1, memory_limit="2GB", **LOCAL)
        with cluster, Client(cluster) as client:
            client.run(texseg.set_threads, 1)
            start = time.perf_counter()
            model.predict(slide).to_zarr(folder / f"{workers}.zarr")
            seconds = time.perf_counter() - start
            cpu, peaks = zip(*client.run(seconds_and_peak).values(), strict=True)
        yield [f"{side}² RGB", workers, f"{seconds:.0f}", f"{sum(cpu):.0f}", f"{max(peaks):.2f}"]


def main(data: Path | None, quick: bool = False, gigapixels: float = 2) -> None:
    """The slide is made of the project's own swatches, so `data` is not read."""
    sides = (600, 96) if quick else (int(np.ceil((1e9 * gigapixels) ** 0.5)), EXAMPLE)
    with TemporaryDirectory() as folder:
        header = ["slide", "workers", "seconds", "workers' CPU seconds", "GB, largest worker"]
        print_table(header, slide_rows(*sides, Path(folder)))


if __name__ == "__main__":
    main(None, gigapixels=float(sys.argv[1]) if len(sys.argv) > 1 else 2)
