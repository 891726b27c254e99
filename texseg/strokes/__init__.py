"""Superpixels that follow the grain: cluster a reduced image, merge, and refine the borders."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from texseg._core.checks import check_count
from texseg._core.image import Raster, as_raster, crop_to_valid, uncrop
from texseg._core.merging import AREA, merge_pieces, merge_table
from texseg._core.regions import renumber
from texseg._core.tones import quantise
from texseg.papers.directional.table import Weights, checked_weights
from texseg.strokes.bands import WHITE
from texseg.strokes.borders import follow_moves, sweep_borders
from texseg.strokes.clustering import clustered, grain_of, table_of
from texseg.strokes.pieces import Pieces, find_pieces, named_runs
from texseg.strokes.pyramid import INSIDE, Level, doubled, levels_of

LEAST_CELLS = 8  # pixels of the smallest level for each stroke
AMPLE_CELLS, AMPLE_SHARE = 48, 1 / 32  # as many as it has if they are so small a share of all
STIFFNESS = (0.031 * WHITE) ** 2  # the squared error that one neighbour's vote outweighs


class Effort(NamedTuple):
    """How much work each step does."""

    fineness: int  # factor on the ample cells
    centres: float  # of the K-means, for each stroke
    merging_space: float  # weight of position when pieces merge, against that in the K-means
    spare: float  # strokes kept until the full size, for each that is wanted
    sweeps: int  # of the borders, on each level
    last_sweeps: int  # after the spare strokes have merged


EFFORTS = {
    1: Effort(fineness=1, centres=1.75, merging_space=0.55, spare=1, sweeps=1, last_sweeps=0),
    2: Effort(fineness=1, centres=3, merging_space=0.3, spare=1.5, sweeps=1, last_sweeps=1),
    3: Effort(fineness=4, centres=5, merging_space=0.15, spare=2, sweeps=3, last_sweeps=2),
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
        Higher values paint the image more closely with less compact strokes, in about two and
        four times the time.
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
    cells = max(
        LEAST_CELLS * count, work.fineness * min(AMPLE_CELLS * count, AMPLE_SHARE * valid.size)
    )
    cells *= max(available / valid.size, 0.5)  # a mask that takes up to half forces no finer level
    goal = Goal(count, by_island=n_segments is None and raster.valid is not None)
    labels, found = strokes_of(raster, cells, goal, weights, work)
    if n_segments is not None and found > count:
        raise impossible_count(count, valid)
    return uncrop(labels[INSIDE], box, whole.bands.shape).astype(np.int32)


def impossible_count(count: int, valid: np.ndarray) -> ValueError:
    """Return the error that names the possible counts."""
    islands = len(find_pieces(np.pad(valid, 1)).labels) - 1
    remedy = f"give a number from {islands} (the islands of valid pixels) "
    remedy += f"to {valid.sum()} (the valid pixels)"
    remedy = remedy if islands else "no pixel is valid, so check the mask"
    return ValueError(f"n_segments={count} is not possible; {remedy}.")


class Goal(NamedTuple):
    """How many strokes are wanted."""

    number: int
    by_island: bool  # an island too small for its share of them gets one besides

    def strokes(self, pieces: Pieces, areas: np.ndarray) -> int:
        """Return the number to merge these pieces down to."""
        if not self.by_island:
            return self.number
        islands, _ = merge_pieces(np.empty((len(areas), 0)), areas, pieces.pairs, 1)
        sizes = np.bincount(islands, areas)[1:]
        return round(np.maximum(self.number * sizes / sizes.sum(), 1).sum())


def strokes_of(
    raster: Raster, cells: float, goal: Goal, weights: Weights, effort: Effort
) -> tuple[np.ndarray, int]:
    """Return framed labels and their number, which exceeds the goal only if the islands do."""
    levels = levels_of(quantise(raster), cells)
    labels, table = first_strokes(levels, goal, weights, effort)
    while levels:
        level = levels.pop()
        if labels.shape != level.valid.shape:
            labels = doubled(labels, level.valid)
            table[:, AREA] *= 4
        refine(labels, level, table, effort.sweeps, follow=effort.last_sweeps > 0)
    if effort.spare > 1 or raster.valid is not None:  # gaps too fine for a level can cut strokes
        pieces = find_pieces(labels)
        if effort.spare > 1 or len(pieces.labels) > len(table):
            table = table[pieces.labels]
            table[:, AREA] = pieces.areas()
            labels, table = merged(labels, pieces, table, goal.strokes(pieces, table[:, AREA]))
    refine(labels, level, table, effort.last_sweeps, follow=True)
    return labels, len(table) - 1


def first_strokes(
    levels: list[Level], goal: Goal, weights: Weights, effort: Effort
) -> tuple[np.ndarray, np.ndarray]:
    """Return the smallest level's strokes and their table: the K-means' pieces, merged."""
    level, bins = levels[-1], grain_of(levels)
    labels, weights = clustered(level, bins, effort.centres * goal.number, weights)
    pieces = find_pieces(labels)
    if len(pieces.labels) <= goal.number:  # hardly more pixels than strokes: start from pixels
        labels = renumber(np.arange(labels.size).reshape(labels.shape), level.valid)
        pieces = find_pieces(labels)
    weights = weights._replace(space=weights.space * effort.merging_space)
    table = table_of(level, bins, named_runs(labels, pieces.owners), weights)
    return merged(labels, pieces, table, round(effort.spare * goal.strokes(pieces, table[:, AREA])))


def merged(
    labels: np.ndarray, pieces: Pieces, table: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Merge the pieces, which are the table's rows, into `count` strokes; also return theirs."""
    strokes, table = merge_table(table, pieces.pairs, count + 1)  # row 0 is what is left out
    kind = np.uint16 if len(table) <= 1 << 16 else np.int32  # short labels sweep twice as fast
    return named_runs(labels, strokes[pieces.owners]).astype(kind), table


def refine(labels: np.ndarray, level: Level, table: np.ndarray, sweeps: int, follow: bool) -> None:
    """Sweep the borders in place. With `follow`, the strokes' colours follow their pixels."""
    for _ in range(sweeps):
        old = labels.copy() if follow else labels
        sweep_borders(labels, level.planes, table, STIFFNESS)
        if follow:
            follow_moves(old, labels, level.planes, table)
