"""Pictures of labels beside a truth."""

import numpy as np

from replication.scores import matching
from texseg.app import pictures
from texseg.app.pictures import borders


def coloured(labels: np.ndarray, truth: np.ndarray | None = None) -> np.ndarray:
    """Colour the labels; with a truth, each as its best partner, under the true borders."""
    if truth is None:
        return pictures.coloured(labels)
    return pictures.outlined(pictures.coloured(matching(labels, truth)), truth, (0, 0, 0))


def line_drawing(labels: np.ndarray) -> np.ndarray:
    """Draw the labels' borders in black on white."""
    return np.where(borders(labels), 0, 255).astype(np.uint8)
