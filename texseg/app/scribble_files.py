"""Scribbles as image files: numbered, as texseg saves them, or painted in another program."""

import colorsys
import io
from collections.abc import Sequence
from functools import reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from PIL.ImageOps import exif_transpose
from scipy.ndimage import maximum_filter

import texseg
from texseg._core.image import Bands
from texseg._core.tones import as_bytes
from texseg.app.pictures import CLASSES, PENS
from texseg.app.samples import existing_file

MOST_CLASSES = 32  # a file with more values than this is a picture, or has soft edges
FRINGE = 2  # pixels: how far a brush's anti-aliasing reaches
DRIFT = 6  # levels by which another program's copy of the picture may differ
PAINT = 1 << 24  # added to 0xRRGGBB, so that no colour is taken for a number, or for 0
BLACK, WHITE = PAINT, PAINT + 0xFFFFFF
OWN_PALETTE = bytes(3) + CLASSES.tobytes()
OWN_COLOURS = {PAINT + pen: number for number, pen in enumerate(PENS.values(), 1)}


class Layer(NamedTuple):
    """What one file holds."""

    values: np.ndarray  # class numbers, or else colours; 0 where unmarked
    indices: np.ndarray | None = None  # of a palette whose 0 is just what is unmarked
    palette: bytes = b""


def encode(marks: np.ndarray) -> bytes:
    """Return a PNG whose values are the class numbers, and whose palette shows their colours."""
    stream = io.BytesIO()
    if marks.max() > 255:
        Image.fromarray(marks.astype(np.uint16)).save(stream, "png")
    else:
        picture = Image.fromarray(marks.astype(np.uint8))
        picture.putpalette(OWN_PALETTE)
        picture.save(stream, "png", transparency=0)
    return stream.getvalue()


def read(
    files: Sequence[str | Path], images: Sequence[np.ndarray]
) -> tuple[list[np.ndarray], dict[int, str]]:
    """Return each image's scribbles, 0 where unmarked, and the colour of each painted class.

    Files are read together, so that one colour is one class in all of them.
    """
    layers = [
        read_one(existing_file(file, ()), image) for file, image in zip(files, images, strict=True)
    ]
    values = {int(value) for layer in layers for value in np.unique(layer.values)} - {0}
    if not values:
        raise ValueError(f"{files[0]} holds no scribbles: it is blank, or is the picture itself.")
    if values in ({255}, {65535}) and not any(layer.palette for layer in layers):
        return [1 + (layer.values > 0) for layer in layers], {1: "#000000", 2: "#ffffff"}
    colours = {value for value in values if value >= PAINT}
    if colours - OWN_COLOURS.keys():
        if indices_are_numbers(layers):
            return [own.values if own.indices is None else own.indices for own in layers], {}
        if colours != values:
            raise ValueError(
                f"Some of {', '.join(map(str, files))} hold class numbers and others painted "
                "colours, so their classes cannot be matched; save them all in one way."
            )
    numbers = class_numbers(colours)
    for colour, number in numbers.items():
        for layer in layers:
            layer.values[layer.values == colour] = number
    names = {number: f"#{colour - PAINT:06x}" for colour, number in numbers.items()}
    return [layer.values for layer in layers], names


def indices_are_numbers(layers: list[Layer]) -> bool:
    """Tell label images from paintings, whose palettes are cut down to the colours of each."""
    painted = [layer for layer in layers if layer.values.max() >= PAINT]
    palette = painted[0].palette
    agree = all(layer.indices is not None and layer.palette == palette for layer in painted)
    return agree and (len(painted) == len(layers) or len(palette) == len(OWN_PALETTE))


def class_numbers(colours: set[int]) -> dict[int, int]:
    """Number the colours: the pens' as the sketchpad does, and others after them, by hue."""
    numbers = {colour: OWN_COLOURS[colour] for colour in colours & OWN_COLOURS.keys()}
    others = sorted(colours - numbers.keys(), key=lambda c: colorsys.rgb_to_hsv(*c.to_bytes(4)[1:]))
    first = max(numbers.values(), default=0) + 1
    return numbers | {colour: number for number, colour in enumerate(others, first)}


def read_one(file: Path, image: np.ndarray) -> Layer:
    """Read a file as numbers if it is grey or has a channel for each class, or else as paint."""
    pixels, (indices, palette) = read_exact(file), stored_indices(file)
    if pixels.shape[:2] != image.shape[:2]:
        raise ValueError(
            f"{file} is {pixels.shape[1]} × {pixels.shape[0]} pixels, and its picture "
            f"{image.shape[1]} × {image.shape[0]}; save the scribbles at the picture's size."
        )
    if indices is not None and palette[: 3 * len(PENS)] == OWN_PALETTE[: 3 * len(PENS)]:
        return Layer(indices, palette=palette)
    if isinstance(pixels, Bands) or (pixels.ndim == 2 and pixels.dtype not in (np.uint8, bool)):
        return Layer(whole_numbers(file, np.asarray(pixels)))
    rgba = as_bytes(pixels)
    grey = rgba[..., 0].astype(np.int32)
    is_grey = (rgba[..., :3] == rgba[..., :1]).all() and rgba[..., 3].all()
    if is_grey and indices is not None and (indices == 255 - grey).all():  # an inverting table
        return Layer(indices)
    if is_grey and (grey.max() <= MOST_CLASSES or np.isin(grey, (0, 255)).all()):
        return Layer(grey)
    colours = PAINT + rgba[..., :3] @ np.array([0x10000, 0x100, 1], np.int32)
    bare = bare_pixels(file, colours, rgba, as_bytes(image), bool(is_grey))
    colours = without_fringes(file, np.where(bare, 0, colours), rgba)
    if is_grey and not grey[bare].any():
        return Layer(np.where(colours, grey, 0))
    fits = indices is not None and np.array_equal(indices > 0, colours > 0)
    return Layer(colours, indices if fits else None, palette)


def read_exact(file: Path) -> np.ndarray:
    """Read a file whose values must be just as they were drawn, with 0 where it has none."""
    with file.open("rb") as stream:
        if stream.read(2) == b"\xff\xd8":
            raise ValueError(f"{file} is a JPEG, which smears its edges; save it as PNG.")
    return np.ma.filled(texseg.read_image(file), 0)


def stored_indices(file: Path) -> tuple[np.ndarray | None, bytes]:
    """Return the values that `read_image` turns into colours, and their palette."""
    try:
        with Image.open(file) as picture:
            if picture.mode == "L" and picture.getexif().get(262) == 0:  # a TIFF whose 0 is white
                return 255 - np.array(exif_transpose(picture), np.int32), b""
            if picture.mode == "P":
                return np.array(exif_transpose(picture), np.int32), bytes(picture.getpalette() or 0)
    except (Image.UnidentifiedImageError, Image.DecompressionBombError):  # read_image took it
        pass
    return None, b""


def whole_numbers(file: Path, pixels: np.ndarray) -> np.ndarray:
    """Return a plane's values, or the number of the one channel that is on."""
    values = np.unique(pixels)
    if pixels.ndim == 3:
        if np.count_nonzero(values) > 1 or np.count_nonzero(pixels, axis=2).max() > 1:
            raise ValueError(f"{file} has bands, but not one for each class, on where it alone is.")
        return (pixels != 0) @ np.arange(1, pixels.shape[2] + 1, dtype=np.int32)
    if len(values) > MOST_CLASSES + 1 or not np.isin(values, range(65536)).all():
        raise ValueError(
            f"{file} holds {len(values)} values, from {values[0]} to {values[-1]}; scribbles are "
            f"at most {MOST_CLASSES} whole numbers up to 65535, with 0 where nothing is marked."
        )
    return pixels.astype(np.int32)


def bare_pixels(
    file: Path, colours: np.ndarray, rgba: np.ndarray, picture: np.ndarray, is_grey: bool
) -> np.ndarray:
    """Return what is not painted: the picture itself, a clear layer, or black or white paper."""
    clear, papers = rgba[..., 3] <= rgba[..., 3].max() // 2, np.isin(colours, (BLACK, WHITE))
    drift = DRIFT if len(np.unique(colours)) > MOST_CLASSES else 0
    same = np.abs(rgba[..., :3].astype(np.int16) - picture[..., :3]).max(axis=2) <= drift
    if np.count_nonzero(same & ~papers & ~clear) > np.count_nonzero(~papers & ~clear) / 2:
        return same | clear
    found = set(np.unique(colours[papers]).tolist())
    if clear.any() or (is_grey and BLACK not in found):
        return clear
    if len(found) == 2:  # one is a pen
        found &= set(colours[[0, 0, -1, -1], [0, -1, 0, -1]].tolist())
        if len(found) != 1 and not is_grey:
            raise ValueError(
                f"{file} is a picture, or its corners do not tell black paper from white."
            )
    return colours == min(found, default=BLACK)


def without_fringes(file: Path, colours: np.ndarray, rgba: np.ndarray) -> np.ndarray:
    """Unmark the blends that anti-aliasing leaves along the edge of a stroke."""
    marked, corner = colours > 0, colours[:-1, :-1]
    flat = (corner == colours[1:, :-1]) & (corner == colours[:-1, 1:]) & (corner == colours[1:, 1:])
    shade = rgba[..., :3] * rgba[..., 3:].astype(np.uint16)
    padded, (height, width) = np.pad(shade, [(1, 1), (1, 1), (0, 0)], "edge"), colours.shape
    around = [padded[y : y + height, x : x + width] for y, x in np.ndindex(3, 3)]
    low, high = reduce(np.minimum, around), reduce(np.maximum, around)
    between = ((low < shade) & (shade < high) | (low == high)).all(axis=2) & (low < high).any(2)
    values, which, counts = np.unique(colours[marked], return_inverse=True, return_counts=True)
    classes, kept = values, marked
    if (np.bincount(which, between[marked]) > counts / 2).any():  # some colour is a blend
        cores = np.bincount(which, (np.pad(flat, (0, 1)) & ~between)[marked])
        classes = values[cores > counts / 10]
        kept = np.isin(colours, classes) & ~between
    if len(classes) > MOST_CLASSES or (marked & ~maximum_filter(kept, 2 * FRINGE + 1)).any():
        raise ValueError(
            f"{file} holds {len(values)} colours, so it is a picture, was painted with a soft "
            "brush or a thin smooth one, or was resized. Paint each class in one flat colour, "
            "with a pencil or a hard brush, on an empty layer, and save that as PNG."
        )
    return np.where(kept, colours, 0)
