"""Write results so that nothing is overwritten, and nothing unfinished has a final name."""

import csv
import errno
import itertools
import math
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tifffile
from PIL import Image

import texseg
from texseg._core.image import Bands, in_any_band, take_apart
from texseg._core.tones import picture_range, value_ranges
from texseg.io import upright
from texseg.io.tiff import ORIENTATION

# Pixel scale, tie points, transformation, the coordinate system's three tags, and RPCs.
GEO_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, 50844)
UNDO_TURN = {6: 8, 8: 6}  # every other orientation undoes itself
Tags = Mapping[int, tuple[Any, ...]]  # by code, as tifffile's `extratags`


class Row(NamedTuple):
    """A file's line in the summary. One that failed has no folder and no shares."""

    file: str
    folder: str = ""
    shares: Mapping[int, float] = {}


def georeference(file: str | Path) -> Tags:
    """Return the tags that place a GeoTIFF on the earth; other files have none."""
    try:
        tiff = tifffile.TiffFile(Path(file).expanduser())
    except tifffile.TiffFileError:
        return {}
    with tiff:
        tags = tiff.pages.first.tags
        if not any(code in tags for code in GEO_TAGS):
            return {}
        return {  # text is copied as raw bytes, because the keys point into it by position
            tag.code: tag.astuple()
            if tag.dtype == tifffile.DATATYPE.ASCII
            else (tag.code, tag.dtype, tag.count, np.ravel(tag.value).tolist(), True)
            for tag in tags
            if tag.code in (*GEO_TAGS, ORIENTATION)
        }


def save(
    image: np.ndarray,
    labels: np.ndarray,
    output: str | Path,
    name: str,
    place: Tags | None = None,
    value_range: Any = None,
) -> Path:
    """Write labels, painting, SVG and table into a new folder, a_png for a.png, and return it."""
    place = place or {}
    with draft(output, name.replace(".", "_")) as folder:
        folder.mkdir()
        write_tiff(folder / "labels.tif", labels, place)
        write_painting(folder, texseg.paint(image, labels), place)
        svg = texseg.paint_svg(image, labels, value_range=value_range)
        (folder / "painting.svg").write_text(svg, "utf-8")
        try:
            table = texseg.stroke_table(image, labels, value_range=value_range)
        except ValueError:  # the type states no range, so take that of the SVG
            shown = value_ranges(take_apart(image, None, None)[0], picture_range)
            table = texseg.stroke_table(image, labels, value_range=shown)
        write_csv(folder / "table.csv", table, zip(*map(rounded, table.values()), strict=True))
        return publish(folder)


def save_summary(rows: Sequence[Row], output: str | Path) -> Path:
    """Write each class's share of each file to a new summary.csv, and return its path."""
    classes = sorted({number for row in rows for number in row.shares})
    lines = []
    for file, folder, shares in rows:
        cells = [round(shares.get(number, 0.0), 6) if shares else "" for number in classes]
        lines.append([inert(file), inert(folder), *cells])
    with draft(output, "summary.csv") as table:
        write_csv(table, ["file", "folder", *(f"share_{number}" for number in classes)], lines)
        return publish(table)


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


def check_writable(output: str | Path) -> None:
    """Refuse a folder in which nothing could be saved."""
    with draft(output, "trial"):
        pass


def publish(finished: Path) -> Path:
    """Move a draft, in one step, to the first free name of a, a-2, a-3 and so on."""
    for number in itertools.count(1):
        stem = finished.stem if number == 1 else f"{finished.stem}-{number}"
        target = finished.parents[1] / (stem + finished.suffix)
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


def write_painting(folder: Path, painting: np.ndarray, place: Tags) -> None:
    """Write an 8-bit picture as PNG, and anything else as TIFF, with its values and its mask."""
    pixels = np.ma.getdata(painting)
    if pixels.dtype not in (np.uint8, bool) or isinstance(pixels, Bands):
        write_tiff(folder / "painting.tif", painting, place)
        return
    picture = Image.fromarray(pixels)
    if np.ma.is_masked(painting):
        rgba = np.array(picture.convert("RGBA"))
        rgba[masked_pixels(painting)] = 0
        picture = Image.fromarray(rgba)
    picture.save(folder / "painting.png", compress_level=3)


def write_tiff(file: Path, array: np.ndarray, tags: Tags) -> None:
    """Write an array so that `read_image` and a GIS read it back as it is."""
    if ORIENTATION in tags:  # a GIS ignores this tag, so the rows must lie as in the scene's file
        (turn,) = tags[ORIENTATION][3]
        array = upright(array, UNDO_TURN.get(turn, turn))
    pixels = np.ma.getdata(array)
    is_colour = pixels.ndim == 3 and not isinstance(pixels, Bands)
    with tifffile.TiffWriter(file, bigtiff=pixels.nbytes > 2**31) as tiff:
        tiff.write(
            pixels,
            photometric="rgb" if is_colour else "minisblack",
            planarconfig="contig" if pixels.ndim == 3 else None,
            extratags=list(tags.values()),
            compression="zlib",
            metadata=None,
        )
        if np.ma.is_masked(array):
            tiff.write(~masked_pixels(array), photometric="mask", subfiletype=4, metadata=None)


def masked_pixels(array: np.ndarray) -> np.ndarray:
    """Return the pixels that are masked in any band."""
    return in_any_band(np.atleast_3d(np.ma.getmaskarray(array)))


def write_csv(file: Path, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Write a table in UTF-8."""
    with file.open("w", newline="", encoding="utf-8", errors="backslashreplace") as stream:
        csv.writer(stream).writerows(itertools.chain([header], rows))


def rounded(column: np.ndarray) -> list[float]:
    """Keep four decimals, or four digits of a column whose values are all small."""
    largest = float(np.nanmax(np.abs(column), initial=0)) or 1
    return column.round(max(4, 3 - math.floor(math.log10(largest)))).tolist()


def inert(name: str) -> str:
    """Return a file's name, as ./name if a spreadsheet would take it for a formula."""
    return f"./{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name
