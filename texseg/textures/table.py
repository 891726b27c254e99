"""The texture features of each label, in the image's own units."""

import numpy as np
from numpy.typing import ArrayLike

from texseg._core.compiled import inline, kernel
from texseg._core.image import PART, as_raster
from texseg.measure import band_prefixes, indexed, segment_means
from texseg.textures.features import RING, measure
from texseg.textures.octaves import POWERS
from texseg.textures.planes import fill_gaps

TABLE_OCTAVES = range(4)
DOUBLED_ANGLES = np.exp(2j * np.pi * np.arange(len(RING)) / len(RING))
NEAR_ZERO = np.finfo(float).tiny  # makes 0 / 0 zero, in flat regions


def texture_table(
    image: ArrayLike, labels: ArrayLike, *, channel_axis: int | None = None
) -> dict[str, np.ndarray]:
    """Return the texture features of each label, ready for pandas and scikit-learn.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array
    labels : (H, W) integer array
        Any label image. Label 0, NaN and fully transparent pixels are in no row.
    channel_axis : int, optional
        The axis of the channels, if all of them are bands of data.

    Returns
    -------
    dict of columns, one row a label
        `label`, `area`, `mean` and `std`; then for wavelengths of 4, 8, 16 and 32 pixels
        `energy_4px` (amplitude, in the image's units), `directionality_4px` (0 to 1),
        `degrees_4px` (of the stripes, anticlockwise from level) and `skew_4px` (-1 for dark
        specks to 1 for bright ones). Several bands each have these, as `red_mean` or `band0_mean`.

    Examples
    --------
    >>> stripes = np.tile([0, 0, 0, 0, 9, 9, 9, 9], (64, 8))
    >>> table = texture_table(stripes, np.ones((64, 64), int))
    >>> print(table["mean"], table["degrees_8px"].round())
    [4.5] [90.]
    """
    raster = as_raster(image, None, channel_axis)
    index, names = indexed(labels, raster.bands.shape, raster.valid)
    areas = label_sums(np.ones((1, 1, 1), np.float32), max(index.shape), index, len(names))[0]
    table = {"label": names, "area": areas.astype(np.int64)}
    for band, prefix in zip(np.moveaxis(raster.bands, 2, 0), band_prefixes(raster), strict=True):
        columns = tone_columns(band, index, len(names))
        columns |= wave_columns(band, raster.valid, index, areas)
        table |= {prefix + name: column for name, column in columns.items()}
    return table


def tone_columns(band: np.ndarray, index: np.ndarray, count: int) -> dict[str, np.ndarray]:
    mean = segment_means(band[..., None], index, count)[:, 0]
    squares = np.append(mean, 0)[index]
    np.square(np.subtract(squares, band, out=squares, where=index >= 0), out=squares)
    return {"mean": mean, "std": np.sqrt(segment_means(squares[..., None], index, count)[:, 0])}


def wave_columns(
    band: np.ndarray, valid: np.ndarray | None, index: np.ndarray, areas: np.ndarray
) -> dict[str, np.ndarray]:
    plane = np.where(True if valid is None else valid, band, 0)[None].astype(np.float32, "C")
    usable = None if valid is None else valid.astype(np.float32)
    if usable is not None:
        fill_gaps(plane, usable)
    measures = measure(plane, usable, 1, TABLE_OCTAVES)
    columns: dict[str, np.ndarray] = {}
    if measures.coverage is not None:
        areas = label_sums(measures.coverage[None], 2, index, len(areas))[0]
    for octave, means in measures.octaves.items():
        sums = label_sums(means[-len(RING) - POWERS :], 2 ** max(octave, 1), index, len(areas))
        columns |= octave_columns(sums / areas, 4 << octave)
    return columns


def octave_columns(means: np.ndarray, wavelength: int) -> dict[str, np.ndarray]:
    """Name what `octave_means`, averaged over each label, says of one wavelength."""
    amplitudes, (signed, square) = means[:-POWERS], means[-POWERS:]
    leaning = np.einsum("d,dn->n", DOUBLED_ANGLES, amplitudes) / (
        amplitudes.sum(axis=0) + NEAR_ZERO
    )
    return {
        f"energy_{wavelength}px": amplitudes.mean(axis=0),
        f"directionality_{wavelength}px": np.abs(leaning),
        f"degrees_{wavelength}px": (90 - np.angle(leaning, deg=True) / 2) % 180,
        f"skew_{wavelength}px": signed / (square + NEAR_ZERO),
    }


def label_sums(planes: np.ndarray, side: int, index: np.ndarray, count: int) -> np.ndarray:
    """Return sums, (D, count), over each label's pixels of planes with squares of `side` pixels."""
    sums = np.zeros((count + 1, len(planes)))  # the last row takes the pixels left out
    step = max(PART // (side * index.shape[1]), 1)
    for top in range(0, planes.shape[1], step):  # in parts, to let Ctrl-C in
        add_squares(planes, side, top, min(top + step, planes.shape[1]), index, sums)
    return sums[:-1].T


@kernel
def add_squares(
    planes: np.ndarray, side: int, top: int, bottom: int, index: np.ndarray, sums: np.ndarray
) -> None:
    for row in range(top, bottom):
        for column in range(planes.shape[2]):
            square = index[row * side : row * side + side, column * side : column * side + side]
            last, run = square[0, 0], 0
            for label in square.flat:  # most squares hold one label, and are added once
                if label != last:
                    add_run(planes[:, row, column], run, sums[last])
                    last, run = label, 0
                run += 1
            add_run(planes[:, row, column], run, sums[last])


@inline
def add_run(values: np.ndarray, run: int, sums: np.ndarray) -> None:
    for d in range(len(sums)):
        sums[d] += run * values[d]
