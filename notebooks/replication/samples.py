"""The notebooks' pictures: the swatches in data/, scikit-image's photographs, and files."""

import math
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image

from replication.mosaics import compose, layout
from texseg._core.image import complete_colour
from texseg._core.tones import as_bytes, picture_range, sample_of
from texseg.app import samples
from texseg.app.samples import PHOTOGRAPHS, existing_file
from texseg.papers.variance import grey_of

DATA = Path(__file__).parents[2] / "data"
SWATCHES = ("flowers", "tiles", "water", "sand", "raffia", "grass", "rocks", "stucco")
NAMES = SWATCHES + PHOTOGRAPHS


def picture(source: str | Path) -> np.ndarray:
    """Return a swatch or a photograph by its name, or else read the file."""
    if source in SWATCHES:
        return samples.picture(DATA / f"{source}.png")
    return samples.picture(source if source in NAMES else existing_file(source, NAMES))


def photograph(source: str | Path) -> np.ndarray:
    """Return a picture as 8-bit RGB."""
    return np.ascontiguousarray(as_bytes(picture(source))[..., :3])


def reduced(image: np.ndarray, side: int = 512) -> np.ndarray:
    """Return a copy of at most side × side pixels in all, by means over squares."""
    return square_means(image, math.ceil(math.sqrt(image.shape[0] * image.shape[1]) / side))


def square_means(image: np.ndarray, factor: int) -> np.ndarray:
    """Return the means over whole squares of factor × factor pixels."""
    if factor == 1:
        return image
    down, across = min(factor, image.shape[0]), min(factor, image.shape[1])
    cells = image[: len(image) // down * down, : image.shape[1] // across * across]
    rows = cells.reshape(len(cells) // down, down, *cells.shape[1:]).mean(axis=1)
    means = rows.reshape(len(rows), -1, across, *rows.shape[2:]).mean(axis=2)
    return (means if image.dtype.kind == "f" else np.rint(means)).astype(image.dtype)


def preview(source: str | Path) -> np.ndarray:
    """Return `photograph(source)`, reduced so that a widget redraws quickly."""
    if source in NAMES:
        return last_preview(source, ())
    status = existing_file(source, NAMES).stat()
    return last_preview(source, (status.st_ino, status.st_size, status.st_mtime, status.st_ctime))


@lru_cache(maxsize=1)
def last_preview(source: str | Path, _version: tuple[float, ...]) -> np.ndarray:
    """`_version` is part of the cache's key, so that a replaced file is read again."""
    return reduced(photograph(source))


def cutout(source: str | Path, side: int = 640) -> np.ndarray:
    """Return a reduced picture as RGBA, in which what is left out stays transparent."""
    small = Image.fromarray(as_bytes(picture(source)))
    small.thumbnail((side, side))
    rgba = np.array(small)
    rgba[rgba[..., 3] > 0, 3] = 255
    return rgba


def texture(source: str | Path) -> np.ndarray:
    """Return a picture in grey, from 0 to 255, so that files of any depth go in one mosaic."""
    colour = complete_colour(picture(source))
    black, white = picture_range(sample_of(colour, None), stretch=False)
    return (grey_of(colour) - black) * (255 / ((white - black) or 1))


def mosaic(
    textures: Sequence[str | Path], kind: str, size: int = 256, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Return a grey mosaic of swatches or files in one of `mosaics.LAYOUTS`, and its truth."""
    if isinstance(textures, str) or not textures:
        raise ValueError(f"textures={textures!r} is not possible; give a list of names or paths.")
    truth = layout(kind, size, len(textures))
    return compose([texture(source) for source in textures], truth, seed), truth
