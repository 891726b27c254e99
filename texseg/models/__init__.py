"""Fit a model of some textures to scribbles, or to the clusters in a few images."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from texseg._core.checks import check_count
from texseg._core.image import Raster, as_plane, is_grey, take_apart
from texseg._core.labels import label_sums
from texseg._core.tones import quantise, value_ranges
from texseg.models.cues import Cues, best_ranges, cues_at, find_cues, looks, probe, some
from texseg.models.pooling import pool, squared_steps, usual_edge
from texseg.models.prediction import (
    NOVEL,
    PARTS,
    Discriminant,
    TextureModel,
    label_cues,
    with_bands,
)
from texseg.papers.gmrf import euclidean_kmeans

__all__ = ["NOVEL", "TextureModel", "fit_textures", "segment_by_scribbles"]

MOST_CLASSES = 100
MARKS = 200  # cells sampled from each class in each example
SURVEY = 400  # cells sampled from all over each example
SIDE_IN_WINDOWS = 8  # about this many of the widest windows span an example
TOP_LEVELS = (4, 7)  # least and greatest level of those windows
CLUSTERED_LEVEL = 4  # the level from which windows tell textures apart without scribbles
OVERRULED = 0.03  # share of the marks that pooling may turn to another class
NO_MARKS = np.zeros(0, np.intp), np.zeros(0, np.int32)
MOST_CUES = 48  # so that many bands neither drown the one that differs nor slow the fit
# Scribbles understate how much a class varies, so a share of each cue's variance over the whole
# image is added as doubt. A stroke crosses few wide windows, and few of a texture's directions.
DOUBT = 0.4
DOUBT_PER_LEVEL = 1.3
DOUBT_OF_DIRECTION = 3
LEAST_DOUBT = 0.003  # or faint noise in wide windows would pass for a difference
DOUBT_OF_BEST = 0.4  # factor for the most telling cue; the others' doubt grows as they tell less
CAUTION = 3  # divides the log likelihoods, so that pooling can overrule a cell
TINY = 1e-9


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
    marks = [NO_MARKS] * len(rasters) if n_textures else marked_pixels(scribbles, rasters)
    probes, first = [probe(raster) for raster in rasters], value_ranges(rasters[0])
    units = [best_ranges(p, first, looks(probes[0], first)) if adapt else first for p in probes]
    gains = [np.abs(own).max() / np.abs(first).max() if first.any() else 1 for own in units]
    ends = np.hstack([value_ranges(r) / gain for r, gain in zip(rasters, gains, strict=True)])
    ranges, top = np.c_[ends.min(axis=1), ends.max(axis=1)], top_level(rasters)
    examples = [
        sampled(find_cues(quantise(raster, gain * ranges), top), *own)
        for raster, gain, own in zip(rasters, gains, marks, strict=True)
    ]
    known = np.vstack([looks(p, gain * ranges) for p, gain in zip(probes, gains, strict=True)])
    fitted = fit(marked_by_clusters(examples, n_textures) if n_textures else examples)
    return TextureModel(*fitted, top, ranges, known, takes_rgb, channel_axis, adapt)


def segment_by_scribbles(
    image: ArrayLike,
    scribbles: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    channel_axis: int | None = None,
) -> np.ndarray:
    """Fit to one image and label it, measuring it only once. Marked pixels keep their numbers."""
    [raster], _ = example_rasters([image], [mask], channel_axis)
    [(pixels, numbers)] = marked_pixels([scribbles], [raster])
    example = sampled(find_cues(quantise(raster), top_level([raster])), pixels, numbers)
    labels = label_cues(*fit([example]), example.cues, example.steps)[0]
    labels.flat[pixels] = numbers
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


def marked_by_clusters(examples: list[Example], count: int) -> list[Example]:
    """Mark the surveyed cells by K-means on the cues of wide windows, the smoothest first."""
    values = np.concatenate([cues_at(own.cues, own.survey) for own in examples])
    cues = examples[0].cues
    wide = (cues.levels >= CLUSTERED_LEVEL) & (cues.kinds != "ridge")
    members = euclidean_kmeans(values[:, wide], min(count, len(values)))
    if len(np.unique(members)) < count:
        raise ValueError(f"n_textures={count} is not possible: the images are too small or flat.")
    roughness = means_of(values[:, cues.kinds == "energy"], members, count).mean(axis=1)
    numbers = roughness.argsort().argsort().astype(np.int32)[members] + 1
    each = np.split(numbers, np.cumsum([len(own.survey) for own in examples])[:-1])
    return [
        own._replace(marked=own.survey, numbers=n) for own, n in zip(examples, each, strict=True)
    ]


def fit(examples: list[Example]) -> tuple[np.ndarray, Discriminant, float, int]:
    """Fit to the marks, choose the pooling, and fit again to the examples as that labels them."""
    classes, known = np.unique(np.concatenate([e.numbers for e in examples]), return_inverse=True)
    at_marks = np.concatenate([cues_at(own.cues, own.marked) for own in examples])
    everywhere = np.concatenate([cues_at(own.cues, own.survey) for own in examples])
    cues = examples[0].cues  # names the kinds and levels
    doubts = cue_doubts(everywhere, cues)
    edge = usual_edge([steps for own in examples for steps in own.steps])
    first = fit_discriminant(at_marks, known, doubts, cues)
    trials = [trial(first.shares(own.cues), own, edge, len(cues.planes)) for own in examples]
    on_marks, on_survey = (np.hstack(winners) for winners in zip(*trials, strict=True))
    rounds = enough_rounds(on_marks, known)
    both = np.r_[at_marks, everywhere], np.r_[known, on_survey[rounds]]
    second = fit_discriminant(*both, doubts, cues)
    return classes, second, edge, rounds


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


def cue_doubts(everywhere: np.ndarray, cues: Cues) -> np.ndarray:
    """Return the variance to add to each cue, given samples from all over the examples."""
    factors = DOUBT_PER_LEVEL ** (cues.levels - 1)
    factors[cues.kinds == "direction"] *= DOUBT_OF_DIRECTION
    return DOUBT * factors * everywhere.var(axis=0) + LEAST_DOUBT


def fit_discriminant(
    values: np.ndarray, classes: np.ndarray, doubts: np.ndarray, cues: Cues
) -> Discriminant:
    """Fit Gaussians of one covariance to (N, cues) samples of the classes 0, 1, ..."""
    merits, count = cue_merits(values, classes, doubts), classes.max() + 1
    kept, doubts = np.argsort(-merits, kind="stable")[:MOST_CUES], DOUBT_OF_BEST * doubts / merits
    slopes = ridge_slopes(values[:, cues.levels == 1], classes, doubts[cues.levels == 1])
    values, parts = values[:, kept], PARTS * classes
    for own in range(count):
        telling = (values[classes == own] / np.sqrt(doubts[kept]))[:, :12]
        parts[classes == own] += euclidean_kmeans(telling, min(PARTS, len(telling)))
    means = means_of(values, parts, PARTS * count)
    deviations, middle = values - means[parts], values.mean(axis=0)
    covariance = deviations.T @ deviations / len(values) + np.diag(doubts[kept])
    weights = np.zeros((len(means), len(doubts)))
    weights[:, kept] = np.linalg.solve(covariance, (means - middle).T).T / CAUTION
    priors = np.log(np.bincount(parts, minlength=len(means)) + TINY)
    offsets = priors - ((means + middle) / 2 * weights[:, kept]).sum(axis=1)
    return Discriminant(*(array.astype(np.float32) for array in (weights, offsets, slopes)))


def cue_merits(values: np.ndarray, classes: np.ndarray, doubts: np.ndarray) -> np.ndarray:
    """Return how near each cue comes to the best at telling some two classes apart, from 0 to 1.

    This is Fisher's ratio, with unlike spreads counted as well as unlike means.
    """
    means, squares = (means_of(v, classes, classes.max() + 1) for v in (values, values**2))
    spreads, merits = np.sqrt(np.abs(squares - means**2)), np.zeros(len(doubts))
    for own in range(1, len(means)):
        gaps = (means[:own] - means[own]) ** 2 + (spreads[:own] - spreads[own]) ** 2
        ratios = gaps / ((spreads**2).mean(axis=0) + doubts) + TINY
        merits = np.maximum(merits, (ratios / ratios.max(axis=1, keepdims=True)).max(axis=0))
    return merits


def ridge_slopes(values: np.ndarray, classes: np.ndarray, doubts: np.ndarray) -> np.ndarray:
    """Regress each class on the cells' tones and ridges, and return the ridges' weights."""
    centred, members = values - values.mean(axis=0), np.eye(classes.max() + 1)[classes]
    normal = centred.T @ centred + len(values) * np.diag(doubts)
    return np.split(np.linalg.solve(normal, centred.T @ members), 2)[1].T


def means_of(points: np.ndarray, members: np.ndarray, count: int) -> np.ndarray:
    """Return the mean of each cluster; 0 for an empty one."""
    sizes = np.bincount(members, minlength=count)
    return label_sums(points, members, count) / sizes.clip(min=1)[:, None]
