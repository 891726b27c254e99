"""Take any image array apart into its colour channels and the pixels that count."""

import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from texseg._core.checks import check_plane, check_shape

PART = 1 << 19  # pixels per step of a pass over the image: bounds temporaries, lets Ctrl-C in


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


def bounding_box(valid: np.ndarray) -> tuple[slice, slice]:
    """Return the rows and columns that hold valid pixels, of which there is at least one."""
    rows, columns = np.flatnonzero(valid.any(axis=1)), np.flatnonzero(valid.any(axis=0))
    return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
