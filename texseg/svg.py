"""The painting as a vector image."""

import numpy as np
from numpy.typing import ArrayLike

from texseg.levels import as_bytes
from texseg.pixels import as_array, colour_and_validity
from texseg.segments import indexed, mean_colours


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
    for j, box in enumerate(find_objects(index, len(names)) if len(names) else []):
        red, green, blue, alpha = colours[j]
        opacity = f' fill-opacity="{alpha / 255:.3f}"' if alpha < 255 else ""
        path = outline(index[box] == j + 1, box[0].start, box[1].start)
        fill = f'fill="#{red:02x}{green:02x}{blue:02x}"{opacity}'
        lines.append(f'<path id="s{names[j]}" {fill} d="{path}"/>')
    return "\n".join([*lines, "</svg>\n"])


def outline(inside: np.ndarray, top: int, left: int) -> str:
    """Return the path around the true pixels, whose array starts at (top, left)."""
    from contourpy import LineType, contour_generator

    framed = np.zeros((len(inside) + 2, inside.shape[1] + 2))
    framed[1:-1, 1:-1] = inside
    path = ""
    for ring in contour_generator(z=framed, line_type=LineType.Separate).lines(0.5):
        # Each point is the middle of a pixel's side. Keep one for each straight stretch.
        points = np.asarray(ring) + (left - 0.5, top - 0.5)
        upright = points[:, 0] % 1 == 0
        turns = upright[1:] != upright[:-1]
        stretches = points[1:][turns].astype(int)
        first = 0 if upright[1:][turns][0] else 1
        xs, ys = stretches[first::2, 0].tolist(), stretches[1 - first :: 2, 1].tolist()
        ys = ys[first:] + ys[:first]
        path += f"M{xs[-1]} {ys[-1]}" + "".join(map("H{}V{}".format, xs, ys)) + "Z"
    return path
