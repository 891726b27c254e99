"""Regions of like texture: their number, their places and their borders."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from texseg._core.checks import check_count, check_number
from texseg._core.image import Raster, as_raster, crop_to_valid, uncrop
from texseg._core.tones import quantise
from texseg.features import find_features, usable_pixels
from texseg.models import segment_by_scribbles
from texseg.regions.bands import telling_planes
from texseg.regions.evidence import scene_of
from texseg.regions.frame import reframe, unframe
from texseg.regions.merging import fitted_rule, merge_rounds
from texseg.regions.refining import fine_borders, pixel_borders
from texseg.regions.windows import Windows, default_scale, first_octave, window_level, windows_of

__all__ = ["segment_textures"]

MOST_TEXTURES = 100
LEAST_SCALE = 4


def segment_textures(
    image: ArrayLike,
    n_textures: int | None = None,
    *,
    mask: ArrayLike | None = None,
    scribbles: ArrayLike | None = None,
    scale: float | None = None,
    channel_axis: int | None = None,
) -> np.ndarray:
    """Divide an image into regions of like texture, and find how many there are.

    Regions differ in their variance at some wavelength and direction, in brightness or in
    colour. One texture may lie in several places.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array, or Pillow image
        Grey, RGB or any number of bands, in any units. NaN, masked and fully transparent pixels
        are left out.
    n_textures : int, optional
        Return exactly this many labels, from 1 to 100. By default regions merge until all that
        are left probably differ, and an even texture gives one label.
    mask : (H, W) bool array, optional
        Pixels that are False are left out.
    scribbles : (H, W) integer array, optional
        Examples of each texture, marked with its number; 0 is unmarked. The result uses those
        numbers. Thin or dispersed phases need scribbles. Not with `n_textures` or `scale`.
    scale : float, optional
        The width in pixels of the smallest region wanted, at least 4. The default is a tenth
        of the image's side. Give less for a large image with small regions.
    channel_axis : int, optional
        The axis of the channels, to say that all are bands of data: no RGB, and no alpha.

    Returns
    -------
    labels : (H, W) int32 array
        1..K without gaps, or the scribbles' numbers; 0 for the pixels left out.

    References
    ----------
    F. M. Bayoumi, S. I. Shaheen and A. A. M. Ibrahim, "Coarse segmentation of textured images
    using variance analysis", 1997. `texseg.papers.variance_kmeans` is the method as published.

    Examples
    --------
    >>> image = np.random.default_rng(0).normal(size=(128, 128))
    >>> image[:, 64:] *= 3
    >>> int(segment_textures(image).max())
    2
    """
    if scribbles is not None:
        if n_textures is not None or scale is not None:
            raise ValueError("Scribbles set the textures and their scale; give no other setting.")
        return segment_by_scribbles(image, scribbles, mask=mask, channel_axis=channel_axis)
    if n_textures is not None:
        n_textures = check_count("n_textures", n_textures, 1, MOST_TEXTURES)
    if scale is not None:
        scale = check_number("scale", scale, LEAST_SCALE, 1e9)
    whole = as_raster(image, mask, channel_axis)
    if whole.valid is not None and not whole.valid.any():
        check_room(n_textures, 0)
        return np.zeros(whole.valid.shape, np.int32)
    cropped, box = crop_to_valid(whole)
    raster, framings = unframe(cropped, scale)
    regions = reframe(find_regions(raster, n_textures, scale), framings)
    labels = np.add(regions, 1, dtype=np.int32, order="C")
    if cropped.valid is not None:
        labels *= cropped.valid
    return uncrop(labels, box, whole.bands.shape)


class Survey(NamedTuple):
    """An image at three sizes."""

    planes: np.ndarray  # pixels, which settle the borders last
    fine: Windows  # which move them before that
    coarse: Windows  # which find the textures
    scale: float


def survey(raster: Raster, scale: float | None = None) -> Survey:
    """Choose the windows and the bands, and measure the features."""
    shape, usable = raster.bands.shape[:2], usable_pixels(raster.valid)
    scale = min(scale or default_scale(shape, raster.valid), max(shape))
    level = window_level(shape, scale)
    planes = telling_planes(quantise(raster), usable, level)
    first = first_octave(planes[0], level)
    fine = min(max(level - 2, first + 1), level)
    features = find_features(planes, usable, fine, range(first, level + 1))
    coarse = windows_of(features, level, raster.valid)
    return Survey(planes, windows_of(features, fine, raster.valid), coarse, scale)


def find_regions(raster: Raster, n_textures: int | None, scale: float | None) -> np.ndarray:
    """Run the steps, and return each pixel's region, counted from 0."""
    planes, fine, coarse, scale = survey(raster, scale)
    check_room(n_textures, int(coarse.valid.sum()))
    *_, last = merge_rounds(scene_of(coarse, scale), n_textures, fitted_rule())
    labels = fine_borders(last.labels, 2 ** (coarse.level - fine.level), fine)
    return pixel_borders(labels, fine.level, planes, raster.valid)


def check_room(n_textures: int | None, windows: int) -> None:
    """Refuse more textures than there are windows to hold them."""
    if n_textures and n_textures > windows:
        raise ValueError(
            f"n_textures={n_textures} is not possible: the pixels that count fill only {windows} "
            "windows; give fewer textures, a smaller scale, or a larger image or mask."
        )
