"""A loaded image and its labels: the one thing that is both shown and saved."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

import texseg
from texseg._core.tones import as_bytes
from texseg.app import samples, scribble_files
from texseg.app.pictures import borders, coloured
from texseg.app.saving import georeference

VIEW_SIDE = 720  # pixels on screen, along the longer side, if the window has room
TINT = 0.4  # how much of its region's colour a pixel takes


class Source:
    """A file, a sample or a named array, with what is needed to show it and save its results."""

    def __init__(self, source: str | Path, image: np.ndarray | None = None) -> None:
        self.image = samples.picture(source) if image is None else image
        self.name, is_file = Path(source).name, image is None and source not in samples.PHOTOGRAPHS
        self.place = georeference(source) if is_file else {}
        self.height, self.width = self.image.shape[:2]

    @cached_property
    def view(self) -> np.ndarray:
        """Return the image as RGBA bytes, reduced to fit the screen."""
        picture = Image.fromarray(as_bytes(self.image))
        picture.thumbnail((VIEW_SIDE, VIEW_SIDE), Image.Resampling.BOX)
        return np.array(picture)

    def viewed(self, labels: np.ndarray) -> np.ndarray:
        """Return the label under the middle of each pixel of `view`."""
        rows, columns = (
            ((np.arange(shown) + 0.5) * side / shown).astype(int)
            for shown, side in zip(self.view.shape[:2], labels.shape, strict=True)
        )
        return labels[np.ix_(rows, columns)]

    def with_scribbles(self, marks: np.ndarray, ground: np.ndarray | None = None) -> np.ndarray:
        """Draw scribbles over the view, or over `ground`. Each shows, however thin it is."""
        picture = np.array(self.view if ground is None else ground)
        y, x = np.nonzero(marks)
        rows, columns = y * len(picture) // self.height, x * picture.shape[1] // self.width
        picture[rows, columns, :3] = scribble_files.coloured(marks[y, x])
        picture[rows, columns, 3] = 255
        return picture


@dataclass
class Result:
    """Labels at the source's full size. `classes` says that a number means the same elsewhere."""

    source: Source
    labels: np.ndarray
    classes: bool = False

    def summary(self) -> str:
        """Say how many segments or classes there are."""
        if self.classes:
            return ", ".join(f"class {n}: {share:.1%}" for n, share in self.shares().items())
        return f"{self.labels.max()} segment{'s' * (self.labels.max() != 1).item()}"

    def caption(self) -> str:
        """Name the image, and say what was found."""
        return f"{self.source.name}, {self.source.width} × {self.source.height}: {self.summary()}"

    def shares(self) -> dict[int, float]:
        """Return each label's share of the pixels that are not left out."""
        areas = np.bincount(self.labels.ravel())[1:]
        return {int(n) + 1: float(areas[n] / areas.sum()) for n in np.flatnonzero(areas)}

    def regions(self) -> np.ndarray:
        """Return the view with each region tinted, and outlined in its full colour."""
        view, labels = self.source.view, self.source.viewed(self.labels)
        colours = scribble_files.coloured(labels) if self.classes else coloured(labels)
        blend = Image.blend(Image.fromarray(view).convert("RGB"), Image.fromarray(colours), TINT)
        tinted = np.where(borders(labels)[..., None], colours, np.asarray(blend))
        return np.dstack([tinted, view[..., 3] * (labels > 0)])

    def pictures(self) -> dict[str, np.ndarray]:
        """Return the titled pictures that stand for the result on screen."""
        painting = texseg.paint(self.source.view, self.source.viewed(self.labels))
        return {"Original": self.source.view, "Regions": self.regions(), "Painting": painting}
