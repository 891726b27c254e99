"""Fit a model of some textures to scribbles, or to the clusters in a few images."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from texseg._core.checks import check_count
from texseg._core.image import Raster, as_plane, as_raster
from texseg._core.tones import value_ranges
from texseg.textures.cues import Cues, cues_at
from texseg.textures.discriminant import fit_discriminant, texture_clusters
from texseg.textures.pooling import cell_links, label_pixels, pool, usual_edge
from texseg.textures.prediction import Reading, TextureModel

MOST_CLASSES = 100
MARKS = 200  # sampled from each class in each image
SURVEY = 500  # cells sampled from all over each image
SIDE_IN_WINDOWS = 16  # about this many of the widest windows span an example
TOP_LEVELS = (5, 7)  # least and greatest level of those windows
OVERRULED = 0.03  # share of the marks that pooling may turn to another class
PULL = 10  # a marked cell counts as this many more, so that a correction spreads around it


class Sample(NamedTuple):
    """Some cells of an example."""

    cells: np.ndarray  # (2, N) rows and columns
    values: np.ndarray  # (N, cues)
    classes: np.ndarray  # (N,) the user's numbers; 0 if unknown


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
    marks = None if n_textures else marked_cells(scribbles, rasters)
    return fit(reading, [reading.cues(raster) for raster in rasters], marks, n_textures or 0)[0]


def segment_by_scribbles(
    image: ArrayLike,
    scribbles: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    channel_axis: int | None = None,
) -> np.ndarray:
    """Fit to one image and label it. Marked pixels keep their numbers, and pull on those around."""
    reading, [raster] = read_examples([image], [mask], channel_axis)
    [marks], cues = marked_cells([scribbles], [raster]), reading.cues(raster)
    model, [links] = fit(reading, [cues], [marks], 0)
    (rows, columns), numbers = marks
    shares = model.discriminant.shares(cues)
    shares[np.searchsorted(model.classes, numbers), rows // 2, columns // 2] += PULL
    labels = label_pixels(cues, pool(shares, links, range(model.rounds)), model.classes)[0]
    labels[rows, columns] = numbers
    return labels


def one_each(name: str, values: Any, images: list | tuple) -> list:
    if values is not None and (not isinstance(values, list | tuple) or len(values) != len(images)):
        raise ValueError(f"{name} must be a list with one entry for each of {len(images)} images.")
    return [None] * len(images) if values is None else list(values)


def read_examples(images: Any, masks: list, channel_axis: int | None) -> tuple[Reading, list]:
    """Fix the units, the range that spans all the examples, and the scale."""
    if not images:
        raise ValueError("The list of images is empty; give at least one.")
    first = as_raster(images[0], masks[0], channel_axis)
    area = first.bands[..., 0].size if first.valid is None else np.count_nonzero(first.valid)
    top = int(np.clip(np.rint(np.log2(max(area, 1) ** 0.5 / SIDE_IN_WINDOWS)), *TOP_LEVELS))
    reading = Reading(value_ranges(first), first.bands.dtype, first.is_rgb, channel_axis, top)
    return reading, [first, *map(reading.raster, images[1:], masks[1:])]


def marked_cells(scribbles: list, rasters: list[Raster]) -> list[tuple]:
    """Return each image's marked pixels that count, (2, N), and their numbers."""
    marks, drawn = [], set()
    for plane, raster in zip(scribbles, rasters, strict=True):
        shape = raster.bands.shape[:2]
        plane = np.zeros(shape, int) if plane is None else as_plane("scribbles", plane, shape)
        pixels = np.array(np.divmod(np.flatnonzero(plane != 0), shape[1]))
        numbers = plane[*pixels]
        if (numbers < 0).any() or (numbers >= 2**31).any() or (numbers % 1).any():
            raise ValueError("scribbles must be whole numbers from 1, and 0 where unmarked.")
        drawn |= set(np.unique(numbers).astype(int).tolist())
        counts = np.s_[:] if raster.valid is None else raster.valid[*pixels]
        marks.append((pixels[:, counts], numbers[counts].astype(np.int32)))
    if lost := sorted(drawn.difference(*(np.unique(numbers).tolist() for _, numbers in marks))):
        raise ValueError(
            f"The scribbles numbered {lost} lie only on excluded pixels (masked, NaN or "
            "transparent); mark pixels that count."
        )
    if not 2 <= len(drawn) <= MOST_CLASSES:
        found = "only one class" if len(drawn) == 1 else f"{len(drawn)} classes"
        raise ValueError(f"The scribbles mark {found}; mark from 2 to {MOST_CLASSES} classes.")
    return marks


def survey(cues: Cues) -> Sample:
    """Sample an image evenly."""
    height, width = cues.tones.shape[1:]
    step = max(int((height * width / SURVEY) ** 0.5), 1)
    cells = np.mgrid[step // 2 : height : step, step // 2 : width : step].reshape(2, -1)
    if cues.valid is not None:
        cells = cells[:, cues.valid[*(2 * cells)]]
    return Sample(cells, cues_at(cues, cells), np.zeros(cells.shape[1], np.int32))


def sample_marks(cues: Cues, pixels: np.ndarray, numbers: np.ndarray) -> Sample:
    """Sample each class evenly along its marks."""
    each = [np.flatnonzero(numbers == number) for number in np.unique(numbers)]
    taken = np.concatenate([np.arange(0), *(own[:: len(own) // MARKS + 1] for own in each)])
    return Sample(pixels[:, taken] // 2, cues_at(cues, pixels[:, taken] // 2), numbers[taken])


def fit(reading: Reading, examples: list[Cues], marks: Any, n_textures: int) -> tuple:
    """Fit to the marks, choose the pooling, and fit again to the examples as that labels them."""
    surveys = [survey(cues) for cues in examples]
    everywhere = np.concatenate([sample.values for sample in surveys])
    if marks is None:
        taught, values = surveys, everywhere
        numbers = texture_clusters(everywhere, examples[0], n_textures)
    else:
        taught = [sample_marks(cues, *own) for cues, own in zip(examples, marks, strict=True)]
        values = np.concatenate([sample.values for sample in taught])
        numbers = np.concatenate([sample.classes for sample in taught])
    classes, known = np.unique(numbers, return_inverse=True)
    first = fit_discriminant(values, known, everywhere, examples[0])
    edge = float(np.mean([usual_edge(cues) for cues in examples]))
    links = [cell_links(cues, edge) for cues in examples]
    shares = [first.shares(cues) for cues in examples]
    overruled, guesses = [], []
    for done in range(reading.top + 1):
        if done:
            shares = [pool(*pair, [done - 1]) for pair in zip(shares, links, strict=True)]
        wrong = winners(shares, taught) != known
        overruled.append(np.mean(np.bincount(known, wrong) / np.bincount(known)))
        guesses.append(winners(shares, surveys))
    rounds = max(int(np.flatnonzero(np.array(overruled) <= min(overruled) + OVERRULED)[-1]) - 1, 0)
    both = np.r_[values, everywhere], np.r_[known, guesses[rounds]]
    second = fit_discriminant(*both, everywhere, examples[0])
    return TextureModel(classes.astype(np.int32), reading, second, edge, rounds), links


def winners(shares: list[np.ndarray], samples: list[Sample]) -> np.ndarray:
    pairs = zip(shares, samples, strict=True)
    return np.concatenate([own[:, *sample.cells].argmax(axis=0) for own, sample in pairs])
