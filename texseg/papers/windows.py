"""The disjoint square windows that the variance method and its baseline share."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from texseg._core.checks import check_count
from texseg._core.compiled import in_parallel
from texseg._core.image import complete_colour, kernel_input
from texseg._core.regions import renumber

LUMA = (0.2125, 0.7154, 0.0721)


def window_features(
    image: ArrayLike, window: int, count: int, fill: Callable[[np.ndarray, int, np.ndarray], None]
) -> np.ndarray:
    """Return `count` features of each whole window, which `fill` finds in float64 grey strips."""
    colour, window = complete_colour(image), check_count("window", window, 2)
    height, width = colour.shape[:2]
    if window > min(height, width):
        raise ValueError(
            f"The image, {height} × {width}, is smaller than window={window}; "
            "give a smaller window or a larger image."
        )
    features = np.empty((height // window, width // window, count))

    def fill_strip(first: int, last: int) -> None:
        fill(grey_of(colour[first * window : last * window]), window, features[first:last])

    in_parallel(fill_strip, len(features), (1 << 16) // (window * width))
    if not np.isfinite(features).all():
        raise ValueError("The image's values are too large to square; divide it by its maximum.")
    return features


def grey_of(colour: np.ndarray) -> np.ndarray:
    """Return (H, W, 1 or 3) channels as float64 grey, in their own units."""
    if colour.shape[2] == 1:
        return kernel_input(colour[..., 0], np.float64)
    grey = np.zeros(colour.shape[:2])
    for channel, weight in enumerate(LUMA):
        grey += colour[..., channel] * np.float64(weight)
    return grey


def pixel_labels(clusters: np.ndarray, window: int, shape: tuple[int, ...]) -> np.ndarray:
    """Give each pixel its window's cluster, from 1; past the last window, the nearest one's."""
    rows = np.minimum(np.arange(shape[0]) // int(window), clusters.shape[0] - 1)
    columns = np.minimum(np.arange(shape[1]) // int(window), clusters.shape[1] - 1)
    return renumber(clusters).take(columns, axis=1).take(rows, axis=0)
