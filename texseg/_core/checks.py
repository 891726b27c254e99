"""Refuse wrong arguments with a message that names the value and the remedy."""

import math
from contextlib import suppress
from numbers import Integral, Real
from typing import Any

import numpy as np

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


def check_single(pages: int) -> None:
    """Refuse a file of several pages."""
    if pages > 1:
        raise UnfitImageError(
            f"This is a stack of {pages} pages or frames. Go slice by slice: texseg.read_frames "
            "yields those of a TIFF."
        )


def check_shape(shape: tuple[int, ...], channel_axis: Any, are_bands: bool) -> None:
    """Refuse any shape but (H, W) and (H, W, C), and one whose last axis may be no channels."""
    if 0 in shape:
        raise UnfitImageError(f"The image is empty (shape {shape}); give at least one pixel.")
    if len(shape) < 2:
        raise UnfitImageError(f"Shape {shape} is no image; give (H, W) or (H, W, C).")
    if len(shape) > 3 or (not are_bands and math.prod(shape[2:]) > max(4, min(shape[:2]) / 2)):
        unless = " Only for one picture with its channels first, give channel_axis=0."
        raise UnfitImageError(
            f"Shape {shape} is taken for a stack of pages. Go slice by slice, as in "
            f"`for image in stack: ...`.{unless if len(shape) == 3 else ''}"
        )
    if channel_axis is not None and len(shape) == 2:
        raise ValueError(f"channel_axis needs an image of three axes, not of shape {shape}.")
    axis = 2 if channel_axis is None else check_count("channel_axis", channel_axis, -3, 2) % 3
    check_size(*shape[:axis], *shape[axis + 1 :])


def check_ranges(value_range: Any, bands: int) -> np.ndarray:
    """Return a stated range as (C, 2)."""
    with suppress(TypeError, ValueError):
        ranges = np.broadcast_to(np.asarray(value_range, float), (bands, 2))
        if np.isfinite(ranges).all() and (ranges[:, 0] < ranges[:, 1]).all():
            return ranges
    raise ValueError(
        f"value_range={value_range!r} is not possible; give (black, white) with black below "
        f"white, once or for each of the {bands} band(s)."
    )


def check_plane(name: str, plane: Any, shape: tuple[int, ...]) -> None:
    """Refuse a mask or a label image that has not the image's height and width."""
    if np.shape(plane) != shape[:2]:
        raise ValueError(f"{name} has shape {np.shape(plane)}; give the image's {shape[:2]}.")
