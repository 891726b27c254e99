"""The notebooks' pictures: the swatches in data/, scikit-image's photographs, and files."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from replication.mosaics import compose, layout
from texseg._core.image import complete_colour
from texseg._core.tones import as_bytes, picture_range, sample_of
from texseg.app import samples
from texseg.app.pictures import reduced
from texseg.app.samples import PHOTOGRAPHS, existing_file
from texseg.papers.variance import grey_of

DATA = Path(__file__).parents[2] / "data"
SWATCHES = ("flowers", "tiles", "water", "sand", "raffia", "grass", "rocks", "stucco")
NAMES = SWATCHES + PHOTOGRAPHS
LONGEST = 512  # pixels a side; a panel cannot show the borders in a larger photograph


def picture(source: str | Path) -> np.ndarray:
    """Return a swatch or a photograph by its name, or else read the file."""
    if source in SWATCHES:
        return samples.picture(DATA / f"{source}.png")
    return samples.picture(source if source in NAMES else existing_file(source, NAMES))


def photograph(source: str | Path) -> np.ndarray:
    """Return a picture as 8-bit RGB."""
    return np.ascontiguousarray(as_bytes(picture(source))[..., :3])


def preview(source: str | Path) -> np.ndarray:
    """Return `photograph(source)`, reduced to `LONGEST`. A widget's slider does not reread it."""
    if source in NAMES:
        return last_preview(source, ())
    status = existing_file(source, NAMES).stat()
    return last_preview(source, (status.st_ino, status.st_size, status.st_mtime, status.st_ctime))


@lru_cache(maxsize=1)
def last_preview(source: str | Path, _version: tuple[float, ...]) -> np.ndarray:
    """`_version` is part of the cache's key, so that a replaced file is read again."""
    return reduced(photograph(source), LONGEST)


def cutout(source: str | Path, side: int = 640) -> np.ndarray:
    """Return a reduced picture as RGBA, in which what is left out stays transparent."""
    rgba = reduced(as_bytes(picture(source)), side)
    rgba[rgba[..., 3] > 0, 3] = 255
    return rgba


def texture(source: str | Path) -> np.ndarray:
    """Return a picture in grey, from 0 to 255, so that files of any depth go in one mosaic."""
    colour = complete_colour(picture(source))
    ends = picture_range(sample_of(colour, None), stretch=False)  # as in the published methods
    return np.interp(grey_of(colour), ends, (0, 255))


def mosaic(
    textures: Sequence[str | Path], kind: str, size: int = 256, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Return a grey mosaic of swatches or files in one of `mosaics.LAYOUTS`, and its truth."""
    truth = layout(kind, size, len(check_textures(textures)))
    return compose([texture(source) for source in textures], truth, seed), truth


def check_textures(textures: Sequence[str | Path]) -> Sequence[str | Path]:
    """Return `textures` if it is a list that is not empty."""
    if not isinstance(textures, list | tuple) or not textures:
        raise ValueError(f"textures={textures!r} is not possible; give a list of names or paths.")
    return textures
