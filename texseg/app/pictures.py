"""Make 8-bit pictures of labels and scribbles, and change their size."""

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import hsv_to_rgb
from PIL import Image
from scipy.ndimage import maximum_filter

from texseg._core.image import Picture
from texseg._core.tones import as_bytes

PENS = {
    "red": 0xE8202A,
    "blue": 0x1F6FFF,
    "yellow": 0xFFD91A,
    "green": 0x17B84B,
    "magenta": 0xF032E6,
    "cyan": 0x21DCEB,
    "orange": 0xFF8A14,
    "purple": 0x7A2FC2,
}
DARKER = hsv_to_rgb([(n * 0.618 % 1, 0.8, 0.65) for n in range(255 - len(PENS))]) * 255
CLASSES = np.vstack([[list(pen.to_bytes(3)) for pen in PENS.values()], DARKER]).astype(np.uint8)
SEGMENTS = np.rint(255 * colormaps["tab20"](np.r_[0:20:2, 1:20:2])[:, :3]).astype(np.uint8)
TINT = 0.35  # how much of its region's colour a pixel takes


def borders(labels: np.ndarray) -> np.ndarray:
    """Mark each pixel whose right or lower neighbour has another label."""
    marks = np.zeros(labels.shape, bool)
    marks[:, :-1] = labels[:, :-1] != labels[:, 1:]
    marks[:-1] |= labels[:-1] != labels[1:]
    return marks


def coloured(labels: np.ndarray, palette: np.ndarray = SEGMENTS) -> np.ndarray:
    """Colour the labels, and 0 white."""
    picture = palette.take((labels - 1) % len(palette), axis=0)
    picture[labels == 0] = 255
    return picture


def ink(number: int) -> str:
    """Return a class's colour as #rrggbb."""
    return "#" + coloured(np.array([number]), CLASSES).tobytes().hex()


def outlined(
    image: np.ndarray, labels: np.ndarray, colour: tuple[int, int, int] = (255, 225, 0)
) -> np.ndarray:
    """Draw the labels' borders over the image."""
    picture = as_bytes(image)
    picture[borders(labels)] = (*colour, 255)
    return picture


def tinted(rgba: np.ndarray, labels: np.ndarray, palette: np.ndarray) -> np.ndarray:
    """Tint each region, and draw its border darker. What is left out turns pale."""
    labels = sampled(labels, rgba.shape)
    colours, edge = coloured(labels, palette), borders(labels)
    blend = Image.blend(Image.fromarray(rgba).convert("RGB"), Image.fromarray(colours), TINT)
    picture = np.dstack([np.asarray(blend), rgba[..., 3]])
    picture[edge, :3] = colours[edge] // 2
    return picture.view(Picture)


def scribbled(rgba: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """Draw scribbles in full colour with a white rim. Each shows, however thin it is."""
    shown, (y, x) = sampled(marks, rgba.shape), np.nonzero(marks)
    shown[y * len(shown) // len(marks), x * shown.shape[1] // marks.shape[1]] = marks[y, x]
    picture, inked = rgba.copy(), maximum_filter(shown > 0, 3)
    picture[inked, :3], picture[inked, 3] = coloured(shown[inked], CLASSES), 255
    return picture


def sampled(labels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return the label under the middle of each pixel of a picture of another size."""
    sides = zip(shape[:2], labels.shape, strict=True)
    return labels[np.ix_(*(((np.arange(new) + 0.5) * old / new).astype(int) for new, old in sides))]


def enlarged(picture: np.ndarray, side: int) -> np.ndarray:
    """Repeat the pixels, as often as fits into `side`, so that nothing blurs them later."""
    zoom = max(side // max(picture.shape[:2]), 1)
    return picture.repeat(zoom, axis=0).repeat(zoom, axis=1)


def reduced(picture: np.ndarray, side: int) -> np.ndarray:
    """Return an 8-bit picture, averaged down if need be until its longer side fits into `side`."""
    copy = Image.fromarray(picture)
    copy.thumbnail((side, side), Image.Resampling.BOX, reducing_gap=None)
    return np.array(copy)
