"""Pictures, by name or by path."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import skimage.data

from texseg.io import ENDINGS, read_frames

PHOTOGRAPHS = ("astronaut", "chelsea", "coffee", "rocket", "camera")  # shipped with scikit-image
SHIPPED = (*PHOTOGRAPHS, "brick", "grass", "gravel")


def image_files(folder: Path, recursive: bool = False) -> list[Path]:
    """Return a folder's image files in order, without hidden ones."""
    files = folder.rglob("*") if recursive else folder.iterdir()
    return sorted(
        f for f in files if f.suffix.lower() in ENDINGS and f.name[0] != "." and not f.is_dir()
    )


@cache
def named(name: str) -> np.ndarray:
    image = getattr(skimage.data, name)()
    image.flags.writeable = False
    return image


def existing_file(source: str | Path, names: Sequence[str] = PHOTOGRAPHS) -> Path:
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
    advice = f"Give a path from {Path.cwd()}, or a full one"
    raise FileNotFoundError(f"{cause}. {advice}{', or a name: ' * bool(names)}{', '.join(names)}.")


def picture(source: str | Path) -> np.ndarray:
    """Return a photograph by its name, or else read the file, or the first of its frames."""
    return named(source) if source in SHIPPED else next(read_frames(existing_file(source)))
