"""What a file states besides its pixels: their size, their place on the earth, and the frames."""

import math
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
import tifffile
from PIL import Image

from texseg.io.tiff import ORIENTATION, axes_of, main_series, orientation_code, quiet_about_nodata

SCALE, TIE_POINT, MATRIX = 33550, 33922, 34264  # GeoTIFF's tags that place the pixels
GEO_TAGS = (SCALE, TIE_POINT, MATRIX, 34735, 34736, 34737, 50844)  # with coordinate system, RPCs
MAP_UNITS = {9001: "m", 9002: "ft", 9003: "US ft"}  # by EPSG code
UTM = range(32601, 32761)  # coordinate systems that are in metres without saying so
TIFF_UNITS = {2: "inch", 3: "cm"}
NO_RESOLUTION = (1, 72, 96)  # per inch: what programs write when they know none
Tags = dict[int, tuple[Any, ...]]  # by code, as tifffile's `extratags`


class Header(NamedTuple):
    """What the labels take over from their image's file."""

    unit: str = ""
    area: float = 1  # of a pixel, in the square of `unit`
    resolution: tuple[float, ...] | None = None  # pixels a unit, across and down
    georeference: Tags = {}
    stack: tuple[int, int] = (1, 1)  # times and slices
    steps: dict[str, Any] = {}  # between slices and between times, in ImageJ's words


def read_header(file: Path) -> Header:
    """Read a file's header. As in a GIS, a world file counts if the file itself has no place."""
    header, tags, unit, turn = Header(), Tags(), "map unit", None
    with suppress(tifffile.TiffFileError), quiet_about_nodata(), tifffile.TiffFile(file) as tiff:
        series = main_series(tiff)
        page: Any = series[0].keyframe
        turn = int(orientation_code(page.tags.valueof(ORIENTATION, 1)))
        header = pixel_size(tiff, page, is_turned=turn > 4)._replace(stack=stack_of(series))
        tags, unit = georeference(page, tiff.pages.first)
    if TIE_POINT not in tags and MATRIX not in tags:
        tags |= world_file(file)
    if not tags:
        return header
    if turn is None:
        with Image.open(file) as picture:
            turn = orientation_code(picture.getexif().get(ORIENTATION, 1))
    tags[ORIENTATION] = (ORIENTATION, "H", 1, turn, True)
    (a, b, _), (d, e, _) = affine(tags)
    area = abs(a * e - b * d)
    return Header(unit if area else "", area or 1, None, tags, header.stack)


def stack_of(series: list) -> tuple[int, int]:
    """Return the numbers of times and of slices. Frames in any other order count as times."""
    if len({own.keyframe.shape for own in series}) > 1:
        raise ValueError("Its pages differ in size; save each as a file of its own.")
    sides = [zip(axes_of(own), own.shape, strict=True) for own in series]
    sides_of_stack = [[(axis, n) for axis, n in own if axis not in "YXSC"] for own in sides]
    count = sum(math.prod(n for _, n in own) for own in sides_of_stack)
    axis, size = [("", 1), *sides_of_stack[0]][-1]
    return (count // size, size) if axis == "Z" else (count, 1)


def pixel_size(tiff: Any, page: Any, is_turned: bool) -> Header:
    """Return the size that OME, ImageJ or the TIFF's resolution states, in that order."""
    unit, resolution = TIFF_UNITS.get(page.resolutionunit, ""), page.resolution
    if unit == "inch" and round(resolution[0]) in NO_RESOLUTION:
        unit = ""
    imagej = tiff.imagej_metadata or {}
    steps = {name: imagej[name] for name in ("spacing", "finterval", "tunit") if name in imagej}
    if stated := imagej.get("unit"):
        unit = re.sub(r"\\u([0-9a-fA-F]{4})", lambda code: chr(int(code[1], 16)), str(stated))
    ome = ElementTree.fromstring(tiff.ome_metadata or "<none/>").find(".//{*}Pixels")
    if ome is not None and all(sides := [float(ome.get(f"PhysicalSize{x}", 0)) for x in "XY"]):
        unit, resolution = ome.get("PhysicalSizeXUnit", "um"), tuple(1 / side for side in sides)
        steps = {"spacing": depth} if (depth := ome.get("PhysicalSizeZ")) else {}
    if unit in ("", "pixel", "pixels") or not all(resolution):
        return Header(steps=steps)
    unit = re.sub("^([µμ]m|microns?)$", "um", unit)
    resolution = resolution[::-1] if is_turned else resolution
    return Header(unit, 1 / math.prod(resolution), resolution, steps=steps)


def georeference(page: Any, first: Any) -> tuple[Tags, str]:
    """Return the tags that place a page, which an overview before it may hold, and their unit."""
    holder = page if any(code in page.tags for code in GEO_TAGS) else first
    tags = {  # text is copied as raw bytes, because the keys point into it by position
        tag.code: tag.astuple()
        if tag.dtype == tifffile.DATATYPE.ASCII
        else (tag.code, tag.dtype, tag.count, np.ravel(tag.value).tolist(), True)
        for tag in holder.tags
        if tag.code in GEO_TAGS
    }
    if holder is not page and affine(tags).any():
        finer = holder.imagewidth / page.imagewidth, holder.imagelength / page.imagelength, 1
        tags = {c: tags[c] for c in tags.keys() - {SCALE, TIE_POINT}} | placed(affine(tags) * finer)
    keys = holder.geotiff_tags or {}
    usual = "m" if keys.get("ProjectedCSTypeGeoKey") in UTM else "map unit"
    unit = MAP_UNITS.get(keys.get("ProjLinearUnitsGeoKey", 0), usual)
    return tags, "degree" if keys.get("GTModelTypeGeoKey") == 2 else unit


def world_file(file: Path) -> Tags:
    """Return the place that a.pgw, a.pngw or a.wld gives a.png, and likewise for other endings."""
    ending = file.suffix.lower()
    for side_ending in (ending[:2] + ending[-1:] + "w", ending + "w", ".wld"):
        for side in (file.with_name(file.stem + e) for e in (side_ending, side_ending.upper())):
            if side.is_file():
                try:
                    a, d, b, e, x, y = map(float, side.read_text().replace(",", ".").split()[:6])
                except ValueError:
                    raise ValueError(f"{side} is no world file of six numbers.") from None
                return placed(np.array([[a, b, x - (a + b) / 2], [d, e, y - (d + e) / 2]]))
    return {}


def affine(tags: Tags) -> np.ndarray:
    """Return the matrix from a corner's (column, row, 1) to its (x, y); zeros if there is none."""
    if MATRIX in tags:
        return np.reshape(tags[MATRIX][3], (4, 4))[:2, [0, 1, 3]]
    if SCALE not in tags or TIE_POINT not in tags:
        return np.zeros((2, 3))
    (across, down, *_), (column, row, _, x, y, *_) = tags[SCALE][3], tags[TIE_POINT][3]
    return np.array([[across, 0, x - column * across], [0, -down, y + row * down]])


def placed(matrix: np.ndarray) -> Tags:
    """Return the tags for what `affine` returns."""
    (a, b, x), (d, e, y) = matrix.tolist()
    upright = {SCALE: [a, -e, 0], TIE_POINT: [0, 0, 0, x, y, 0]}
    values = upright if b == d == 0 > e else {MATRIX: [a, b, 0, x, d, e, 0, y, *[0] * 7, 1]}
    return {code: (code, "d", len(numbers), numbers, True) for code, numbers in values.items()}
