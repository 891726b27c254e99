"""Superpixels that follow the grain: cluster a reduced image, merge, and refine the borders."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from texseg._core.checks import check_count
from texseg._core.image import Raster, as_raster, crop_to_valid, uncrop
from texseg._core.labels import (
    AREA,
    Pieces,
    find_pieces,
    label_areas,
    merge_pieces,
    merge_table,
    renumber,
)
from texseg._core.tones import quantise
from texseg.papers.directional.kernels import Weights, checked_weights
from texseg.strokes.borders import refine_borders
from texseg.strokes.clustering import clustered, grain_of, table_of
from texseg.strokes.pyramid import INSIDE, Level, doubled, levels_of

LEAST_CELLS = 8  # a cell is a pixel of the smallest level; each stroke has at least so many
AMPLE_CELLS, AMPLE_SHARE = 48, 1 / 32  # or so many, if that is at most this share of all pixels


class Effort(NamedTuple):
    """How much work each step does."""

    fineness: int  # factor on the ample cells
    centres: float  # of the K-means, for each stroke
    merging_space: float  # weight of position when pieces merge, against that in the K-means
    spare: float  # strokes kept until the full size, for each that is wanted
    rounds: int  # of sweeps over the borders, on each level


EFFORTS = {
    1: Effort(fineness=1, centres=1.75, merging_space=0.55, spare=1, rounds=1),
    2: Effort(fineness=1, centres=3, merging_space=0.3, spare=1.5, rounds=2),
    3: Effort(fineness=4, centres=5, merging_space=0.15, spare=2, rounds=3),
}


def segment_strokes(
    image: ArrayLike,
    n_segments: int | None = None,
    *,
    k1: float = 4.0,
    k2: float = 0.9,
    effort: int = 1,
    mask: ArrayLike | None = None,
    channel_axis: int | None = None,
) -> np.ndarray:
    """Cut an image into exactly `n_segments` connected superpixels that follow its grain.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array
        Any type and range. NaN and fully transparent pixels are left out.
    n_segments : int, optional
        From the number of islands of valid pixels to the number of valid pixels. The default
        is twice the square root of the latter, 1,024 at 512 × 512, and one more for each island
        that is smaller than such a stroke.
    k1 : float, 0 to 100
        Higher values let strokes in smooth parts follow faint changes of colour, and
        give k2 more effect.
    k2 : float, 0 to 1
        Higher values stretch strokes further along the texture.
    effort : 1, 2 or 3
        Higher values paint the image more closely with less compact strokes, in about 2.5 and
        4 times the time.
    mask : (H, W) bool array, optional
        Only pixels where it is true are segmented.
    channel_axis : int, optional
        The axis of the bands, which are then all data, each in its own units. Without it,
        three channels are RGB, and a second or fourth may be alpha.

    Returns
    -------
    (H, W) int32 array
        Labels 1..n_segments, each 4-connected; 0 where a pixel is left out.

    Examples
    --------
    >>> labels = segment_strokes(np.random.default_rng(0).random((60, 80)), 25)
    >>> int(labels.max())
    25
    """
    weights = checked_weights(k1, k2, space=1.0)
    work = EFFORTS[check_count("effort", effort, 1, len(EFFORTS))]
    whole = as_raster(image, mask, channel_axis)
    raster, box = crop_to_valid(whole)
    valid = np.broadcast_to(True, raster.bands.shape[:2]) if raster.valid is None else raster.valid
    available = valid.size if raster.valid is None else int(np.count_nonzero(valid))
    if n_segments is None:
        count = max(min(round(2 * math.sqrt(available)), available // 16), 1)
    elif (count := check_count("n_segments", n_segments)) > available:
        raise impossible_count(count, valid)
    if not available:
        return np.zeros(valid.shape, np.int32)
    pixels = whole.bands[..., 0].size
    cells = max(LEAST_CELLS * count, work.fineness * min(AMPLE_CELLS * count, AMPLE_SHARE * pixels))
    cells *= max(available / pixels, 0.5)  # a mask that takes up to half forces no finer level
    by_island = n_segments is None and raster.valid is not None
    labels = strokes_of(raster, cells, count, by_island, weights, work)
    if raster.valid is not None and not by_island and labels.max() > count:
        raise impossible_count(count, valid)
    return uncrop(labels[INSIDE], box, whole.bands.shape).astype(np.int32)


def strokes_of(
    raster: Raster, cells: float, count: int, by_island: bool, weights: Weights, effort: Effort
) -> np.ndarray:
    """Return `count` strokes with a frame, or more if the islands need it."""
    levels, kept = levels_of(quantise(raster), count, cells), round(effort.spare * count)
    labels, table = merged(*first_pieces(levels, count, weights, effort), kept, by_island)
    refine_borders(labels, levels[-1].planes, table, kept, effort.rounds)
    while len(levels) > 1:
        levels.pop()
        labels = doubled(labels, levels[-1].valid)
        table[:, AREA] *= 4
        refine_borders(labels, levels[-1].planes, table, kept, effort.rounds)
    # Spare strokes merge now, and so do the pieces cut off by gaps too fine for the smallest level.
    may_merge = kept > count or raster.valid is not None
    if may_merge and len((pieces := find_pieces(labels)).labels) > count + 1:
        table = table[pieces.labels]
        table[:, AREA] = label_areas(pieces.image, len(table))
        labels, table = merged(pieces, table, count, by_island)
    refine_borders(labels, levels[0].planes, table, count, effort.rounds - 1)
    return labels


def impossible_count(count: int, valid: np.ndarray) -> ValueError:
    """Return the error that names the possible counts."""
    islands = len(find_pieces(np.pad(valid, 1)).labels) - 1
    span = f"{islands} (the islands of valid pixels) to {valid.sum()} (the valid pixels)"
    remedy = f"give a number from {span}" if islands else "no pixel is valid, so check the mask"
    return ValueError(f"n_segments={count} is not possible; {remedy}.")


def first_pieces(
    levels: list[Level], count: int, weights: Weights, effort: Effort
) -> tuple[Pieces, np.ndarray]:
    """Return at least `count` pieces of the smallest level, and their table."""
    level, bins = levels[-1], grain_of(levels)
    labels, weights = clustered(level, bins, effort.centres * count, weights)
    pieces = find_pieces(labels)
    if len(pieces.labels) <= count:  # hardly more pixels than strokes: start from pixels
        pieces = find_pieces(renumber(np.arange(labels.size).reshape(labels.shape), level.valid))
    weights = weights._replace(space=weights.space * effort.merging_space)
    return pieces, table_of(level, bins, pieces.image, weights)


def merged(
    pieces: Pieces, table: np.ndarray, count: int, by_island: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Merge the pieces, which are the table's rows; return `count` strokes and their table.

    With `by_island`, each island has its share of `count` by area, but at least one.
    """
    if by_island:
        islands, _ = merge_pieces(table[:, :0], table[:, AREA], pieces.pairs, 1)
        areas = np.bincount(islands, table[:, AREA])[1:]
        count = round(np.maximum(count * areas / areas.sum(), 1).sum())
    strokes, table = merge_table(table, pieces.pairs, count + 1)  # row 0 is what is left out
    kind = np.uint16 if len(table) <= 1 << 16 else np.uint32  # short labels sweep twice as fast
    return strokes.astype(kind)[pieces.image], table
