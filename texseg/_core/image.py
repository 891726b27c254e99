"""The one way in: take any image apart into its bands and the pixels that count."""

import os
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from texseg._core.checks import check_plane, check_shape

PART = 1 << 19  # values per step of a pass over the image: bounds temporaries, lets Ctrl-C in
WHITES = (1, 255, 4095, 65535)  # full scale in the usual encodings
OPAQUE_SHARE = 1 / 3  # a cut-out with a soft edge has more; a saturated band has less
Box = tuple[slice, slice]


class Raster(NamedTuple):
    """An image as every method takes it."""

    bands: np.ndarray  # (H, W, C), a view of the input; arbitrary where not valid
    valid: np.ndarray | None  # (H, W) C-contiguous bool; None if every pixel counts
    is_rgb: bool  # three sRGB channels, which share their units; grey is one band


class Declared(np.ndarray):
    """An array whose file has said what its channels are. Slices and arithmetic keep the class."""

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if array.ndim == 0 else super().__array_wrap__(array, context, False)


class Bands(Declared):
    """Every channel is data, as with `channel_axis=-1`."""


class Picture(Declared):
    """The fourth channel is alpha, whatever it looks like."""


def as_array(image: Any) -> np.ndarray:
    """Return a NumPy, Dask or Pillow image as an array, with its mask and class if it has any."""
    if isinstance(image, str | os.PathLike):
        raise TypeError(f"{image!r} is a path, not an image; pass texseg.read_image(path).")
    if hasattr(image, "getbands"):  # Pillow: palette indices and inks are not colours
        if image.has_transparency_data and image.mode[0] != "I":
            return np.asarray(image.convert("RGBA")).view(Picture)
        if image.mode not in ("1", "L", "RGB", "F") and image.mode[0] != "I":
            image = image.convert("RGB")
    array = np.asanyarray(image.compute() if hasattr(image, "compute") else image)
    if array.dtype.kind not in "buif":
        raise TypeError(f"An array of type {array.dtype} is not possible; give real numbers.")
    return array if isinstance(array, Declared | np.ma.MaskedArray) else np.asarray(array)


def as_image(image: Any, channel_axis: int | None) -> np.ndarray:
    """Return `as_array` of one picture. A lazy array is refused before it is computed."""
    array = image if hasattr(image, "compute") else as_array(image)
    are_bands = isinstance(array, np.ndarray) and isinstance(np.ma.getdata(array), Bands)
    check_shape(array.shape, channel_axis, are_bands or channel_axis is not None)
    return as_array(array)


def as_plane(name: str, plane: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    """Return a mask or a label image as a plain (H, W) array, 0 where it is masked or NaN."""
    check_plane(name, plane, shape)
    array = np.asarray(np.ma.filled(as_array(plane), 0))
    return np.where(np.isnan(array), 0, array) if array.dtype.kind == "f" else array


def as_raster(
    image: ArrayLike, mask: ArrayLike | None = None, channel_axis: int | None = None
) -> Raster:
    """Return the bands of an image, and which pixels count. Three equal colours are one band.

    A pixel does not count if it is fully transparent, or if any of its bands is NaN or masked.
    """
    (bands, valid, is_rgb), _ = take_apart(image, mask, channel_axis)
    if is_rgb and is_grey(bands, valid):
        return Raster(bands[..., :1], valid, False)
    return Raster(bands, valid, is_rgb)


def take_apart(
    image: ArrayLike, mask: ArrayLike | None, channel_axis: int | None
) -> tuple[Raster, np.ndarray | None]:
    """Return the raster with its bands as they are stored, and the alpha if there is one."""
    array = as_image(image, channel_axis)
    bands, alpha, is_rgb = split_channels(np.ma.getdata(array), channel_axis)
    conditions = [] if alpha is None else [alpha > 0]
    if mask is not None:
        conditions.append(as_plane("mask", mask, bands.shape).astype(bool, copy=False))
    if np.ma.is_masked(array):
        conditions.append(~in_any_band(channels_last(np.ma.getmaskarray(array), channel_axis)))
    valid = np.ascontiguousarray(np.logical_and.reduce(conditions)) if conditions else None
    if bands.dtype.kind == "f" and not all(np.isfinite(bands[r]).all() for r in row_parts(bands)):
        valid = without_nan(bands, valid)
    return Raster(bands, None if valid is None or valid.all() else valid, is_rgb), alpha


def channels_last(array: np.ndarray, channel_axis: int | None) -> np.ndarray:
    """Return an (H, W, C) view."""
    return np.atleast_3d(array) if channel_axis is None else np.moveaxis(array, channel_axis, 2)


def split_channels(
    array: np.ndarray, channel_axis: int | None
) -> tuple[np.ndarray, np.ndarray | None, bool]:
    """Return plain views of the bands and of the alpha, if any, and whether the bands are RGB.

    Unless they are declared to be bands, three channels are RGB, and four may be RGBA.
    """
    channels = channels_last(np.asarray(array), channel_axis)
    if channel_axis is not None or isinstance(array, Bands):
        return channels, None, False
    if channels.shape[2] == 4:
        signs = [True] if isinstance(array, Picture) else signs_of_alpha(channels[..., 3])
        if all(signs):
            return channels[..., :3], channels[..., 3], True
        if any(signs):
            raise ValueError(
                "The fourth channel may be a band or alpha. If all four are bands, give "
                "channel_axis=-1; if it is alpha, pass image[..., :3] and mask=image[..., 3] > 0."
            )
    return channels, None, channels.shape[2] == 3


def signs_of_alpha(channel: np.ndarray) -> list[bool]:
    """Tell whether a channel peaks at full scale, and whether much of what is not 0 lies there."""
    peak = float(np.fmax.reduce(channel, axis=None))
    opaque, shown = np.count_nonzero(channel == peak), np.count_nonzero(channel > 0)
    return [peak in WHITES, bool(opaque >= OPAQUE_SHARE * shown)]


def in_any_band(flags: np.ndarray) -> np.ndarray:
    """Return `flags.any(axis=2)`, which NumPy is slow at when there are few bands."""
    return np.einsum("yxc->yx", flags)


def without_nan(bands: np.ndarray, valid: np.ndarray | None) -> np.ndarray:
    """Leave out the pixels that hold NaN; refuse an infinite value in a pixel that counts."""
    numbers = np.ones(bands.shape[:2], bool) if valid is None else valid.copy()
    for rows in row_parts(bands):
        numbers[rows] &= ~in_any_band(np.isnan(bands[rows]))
        infinite = in_any_band(np.isinf(bands[rows])) & numbers[rows]
        if infinite.any():
            y, x = np.argwhere(infinite)[0]
            raise ValueError(
                f"The image holds an infinite value at row {rows.start + y}, column {x}; "
                "replace it with a finite one, or with NaN to leave the pixel out."
            )
    return numbers


def is_grey(rgb: np.ndarray, valid: np.ndarray | None) -> bool:
    """Tell whether the channels are equal in every pixel that counts."""
    middle = slice(len(rgb) // 2, len(rgb) // 2 + 1)  # settles most colour images at once
    for rows in [middle, *row_parts(rgb)]:
        red, green, blue = rgb[rows, :, 0], rgb[rows, :, 1], rgb[rows, :, 2]
        coloured = (red != green) | (red != blue)
        if (coloured if valid is None else coloured & valid[rows]).any():
            return False
    return True


def complete_colour(image: ArrayLike) -> np.ndarray:
    """Return (H, W, 1 or 3) colours for the published methods: alpha is ignored, NaN refused."""
    array = as_image(image, None)
    bands = split_channels(np.ma.getdata(array), None)[0]
    if bands.shape[2] not in (1, 3):
        raise ValueError(
            f"The image has {bands.shape[2]} bands, and the published methods take grey or RGB; "
            "pass one band or three, or use segment_textures or segment_strokes."
        )
    colour, valid, _ = as_raster(bands)
    if valid is not None or np.ma.is_masked(array):
        raise ValueError(
            "The image holds NaN or masked pixels, which the published methods cannot leave out; "
            "fill them, or use segment_textures or segment_strokes."
        )
    return colour


def crop_to_valid(raster: Raster) -> tuple[Raster, Box]:
    """Cut off the margins in which no pixel counts; return the box that is left, for `uncrop`.

    A raster without any valid pixel stays whole.
    """
    if raster.valid is None or not raster.valid.any():
        return raster, np.s_[0 : raster.bands.shape[0], 0 : raster.bands.shape[1]]
    box = bounding_box(raster.valid)
    valid = None if raster.valid[box].all() else np.ascontiguousarray(raster.valid[box])
    return Raster(raster.bands[box], valid, raster.is_rgb), box


def uncrop(labels: np.ndarray, box: Box, shape: tuple[int, ...]) -> np.ndarray:
    """Put the labels of a crop back into an image of `shape`, with 0 around them."""
    if labels.shape == shape[:2]:
        return labels
    whole = np.zeros(shape[:2], labels.dtype)
    whole[box] = labels
    return whole


def bounding_box(valid: np.ndarray) -> Box:
    """Return the rows and columns that hold valid pixels, of which there is at least one."""
    rows, columns = np.flatnonzero(valid.any(axis=1)), np.flatnonzero(valid.any(axis=0))
    return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)


def kernel_input(array: np.ndarray, dtype: DTypeLike | None = None) -> np.ndarray:
    """Return a plain, contiguous, writable array, so that a kernel compiles for one layout only."""
    array = np.ascontiguousarray(array, dtype)
    return array if array.flags.behaved else array.copy()


def row_parts(array: np.ndarray) -> list[slice]:
    """Cut the rows into parts of about `PART` values."""
    step = max(PART // max(array[:1].size, 1), 1)
    return [slice(top, top + step) for top in range(0, len(array), step)]
