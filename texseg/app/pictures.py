"""Turn label images into 8-bit pictures."""

import numpy as np
from matplotlib import colormaps
from PIL import Image

from texseg._core.tones import as_bytes

TWENTY = np.rint(255 * colormaps["tab20"](np.r_[0:20:2, 1:20:2])[:, :3]).astype(np.uint8)


def borders(labels: np.ndarray) -> np.ndarray:
    """Mark each pixel whose right or lower neighbour has another label."""
    marks = np.zeros(labels.shape, bool)
    marks[:, :-1] = labels[:, :-1] != labels[:, 1:]
    marks[:-1] |= labels[:-1] != labels[1:]
    return marks


def coloured(labels: np.ndarray) -> np.ndarray:
    """Colour the labels."""
    picture = TWENTY[(labels - 1) % len(TWENTY)]
    picture[labels == 0] = 255
    return picture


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


def reduced(picture: np.ndarray, side: int) -> np.ndarray:
    """Return an 8-bit picture, averaged down if need be until its longer side fits into `side`."""
    copy = Image.fromarray(picture)
    copy.thumbnail((side, side), Image.Resampling.BOX, reducing_gap=None)
    return np.array(copy)
