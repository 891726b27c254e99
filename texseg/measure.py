"""Describe and paint the segments of any label image."""

import numpy as np
from numpy.typing import ArrayLike

from texseg._core import kmeans
from texseg._core.checks import check_plane
from texseg._core.colour import lab_planes
from texseg._core.compiled import in_parallel, kernel
from texseg._core.image import PART, as_array, colour_and_validity, kernel_input, row_parts
from texseg._core.regions import rename


def stroke_table(
    image: ArrayLike, labels: ArrayLike, *, k1: float = 1.0, k2: float = 1.0
) -> dict[str, np.ndarray]:
    """Return Kasao and Nakajima's characteristic table, ready for `pandas.DataFrame`.

    Parameters
    ----------
    image : (H, W) or (H, W, 3 or 4) array
    labels : (H, W) integer array
        Any label image. Label 0, NaN and fully transparent pixels are left out.
    k1, k2 : float
        Factors of eq. 7 and 5. With the defaults, strength and directionality run from 0 to 1.

    Returns
    -------
    dict of columns, one row a segment
        `label`; the centre `y`, `x`; `area`; the mean CIELAB `L`, `a`, `b`; `direction` (Da:
        0 is upright, 8 level, 16 none); `degrees` (anticlockwise from level, 0 to 180; NaN for
        none); `directionality` (Dd); `strength` (Dc).
    """
    weights = kmeans.checked_weights(k1, k2, space=1.0)
    colour, valid = colour_and_validity(image)
    index, names = indexed(labels, colour.shape, valid)
    lab = lab_planes(colour, valid)
    sums = kmeans.segment_sums(lab, kmeans.direction_bins(lab[0]), index, len(names))
    x, y, lightness, a, b = sums[:, : kmeans.AREA].T / sums[:, kmeans.AREA]
    da, dd, dc = kmeans.texture_factors(sums, weights)
    return {
        "label": names,
        "y": y,
        "x": x,
        "area": sums[:, kmeans.AREA].astype(np.int64),
        "L": lightness,
        "a": a,
        "b": b,
        "direction": da.astype(np.int64),
        "degrees": np.where(da == kmeans.NO_DIRECTION, np.nan, (da * 180 / 16 + 90) % 180),
        "directionality": dd,
        "strength": dc,
    }


def paint(image: ArrayLike, labels: ArrayLike) -> np.ndarray:
    """Return the image with each segment in its mean colour, in the same shape and type.

    Label 0, NaN and fully transparent pixels stay as they are, and count in no mean.
    """
    array = as_array(image)
    index, names = indexed(labels, array.shape, colour_and_validity(image)[1])
    means = mean_colours(np.atleast_3d(array), index, len(names))
    palette = (means if array.dtype.kind == "f" else np.rint(means)).astype(array.dtype)
    painting = np.array(array, order="C")

    def paint_rows(top: int, bottom: int) -> None:  # as bytes, so that one kernel serves all types
        pixels = painting[top:bottom].reshape(index[top:bottom].size, -1).view(np.uint8)
        fill_colours(index[top:bottom].ravel(), palette.view(np.uint8), pixels)

    in_parallel(paint_rows, len(index), PART // index.shape[1])
    return painting


def indexed(
    labels: ArrayLike, shape: tuple[int, ...], valid: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return each pixel's segment, from 0 (-1 if left out), and each segment's label."""
    array = check_plane("labels", labels, shape)
    if array.dtype.kind not in "bui" or array.min() < 0:
        raise ValueError(
            f"labels of type {array.dtype}, from {array.min()}, are not possible; "
            "give integers from 0."
        )
    if array.max() <= max(array.size, 1 << 16):
        names = np.arange(int(array.max()) + 1)
        index = array.astype(np.int32, order="C")
    else:
        names = np.union1d(array, np.zeros(1, array.dtype))
        index = np.searchsorted(names, array).astype(np.int32, order="C")
    if valid is not None:
        index *= valid
    used = np.zeros(len(names), bool)
    in_parallel(mark_used, index.size, PART, index.ravel(), used)
    used[0] = False
    return rename(index, np.cumsum(used) - 1), names[used]


def mean_colours(array: np.ndarray, index: np.ndarray, count: int) -> np.ndarray:
    """Return the mean of each channel in each segment, (count, channels)."""
    sums = np.zeros((count, array.shape[2] + 1))
    for rows in row_parts(array):
        values = kernel_input(array[rows], np.float64).reshape(-1, array.shape[2])
        add_colours(index[rows].ravel(), values, sums)
    return np.ascontiguousarray(sums[:, 1:] / sums[:, :1])


@kernel
def mark_used(start: int, stop: int, index: np.ndarray, used: np.ndarray) -> None:
    for i in range(start, stop):
        if not used[index[i]]:
            used[index[i]] = True


@kernel
def add_colours(index: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
    for i in range(len(index)):
        if index[i] >= 0:
            sums[index[i], 0] += 1
            for channel in range(values.shape[1]):
                sums[index[i], channel + 1] += values[i, channel]


@kernel
def fill_colours(index: np.ndarray, palette: np.ndarray, pixels: np.ndarray) -> None:
    for i in range(len(index)):
        if index[i] >= 0:
            for byte in range(pixels.shape[1]):
                pixels[i, byte] = palette[index[i], byte]
