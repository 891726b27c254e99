"""A loaded image and its labels: the one thing that is both shown and saved."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

import texseg
from texseg._core.image import Picture, as_array
from texseg._core.tones import as_bytes
from texseg.app import pictures, samples
from texseg.app.headers import Header, read_header

VIEW_SIDE = 720  # pixels on screen, along the longer side, if the window has room


class Source:
    """A file's first frame, a sample or a named array, with what is needed to show and save it."""

    def __init__(self, source: str | Path, image: np.ndarray | None = None) -> None:
        self.image = samples.picture(source) if image is None else as_array(image)
        self.name, self.frame = Path(source).name, 1
        is_file = image is None and source not in samples.SHIPPED
        self.file = samples.existing_file(source) if is_file else None
        self.header = read_header(self.file) if self.file else Header()
        self.height, self.width = self.image.shape[:2]

    @property
    def title(self) -> str:
        """Return the name, and the frame if there are several."""
        count = math.prod(self.header.stack)
        return f"{self.name}, frame {self.frame} of {count}" if count > 1 else self.name

    @cached_property
    def rgba(self) -> np.ndarray:
        """Return the image as it is shown."""
        return as_bytes(self.image)

    @cached_property
    def view(self) -> np.ndarray:
        """Return the image as it is shown, reduced to fit the screen."""
        return pictures.reduced(self.rgba, VIEW_SIDE).view(Picture)

    def frames(self) -> Iterator["Source"]:
        """Yield each frame of the file in turn."""
        if self.file is None or self.header.stack == (1, 1):
            yield self
            return
        for number, image in enumerate(texseg.read_frames(self.file), start=1):
            source = Source(self.name, image)
            source.header, source.frame = self.header, number
            yield source


def as_source(picture: Source | str | Path | np.ndarray) -> Source:
    """Return a `Source` for a path, a sample's name or an image."""
    if isinstance(picture, Source):
        return picture
    return Source(picture) if isinstance(picture, str | Path) else Source("image", picture)


@dataclass
class Result:
    """Labels at the source's full size. `classes` says that a number means the same elsewhere."""

    source: Source
    labels: np.ndarray
    classes: bool = False
    novelty: float | None = None

    def summary(self) -> str:
        """Say how many segments there are, or each class's share."""
        if not self.classes:
            return f"{self.labels.max()} segment{'s' * (self.labels.max() != 1).item()}"
        total = sum(self.areas.values())
        shares = ", ".join(f"class {n}: {area / total:.1%}" for n, area in self.areas.items())
        return shares if self.novelty is None else f"{shares}; novelty {self.novelty:.1f}"

    def caption(self) -> str:
        """Name the image, and say what was found."""
        return f"{self.source.title}, {self.source.width} × {self.source.height}: {self.summary()}"

    @cached_property
    def areas(self) -> dict[int, int]:
        """Return the pixels of each label that is there."""
        counts = np.bincount(self.labels.ravel())[1:]
        return {int(n) + 1: int(counts[n]) for n in np.flatnonzero(counts)}

    def over(self, rgba: np.ndarray) -> np.ndarray:
        """Return the regions over a picture of the source, of any size."""
        palette = pictures.CLASSES if self.classes else pictures.SEGMENTS
        return pictures.tinted(rgba, self.labels, palette)

    def panels(self) -> dict[str, np.ndarray]:
        """Return the titled pictures that stand for the result on screen."""
        view = self.source.view
        painting = texseg.paint(view, pictures.sampled(self.labels, view.shape))
        return {"Original": view, "Regions": self.over(view), "Painting": painting}
