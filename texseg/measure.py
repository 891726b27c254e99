"""Describe and paint the segments of any label image."""

import numpy as np
from numpy.typing import ArrayLike

from texseg._core.checks import check_ranges
from texseg._core.colour import lab_planes
from texseg._core.image import Raster, as_array, as_plane, channels_last, row_parts, take_apart
from texseg._core.tones import type_range, value_ranges
from texseg.papers.directional import table
from texseg.papers.directional.equations import NO_DIRECTION


def stroke_table(
    image: ArrayLike,
    labels: ArrayLike,
    *,
    k1: float = 1.0,
    k2: float = 1.0,
    channel_axis: int | None = None,
    value_range: ArrayLike | None = None,
) -> dict[str, np.ndarray]:
    """Return Kasao and Nakajima's characteristic table, ready for `pandas.DataFrame`.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array
    labels : (H, W) integer array
        Any label image. Label 0, and NaN, masked or fully transparent pixels, are left out.
    k1, k2 : float
        Factors of eq. 7 and 5. With the defaults, strength and directionality run from 0 to 1.
    channel_axis : int, optional
        The axis of the channels, if all of them are bands of data.
    value_range : (black, white), or one such pair a band, optional
        For colour and direction. By default the range of an 8- or 16-bit type, so give (0, 4095)
        for 12-bit data; for other types, 0 to whichever of 1, 255 and 65535 suits the image.

    Returns
    -------
    dict of columns, one row a segment
        `label`; the centre `y`, `x`; `area`; the mean CIELAB `L`, `a`, `b`; `direction` (Da:
        0 is upright, 8 level, 16 none); `degrees` (anticlockwise from level, 0 to 180; NaN for
        none); `directionality` (Dd); `strength` (Dc); and in the image's own units `mean`, or
        `red_mean`, `green_mean`, `blue_mean`, or `band0_mean` and so on.

    Examples
    --------
    >>> columns = stroke_table(np.uint16([[4095, 0, 10]]), [[1, 2, 2]], value_range=(0, 4095))
    >>> print(columns["L"].round(), columns["mean"].tolist())
    [100.   0.] [4095.0, 5.0]
    """
    weights = table.checked_weights(k1, k2, space=1.0)
    raster, _ = take_apart(image, None, channel_axis)
    ranges = check_ranges(value_range, raster.bands.shape[2])
    index, names = indexed(labels, raster.bands.shape, raster.valid)
    lab = lab_planes(raster, value_ranges(raster, type_range) if ranges is None else ranges)
    sums = table.segment_sums(lab, table.direction_bins(lab[0]), index, len(names))
    x, y, lightness, a, b = sums[:, : table.AREA].T / sums[:, table.AREA]
    da, dd, dc = table.characteristics(sums, weights)[[table.DA, table.DD, table.DC]].astype(float)
    means = segment_means(raster.bands, index, len(names))
    return {
        "label": names,
        "y": y,
        "x": x,
        "area": sums[:, table.AREA].astype(np.int64),
        "L": lightness,
        "a": a,
        "b": b,
        "direction": da.astype(np.int64),
        "degrees": np.where(da == NO_DIRECTION, np.nan, (da * 180 / 16 + 90) % 180),
        "directionality": dd,
        "strength": dc,
    } | {f"{prefix}mean": mean for prefix, mean in zip(band_prefixes(raster), means.T, strict=True)}


def band_prefixes(raster: Raster) -> list[str]:
    """Return how the names of each band's columns begin."""
    if raster.is_rgb:
        return ["red_", "green_", "blue_"]
    count = raster.bands.shape[2]
    return [f"band{band}_" for band in range(count)] if count > 1 else [""]


def paint(image: ArrayLike, labels: ArrayLike, *, channel_axis: int | None = None) -> np.ndarray:
    """Return the image with each segment in its mean colour.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array
    labels : (H, W) integer array
        Label 0, and NaN, masked or fully transparent pixels, stay as they are and count in no mean.
    channel_axis : int, optional
        The axis of the channels, if all of them are bands of data.

    Returns
    -------
    array
        Of the image's shape and type, and with its mask.

    Examples
    --------
    >>> paint([[10, 20, 90]], [[1, 1, 2]]).tolist()
    [[15, 15, 90]]
    """
    array = as_array(image)
    raster, _ = take_apart(array, None, channel_axis)
    index, names = indexed(labels, raster.bands.shape, raster.valid)
    painting = array.copy()
    channels = channels_last(np.asarray(painting), channel_axis)
    means = segment_means(channels, index, len(names))
    palette = (means if painting.dtype.kind == "f" else means.round()).astype(painting.dtype)
    for rows in row_parts(channels) if len(names) else []:
        colours, left_out = palette.take(index[rows], axis=0), index[rows] < 0
        colours[left_out] = channels[rows][left_out]
        channels[rows] = colours
    return painting


def indexed(
    labels: ArrayLike, shape: tuple[int, ...], valid: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return each pixel's segment, from 0 (-1 if left out), and each segment's label."""
    array = as_plane("labels", labels, shape)
    if array.dtype.kind not in "bui" or array.min() < 0:
        raise ValueError(
            f"labels of type {array.dtype}, from {array.min()}, are not possible; "
            "give integers from 0."
        )
    starts, runs = runs_of(array if valid is None else array * valid)
    names = np.unique(runs[runs > 0])
    segments = np.searchsorted(names, runs, side="right").astype(np.int32) - 1
    index = segments.repeat(np.diff(starts, append=array.size)).reshape(array.shape)
    return index, names if names.itemsize == 8 else names.astype(np.int64)


def segment_means(channels: np.ndarray, index: np.ndarray, count: int) -> np.ndarray:
    """Return the mean of each channel in each segment, (count, C)."""
    areas, sums = np.zeros(count + 1), np.zeros((channels.shape[2], count + 1))  # last: left out
    with np.errstate(invalid="ignore", over="ignore"):  # pixels left out may hold anything
        for rows in row_parts(channels):
            starts, segments = runs_of(index[rows])
            np.add.at(areas, segments, np.diff(starts, append=index[rows].size).astype(float))
            for total, channel in zip(sums, np.moveaxis(channels[rows], 2, 0), strict=True):
                np.add.at(total, segments, np.add.reduceat(channel.astype(float).ravel(), starts))
    return (sums[:, :-1] / areas[:-1]).T


def runs_of(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the start and label of each run in reading order. Runs are far fewer than pixels."""
    flat = labels.ravel()
    starts = np.flatnonzero(np.append(True, flat[1:] != flat[:-1]))
    return starts, flat[starts]
