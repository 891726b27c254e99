"""Bring any image array into the few forms that the algorithms take."""

import math
import os
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from texseg.checks import check_plane, check_shape
from texseg.compiled import in_parallel

PART = 1 << 19  # pixels per step of a pass over the image: bounds temporaries, lets Ctrl-C in
STEPS = 255 * 16  # levels between black and white; a multiple of 255 keeps 8-bit images exact
# Where an image is sampled: the R2 sequence, which covers a square evenly without a grid.
SPOTS = np.outer([0.7548776662466927, 0.5698402909980532], np.arange(1, 1025)) % 1


class Levels(NamedTuple):
    """An image as small integers: `tones[codes]` is 0 for black, 1 for white, and in -1..2."""

    codes: np.ndarray  # (H, W, 1 or 3), C-contiguous uint8 or uint16; arbitrary where not valid
    tones: np.ndarray  # float64, one per code
    valid: np.ndarray | None  # (H, W) C-contiguous bool; None if every pixel counts


def as_array(image: Any) -> np.ndarray:
    """Return an array or a Pillow image as a checked array of shape (H, W) or (H, W, 1 to 4)."""
    if isinstance(image, str | os.PathLike):
        raise TypeError(f"{image!r} is a path, not an image; pass texseg.read_image(path).")
    if hasattr(image, "getbands"):  # Pillow: palette indices and inks are not colours
        if image.mode not in ("1", "L", "LA", "RGB", "RGBA", "F") and image.mode[0] != "I":
            image = image.convert("RGBA" if image.has_transparency_data else "RGB")
        elif image.mode in ("L", "RGB") and image.has_transparency_data:
            image = image.convert("RGBA")
    array = np.asarray(image)
    if array.dtype.kind not in "buif":
        raise TypeError(f"An image of type {array.dtype} is not possible; give real numbers.")
    check_shape(array.shape)
    return array


def kernel_input(array: np.ndarray, dtype: DTypeLike | None = None) -> np.ndarray:
    """Return a plain, contiguous, writable array, so that a kernel compiles for one layout only."""
    return np.require(array, dtype, ["C", "A", "W", "E"])


def row_parts(array: np.ndarray) -> list[slice]:
    """Cut the rows into parts of about `PART` pixels."""
    step = max(PART // array.shape[1], 1)
    return [slice(top, top + step) for top in range(0, len(array), step)]


def colour_and_validity(
    image: ArrayLike, mask: ArrayLike | None = None
) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the (H, W, 1 or 3) colour channels and which pixels count (None for all).

    NaN, fully transparent and masked pixels do not count. Grey stored as RGB becomes grey.
    """
    array = np.atleast_3d(as_array(image))
    colour = array[..., : 1 if array.shape[2] < 3 else 3]
    conditions: list[Any] = []
    if array.shape[2] in (2, 4):
        conditions.append(array[..., -1] > 0)
    if mask is not None:
        conditions.append(check_plane("mask", mask, array.shape).astype(bool, copy=False))
    if np.ma.is_masked(image):
        conditions.append(~np.atleast_3d(np.ma.getmaskarray(np.ma.asarray(image))).any(axis=2))
    if array.dtype.kind == "f":
        for rows in row_parts(array):
            if not np.isfinite(colour[rows]).all():
                conditions.append(not_nan(colour, conditions))
                break
    valid = np.ascontiguousarray(np.logical_and.reduce(conditions)) if conditions else None
    if valid is not None and valid.all():
        valid = None
    return colour[..., :1] if is_grey(colour, valid) else colour, valid


def not_nan(colour: np.ndarray, conditions: list[np.ndarray]) -> np.ndarray:
    """Return which pixels hold no NaN; refuse an infinite value in a pixel that counts."""
    numbers = np.ones(colour.shape[:2], bool)
    for rows in row_parts(colour):
        for channel in np.moveaxis(colour[rows], 2, 0):
            numbers[rows] &= ~np.isnan(channel)
            infinite = np.logical_and.reduce([np.isinf(channel), *(c[rows] for c in conditions)])
            if infinite.any():
                y, x = np.argwhere(infinite)[0]
                raise ValueError(
                    f"The image holds an infinite value at row {rows.start + y}, column {x}; "
                    "replace it with a finite one, or with NaN to leave the pixel out."
                )
    return numbers


def is_grey(colour: np.ndarray, valid: np.ndarray | None) -> bool:
    """Tell whether the channels are equal in every pixel that counts."""
    if colour.shape[2] == 1:
        return True
    for rows in [slice(len(colour) // 2, len(colour) // 2 + 1), *row_parts(colour)]:
        red, green, blue = colour[rows, :, 0], colour[rows, :, 1], colour[rows, :, 2]
        coloured = (red != green) | (red != blue)
        if (coloured if valid is None else coloured & valid[rows]).any():
            return False
    return True


def complete_colour(image: ArrayLike) -> np.ndarray:
    """Return the colour channels for the published methods: alpha is ignored, NaN refused."""
    array = np.atleast_3d(as_array(image))
    colour, valid = colour_and_validity(array[..., : 1 if array.shape[2] < 3 else 3])
    if valid is not None or np.ma.is_masked(image):
        raise ValueError(
            "The image holds NaN or masked pixels, which the published methods cannot leave out; "
            "fill them, or use segment_textures or segment_strokes."
        )
    return colour


def value_range(colour: np.ndarray, valid: np.ndarray | None) -> tuple[float, float]:
    """Return the values to take as black and white.

    They enclose 99.6% of a sample of the valid pixels, so that a few hot pixels cannot flatten
    the rest. Where that much of the image is flat, they are its extremes.
    """
    y, x = (SPOTS * np.array(colour.shape[:2])[:, None]).astype(np.intp)
    sample = colour[y, x] if valid is None else colour[y, x][valid[y, x]]
    if sample.size >= 256:
        ordered = np.sort(sample.astype(np.float64), axis=None)
        low, high = ordered[len(ordered) // 500], ordered[-1 - len(ordered) // 500]
        if low < high:
            return low, high
    return extremes(colour, valid)


def extremes(colour: np.ndarray, valid: np.ndarray | None) -> tuple[float, float]:
    """Return the least and the greatest valid value."""
    parts = (colour[r] if valid is None else colour[r][valid[r]] for r in row_parts(colour))
    ends = [float(end) for part in parts if part.size for end in (part.min(), part.max())]
    return min(ends, default=0.0), max(ends, default=0.0)


def nominal_range(colour: np.ndarray, valid: np.ndarray | None) -> tuple[float, float]:
    """Return black and white for reading an image as sRGB.

    Black is 0, and white the first of 1 (not for integers), 255, 4095 and 65535 that holds the
    values. Measurements that fit none of these scales run from their least to their greatest.
    """
    if colour.dtype == np.uint8:
        return 0.0, 255.0
    low, high = extremes(colour, valid)
    if colour.dtype.kind in "fb" and low >= -0.25 and high <= 1.25:  # resampling overshoots
        return 0.0, 1.0
    for white in (255.0, 4095.0, 65535.0):
        if colour.dtype.kind != "f":
            if low >= 0 and high <= white:
                return 0.0, white
        elif low >= -white / 4 and high <= 1.25 * white and high - low > white / 8:
            return 0.0, white
    return low, high


def quantise(
    colour: np.ndarray, valid: np.ndarray | None, black: float, white: float, steps: int = STEPS
) -> Levels:
    """Map `black`..`white` onto `steps` (at most 21845) steps, alike for every array type."""
    gain = steps / (white - black) if white > black else 0.0
    gain = gain if math.isfinite(gain) else 0.0

    def level(values: np.ndarray) -> np.ndarray:
        scaled = np.subtract(values, black, dtype=np.float64)
        with np.errstate(over="ignore", invalid="ignore"):
            scaled *= gain
        scaled += steps + 0.501  # off the half, where float32 and integer copies would round apart
        return np.fmin(np.fmax(scaled, 0, out=scaled), 3 * steps, out=scaled).astype(np.uint16)

    if colour.dtype == np.uint8:
        tones = level(np.arange(256)) / steps - 1
        return Levels(kernel_input(colour), tones, valid)
    codes = np.empty(colour.shape, np.uint16)

    def fill(top: int, bottom: int) -> None:
        codes[top:bottom] = level(colour[top:bottom])

    in_parallel(fill, len(colour), PART // 16 // colour.shape[1])
    return Levels(codes, np.arange(3 * steps + 1) / steps - 1, valid)


def stretched_levels(image: ArrayLike, mask: ArrayLike | None = None, steps: int = STEPS) -> Levels:
    """Return the image with its own range stretched from black to white, whatever its units."""
    colour, valid = colour_and_validity(image, mask)
    return quantise(colour, valid, *value_range(colour, valid), steps)


def as_bytes(image: ArrayLike) -> np.ndarray:
    """Return the image as 8-bit RGBA for display; pixels that do not count are transparent."""
    array = np.atleast_3d(as_array(image))
    colour, valid = colour_and_validity(image)
    codes, tones, _ = quantise(colour, valid, *nominal_range(colour, valid))
    shades = np.rint(255 * np.clip(tones, 0, 1)).astype(np.uint8)
    rgba = np.full((*array.shape[:2], 4), 255, np.uint8)
    for rows in row_parts(array):
        rgba[rows, :, :3] = codes[rows] if codes.dtype == np.uint8 else shades[codes[rows]]
    if array.shape[2] in (2, 4):
        alpha = np.nan_to_num(array[..., -1])
        rgba[..., 3] = np.rint(
            np.clip(alpha * (255 / (nominal_range(alpha, None)[1] or 1)), 0, 255)
        )
    if valid is not None:
        rgba[~valid] = 0
    return rgba
