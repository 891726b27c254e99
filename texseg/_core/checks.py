"""Refuse wrong arguments with a message that names the value and the remedy."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

MAX_PIXELS = 500_000_000  # above the 400 megapixels of pixel-shift cameras


class UnfitImageError(ValueError):
    """The image's shape or size is not one that texseg takes."""


def check_count(name: str, value: Any, low: int = 1, high: float = math.inf) -> int:
    """Return `value` if it is a whole number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        span = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise ValueError(f"{name}={value!r} is not possible; give a whole number {span}.")
    return int(value)


def check_number(name: str, value: Any, low: float, high: float, *, ends: bool = True) -> float:
    """Return `value` if it lies between `low` and `high`, which count only with `ends`."""
    number = float(value) if isinstance(value, Real) else math.nan
    if not (low <= number <= high if ends else low < number < high):
        span = f"from {low:g} to {high:g}" if ends else f"above {low:g} and below {high:g}"
        raise ValueError(f"{name}={value!r} is not possible; give a number {span}.")
    return number


def check_size(height: int, width: int) -> None:
    """Refuse an image of more than `MAX_PIXELS` pixels."""
    if height * width > MAX_PIXELS:
        raise UnfitImageError(
            f"The image has {height} × {width} pixels, over the limit of "
            f"{MAX_PIXELS // 10**6} megapixels; crop it or scale it down."
        )


def check_shape(shape: tuple[int, ...]) -> None:
    """Refuse any shape but (H, W) and (H, W, 1 to 4)."""
    if 0 in shape:
        raise UnfitImageError(f"The image is empty (shape {shape}); give at least one pixel.")
    if len(shape) == 3 and shape[2] > 4 and shape[0] <= 4:
        raise UnfitImageError(
            f"Shape {shape} has its channels first, or is a stack of pages; "
            "use np.moveaxis(image, 0, -1), or pass one page."
        )
    if len(shape) > 3 or (len(shape) == 3 and shape[2] > 4):
        raise UnfitImageError(
            f"Shape {shape} is a stack of pages or has over 4 channels; "
            "pass one image of shape (H, W), (H, W, 3) or (H, W, 4)."
        )
    if len(shape) < 2:
        raise UnfitImageError(f"Shape {shape} is no image; give (H, W), (H, W, 3) or (H, W, 4).")
    check_size(*shape[:2])


def check_plane(name: str, plane: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    """Return a mask or a label image as an array, if it has the image's height and width."""
    array = np.asarray(plane)
    if array.shape != shape[:2]:
        raise ValueError(f"{name} has shape {array.shape}; give the image's {shape[:2]}.")
    return array
