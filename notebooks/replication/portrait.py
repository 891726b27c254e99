"""The portrait of Fig. 5, and the measures of its panels."""

from collections.abc import Sequence
from numbers import Real
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter

from replication import samples, scores
from replication.claims.measure_directional import painting_scores, shape_scores
from replication.prose import quoted, say
from texseg import papers
from texseg.app.pictures import borders

SHORTEST, PATCH = 16, 48  # sides in pixels
ASTRONAUTS_FACE = (85, 185, 80)

Square = tuple[slice, slice]


class Portrait(NamedTuple):
    """The photograph as it is segmented, and its parts."""

    photo: np.ndarray
    detail: Square
    face: Square | None

    def patch(self) -> np.ndarray:
        """Return the square of the enlargement that has the clearest grain."""
        coherence, slope = (field[self.detail] for field in scores.grain_field(self.photo))
        clearness = uniform_filter(abs(coherence) * (slope >= 1), PATCH, mode="constant").round(6)
        centre = np.unravel_index(clearness.argmax(), clearness.shape)
        top, left = (max(at - PATCH // 2, 0) for at in centre)
        return self.photo[self.detail][top : top + PATCH, left : left + PATCH]


def set_up(image: str | Path, detail: Sequence[float], face: Sequence[float]) -> Portrait:
    """Read a portrait, reduce it if it is large, check its squares, and say what it is."""
    photo, (height, width) = samples.preview(image), samples.picture(image).shape[:2]
    if min(photo.shape[:2]) < SHORTEST:
        raise ValueError(f"image={image!r} is too small or too narrow, at {height} × {width}.")
    name, zoom = quoted(Path(image).name), max(photo.shape) / max(height, width)
    if image == "astronaut":
        name, face = "NASA's public-domain photograph of Eileen Collins", face or ASTRONAUTS_FACE
    reduced = f", reduced to {photo.shape[0]} × {photo.shape[1]}" if zoom < 1 else ""
    say(f"The portrait is {name}, of {height} × {width} pixels{reduced}.")
    return Portrait(
        photo,
        square("detail", detail, height, width, zoom),
        square("face", face, height, width, zoom) if face else None,
    )


def square(name: str, given: Sequence[float], height: int, width: int, zoom: float) -> Square:
    """Return the reduced copy's part of a square. A side up to 1 means shares, not pixels."""
    if isinstance(given, list | tuple) and [isinstance(v, Real) for v in given] == [True] * 3:
        units = (height, width, min(height, width)) if given[2] <= 1 else 1
        top, left, side = zoom * np.multiply(given, units)
        if 0 <= top <= zoom * height - 2 and 0 <= left <= zoom * width - 2 and 2 <= side < np.inf:
            top, left, side = int(top), int(left), int(side)
            return slice(top, top + side), slice(left, left + side)
    raise ValueError(
        f"{name}={given!r} is not possible; give [top, left, side] of a square in the image, in "
        f"pixels of its {height} × {width} or as shares from 0 to 1."
    )


def measure(portrait: Portrait, runs: Sequence[papers.Run]) -> list[pd.Series]:
    """Return the scores of panels (b), (c) and (e). What cannot be measured is NaN."""
    field = scores.grain_field(portrait.photo)
    textured = field[1] >= np.quantile(field[1], 2 / 3)
    panels = (
        {
            **painting_scores(portrait.photo, run.labels),
            **shape_scores(run.labels, field, np.zeros(run.labels.shape)),
            "border_textured": borders(run.labels)[textured].mean(),
            "border_face": borders(run.labels)[portrait.face].mean() if portrait.face else np.nan,
            "settled": 1 - run.capped / run.rounds,
        }
        for run in runs
    )
    return [pd.Series(panel) for panel in panels]
