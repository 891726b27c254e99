"""The image at every halved size, and the window size and grain size that suit it."""

from typing import NamedTuple

import numpy as np

from texseg._core.compiled import in_parallel, kernel
from texseg._core.image import PART, row_parts
from texseg._core.tones import Levels
from texseg.textures.filters import BINOMIAL_3, blur, shrink

MOST_WINDOWS = 8000  # so a square image has 45 to 89 windows a side
FEWEST_WINDOWS = 1024
EMPTY_OCTAVE = 0.35  # a level with less than this share of the next one's detail is enlargement
LOW_PASS = np.array([0, 0, -1, 4, 10, 4, -1, 0, 0], np.float32) / 16


class Pyramid(NamedTuple):
    """Level i holds means over squares of 2**i pixels; the last level's squares are the windows."""

    colours: list[np.ndarray]  # (1 or 3, H, W) float32: brightness, red-green, yellow-blue
    valid: list[np.ndarray]  # (H, W) bool: the square holds a pixel that counts
    coverage: list[np.ndarray] | None  # (H, W) float32: share of usable pixels; None for all
    grain: int  # the finest level that holds detail of its own


def build_pyramid(levels: Levels) -> Pyramid:
    """Halve the image until a pixel is a window. Excluded pixels take the colour around them."""
    height, width, channels = levels.codes.shape
    planes = np.empty((channels, height, width), np.float32)
    tones = levels.tones.astype(np.float32)
    in_parallel(opponent_colours, height, PART // width, levels.codes, tones, planes)
    if levels.valid is None:
        colours = halvings(planes)
        valid = [np.ones(level.shape[1:], bool) for level in colours]
        return Pyramid(colours, valid, None, grain_level(colours))
    counted = np.empty((height, width), np.float32)
    for rows in row_parts(counted):
        counted[rows] = levels.valid[rows]
        planes[:, rows] *= counted[rows]
    colours, coverage = halvings(planes), halvings(counted)
    valid = [share > 0 for share in coverage]
    fill_gaps(colours, coverage)
    mend_pinholes(planes, coverage[0])
    return Pyramid(colours, valid, halvings(coverage[0]), grain_level(colours))


def halvings(planes: np.ndarray) -> list[np.ndarray]:
    """Halve while windows are too many, or under 4 pixels wide though the image has room."""
    levels = [planes]
    while True:
        windows = levels[-1].shape[-2] * levels[-1].shape[-1]
        if windows <= MOST_WINDOWS and (len(levels) > 2 or windows < 4 * FEWEST_WINDOWS):
            return levels
        levels.append(shrink(levels[-1], 2))


def fill_gaps(colours: list[np.ndarray], coverage: list[np.ndarray]) -> None:
    """Turn sums over valid pixels into means, and fill each gap from the next smaller level."""

    def fill(top: int, bottom: int, level: int) -> None:
        share, part = coverage[level][top:bottom], colours[level][:, top:bottom]
        part /= np.where(share > 0, share, 1)
        y, x = np.nonzero(share == 0)
        if level + 1 < len(colours):
            part[:, y, x] = colours[level + 1][:, (top + y) // 2, x // 2]

    for level in reversed(range(len(colours))):
        height, width = coverage[level].shape
        in_parallel(fill, height, PART // width, level)
        if level + 1 == len(colours):
            colours[level] = spread(colours[level], coverage[level] > 0)


def mend_pinholes(planes: np.ndarray, coverage: np.ndarray) -> None:
    """Interpolate excluded pixels amid valid ones and mark them usable; holes look like grain."""
    holes = (coverage == 0) & (blur(coverage, BINOMIAL_3) > 0.35)
    if holes.any():
        for plane in [*planes] * 6:
            np.copyto(plane, blur(plane, LOW_PASS), where=holes)
        coverage += holes


def spread(planes: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Give each place that is not `known` the values of the nearest one that is."""
    if known.all():
        return planes
    from scipy.ndimage import distance_transform_edt  # slow to import, and needed for masks only

    y, x = distance_transform_edt(~known, return_distances=False, return_indices=True)
    return np.ascontiguousarray(planes[..., y, x])


def grain_level(colours: list[np.ndarray]) -> int:
    """Return how often the image can be halved without loss: 1 if it was enlarged twice."""
    detail = []
    for level in colours[:-2]:
        plane = level[0, : level.shape[1] // 2 * 2, : level.shape[2] // 2 * 2]
        step = 2 * (len(plane) // 256 | 1)
        change = plane[::step] - plane[1::step]
        detail.append(np.abs(change[:, ::2] - change[:, 1::2]).mean() if plane.size else 0.0)
    jumps = [i for i in range(1, len(detail)) if max(detail[:i]) < EMPTY_OCTAVE * detail[i]]
    return max(jumps, default=0)


@kernel
def opponent_colours(
    top: int, bottom: int, codes: np.ndarray, tones: np.ndarray, planes: np.ndarray
) -> None:
    for y in range(top, bottom):
        if len(planes) == 1:
            for x in range(codes.shape[1]):
                planes[0, y, x] = tones[codes[y, x, 0]]
            continue
        for x in range(codes.shape[1]):
            red, green, blue = tones[codes[y, x, 0]], tones[codes[y, x, 1]], tones[codes[y, x, 2]]
            planes[0, y, x] = (red + green + blue) * np.float32(1 / 3)
            planes[1, y, x] = (red - green) * np.float32(0.5)
            planes[2, y, x] = (red + green - blue - blue) * np.float32(0.25)
