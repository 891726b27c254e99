"""Make the regions independent of what frames a picture, and of which way round it lies."""

from typing import NamedTuple

import numpy as np

from texseg._core.image import Raster

MARGIN = 1 / 8  # of the picture's longer side: this much of a plain frame is kept around it
LEAST_MARGIN = 32  # pixels, so that a plain area stays wide enough to be a region


class Framing(NamedTuple):
    """How `unframe` changed one axis."""

    kept: np.ndarray  # of bool, one for each row or column
    direction: int  # -1 if the axis was reversed


def unframe(raster: Raster, scale: float | None) -> tuple[Raster, list[Framing]]:
    """Drop long runs of equal rows and columns, and turn the brighter side to the top and left."""
    bands, valid, is_rgb = raster
    changes = [changing_lines(raster, axis) for axis in (0, 1)]
    side = max(np.count_nonzero(lines) for lines in changes)
    margin = int(max(MARGIN * side, min(scale or 0, max(bands.shape)), LEAST_MARGIN))
    framings = []
    for axis, lines in enumerate(changes):
        passed = np.r_[0, np.cumsum(np.pad(lines, margin))]
        kept = (passed[2 * margin :] > passed[: -2 * margin]) | ~lines.any()
        framings.append(Framing(kept, direction(raster, axis)))
    for axis, (kept, step) in enumerate(framings):
        index = np.s_[::step] if kept.all() else np.flatnonzero(kept)[::step]
        bands = bands[(np.s_[:],) * axis + (index,)]
        valid = None if valid is None else valid[(np.s_[:],) * axis + (index,)]
    return Raster(bands, None if valid is None else np.ascontiguousarray(valid), is_rgb), framings


def reframe(labels: np.ndarray, framings: list[Framing]) -> np.ndarray:
    """Undo `unframe`: a line that was dropped gets the labels of one that it repeats."""
    for axis, (kept, step) in enumerate(framings):
        labels = np.flip(labels, axis) if step < 0 else labels
        if not kept.all():
            labels = labels.take(np.maximum(np.cumsum(kept) - 1, 0), axis)
    return labels


def changing_lines(raster: Raster, axis: int) -> np.ndarray:
    """Tell which rows (axis 0) or columns (axis 1) differ from the next one."""
    before, after = (np.s_[:-1], np.s_[1:]) if axis == 0 else (np.s_[:, :-1], np.s_[:, 1:])
    differs = raster.bands[before] != raster.bands[after]
    if raster.valid is not None:
        differs &= raster.valid[before][..., None]
        differs |= (raster.valid[before] != raster.valid[after])[..., None]
    return differs.any(axis=(1, 2)) if axis == 0 else differs.any(axis=0).any(axis=1)


@np.errstate(all="ignore")  # values near the largest float overflow, and then nothing is turned
def direction(raster: Raster, axis: int) -> int:
    """Return -1 if the first band grows brighter along the axis, and otherwise 1."""
    band = raster.bands[..., 0]
    if raster.valid is None:
        sums = band.sum(axis=1 - axis, dtype=np.float64)
        counts = np.ones(len(sums))
    else:
        sums = band.sum(axis=1 - axis, dtype=np.float64, where=raster.valid)
        counts = raster.valid.sum(axis=1 - axis)
    moments = (sums - counts * sums.sum() / counts.sum()) * np.linspace(-1, 1, len(sums))
    return -1 if moments.sum() > 1e-6 * np.abs(moments).sum() else 1  # rounding decides no tie
