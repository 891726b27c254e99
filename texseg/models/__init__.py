"""Fit a model of some textures to scribbles, or to the regions of a few images."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from texseg._core.checks import check_count
from texseg._core.image import Raster, as_plane, is_grey, take_apart
from texseg._core.labels import label_sums, merge_pieces
from texseg._core.tones import quantise, value_ranges
from texseg.models.classifier import fit_classifier, label_pixels, sample
from texseg.models.cues import Cues, cues_at, find_cues
from texseg.models.model import NOVEL, TextureModel, best_units, probe, with_bands

__all__ = ["NOVEL", "TextureModel", "fit_textures", "segment_by_scribbles"]

MOST_CLASSES = 100
SIDE_IN_WINDOWS = 8  # about this many of the widest windows span an example
TOP_LEVELS = (4, 7)  # least and greatest level of those windows
MATCHED_LEVEL = 3  # the level whose cues match regions across images


def fit_textures(
    images: Any,
    scribbles: Any = None,
    *,
    n_textures: int | None = None,
    mask: Any = None,
    channel_axis: int | None = None,
    adapt: bool = True,
) -> TextureModel:
    """Learn some textures once, to give them the same numbers in any other image.

    Parameters
    ----------
    images : an image, or a list of images with the same bands
    scribbles : (H, W) integer array, or a list with one for each image
        Each class is marked with its own number; 0 is unmarked. An image need not show all.
    n_textures : int, from 2 to 100
        Without scribbles: find this many textures, numbered from the smoothest.
    mask : (H, W) bool array, or a list with one for each image, optional
        Pixels that are False are left out, as are NaN and fully transparent ones.
    channel_axis : int, optional
        The axis of the channels, if all of them are bands of data.
    adapt : bool
        Rescale an image whose units or exposure clearly differ from the examples'. Give False
        for calibrated data.

    Returns
    -------
    TextureModel
        Its `predict(image)` returns labels.

    Examples
    --------
    >>> image = np.random.default_rng(0).normal(size=(128, 128))
    >>> image[:, 64:] *= 3
    >>> marks = np.zeros((128, 128), int)
    >>> marks[30:90, 20], marks[30:90, 100] = 4, 7
    >>> fit_textures(image, marks).predict(image[:, ::-1])[64, [10, 120]].tolist()
    [7, 4]
    """
    if (scribbles is None) == (n_textures is None):
        raise ValueError("Give either scribbles or n_textures, to say what the textures are.")
    if n_textures is not None:
        check_count("n_textures", n_textures, 2, MOST_CLASSES)
    if not isinstance(images, list | tuple):
        images, scribbles, mask = [images], [scribbles], [mask]
    scribbles, masks = one_each("scribbles", scribbles, images), one_each("mask", mask, images)
    rasters, takes_rgb = example_rasters(images, masks, channel_axis)
    marks = [] if n_textures else checked_marks(scribbles, rasters)
    probes, first, top = list(map(probe, rasters)), value_ranges(rasters[0]), top_level(rasters)
    units = [1.0] * len(rasters)
    for index, raster in enumerate(rasters):  # one type means one unit, whatever is shown
        if adapt and raster.bands.dtype != rasters[0].bands.dtype:
            units[index] = best_units(probes[index], probes[0], first)
    ends = np.hstack([value_ranges(r) / unit for r, unit in zip(rasters, units, strict=True)])
    ranges = np.c_[ends.min(axis=1), ends.max(axis=1)]
    examples = [find_cues(quantise(r, ranges * units[i]), top) for i, r in enumerate(rasters)]
    fitted = fit_classifier(examples, marks or matched_regions(rasters, examples, n_textures))
    known = np.vstack(list(map(np.divide, probes, units)))
    return TextureModel(fitted.classes, adapt, fitted, top, ranges, known, takes_rgb, channel_axis)


def segment_by_scribbles(
    image: ArrayLike,
    scribbles: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    channel_axis: int | None = None,
) -> np.ndarray:
    """Fit to one image and label it, measuring it only once. Marked pixels keep their numbers."""
    [raster], _ = example_rasters([image], [mask], channel_axis)
    [marks] = checked_marks([scribbles], [raster])
    cues = find_cues(quantise(raster), top_level([raster]))
    labels = label_pixels(fit_classifier([cues], [marks]), cues, 0, marks)[0]
    np.copyto(labels, marks, "unsafe", marks != 0)
    return labels


def one_each(name: str, values: Any, images: list | tuple) -> list:
    if values is not None and (not isinstance(values, list | tuple) or len(values) != len(images)):
        raise ValueError(f"{name} must be a list with one entry for each of {len(images)} images.")
    return [None] * len(images) if values is None else list(values)


def example_rasters(images: Any, masks: list, channel_axis: int | None) -> tuple[list, bool]:
    """Return the rasters, of one band if all are grey, and whether any is stored as RGB."""
    if not images:
        raise ValueError("The list of images is empty; give at least one.")
    stored = [take_apart(*pair, channel_axis)[0] for pair in zip(images, masks, strict=True)]
    if any(r.valid is not None and not r.valid.any() for r in stored):
        raise ValueError("An example has only excluded pixels (masked, NaN or transparent).")
    grey = all(is_grey(r.bands, r.valid) if r.is_rgb else r.bands.shape[2] == 1 for r in stored)
    count = 1 if grey else stored[0].bands.shape[2]
    rasters = [with_bands(raster, count, stored[0].is_rgb) for raster in stored]
    return rasters, any(raster.is_rgb for raster in stored)


def top_level(rasters: list[Raster]) -> int:
    """Return the level of the widest windows, which follows the largest example."""
    area = max(r.bands[..., 0].size if r.valid is None else r.valid.sum() for r in rasters)
    return int(np.clip(np.rint(np.log2(area**0.5 / SIDE_IN_WINDOWS)), *TOP_LEVELS))


def checked_marks(scribbles: list, rasters: list[Raster]) -> list[np.ndarray]:
    """Return each image's scribbles, without those on pixels that are left out."""
    marks, drawn, kept = [], set(), set()
    for given, (bands, valid, _) in zip(scribbles, rasters, strict=True):
        given = np.zeros(bands.shape[:2], bool) if given is None else given
        plane = as_plane("scribbles", given, bands.shape)
        drawn |= set(np.unique(plane[plane != 0]).tolist())
        if not all(1 <= number < 2**31 and number % 1 == 0 for number in drawn):
            raise ValueError("scribbles must be whole numbers from 1, and 0 where unmarked.")
        marks.append(plane := plane if valid is None else plane * valid)
        kept |= set(np.unique(plane[plane != 0]).tolist())
    if drawn != kept:
        raise ValueError(
            f"The scribbles numbered {sorted(drawn - kept)} lie only on excluded pixels (masked, "
            "NaN or transparent); mark pixels that count."
        )
    if not 2 <= len(drawn) <= MOST_CLASSES:
        found = "only one class" if len(drawn) == 1 else f"{len(drawn)} classes"
        raise ValueError(
            f"The scribbles mark {found}; mark from 2 to {MOST_CLASSES} classes. 0 is unmarked, "
            "so add 1 to a mask of an object and its ground: (mask > 0) + 1."
        )
    return marks


def matched_regions(rasters: list[Raster], examples: list[Cues], count: Any) -> list[np.ndarray]:
    """Segment each image, and join the most alike regions until `count` textures are left."""
    from texseg.regions import segment_textures  # which imports this module, for its scribbles

    finest = np.hstack([cues.planes[0].reshape(len(cues.planes[0]), -1) for cues in examples])
    if not np.ptp(finest, axis=1).any():
        raise ValueError(f"n_textures={count} is not possible: the images are too small or flat.")
    regions, sums = [], []
    for (bands, valid, is_rgb), cues in zip(rasters, examples, strict=True):
        regions += [segment_textures(bands, count, mask=valid, channel_axis=None if is_rgb else -1)]
        cells, numbers = sample(cues, regions[-1])
        values = cues_at(cues, cells)[:, cues.levels == MATCHED_LEVEL]
        sums.append(label_sums(np.c_[np.ones(len(cells)), values], numbers, count + 1)[1:])
    areas, totals = np.hsplit(np.vstack(sums), [1])
    pairs = np.transpose(np.triu_indices(len(areas), 1))
    textures, means = merge_pieces(totals / areas.clip(min=1), areas[:, 0], pairs, count)
    roughness = means[:, cues.kinds[cues.levels == MATCHED_LEVEL] == "energy"].mean(axis=1)
    numbers = roughness.argsort().argsort()[textures].reshape(-1, count) + 1
    return [np.append(0, own).astype(np.uint8)[r] for own, r in zip(numbers, regions, strict=True)]
