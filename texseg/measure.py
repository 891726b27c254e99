"""Describe and paint the segments of any label image."""

import numpy as np
from numpy.typing import ArrayLike

from texseg._core.checks import check_ranges
from texseg._core.colour import lab_planes
from texseg._core.compiled import inline, kernel
from texseg._core.image import (
    PART,
    Raster,
    as_image,
    as_plane,
    channels_last,
    row_parts,
    take_apart,
)
from texseg._core.tones import OVERSHOOT, Range, as_bytes, type_range
from texseg.features import POWERS, RING, fill_gaps, find_features
from texseg.papers.directional import kernels as table
from texseg.papers.directional.equations import NO_DIRECTION

DIM = 16  # a segment this many times darker than white has its edges amplified by as much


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
        for the colour of 12-bit data. Other types need it, unless they hold floats from 0 to 1
        or whole numbers from 0 to 255.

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
    index, names = indexed(labels, raster.bands.shape, raster.valid)
    ends = own_range(raster.bands, index) if value_range is None else value_range
    ranges = check_ranges(ends, raster.bands.shape[2])
    lab, means = lab_planes(raster, ranges), segment_means(raster.bands, index, len(names))
    sums = table.segment_sums(lab, table.direction_bins(lab[0]), index, len(names))
    if value_range is None and raster.bands.itemsize > 1:
        recount_dim_edges(raster.bands, ranges[0, 1], means, index, lab, sums)
    x, y, lightness, a, b = sums[:, : table.AREA].T / sums[:, table.AREA]
    da, dd, dc = table.characteristics(sums, weights)[[table.DA, table.DD, table.DC]].astype(float)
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


def own_range(bands: np.ndarray, index: np.ndarray) -> Range:
    """Return the range that the type states, or ask for one: a guess would tie rows together."""
    if bands.dtype.kind != "f" and bands.itemsize <= 2:
        return type_range(bands.dtype)
    parts = [(bands[rows], index[rows, :, None] >= 0) for rows in row_parts(bands)]
    low = min(part.min(where=counts, initial=0) for part, counts in parts)
    high = max(part.max(where=counts, initial=0) for part, counts in parts)
    if bands.dtype.kind == "f" and -OVERSHOOT <= low and high <= 1 + OVERSHOOT:
        return 0, 1
    if 0 <= low and high <= 255 and all(np.all(p == p.round(), where=c) for p, c in parts):
        return 0, 255
    raise ValueError(
        f"The image's values reach {max(low, high, key=abs):g}, and its type, {bands.dtype}, does "
        "not say what is black and what is white; give value_range=(black, white)."
    )


@np.errstate(all="ignore")  # pixels left out may hold anything
def recount_dim_edges(
    bands: np.ndarray,
    white: float,
    means: np.ndarray,
    index: np.ndarray,
    lab: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Amplify the edges of segments that lie in the low bits, as 12 bits in a 16-bit type do.

    Each segment decides for itself, and one that is made of 8-bit shades stays as it is.
    """
    gains = DIM ** np.clip(np.log(white / abs(means).mean(axis=1)) // np.log(DIM), 0, 8)
    if not (gains > 1).any():
        return
    shades = np.einsum("yxc->yx", bands, dtype=float, casting="unsafe") * (255 / white)
    fractions = segment_means(abs(shades - shades.round())[..., None], index, len(sums))[:, 0]
    lightness = np.where(np.isnan(lab[0]), np.nan, shades * (100 / 255 / bands.shape[2]))
    gains[fractions * gains < 1e-3] = 1
    for gain in np.unique(gains[gains > 1]):
        bins = table.direction_bins(gain * lightness)
        sums[gains == gain] = table.segment_sums(lab, bins, index, len(sums))[gains == gain]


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
    array = as_image(image, channel_axis)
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
    raster, _ = take_apart(image, None, channel_axis)
    index, names = indexed(labels, raster.bands.shape, raster.valid)
    areas = square_sums(np.ones((1, 1, 1), np.float32), max(index.shape), index, len(names))[0]
    rows = {"label": names, "area": areas.astype(np.int64)}
    for band, prefix in zip(np.moveaxis(raster.bands, 2, 0), band_prefixes(raster), strict=True):
        columns = tone_columns(band, index, len(names))
        columns |= wave_columns(band, raster.valid, index, areas)
        rows |= {prefix + name: column for name, column in columns.items()}
    return rows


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
    features = find_features(plane, usable, 1, TABLE_OCTAVES)
    columns: dict[str, np.ndarray] = {}
    if features.coverage is not None:
        areas = square_sums(features.coverage[None], 2, index, len(areas))[0]
    for octave, means in features.octaves.items():
        sums = square_sums(means[-len(RING) - POWERS :], 2 ** max(octave, 1), index, len(areas))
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


def square_sums(planes: np.ndarray, side: int, index: np.ndarray, count: int) -> np.ndarray:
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


def paint_svg(
    image: ArrayLike,
    labels: ArrayLike,
    *,
    channel_axis: int | None = None,
    value_range: ArrayLike | None = None,
) -> str:
    """Return an SVG with one path for each segment, in its mean colour.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array
    labels : (H, W) integer array
        Label 0, and NaN, masked or fully transparent pixels, stay empty.
    channel_axis : int, optional
        The axis of the channels, if all of them are bands of data.
    value_range : (black, white), or one such pair a band, optional
        By default an 8-bit picture keeps its colours, and deeper data is scaled to be readable.

    Returns
    -------
    str
        Paths follow the pixels' sides and are not anti-aliased, so no gap shows at any zoom.
    """
    array = as_image(image, channel_axis)
    (bands, valid, _), _ = take_apart(array, None, channel_axis)
    ranges = None if value_range is None else check_ranges(value_range, bands.shape[2])
    rgba = as_bytes(array, channel_axis, ranges)
    index, names = indexed(labels, bands.shape, valid)
    colours = segment_means(rgba, index, len(names)).round().astype(int).tolist()
    height, width = index.shape
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" shape-rendering="crispEdges" fill-rule="evenodd">'
    ]
    for name, (*rgb, alpha), path in zip(names, colours, outlines(index, len(names)), strict=True):
        opacity = f' fill-opacity="{alpha / 255:.3f}"' if alpha < 255 else ""
        lines.append(f'<path id="s{name}" fill="#{bytes(rgb).hex()}"{opacity} d="{path}"/>')
    return "\n".join([*lines, "</svg>\n"])


def corners(index: np.ndarray) -> np.ndarray:
    """Return the segment, y and x of every corner of a segment, sorted in that order.

    A point is a corner of a segment that has one or three of the four pixels around it.
    """
    framed = np.pad(index, 1, constant_values=-1)
    nw, ne, sw, se = framed[:-1, :-1], framed[:-1, 1:], framed[1:, :-1], framed[1:, 1:]
    y, x = np.nonzero(((nw != ne) | (sw != se)) & ((nw != sw) | (ne != se)))
    around = np.array([pixel[y, x] for pixel in (nw, ne, sw, se)], np.int64)
    keys, counts = np.unique((around * len(y) + np.arange(len(y)))[around >= 0], return_counts=True)
    segments, points = np.divmod(keys[counts % 2 == 1], len(y))
    return np.array([segments, y[points], x[points]])


def outlines(index: np.ndarray, count: int) -> list[str]:
    """Return the path around each segment, in level and upright steps.

    Along a row, a segment's corners are joined in pairs, 2i with 2i + 1, and so along a column.
    """
    segments, y, x = corners(index)
    by_column = np.lexsort([x, segments])
    upright = np.empty_like(by_column)
    upright[by_column] = by_column.reshape(-1, 2)[:, ::-1].ravel()
    partner, ys, xs = upright.tolist(), y.tolist(), x.tolist()
    steps: list[list[str]] = [[] for _ in range(count)]
    drawn = [False] * (len(segments) // 2)  # of each level side
    for side, segment in enumerate(segments[::2].tolist()):
        if not drawn[side]:
            corner, path = 2 * side, steps[segment]
            path.append(f"M{xs[corner]} {ys[corner]}")
            while not drawn[corner // 2]:
                drawn[corner // 2] = True
                corner = partner[corner ^ 1]
                path.append(f"H{xs[corner]}V{ys[corner]}")
            path.append("Z")
    return ["".join(path) for path in steps]
