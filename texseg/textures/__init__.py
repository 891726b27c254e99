"""Regions of like texture: their number, their places and their borders."""

import numpy as np
from numpy.typing import ArrayLike

from texseg._core.checks import check_count
from texseg._core.image import bounding_box, colour_and_validity, row_parts
from texseg._core.tones import quantise, value_range
from texseg.textures.bands import band_variances
from texseg.textures.gaussians import project
from texseg.textures.merging import merge_patches
from texseg.textures.patches import PATCHES, first_patches, telling_axes
from texseg.textures.pyramid import Pyramid, build_pyramid
from texseg.textures.refining import fine_borders, pixel_borders

__all__ = ["segment_textures"]

MOST_TEXTURES = 100


def segment_textures(
    image: ArrayLike, n_textures: int | None = None, *, mask: ArrayLike | None = None
) -> np.ndarray:
    """Divide an image into regions of like texture, and find how many there are.

    Regions differ in the variance of some band of scale and direction, in brightness or in
    colour. One texture may lie in several places. The working scale comes from the image:
    a region needs to be about a tenth of the image wide.

    Parameters
    ----------
    image : (H, W) or (H, W, 1 to 4) array, or Pillow image
        Grey or colour, in any units. NaN and fully transparent pixels are left out.
    n_textures : int, optional
        Return exactly this many labels, from 1 to 100. By default regions merge until
        all that are left differ clearly, and an even texture gives one label.
    mask : (H, W) bool array, optional
        Pixels that are False are left out.

    Returns
    -------
    labels : (H, W) int32 array
        1..K without gaps, and 0 for the pixels left out.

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
    if n_textures is not None:
        n_textures = check_count("n_textures", n_textures, 1, MOST_TEXTURES)
    colour, valid = colour_and_validity(image, mask)
    labels, box = np.zeros(colour.shape[:2], np.int32), np.s_[:, :]
    if valid is not None:
        if not valid.any():
            check_room(n_textures, 0)
            return labels
        box = bounding_box(valid)
        colour, valid = colour[box], None if valid[box].all() else valid[box]
    pyramid = build_pyramid(quantise(colour, valid, *value_range(colour, valid)))
    regions, inside = find_regions(pyramid, n_textures), labels[box]
    for part in row_parts(inside):
        inside[part] = regions[part] + 1 if valid is None else (regions[part] + 1) * valid[part]
    return labels


def find_regions(pyramid: Pyramid, n_textures: int | None) -> np.ndarray:
    """Run the steps, and return each pixel's label, counted from 0."""
    coarse, fine = band_variances(pyramid)
    check_room(n_textures, int(coarse.valid.sum()))
    axes = telling_axes(coarse)
    features = project(axes, coarse.features)
    patches = first_patches(features, coarse.valid, max(PATCHES, 2 * (n_textures or 0)))
    regions, _ = merge_patches(features, axes, coarse, patches, n_textures)
    return pixel_borders(fine_borders(regions, fine, pyramid), fine.level, pyramid)


def check_room(n_textures: int | None, windows: int) -> None:
    """Refuse more textures than there are windows to hold them."""
    if n_textures and n_textures > windows:
        raise ValueError(
            f"n_textures={n_textures} is not possible: the pixels that count fill only {windows} "
            "windows; give fewer textures, or a larger image or mask."
        )
