"""Superpixels that follow the grain."""

import math

import numpy as np
from numpy.typing import ArrayLike

from texseg._core import kmeans
from texseg._core.checks import check_count
from texseg._core.image import bounding_box
from texseg._core.regions import rename
from texseg._core.tones import Levels, stretched_levels
from texseg.strokes import pyramid
from texseg.strokes.borders import refined
from texseg.strokes.clustering import clustered, grain_of, merging_traits
from texseg.strokes.pieces import AREA, find_pieces, merge, name_runs

LEAST_CELLS, AMPLE_CELLS = 8, 48  # pixels of the reduced image for each segment


def segment_strokes(
    image: ArrayLike,
    n_segments: int | None = None,
    *,
    k1: float = 4.0,
    k2: float = 0.9,
    mask: ArrayLike | None = None,
) -> np.ndarray:
    """Cut an image into exactly `n_segments` connected superpixels that follow its grain.

    Parameters
    ----------
    image : (H, W) or (H, W, 3 or 4) array
        Any type and range. NaN and fully transparent pixels are left out.
    n_segments : int, optional
        From the number of islands of valid pixels to the number of valid pixels. The default
        is twice the square root of the latter: 1,024 at 512 × 512.
    k1 : float, 0 to 100
        Higher values let strokes in smooth parts follow faint changes of colour, and
        give k2 more effect.
    k2 : float, 0 to 1
        Higher values stretch strokes further along the texture.
    mask : (H, W) bool array, optional
        Only pixels where it is true are segmented.

    Returns
    -------
    (H, W) int32 array
        Labels 1..n_segments, each 4-connected; 0 where a pixel is left out.

    Notes
    -----
    The K-means of `texseg.papers.directional_kmeans` runs on a reduced image with spare
    centres. Its connected pieces merge, cheapest first, down to the count. The borders are
    then refined at each doubling of the size, by moves that keep segments connected.

    Examples
    --------
    >>> labels = segment_strokes(np.random.default_rng(0).random((60, 80)), 25)
    >>> int(labels.max())
    25
    """
    weights = kmeans.checked_weights(k1, k2, space=1.0)
    levels = stretched_levels(image, mask)
    shape, valid = levels.codes.shape[:2], levels.valid
    available = math.prod(shape) if valid is None else int(np.count_nonzero(valid))
    if n_segments is None:
        count = max(min(round(2 * math.sqrt(available)), available // 16), 1)
    else:
        count = check_count("n_segments", n_segments)
        if count > available:
            raise impossible_count(count, valid, available)
    if not available:
        return np.zeros(shape, np.int32)
    part, frame = cropped(levels)
    sizes = pyramid.halvings(
        pyramid.packed_pixels(part), least_cells(count, available, math.prod(shape))
    )
    labels, found = strokes_of(sizes, valid is not None, count, weights)
    if n_segments is not None and found > count:
        raise impossible_count(count, valid, available)
    return labels if part is levels else np.pad(labels, frame)


def least_cells(count: int, available: int, pixels: int) -> int:
    """Return how many valid pixels the reduced image must keep.

    Ample cells follow the grain better, and are taken where they cost little. A mask
    may take away half, so that it does not force a finer image.
    """
    cells = max(LEAST_CELLS * count, min(AMPLE_CELLS * count, pixels // 32))
    return max(math.ceil(cells * max(available / pixels, 0.5)), 2)


def cropped(levels: Levels) -> tuple[Levels, list[tuple[int, int]]]:
    """Crop to the valid pixels if that saves over a third; return the widths cut off too."""
    if levels.valid is None:
        return levels, []
    box = bounding_box(levels.valid)
    if 3 * levels.valid[box].size > 2 * levels.valid.size:
        return levels, []
    frame = [(at.start, side - at.stop) for at, side in zip(box, levels.valid.shape, strict=True)]
    return Levels(levels.codes[box], levels.tones, levels.valid[box]), frame


def impossible_count(count: int, valid: np.ndarray | None, available: int) -> ValueError:
    """Return the error that names the possible counts."""
    if not available:
        return ValueError(
            f"n_segments={count} is not possible, as no pixel is valid; check the mask."
        )
    islands = 1 if valid is None else len(find_pieces(valid.astype(np.int32), excluded=0).areas)
    return ValueError(
        f"n_segments={count} is not possible; give a number from {islands} (the islands of valid "
        f"pixels) to {available} (the valid pixels)."
    )


def strokes_of(
    sizes: list[np.ndarray], masked: bool, count: int, weights: kmeans.Weights
) -> tuple[np.ndarray, int]:
    """Return labels from 1 and their number, which exceeds `count` only if the islands do."""
    has_gaps = masked and pyramid.hides_gaps(sizes)
    planes, bins = pyramid.colour_planes(sizes[-1]), grain_of(sizes)
    passes = 2 if len(sizes) > 2 else 1  # on a fine image the second gains little for its time
    labels, weights = clustered(planes, bins, sizes[-1] >= 0, count, weights, passes)
    pieces = find_pieces(labels)
    if len(pieces.areas) < count:  # hardly more pixels than segments: start from single pixels
        labels = np.arange(labels.size, dtype=np.int32).reshape(labels.shape) | sizes[-1] >> 31
        pieces = find_pieces(labels)
    name_runs(labels, pieces, pieces.owners)
    table = kmeans.characteristics(planes, bins, labels, len(pieces.areas), weights)
    names, traits = merge(merging_traits(table, pieces.areas), pieces.pairs, count)
    rename(labels, np.append(names + 1, 0))
    colours = pyramid.packed_colours(traits[:, kmeans.L : kmeans.B + 1])
    while sizes:
        labels = refined(labels, sizes.pop(), colours)
    if not has_gaps:
        return labels, len(traits)
    pieces = find_pieces(labels, excluded=0)  # gaps too fine for the reduced image can cut segments
    if len(pieces.areas) > len(traits):
        traits = traits[pieces.labels - 1]
        traits[:, AREA] = pieces.areas
        names, traits = merge(traits, pieces.pairs, count)
        name_runs(labels, pieces, np.append(names + 1, np.int32(0))[pieces.owners])
    return labels, len(traits)
