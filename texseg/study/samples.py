"""The notebooks' pictures, by name or by path."""

import math
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image

from texseg._core.image import complete_colour
from texseg._core.tones import as_bytes, nominal_range, sample_of
from texseg.io.reading import ENDINGS, read_image
from texseg.papers.windows import grey_of
from texseg.study.mosaics import compose, layout

DATA = Path(__file__).parents[2] / "data"
SWATCHES = ("flowers", "tiles", "water", "sand", "raffia", "grass", "rocks", "stucco")
PHOTOGRAPHS = ("astronaut", "chelsea", "coffee", "rocket", "camera")  # shipped with scikit-image
NAMES = SWATCHES + PHOTOGRAPHS


def image_files(folder: Path, recursive: bool = False) -> list[Path]:
    """Return a folder's image files in order, without hidden ones."""
    files = folder.rglob("*") if recursive else folder.iterdir()
    return sorted(
        f for f in files if f.suffix.lower() in ENDINGS and f.name[0] != "." and not f.is_dir()
    )


@cache
def named(name: str) -> np.ndarray:
    image = read_image(DATA / f"{name}.png") if name in SWATCHES else getattr(skimage.data, name)()
    image.flags.writeable = False
    return image


def existing_file(source: str | Path) -> Path:
    """Return the file at `source`, or say where it was sought and which names would do."""
    if not isinstance(source, str | Path):
        raise ValueError(f"{source!r} is no picture; give a name or a path, in quotes.")
    file = Path(source).expanduser().absolute()
    if file.is_file():
        return file
    if not str(source):
        cause = "No picture is named"
    elif file.is_dir():
        cause = f"{file} is a folder"
    else:
        cause = f"There is no {file.name} in {file.parent}"
    raise FileNotFoundError(
        f"{cause}. Give the path of an image file, a swatch ({', '.join(SWATCHES)}) "
        f"or a photograph ({', '.join(PHOTOGRAPHS)})."
    )


def picture(source: str | Path) -> np.ndarray:
    """Return a swatch or a photograph by its name, or else read the file."""
    return named(source) if source in NAMES else read_image(existing_file(source))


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
    status = existing_file(source).stat()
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
    black, white = nominal_range(sample_of(colour, None))
    return (grey_of(colour) - black) * (255 / ((white - black) or 1))


def mosaic(
    textures: Sequence[str | Path], kind: str, size: int = 256, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Return a grey mosaic of swatches or files in one of `mosaics.LAYOUTS`, and its truth."""
    if isinstance(textures, str) or not textures:
        raise ValueError(f"textures={textures!r} is not possible; give a list of names or paths.")
    truth = layout(kind, size, len(textures))
    return compose([texture(source) for source in textures], truth, seed), truth
