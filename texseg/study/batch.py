"""Segment files, and save the results without overwriting anything."""

import csv
import inspect
import itertools
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from PIL import Image

import texseg
from texseg.study import samples

METHODS: dict[str, Callable[..., np.ndarray]] = {
    "strokes": texseg.segment_strokes,
    "textures": texseg.segment_textures,
    "directional": texseg.papers.directional_kmeans,
    "variance": texseg.papers.variance_kmeans,
    "gmrf": texseg.papers.gmrf_kmeans,
}


def option_names(method: str) -> list[str]:
    """Return the names of a method's options."""
    if method not in METHODS:
        raise ValueError(f"method={method!r} is not possible; give one of {list(METHODS)}.")
    return list(inspect.signature(METHODS[method]).parameters)[1:]


def checked_options(method: str, **options: Any) -> dict[str, Any]:
    """Return the options that are set, if they are the method's and all that it needs."""
    names, given = option_names(method), {k: v for k, v in options.items() if v is not None}
    if foreign := sorted(given.keys() - names):
        raise ValueError(f"method={method!r} does not take {foreign}; leave them at None.")
    if method == "gmrf" and "n_textures" not in given:
        raise ValueError("method='gmrf' cannot find the number of textures; set n_textures.")
    return given


def sources(source: str | Path) -> list[str | Path]:
    """Return the images of a folder, or else the one name or path."""
    folder = Path(str(source)).expanduser()
    if not folder.is_dir():
        return [str(source)]
    files = samples.image_files(folder)
    for other in sorted(set(folder.iterdir()).difference(files)):
        if other.name[0] != ".":
            print(f"Skipped {other.name}: {'a folder' if other.is_dir() else 'no image ending'}")
    if not files:
        raise ValueError(f"{folder} holds no file that ends in one of {sorted(samples.ENDINGS)}.")
    return list(files)


def run(
    files: Sequence[str | Path], output: str | Path, method: str, options: Mapping[str, Any]
) -> dict[str, str]:
    """Segment and save each file. Return those that failed, with the reasons."""
    failures = {}
    for number, file in enumerate(files, start=1):
        name = Path(file).name
        print(f"[{number}/{len(files)}] {name}: ", end="")
        try:
            image = samples.picture(file)
            labels = METHODS[method](image, **options)
            print(f"{labels.max()} segments in {save(image, labels, output, name)}", flush=True)
        except (ValueError, OSError, MemoryError) as error:
            failures[name] = str(error)
            print(f"FAILED. {error}", flush=True)
    print(f"{len(files) - len(failures)} of {len(files)} saved.")
    for name, reason in failures.items():  # to the terminal too, where papermill hides the above
        print(f"Not saved: {name}. {reason}", file=sys.__stderr__, flush=True)
    return failures


def new_folder(output: str | Path, name: str) -> Path:
    """Create a folder for a file's results: a_png for a.png, then a_png-2, and so on."""
    parent, stem = Path(str(output)).expanduser(), Path(name).name.replace(".", "_")
    parent.mkdir(parents=True, exist_ok=True)
    for number in itertools.count(1):
        folder = parent / (stem if number == 1 else f"{stem}-{number}")
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        break
    return folder


def save(image: np.ndarray, labels: np.ndarray, output: str | Path, name: str) -> Path:
    """Write labels, painting, SVG and table into a new folder, and return it."""
    folder = new_folder(output, name)
    try:
        tifffile.imwrite(
            folder / "labels.tif", labels, photometric="minisblack", compression="zlib"
        )
        painting = texseg.paint(image, labels)
        if painting.dtype in (np.uint8, bool):
            Image.fromarray(painting).save(folder / "painting.png", compress_level=3)
        else:
            kind = "rgb" if painting.ndim == 3 else "minisblack"
            tifffile.imwrite(
                folder / "painting.tif", painting, photometric=kind, compression="zlib"
            )
        (folder / "painting.svg").write_text(texseg.paint_svg(image, labels), "utf-8")
        table = texseg.stroke_table(image, labels)
        with (folder / "table.csv").open("w", newline="") as stream:
            rows = zip(*(column.round(4).tolist() for column in table.values()), strict=True)
            csv.writer(stream).writerows(itertools.chain([list(table)], rows))
    except BaseException:  # leave no half result that looks whole
        shutil.rmtree(folder)
        raise
    return folder
