"""The painting as a vector image."""

import numpy as np
from numpy.typing import ArrayLike

from texseg._core.checks import check_ranges
from texseg._core.image import as_array, take_apart
from texseg._core.tones import as_bytes
from texseg.measure import indexed, segment_means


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
    array = as_array(image)
    (bands, valid, _), _ = take_apart(array, None, channel_axis)
    rgba = as_bytes(array, channel_axis, check_ranges(value_range, bands.shape[2]))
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
