"""The texture features of each label, in the image's own units."""

import numpy as np
from numpy.typing import ArrayLike

from texseg._core.filters import enlarge
from texseg._core.image import as_raster
from texseg.measure import indexed
from texseg.textures.features import RING, measure
from texseg.textures.octaves import POWERS
from texseg.textures.planes import fill_gaps

OCTAVES = range(4)
DOUBLED_ANGLES = np.exp(2j * np.pi * np.arange(len(RING)) / len(RING))
TINY = np.finfo(float).tiny  # makes 0 / 0 zero, in flat regions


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
    from scipy.sparse import csr_array  # slow to import

    bands, valid, is_rgb = as_raster(image, None, channel_axis)
    index, names = indexed(labels, bands.shape, valid)
    inside, (height, width) = index >= 0, index.shape
    rows, cell_shape = index[inside], (-(-height // 2), -(-width // 2))
    cells = enlarge(np.arange(np.prod(cell_shape)).reshape(cell_shape), 2, index.shape)[inside]
    area = np.bincount(rows, minlength=len(names))
    shares = csr_array((1 / area[rows], (rows, cells)), (len(names), np.prod(cell_shape)))
    usable = None if valid is None else valid.astype(np.float32)
    prefixes = (
        ["red_", "green_", "blue_"] if is_rgb else [f"band{i}_" for i in range(bands.shape[2])]
    )
    table = {"label": names, "area": area}
    for band, prefix in zip(np.moveaxis(bands, 2, 0), prefixes, strict=True):
        mean = np.bincount(rows, band[inside].astype(float)) / area
        variance = np.bincount(rows, (band[inside] - mean[rows]) ** 2) / area
        columns = {"mean": mean, "std": np.sqrt(variance)}
        plane = np.where(True if valid is None else valid, band, 0)[None].astype(np.float32, "C")
        if usable is not None:
            fill_gaps(plane, usable)
        measures = measure(plane, usable, 1, OCTAVES)
        coverage = 1 if measures.coverage is None else shares @ measures.coverage.ravel()
        for octave, means in measures.octaves.items():
            means = enlarge(means[-len(RING) - POWERS :], 2 ** max(octave - 1, 0), cell_shape)
            means = (shares @ means.reshape(len(means), -1).T).T / coverage
            columns |= octave_columns(means, 4 << octave)
        table |= {prefix * (len(prefixes) > 1) + name: column for name, column in columns.items()}
    return table


def octave_columns(means: np.ndarray, wavelength: int) -> dict[str, np.ndarray]:
    """Name what `octave_means`, averaged over each label, says of one wavelength."""
    amplitudes, (_, signed, square) = means[:-POWERS], means[-POWERS:]
    leaning = np.einsum("d,dn->n", DOUBLED_ANGLES, amplitudes) / (amplitudes.sum(axis=0) + TINY)
    return {
        f"energy_{wavelength}px": amplitudes.mean(axis=0),
        f"directionality_{wavelength}px": np.abs(leaning),
        f"degrees_{wavelength}px": (90 - np.angle(leaning, deg=True) / 2) % 180,
        f"skew_{wavelength}px": signed / (square + TINY),
    }
