"""Find an image's black and white, whatever its units, and quantise it between them."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from texseg._core.compiled import in_parallel
from texseg._core.image import PART, as_array, colour_and_validity, kernel_input, row_parts

STEPS = 255 * 16  # levels between black and white; a multiple of 255 keeps 8-bit images exact
# Where an image is sampled: the R2 sequence, which covers a square evenly without a grid.
SPOTS = np.outer([0.7548776662466927, 0.5698402909980532], np.arange(1, 1025)) % 1


class Levels(NamedTuple):
    """An image as small integers: `tones[codes]` is 0 for black, 1 for white, and in -1..2."""

    codes: np.ndarray  # (H, W, 1 or 3), C-contiguous uint8 or uint16; arbitrary where not valid
    tones: np.ndarray  # float64, one per code
    valid: np.ndarray | None  # (H, W) C-contiguous bool; None if every pixel counts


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


def stretched_levels(image: ArrayLike, mask: ArrayLike | None = None) -> Levels:
    """Return the image with its own range stretched from black to white, whatever its units."""
    colour, valid = colour_and_validity(image, mask)
    return quantise(colour, valid, *value_range(colour, valid))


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
