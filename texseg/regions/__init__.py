"""Regions of like texture: their number, their places and their borders."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from texseg._core.checks import check_count, check_number
from texseg._core.compiled import in_parallel
from texseg._core.filters import enlarge
from texseg._core.image import Raster, as_raster, crop_to_valid, uncrop
from texseg.features import Features
from texseg.models import segment_by_scribbles
from texseg.regions import borders, merging, windows
from texseg.regions.merging import fitted_rule

__all__ = ["segment_textures"]

MOST_TEXTURES = 100
LEAST_SCALE = 4
MARGIN = 1 / 8  # of the picture's longer side: this much of a plain frame is kept around it
LEAST_MARGIN = 32  # pixels, so that a plain area stays wide enough to be a region
GLANCE = 64  # pixels of a line, which mostly suffice to tell it from the next
# Each run's shift of the grid, in half windows, and the size of its first patches, in units.
RUNS = [((0, 0), 1.5), ((1, 1), 1.9), ((0, 1), 1.2), ((1, 0), 1.7)]
RUNS += [((0, 0), 2.3), ((1, 1), 2.7), ((0, 1), 2.1), ((1, 0), 2.5)]
AGREED = 0.95  # share of the image on which the first two runs must agree, to be the only ones
JOINED = 0.45  # parts that a greater share of the runs put together are one region
PARTS_EACH, MOST_PARTS = 12, 1024  # large parts to link, by region and in all; the others follow
WINDOWS_AT_ONCE = 1 << 15  # in one thread's turn; on small grids, threads would only wait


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
    colour. One texture may lie in several places. The result is a consensus of up to eight runs.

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
    raster, kept = unframe(cropped, scale)
    regions = find_regions(raster, n_textures, scale)
    for axis, lines in enumerate(kept):  # a dropped line gets the labels of one that it repeats
        if not lines.all():
            regions = regions.take(np.maximum(np.cumsum(lines) - 1, 0), axis)
    labels = np.add(regions, 1, dtype=np.int32)
    if cropped.valid is not None:
        labels *= cropped.valid
    return uncrop(labels, box, whole.bands.shape)


def find_regions(raster: Raster, n_textures: int | None, scale: float | None) -> np.ndarray:
    """Run the steps, and return each pixel's region, counted from 0."""
    shape = raster.bands.shape[:2]
    scale = min(scale or windows.default_scale(shape, raster.valid), max(shape))
    level = windows.window_level(shape, scale)
    planes, fine = windows.filtered(raster, level)
    halves = windows.pooled(fine, max(level - 1, 0))
    held = windows.occupied(raster.valid, shape, halves.level)
    labels = agreed_regions(halves, held, level, scale, n_textures)
    stack, valid, _ = windows.stacked(fine)
    start = enlarge(labels, 2 ** (halves.level - fine.level), valid.shape)
    held = windows.occupied(raster.valid, shape, fine.level)
    labels = borders.keep_every_label(borders.fine_borders(stack, start, valid), start, held)
    return borders.pixel_borders(labels, fine.level, planes, raster.valid)


def agreed_regions(
    halves: Features, held: np.ndarray, level: int, scale: float, count: int | None
) -> np.ndarray:
    """Merge on several grids, as one greedy run tips on small changes; label the half windows."""
    side, runs = 2 ** (level - halves.level), np.empty((len(RUNS), *held.shape), np.int16)

    @cache
    def grid(*shift: int) -> windows.Windows:
        own = windows.shifted_means(held.astype(np.float32), side, shift) > 0
        return windows.windows_of(windows.pooled(halves, level, shift), scale, own)

    def run(start: int, stop: int, done: int) -> None:
        for n in range(done + start, done + stop):
            y, x = np.minimum(RUNS[n][0], side - 1)
            *_, (labels, _, _) = merging.merge_rounds(grid(y, x), RUNS[n][1], count, fitted_rule())
            runs[n] = enlarge(labels, side, (len(held) + y, held.shape[1] + x))[y:, x:]

    check_room(count, int(grid(0, 0).valid.sum()))
    step = WINDOWS_AT_ONCE // grid(0, 0).valid.size
    in_parallel(run, 2, step, 0)
    if agree(*runs[:2, held]):
        return runs[0]
    in_parallel(run, len(RUNS) - 2, step, 2)
    return consensus(runs, held, grid(0, 0).unit * side**2, count)


def agree(first: np.ndarray, second: np.ndarray) -> bool:
    """Tell whether two runs have as many regions, and nearly the same ones."""
    count = int(first.max()) + 1
    if second.max() + 1 != count:
        return False
    both = np.bincount(first.astype(int) * count + second, minlength=count**2).reshape(count, -1)
    return bool(min(both.max(axis=0).sum(), both.max(axis=1).sum()) > AGREED * len(first))


def consensus(runs: np.ndarray, valid: np.ndarray, unit: float, count: int | None) -> np.ndarray:
    """Cut the image into the parts that no run divides, and group those as the runs mostly do."""
    keys = np.ascontiguousarray(runs[:, valid].T).view(f"V{runs.itemsize * len(runs)}").ravel()
    keys, parts, areas = np.unique(keys, return_inverse=True, return_counts=True)
    names, labels = keys.view(runs.dtype).reshape(-1, len(runs)).T, np.zeros(valid.shape, int)
    large = np.argsort(-areas, kind="stable")[: min(PARTS_EACH * int(runs.max() + 1), MOST_PARTS)]
    shares = (names[:, :, None] == names[:, None, large]).mean(axis=0)

    def assigned(groups: np.ndarray, kept: np.ndarray) -> np.ndarray:
        """Give every part to the kept group of large parts that it most often lies with."""
        members = (groups[:, None] == kept) * areas[large, None]
        labels[valid] = kept[(shares @ members / members.sum(axis=0)).argmax(axis=1)][parts]
        return labels

    if count:  # start from the run that has so many regions, and is most like the others
        gains = (shares[large] - 0.5) * areas[large] * areas[large, None]
        likeness = [gains[run[:, None] == run].sum() for run in names[:, large]]
        best = np.lexsort(np.array([likeness, names.max(axis=1)]))[-1]
        moved = assigned(names[best, large], np.unique(names[best, large]))
        return merging.without_gaps(borders.keep_every_label(moved, runs[best], valid), valid)
    groups = linked(shares[large], areas[large])
    sizes, rims = merging.areas_and_rims(assigned(groups, np.unique(groups)), valid)
    kept = np.flatnonzero(~merging.too_small(sizes, rims, unit) | (sizes == sizes.max()))
    return merging.without_gaps(assigned(groups, kept), valid)


def linked(shares: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """Group parts by average linkage, while about half the runs or more put them together."""
    groups = np.arange(len(areas))
    np.fill_diagonal(shares, -np.inf)
    while shares.max() > JOINED:
        a, b = divmod(shares.argmax(), len(areas))
        share = areas[b] / (areas[a] + areas[b])
        shares[a] = shares[:, a] = (1 - share) * shares[a] + share * shares[b]
        shares[b] = shares[:, b] = -np.inf
        areas[a], groups[groups == b] = areas[a] + areas[b], a
    return groups


def check_room(n_textures: int | None, windows: int) -> None:
    """Refuse more textures than there are windows to hold them."""
    if n_textures and n_textures > windows:
        raise ValueError(
            f"n_textures={n_textures} is not possible: the pixels that count fill only {windows} "
            "windows; give fewer textures, a smaller scale, or a larger image or mask."
        )


def unframe(raster: Raster, scale: float | None) -> tuple[Raster, list[np.ndarray]]:
    """Drop long runs of equal rows and columns, and tell which rows and columns are kept."""
    bands, valid, is_rgb = raster
    changes = [changing_lines(raster, axis) for axis in (0, 1)]
    side = max(np.count_nonzero(lines) for lines in changes)
    margin = int(max(MARGIN * side, min(scale or 0, max(bands.shape)), LEAST_MARGIN))
    kept = []
    for axis, lines in enumerate(changes):
        passed = np.r_[0, np.cumsum(np.pad(lines, margin))]
        kept.append((passed[2 * margin :] > passed[: -2 * margin]) | ~lines.any())
        if not kept[axis].all():
            bands = bands.compress(kept[axis], axis)
            valid = None if valid is None else valid.compress(kept[axis], axis)
    return Raster(bands, valid, is_rgb), kept


def changing_lines(raster: Raster, axis: int) -> np.ndarray:
    """Tell which rows (axis 0) or columns (axis 1) differ from the next one."""
    bands = raster.bands.swapaxes(0, axis)
    for step in (bands.shape[1] // GLANCE + 1, 1):
        differs = bands[:-1, ::step] != bands[1:, ::step]
        if raster.valid is not None:
            valid = raster.valid.swapaxes(0, axis)[:, ::step, None]
            differs = differs & valid[1:] | (valid[:-1] != valid[1:])
        lines = differs.any(axis=1).any(axis=1) if axis else differs.any(axis=(1, 2))
        if lines.all():
            break
    return lines
