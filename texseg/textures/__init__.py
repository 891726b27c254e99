"""Regions of like texture: their number, their places and their borders."""

import numpy as np
from numpy.typing import ArrayLike

from texseg.checks import check_count
from texseg.pixels import stretched_levels
from texseg.textures.bands import band_variances
from texseg.textures.borders import fine_borders, keep_every_label, pixel_borders, relabel
from texseg.textures.gaussians import project
from texseg.textures.merging import merge_path, steadiest
from texseg.textures.patches import PATCHES, first_patches, renumber, telling_axes
from texseg.textures.pyramid import build_pyramid

__all__ = ["segment_textures"]


def segment_textures(
    image: ArrayLike, n_textures: int | None = None, *, mask: ArrayLike | None = None
) -> np.ndarray:
    """Divide an image into regions of like texture."""
    fewest = 1 if n_textures is None else check_count("n_textures", n_textures, 1, 128)
    levels = stretched_levels(image, mask)
    if levels.valid is not None and not levels.valid.any():
        return np.zeros(levels.valid.shape, np.int32)
    pyramid = build_pyramid(levels)
    coarse, fine = band_variances(pyramid)
    axes = telling_axes(coarse)
    features = project(axes, coarse.features)
    patches = first_patches(features, coarse.valid, max(PATCHES, 2 * fewest))
    path = merge_path(features, axes, coarse, patches, fewest)
    step = path[-1] if n_textures else steadiest(path)
    labels = renumber(step.names[step.labels])
    labels = keep_every_label(relabel(features, labels, coarse.valid), labels, coarse.valid)
    labels = pixel_borders(fine_borders(labels, coarse, fine), fine.level, pyramid)
    result = np.add(labels, 1, dtype=np.int32)
    if levels.valid is not None:
        result *= levels.valid
    return result
