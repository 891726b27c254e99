"""The painting as a vector image."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from texseg._core.image import as_array, colour_and_validity
from texseg._core.tones import as_bytes
from texseg.measure import indexed, mean_colours

SHEET = 1 << 15  # pixels traced in one call; a call for each small segment is slow
Boxes = dict[int, tuple[slice, slice]]  # by label


def paint_svg(image: ArrayLike, labels: ArrayLike) -> str:
    """Return the text of an SVG with one path for each segment, in its mean colour.

    Paths follow the pixels' sides exactly and are not anti-aliased, so no gap shows between
    them at any zoom. Label 0, NaN and fully transparent pixels stay empty.
    """
    from scipy.ndimage import find_objects  # slow to import

    height, width = as_array(image).shape[:2]
    index, names = indexed(labels, (height, width), colour_and_validity(image)[1])
    colours = np.rint(mean_colours(as_bytes(image), index, len(names))).astype(int).tolist()
    index += 1
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" shape-rendering="crispEdges" fill-rule="evenodd">'
    ]
    for boxes in sheets(find_objects(index, len(names)) if len(names) else []):
        for label, path in zip(boxes, outlines(index, boxes), strict=True):
            red, green, blue, alpha = colours[label - 1]
            opacity = f' fill-opacity="{alpha / 255:.3f}"' if alpha < 255 else ""
            fill = f'fill="#{red:02x}{green:02x}{blue:02x}"{opacity}'
            lines.append(f'<path id="s{names[label - 1]}" {fill} d="{path}"/>')
    return "\n".join([*lines, "</svg>\n"])


def sheets(boxes: list[tuple[slice, slice]]) -> Iterator[Boxes]:
    """Group the segments' boxes so that each group, stacked, covers at most `SHEET` pixels."""
    group: Boxes = {}
    height = width = 0
    for label, (rows, columns) in enumerate(boxes, start=1):
        down, across = rows.stop - rows.start + 1, columns.stop - columns.start
        if group and (height + down) * max(width, across) > SHEET:
            yield group
            group, height, width = {}, 0, 0
        group[label], height, width = (rows, columns), height + down, max(width, across)
    if group:
        yield group


def outlines(labels: np.ndarray, boxes: Boxes) -> list[str]:
    """Return the path around each segment, in level and upright steps."""
    from contourpy import contour_generator

    crops: list[np.ndarray] = [labels[box] == label for label, box in boxes.items()]
    tops = np.cumsum([1, *(len(crop) + 1 for crop in crops)])
    sheet = np.zeros((tops[-1], max(crop.shape[1] for crop in crops) + 2))
    for top, crop in zip(tops.tolist(), crops, strict=False):
        sheet[top : top + len(crop), 1 : 1 + crop.shape[1]] = crop
    traced: Any = contour_generator(z=sheet, line_type="ChunkCombinedOffset").lines(0.5)
    points, offsets = np.asarray(traced[0][0]) + 0.5, np.asarray(traced[1][0], int)
    owners = np.searchsorted(tops, points[:, 1], side="right") - 1
    corners = np.array([(columns.start - 1, rows.start) for rows, columns in boxes.values()])
    x, y = points[:, 0] + corners[owners, 0], points[:, 1] + corners[owners, 1] - tops[owners]
    # Each point is the middle of a pixel's side. Keep the first of each straight stretch.
    upright = x == np.floor(x)
    turns = upright != np.roll(upright, 1)
    turns[offsets[:-1]] = False  # a ring's first point is its last too
    letters, numbers = np.where(upright[turns], "H", "V"), np.where(upright, x, y)[turns]
    steps = list(map("{}{}".format, letters.tolist(), numbers.astype(int).tolist()))
    paths, start = [""] * len(crops), 0
    stops = np.cumsum(turns)[offsets[1:] - 1]
    for owner, stop in zip(owners[offsets[:-1]].tolist(), stops.tolist(), strict=True):
        last_x, last_y = sorted(steps[stop - 2 : stop])
        paths[owner] += f"M{last_x[1:]} {last_y[1:]}{''.join(steps[start:stop])}Z"
        start = stop
    return paths
