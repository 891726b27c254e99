"""Turn label images into 8-bit pictures."""

import numpy as np
from matplotlib import colormaps

from texseg._core.tones import as_bytes
from texseg.study.scores import borders, matching

TWENTY = np.rint(255 * colormaps["tab20"](np.r_[0:20:2, 1:20:2])[:, :3]).astype(np.uint8)


def coloured(labels: np.ndarray, truth: np.ndarray | None = None) -> np.ndarray:
    """Colour the labels; with a truth, each as its best partner, under the true borders."""
    names = labels if truth is None else matching(labels, truth)
    picture = TWENTY[(names - 1) % len(TWENTY)]
    picture[labels == 0] = 255
    return picture if truth is None else outlined(picture, truth, (0, 0, 0))


def outlined(
    image: np.ndarray, labels: np.ndarray, colour: tuple[int, int, int] = (255, 225, 0)
) -> np.ndarray:
    """Draw the labels' borders over the image."""
    picture = as_bytes(image)
    picture[borders(labels)] = (*colour, 255)
    return picture


def enlarged(picture: np.ndarray, side: int) -> np.ndarray:
    """Repeat the pixels, as often as fits into `side`, so that nothing blurs them later."""
    zoom = max(side // max(picture.shape[:2]), 1)
    return picture.repeat(zoom, axis=0).repeat(zoom, axis=1)


def line_drawing(labels: np.ndarray) -> np.ndarray:
    """Draw the labels' borders in black on white."""
    return np.where(borders(labels), 0, 255).astype(np.uint8)
