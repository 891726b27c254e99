"""Write results so that nothing is overwritten, and nothing unfinished has a final name."""

import csv
import errno
import itertools
import json
import math
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from PIL import Image

import texseg
from texseg._core.image import Bands, in_any_band, take_apart
from texseg._core.tones import picture_range, value_ranges
from texseg.app.headers import TIFF_UNITS, Header, Tags
from texseg.app.results import Result
from texseg.io.tiff import ORIENTATION, upright

UNDO_TURN = {6: 8, 8: 6}  # every other orientation undoes itself


def save(result: Result, output: str | Path, value_range: Any = None) -> Path:
    """Write one result into a new folder, a_png for a.png, and return that."""
    with draft(output, result.source.name.replace(".", "_")) as folder:
        write_frame(folder, result, result.source.header._replace(stack=(1, 1)), value_range)
        return publish(folder)


def write_frame(folder: Path, result: Result, header: Header, value_range: Any) -> None:
    """Add a frame to the labels and the table, and write its pictures."""
    image, labels, frame = result.source.image, result.labels, result.source.frame
    folder.mkdir(exist_ok=True)
    overlay, painting = numbered("overlay", frame), numbered("painting", frame)
    write_labels(folder / "labels.tif", labels, header)
    write_picture(folder, overlay, result.over(result.source.rgba), {})
    write_picture(folder, painting, texseg.paint(image, labels), header.georeference)
    svg = texseg.paint_svg(image, labels, value_range=value_range)
    (folder / f"{painting}.svg").write_text(svg, "utf-8")
    try:
        table = texseg.stroke_table(image, labels, value_range=value_range)
    except ValueError:  # the type states no range, so take that of the SVG
        shown = value_ranges(take_apart(image, None, None)[0], picture_range)
        table = texseg.stroke_table(image, labels, value_range=shown)
    if header.stack != (1, 1):
        table["frame"] = np.full(len(table["label"]), frame)
    append_csv(folder / "table.csv", table, zip(*map(rounded, table.values()), strict=True))


def numbered(stem: str, number: int) -> str:
    """Return a, a-2, a-3 and so on."""
    return f"{stem}-{number}" if number > 1 else stem


def save_bytes(content: bytes, output: str | Path, name: str) -> Path:
    """Write a new file, and return its path."""
    with draft(output, name) as file:
        file.write_bytes(content)
        return publish(file)


@contextmanager
def draft(output: str | Path, name: str) -> Iterator[Path]:
    """Give a path to write to, in a hidden folder under `output` that is removed afterwards."""
    folder = Path(output).expanduser().absolute()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        hidden = tempfile.TemporaryDirectory(prefix=".unfinished-", dir=folder)
    except OSError as error:
        cause = "it is a file" if folder.is_file() else error.strerror
        raise OSError(f"Nothing can be written to {folder} ({cause}); name another.") from None
    with hidden:
        yield Path(hidden.name) / name


def publish(finished: Path) -> Path:
    """Move a draft, in one step, to the first free name of a, a-2, a-3 and so on."""
    for number in itertools.count(1):
        target = finished.parents[1] / (numbered(finished.stem, number) + finished.suffix)
        try:
            if finished.is_file():
                target.touch(exist_ok=False)  # a file is renamed over any other, so claim the name
            elif target.exists():
                continue
            finished.replace(target)
            break
        except OSError as error:  # another run may have taken the name just now
            if error.errno not in (errno.EEXIST, errno.ENOTEMPTY):
                raise
    return target


def write_labels(file: Path, labels: np.ndarray, header: Header) -> None:
    """Add a page. A unit that TIFF lacks, and the shape of a stack, are stated as ImageJ does."""
    unit = next((code for code, name in TIFF_UNITS.items() if name == header.unit), 1)
    named: Any = {"unit": json.dumps(header.unit)[1:-1]} if header.resolution else {}
    options: Any = {"resolution": header.resolution, "resolutionunit": unit}
    if not file.exists() and (header.stack != (1, 1) or (named and unit == 1)):
        shape = (*header.stack, *labels.shape)
        options["description"] = tifffile.imagej_description(shape, "TZYX", **named, **header.steps)
    write_tiff(file, labels, header.georeference, math.prod(header.stack), **options)


def write_picture(folder: Path, stem: str, picture: np.ndarray, tags: Tags) -> None:
    """Write an 8-bit picture as PNG, and anything else as TIFF, with its values and its mask."""
    pixels = np.ma.getdata(picture)
    if pixels.dtype not in (np.uint8, bool) or isinstance(pixels, Bands):
        write_tiff(folder / f"{stem}.tif", picture, tags)
        return
    png = Image.fromarray(pixels)
    if np.ma.is_masked(picture):
        rgba = np.array(png.convert("RGBA"))
        rgba[masked_pixels(picture)] = 0
        png = Image.fromarray(rgba)
    png.save(folder / f"{stem}.png", compress_level=1)


def write_tiff(file: Path, array: np.ndarray, tags: Tags, pages: int = 1, **options: Any) -> None:
    """Add one of `pages` arrays to a file, so that `read_image` and a GIS read it back as it is."""
    if ORIENTATION in tags:  # a GIS ignores this tag, so the rows must lie as in the scene's file
        turn = tags[ORIENTATION][3]
        array = upright(array, UNDO_TURN.get(turn, turn))
    pixels = np.ma.getdata(array)
    is_colour = pixels.ndim == 3 and not isinstance(pixels, Bands)
    with tifffile.TiffWriter(file, bigtiff=pages * pixels.nbytes > 2**31, append="force") as tiff:
        tiff.write(
            pixels,
            photometric="rgb" if is_colour else "minisblack",
            planarconfig="contig" if pixels.ndim == 3 else None,
            extratags=list(tags.values()),
            compression="zlib",
            metadata=None,
            **options,
        )
        if np.ma.is_masked(array):
            tiff.write(~masked_pixels(array), photometric="mask", subfiletype=4, metadata=None)


def masked_pixels(array: np.ndarray) -> np.ndarray:
    """Return the pixels that are masked in any band."""
    return in_any_band(np.atleast_3d(np.ma.getmaskarray(array)))


def append_csv(file: Path, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Add rows to a table in UTF-8, after the header if they are its first."""
    with file.open("a", newline="", encoding="utf-8", errors="backslashreplace") as stream:
        csv.writer(stream).writerows(itertools.chain([] if stream.tell() else [header], rows))


def rounded(column: np.ndarray) -> list[float]:
    """Keep four decimals, or four digits of a column whose values are all small."""
    largest = float(np.nanmax(np.abs(column), initial=0)) or 1
    return column.round(max(4, 3 - math.floor(math.log10(largest)))).tolist()


def inert(name: str) -> str:
    """Return a name, as ./name if a spreadsheet would take it for a formula."""
    return f"./{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name
