"""Fit a model of some textures to scribbles, or to the clusters in a few images."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from texseg._core.checks import check_count
from texseg._core.image import Raster, as_plane, as_raster
from texseg._core.tones import value_ranges
from texseg.models.cues import Cues, cues_at
from texseg.models.discriminant import clusters, cue_doubts, fit_discriminant, means_of
from texseg.models.pooling import pool, squared_steps, usual_edge
from texseg.models.prediction import Reading, TextureModel, label_cues

MOST_CLASSES = 100
MARKS = 200  # cells sampled from each class in each example
SURVEY = 400  # cells sampled from all over each example
SIDE_IN_WINDOWS = 8  # about this many of the widest windows span an example
TOP_LEVELS = (4, 7)  # least and greatest level of those windows
CLUSTERED_LEVEL = 4  # the level from which windows tell textures apart without scribbles
OVERRULED = 0.03  # share of the marks that pooling may turn to another class
GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly, and fall in step with no pattern
NO_MARKS = np.zeros(0, np.intp), np.zeros(0, np.int32)


class Example(NamedTuple):
    """An image to learn from, and some of its cells as flat indices."""

    cues: Cues
    steps: list[np.ndarray]
    survey: np.ndarray
    marked: np.ndarray
    numbers: np.ndarray  # of the marked cells' classes


def fit_textures(
    images: Any,
    scribbles: Any = None,
    *,
    n_textures: int | None = None,
    mask: Any = None,
    channel_axis: int | None = None,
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
    reading, rasters = read_examples(images, masks, channel_axis)
    marks = [NO_MARKS] * len(rasters) if n_textures else marked_pixels(scribbles, rasters)
    examples = [sampled(reading.cues(r), *own) for r, own in zip(rasters, marks, strict=True)]
    return fit(reading, marked_by_clusters(examples, n_textures) if n_textures else examples)


def segment_by_scribbles(
    image: ArrayLike,
    scribbles: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    channel_axis: int | None = None,
) -> np.ndarray:
    """Fit to one image and label it, measuring it only once. Marked pixels keep their numbers."""
    reading, [raster] = read_examples([image], [mask], channel_axis)
    [(pixels, numbers)] = marked_pixels([scribbles], [raster])
    example = sampled(reading.cues(raster), pixels, numbers)
    labels = label_cues(fit(reading, [example]), example.cues, example.steps)[0]
    labels.flat[pixels] = numbers
    return labels


def one_each(name: str, values: Any, images: list | tuple) -> list:
    if values is not None and (not isinstance(values, list | tuple) or len(values) != len(images)):
        raise ValueError(f"{name} must be a list with one entry for each of {len(images)} images.")
    return [None] * len(images) if values is None else list(values)


def read_examples(images: Any, masks: list, channel_axis: int | None) -> tuple[Reading, list]:
    """Fix the bands and units by the first example, and the range and the scale by them all."""
    if not images:
        raise ValueError("The list of images is empty; give at least one.")
    first = as_raster(images[0], masks[0], channel_axis)
    reading = Reading(value_ranges(first), first.bands.dtype, first.is_rgb, channel_axis, 0)
    rasters = [first, *map(reading.raster, images[1:], masks[1:])]
    areas = [r.bands[..., 0].size if r.valid is None else r.valid.sum() for r in rasters]
    if not all(areas):
        raise ValueError("An example has only excluded pixels (masked, NaN or transparent).")
    ends = np.hstack([reading.ranges, *(value_ranges(r) / reading.gain(r) for r in rasters[1:])])
    top = int(np.clip(np.rint(np.log2(max(areas) ** 0.5 / SIDE_IN_WINDOWS)), *TOP_LEVELS))
    return reading._replace(ranges=np.c_[ends.min(axis=1), ends.max(axis=1)], top=top), rasters


def marked_pixels(scribbles: list, rasters: list[Raster]) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return each image's marked pixels that count, as flat indices, and their numbers."""
    marks, drawn = [], set()
    for given, (bands, valid, _) in zip(scribbles, rasters, strict=True):
        plane = np.zeros(0) if given is None else as_plane("scribbles", given, bands.shape).ravel()
        pixels = np.flatnonzero(plane != 0)
        drawn |= set(np.unique(plane[pixels]).tolist())
        if not all(1 <= number < 2**31 and number % 1 == 0 for number in drawn):
            raise ValueError("scribbles must be whole numbers from 1, and 0 where unmarked.")
        pixels = pixels if valid is None else pixels[valid.flat[pixels]]
        marks.append((pixels, plane[pixels].astype(np.int32)))
    if lost := drawn.difference(*(np.unique(numbers).tolist() for _, numbers in marks)):
        raise ValueError(
            f"The scribbles numbered {sorted(lost)} lie only on excluded pixels (masked, NaN or "
            "transparent); mark pixels that count."
        )
    if not 2 <= len(drawn) <= MOST_CLASSES:
        found = "only one class" if len(drawn) == 1 else f"{len(drawn)} classes"
        raise ValueError(f"The scribbles mark {found}; mark from 2 to {MOST_CLASSES} classes.")
    return marks


def sampled(cues: Cues, pixels: np.ndarray, numbers: np.ndarray) -> Example:
    """Sample an image all over, and each class along its marks."""
    each = [some(np.flatnonzero(numbers == number), MARKS) for number in np.unique(numbers)]
    taken = np.concatenate([np.arange(0), *each])
    rows, columns = np.divmod(pixels[taken], cues.image.codes.shape[1])
    marked = rows // 2 * cues.inside.shape[1] + columns // 2
    survey = some(np.flatnonzero(cues.inside), SURVEY)
    return Example(cues, squared_steps(cues), survey, marked, numbers[taken])


def some(items: np.ndarray, most: int) -> np.ndarray:
    """Return at most so many items, spread evenly."""
    places = np.sort(np.arange(most) * GOLDEN % 1) * len(items)
    return items if len(items) <= most else items[places.astype(np.intp)]


def marked_by_clusters(examples: list[Example], count: int) -> list[Example]:
    """Mark the surveyed cells by K-means on the cues of wide windows, the smoothest first."""
    values = np.concatenate([cues_at(own.cues, own.survey) for own in examples])
    cues = examples[0].cues
    members = clusters(values[:, (cues.levels >= CLUSTERED_LEVEL) & (cues.kinds != "ridge")], count)
    if len(np.unique(members)) < count:
        raise ValueError(f"n_textures={count} is not possible: the images are too small or flat.")
    roughness = means_of(values[:, cues.kinds == "energy"], members, count).mean(axis=1)
    numbers = roughness.argsort().argsort().astype(np.int32)[members] + 1
    each = np.split(numbers, np.cumsum([len(own.survey) for own in examples])[:-1])
    return [
        own._replace(marked=own.survey, numbers=n) for own, n in zip(examples, each, strict=True)
    ]


def fit(reading: Reading, examples: list[Example]) -> TextureModel:
    """Fit to the marks, choose the pooling, and fit again to the examples as that labels them."""
    classes, known = np.unique(np.concatenate([e.numbers for e in examples]), return_inverse=True)
    at_marks = np.concatenate([cues_at(own.cues, own.marked) for own in examples])
    everywhere = np.concatenate([cues_at(own.cues, own.survey) for own in examples])
    cues = examples[0].cues  # names the kinds and levels
    doubts = cue_doubts(everywhere, cues)
    edge = usual_edge([steps for own in examples for steps in own.steps])
    first = fit_discriminant(at_marks, known, doubts, cues)
    trials = [trial(first.shares(own.cues), own, edge, reading.top) for own in examples]
    on_marks, on_survey = (np.hstack(winners) for winners in zip(*trials, strict=True))
    rounds = enough_rounds(on_marks, known)
    both = np.r_[at_marks, everywhere], np.r_[known, on_survey[rounds]]
    second = fit_discriminant(*both, doubts, cues)
    return TextureModel(classes, reading, second, edge, rounds)


def trial(shares: np.ndarray, example: Example, edge: float, count: int) -> list[np.ndarray]:
    """Return the class that wins in each marked and each surveyed cell, after 0, 1, ... rounds."""
    y, x = np.unravel_index(np.r_[example.marked, example.survey], example.cues.inside.shape)
    winners = [shares[:, y, x].argmax(axis=0)]
    for done in range(count - 1):
        shares = pool(shares, example.steps, edge, range(done, done + 1))
        winners.append(shares[:, y, x].argmax(axis=0))
    return np.hsplit(np.array(winners), [len(example.marked)])


def enough_rounds(winners: np.ndarray, known: np.ndarray) -> int:
    """Stop one round short of the last that spares the marks, as what is unmarked goes sooner."""
    wrong = means_of((winners != known).T, known, known.max() + 1).mean(axis=0)
    return max(int(np.flatnonzero(wrong <= wrong.min() + OVERRULED)[-1]) - 1, 0)
