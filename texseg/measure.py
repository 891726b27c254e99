"""Describe and paint the segments of any label image."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from texseg._core.checks import check_ranges
from texseg._core.compiled import in_parallel, kernel
from texseg._core.image import (
    Raster,
    as_image,
    as_plane,
    channels_last,
    kernel_input,
    row_parts,
    take_apart,
)
from texseg._core.labels import label_areas, label_sums
from texseg._core.tones import OVERSHOOT, Range, as_bytes, lab_planes, type_range
from texseg.features import POWERS, RING, fill_gaps, find_features
from texseg.papers.directional import kernels as table
from texseg.papers.directional.equations import NO_DIRECTION

DIM = 16  # a segment this many times darker than white has its edges amplified by as much
TABLE_OCTAVES = range(4)
DOUBLED_ANGLES = np.exp(2j * np.pi * np.arange(len(RING)) / len(RING))
NEAR_ZERO = np.finfo(float).tiny  # makes 0 / 0 zero, in flat regions


class Segments(NamedTuple):
    """A label image, renumbered from 1 without gaps. Pixels that are left out have 0."""

    numbers: np.ndarray  # (H, W) int32
    names: np.ndarray  # (K,) the labels
    areas: np.ndarray  # (K,)

    def means(self, channels: np.ndarray) -> np.ndarray:
        """Return the mean of each of (H, W, C) channels in each segment, (K, C)."""
        sums = label_sums(channels, self.numbers, len(self.names) + 1)
        return sums[1:] / self.areas[:, None]


def segments_of(labels: ArrayLike, raster: Raster) -> Segments:
    """Check the labels, and leave out the pixels that do not count."""
    array = as_plane("labels", labels, raster.bands.shape)
    if array.dtype.kind not in "bui" or array.min() < 0:
        raise ValueError(
            f"labels of type {array.dtype}, from {array.min()}, are not possible; "
            "give integers from 0."
        )
    array = array if raster.valid is None else array * raster.valid
    if (last := int(array.max())) <= array.size:
        names, index = np.arange(last + 1), kernel_input(array, np.int32)
    else:  # too large to index a table
        names = np.union1d(array, np.zeros(1, array.dtype))
        index = np.searchsorted(names, array).astype(np.int32)
    areas = label_areas(index, len(names))[1:]
    if not areas.all():
        index = np.cumsum(np.append(0, areas > 0), dtype=np.int32)[index]
    names = names if names.itemsize == 8 else names.astype(np.int64)
    return Segments(index, names[1:][areas > 0], areas[areas > 0].astype(np.int64))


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
    segments = segments_of(labels, raster)
    ends = own_range(raster.bands, segments.numbers) if value_range is None else value_range
    ranges = check_ranges(ends, raster.bands.shape[2])
    lab = lab_planes(raster, ranges)

    def sums_by(lightness: np.ndarray) -> np.ndarray:
        bins = table.direction_bins(lightness)
        return table.segment_sums(lab, bins, segments.numbers, len(segments.names) + 1)[1:]

    jobs = partial(sums_by, lab[0]), partial(segments.means, raster.bands)
    sums, means = in_parallel(lambda job, _: jobs[job](), len(jobs), 1)
    if value_range is None and raster.bands.itemsize > 1:
        for dim, amplified in dim_segments(raster, segments, means, ranges[0, 1]):
            sums[dim] = sums_by(amplified)[dim]
    x, y, lightness, a, b = sums[:, : table.AREA].T / sums[:, table.AREA]
    da, dd, dc = table.characteristics(sums, weights)[[table.DA, table.DD, table.DC]].astype(float)
    return {
        "label": segments.names,
        "y": y,
        "x": x,
        "area": segments.areas,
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
    parts = [(bands[rows], index[rows, :, None] > 0) for rows in row_parts(bands)]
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


def dim_segments(
    raster: Raster, segments: Segments, means: np.ndarray, white: float
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield segments in the low bits, as of 12 in a 16-bit type, and a lightness that suits them.

    Each segment decides for itself, and one that is made of 8-bit shades is not dim but dark.
    """
    levels = np.maximum(abs(means).mean(axis=1), white / DIM**8)
    if (gains := DIM ** (np.log(white / levels) // np.log(DIM))).max(initial=0) <= 1:
        return
    shades = np.einsum("yxc->yx", raster.bands, dtype=float, casting="unsafe")
    shades = np.where(True if raster.valid is None else raster.valid, shades, np.nan) * 255 / white
    gains[segments.means(abs(shades - shades.round())[..., None])[:, 0] * gains < 1e-3] = 1
    for gain in np.unique(gains[gains > 1]):
        yield gains == gain, shades * (gain * 100 / 255 / means.shape[1])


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
    segments, painting = segments_of(labels, take_apart(array, None, channel_axis)[0]), array.copy()
    channels = channels_last(np.asarray(painting), channel_axis)
    means = np.pad(segments.means(channels), [(1, 0), (0, 0)])
    palette = (means if painting.dtype.kind == "f" else means.round()).astype(painting.dtype)
    for rows in row_parts(channels):
        colours, left_out = (
            palette.take(segments.numbers[rows], axis=0),
            segments.numbers[rows] == 0,
        )
        colours[left_out] = channels[rows][left_out]
        channels[rows] = colours
    return painting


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
    segments = segments_of(labels, raster)
    rows = {"label": segments.names, "area": segments.areas}
    for band, prefix in zip(np.moveaxis(raster.bands, 2, 0), band_prefixes(raster), strict=True):
        columns = tone_columns(band, segments) | wave_columns(band, raster.valid, segments)
        rows |= {prefix + name: column for name, column in columns.items()}
    return rows


def tone_columns(band: np.ndarray, segments: Segments) -> dict[str, np.ndarray]:
    mean = segments.means(band[..., None])[:, 0]
    squares = np.append(0, mean)[segments.numbers]
    np.square(np.subtract(squares, band, out=squares, where=segments.numbers > 0), out=squares)
    return {"mean": mean, "std": np.sqrt(segments.means(squares[..., None])[:, 0])}


def wave_columns(
    band: np.ndarray, valid: np.ndarray | None, segments: Segments
) -> dict[str, np.ndarray]:
    plane = np.where(True if valid is None else valid, band, 0)[None].astype(np.float32, "C")
    usable = None if valid is None else valid.astype(np.float32)
    if usable is not None:
        fill_gaps(plane, usable)
    features, areas = find_features(plane, usable, 1, TABLE_OCTAVES), segments.areas
    columns: dict[str, np.ndarray] = {}
    if features.coverage is not None:
        areas = square_sums(features.coverage[None], 2, segments)[0]
    for octave, means in features.octaves.items():
        sums = square_sums(means[-len(RING) - POWERS :], 2 ** max(octave, 1), segments)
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


def square_sums(planes: np.ndarray, side: int, segments: Segments) -> np.ndarray:
    """Return sums, (D, K), over each segment's pixels of planes with squares of `side` pixels."""
    sums = np.zeros((len(segments.names) + 1, len(planes)))
    for rows in row_parts(planes[0]):  # Ctrl-C takes effect between parts
        add_squares(planes, side, rows.start, rows.stop, segments.numbers, sums)
    return sums[1:].T


@kernel
def add_squares(
    planes: np.ndarray, side: int, top: int, bottom: int, numbers: np.ndarray, sums: np.ndarray
) -> None:
    for y in range(top, min(bottom, planes.shape[1])):
        for x in range(planes.shape[2]):
            square = numbers[y * side : y * side + side, x * side : x * side + side]
            last, run = square[0, 0], 0
            for number in square.flat:  # most squares hold one segment, and are added once
                if number != last:
                    for d in range(len(planes)):
                        sums[last, d] += run * planes[d, y, x]
                    last, run = number, 0
                run += 1
            for d in range(len(planes)):
                sums[last, d] += run * planes[d, y, x]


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
    raster, _ = take_apart(array, None, channel_axis)
    ranges = None if value_range is None else check_ranges(value_range, raster.bands.shape[2])
    rgba = as_bytes(array, channel_axis, ranges)
    index, names, _ = segments = segments_of(labels, raster)
    colours = segments.means(rgba).round().astype(int).tolist()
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
    framed = np.pad(index, 1)
    nw, ne, sw, se = framed[:-1, :-1], framed[:-1, 1:], framed[1:, :-1], framed[1:, 1:]
    y, x = np.nonzero(((nw != ne) | (sw != se)) & ((nw != sw) | (ne != se)))
    around = np.array([pixel[y, x] for pixel in (nw, ne, sw, se)], np.int64)
    keys, counts = np.unique((around * len(y) + np.arange(len(y)))[around > 0], return_counts=True)
    segments, points = np.divmod(keys[counts % 2 == 1], len(y))
    return np.array([segments - 1, y[points], x[points]])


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
