"""Scribbles as image files: numbered, as texseg saves them, or painted in another program."""

import colorsys
import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.ImageOps import exif_transpose
from scipy.ndimage import maximum_filter

import texseg
from texseg._core.tones import as_bytes

COLOURS = {
    "red": 0xE8202A,
    "blue": 0x1F6FFF,
    "yellow": 0xFFD91A,
    "green": 0x17B84B,
    "magenta": 0xF032E6,
    "cyan": 0x21DCEB,
    "orange": 0xFF8A14,
    "purple": 0x7A2FC2,
}
MOST_CLASSES = 32  # a file with more values than this is a picture, or has soft edges
FRINGE = 2  # pixels: how far a brush's anti-aliasing reaches
BLACK, WHITE, UNMARKED = 0x000000, 0xFFFFFF, -1


def coloured(numbers: np.ndarray) -> np.ndarray:
    """Return the red, green and blue of each class number."""
    palette = np.array([list(colour.to_bytes(3)) for colour in COLOURS.values()], np.uint8)
    return palette[(numbers - 1) % len(palette)]


def encode(marks: np.ndarray) -> bytes:
    """Return a PNG whose values are the class numbers, and whose palette shows their colours."""
    stream = io.BytesIO()
    if marks.max() > 255:
        Image.fromarray(marks.astype(np.uint16)).save(stream, "png")
    else:
        picture = Image.fromarray(marks.astype(np.uint8))
        picture.putpalette(bytes(3) + coloured(np.arange(1, 256)).tobytes())
        picture.save(stream, "png", transparency=0)
    return stream.getvalue()


def read(
    files: Sequence[str | Path], images: Sequence[np.ndarray]
) -> tuple[list[np.ndarray], dict[int, str]]:
    """Return each image's scribbles, 0 where unmarked, and the colour of each painted class.

    Files are read together, so that one colour is one class in all of them.
    """
    paths = [Path(file).expanduser().absolute() for file in files]
    found = [read_one(*pair) for pair in zip(paths, images, strict=True)]
    painted = [values for values, is_painted in found if is_painted]
    numbers = class_numbers({int(c) for values in painted for c in np.unique(values[values >= 0])})
    if 0 < len(painted) < len(found) and not numbers.keys() <= set(COLOURS.values()):
        raise ValueError(
            "Some scribble files hold class numbers and others painted colours, so their classes "
            "cannot be matched; save them all in one way."
        )
    marks = [numbered(values, numbers) if is_painted else values for values, is_painted in found]
    return marks, {number: f"#{colour:06x}" for colour, number in numbers.items()}


def read_one(file: Path, image: np.ndarray) -> tuple[np.ndarray, bool]:
    """Return a file's class numbers or its painted colours, and whether they are colours."""
    pixels = texseg.read_image(file)
    if pixels.shape[:2] != image.shape[:2]:
        raise ValueError(
            f"{file} is {pixels.shape[1]} × {pixels.shape[0]} pixels, and its picture "
            f"{image.shape[1]} × {image.shape[0]}; save the scribbles at the picture's size."
        )
    numbers = stored_numbers(file, pixels)
    if numbers is not None and numbers.any():
        return numbers, False
    colours = without_fringes(file, painted_colours(pixels, image))
    if (colours == UNMARKED).all():
        raise ValueError(f"{file} holds no scribbles: it is blank, or is the picture itself.")
    return colours, True


def stored_numbers(file: Path, pixels: np.ndarray) -> np.ndarray | None:
    """Return a palette's indices or the grey values, if they number the classes from 1."""
    bands = np.atleast_3d(np.ma.filled(pixels, 0))
    if (indices := palette_indices(file)) is not None:
        return indices if is_numbering(indices, as_bytes(pixels)) else None
    if (bands[..., :3] != bands[..., :1]).any() or not as_bytes(bands)[..., 3].all():
        return None
    values, counts = np.unique(bands[..., 0], return_counts=True)
    if len(values) > MOST_CLASSES or values[counts.argmax()] in (255, 65535):  # white paper
        return None
    if values[0] < 0 or values[-1] > 65535 or (values != values.round()).any():
        raise ValueError(
            f"{file} holds the values {values.tolist()}; scribbles are whole numbers up to 65535, "
            "with 0 where nothing is marked."
        )
    return bands[..., 0].astype(np.int32)


def is_numbering(indices: np.ndarray, rgba: np.ndarray) -> bool:
    """Tell class numbers from a paint program's palette: their 0 is the ground, if there is one."""
    values, places, counts = np.unique(indices, return_index=True, return_counts=True)
    entries = rgba.reshape(-1, 4)[places]
    is_ground = (entries[:, 3] == 0) | np.isin(packed(entries), [BLACK, WHITE])
    zero_fits = values[0] > 0 or is_ground[0]
    fits = values[counts.argmax()] == 0 or (zero_fits and not is_ground[counts.argmax()])
    return bool(fits) and len(values) <= MOST_CLASSES


def palette_indices(file: Path) -> np.ndarray | None:
    """Return the indices of a file with a palette, which `read_image` turns into colours."""
    try:
        with Image.open(file) as picture:
            if picture.format in ("JPEG", "MPO"):
                raise ValueError(f"{file} is a JPEG, which smears scribbles; save them as PNG.")
            return np.array(exif_transpose(picture), np.int32) if picture.mode == "P" else None
    except (Image.UnidentifiedImageError, Image.DecompressionBombError):  # read_image took it
        return None


def painted_colours(pixels: np.ndarray, image: np.ndarray) -> np.ndarray:
    """Return 0xRRGGBB where there is paint: on a clear layer, the picture, or black or white."""
    layer, picture = as_bytes(pixels), as_bytes(image)
    colours, shown = packed(layer), layer[..., 3] > layer[..., 3].max() // 2
    under = [packed(picture), BLACK, WHITE]
    bare = max([*(shown & (colours == ground) for ground in under), ~shown], key=np.count_nonzero)
    return np.where(shown & ~bare, colours, UNMARKED)


def packed(rgba: np.ndarray) -> np.ndarray:
    """Return each pixel's colour as the number 0xRRGGBB."""
    return rgba[..., :3] @ np.array([0x10000, 0x100, 1], np.int32)


def without_fringes(file: Path, colours: np.ndarray) -> np.ndarray:
    """Unmark the blends that anti-aliasing leaves along the edge of a stroke."""
    marked, corner = colours != UNMARKED, colours[:-1, :-1]
    flat = (corner == colours[1:, :-1]) & (corner == colours[:-1, 1:]) & (corner == colours[1:, 1:])
    values, counts = np.unique(colours[marked], return_counts=True)
    in_squares = np.searchsorted(values, corner[flat & marked[:-1, :-1]])
    solid = values[np.bincount(in_squares, minlength=len(values)) > counts / 4]  # a fringe is thin
    near_solid = maximum_filter(np.isin(colours, solid), 2 * FRINGE + 1)
    classes = np.union1d(solid, colours[marked & ~near_solid])  # a pencil's line stands alone
    if len(classes) > MOST_CLASSES:
        raise ValueError(
            f"{file} holds {len(classes)} colours, so it is a picture, was painted with a soft "
            "brush, or was resized. Paint each class in one flat colour, with a pencil or a hard "
            "brush, on an empty layer, and save that as PNG."
        )
    return np.where(np.isin(colours, classes), colours, UNMARKED)


def class_numbers(colours: set[int]) -> dict[int, int]:
    """Number the colours: texseg's own as it does, and others after them, by hue from red."""
    numbers = {colour: n for n, colour in enumerate(COLOURS.values(), 1) if colour in colours}
    others = sorted(colours - numbers.keys(), key=lambda c: colorsys.rgb_to_hsv(*c.to_bytes(3)))
    first = max(numbers.values(), default=0) + 1
    return numbers | {colour: number for number, colour in enumerate(others, first)}


def numbered(colours: np.ndarray, numbers: dict[int, int]) -> np.ndarray:
    """Replace each colour by its class's number."""
    marks = np.zeros(colours.shape, np.int32)
    for colour, number in numbers.items():
        marks[colours == colour] = number
    return marks
