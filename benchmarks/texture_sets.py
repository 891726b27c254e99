"""The images with truth that `segment_textures` is fitted and scored on, in three folds."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy.io import loadmat
from scipy.ndimage import grey_closing

from benchmarks.random_mosaics import EVEN_PLATES, random_mosaic
from replication import samples
from texseg import read_image

FOLDS = (0, 1, 2)  # every third file of each set
FIELDS = ("steel", "coating", "fray", "weeds")
REAL = ("pairs", *FIELDS, "bsds500")
PUBLISHED_MOSAICS = ("outex", "randen", "prague")
PATTERNS = {
    "bsds500": "bsds500/*.jpg",
    "outex": "outex/[0-9]*.png",
    "randen": "randen/*_img.png",
    "prague": "prague/*_1.png",
}


class Case(NamedTuple):
    """An image and its truths, one for each person: classes from 1, and 0 where unlabelled."""

    image: np.ndarray
    truths: list[np.ndarray]


def cases(data: Path, name: str, fold: int) -> list[Case]:
    """Return a fold of a data set; none if `data` does not hold it."""
    found = sorted(data.glob(PATTERNS.get(name, f"real/{name}/*")))
    files = [f for f in found if not f.stem.endswith(("_truth", "_scribbles"))]
    return [Case(read_image(file), truths_of(file, name)) for file in files[fold :: len(FOLDS)]]


def truths_of(file: Path, name: str) -> list[np.ndarray]:
    if name == "bsds500":
        people = loadmat(file.with_suffix(".mat"))["groundTruth"][0]
        return [person["Segmentation"][0, 0].astype(int) for person in people]
    stem = {"outex": "gt", "randen": file.stem.replace("_img", "_gt")}.get(name)
    values = np.array(Image.open(file.with_name(f"{stem or file.stem + '_truth'}.png")), int)
    if name in PUBLISHED_MOSAICS:  # their classes are shades
        values = np.unique(values, return_inverse=True)[1].reshape(values.shape) + 1
    if name == "weeds":  # soil and plants, with the narrow gaps between leaves
        values = grey_closing(values.clip(1, 2), 25)
    return [values]


def grey(source: Path | str) -> np.ndarray:
    return np.rint(samples.texture(source)).astype(np.uint8)


def plates(data: Path, fold: int) -> list[np.ndarray]:
    files = [data / f"brodatz/D{number}.gif" for number in EVEN_PLATES[fold :: len(FOLDS)]]
    return [grey(file) for file in files if file.exists()]


def colour_textures(data: Path, fold: int) -> list[np.ndarray]:
    files = [f for f in sorted(data.glob("colour/*.png")) if "meadow" not in f.name]  # a landscape
    return [samples.photograph(file) for file in files[fold :: len(FOLDS)]]


def mosaics(textures: Sequence[np.ndarray], fold: int, count: int) -> list[Case]:
    pairs = [random_mosaic(textures, 2000 + fold * count + n) for n in range(count)]
    return [Case(image, [truth]) for image, truth in pairs]
