"""Mosaics of textures, with their truth."""

from collections.abc import Sequence

import numpy as np

from texseg._core.checks import check_count

LAYOUTS = ("straight", "slanted", "curved")


def layout(kind: str, size: int, count: int) -> np.ndarray:
    """Return a size × size truth, labelled 1..count, with regions of equal area.

    "straight" has upright bands, "slanted" has wedges about the centre, and "curved" has
    a disc amid wavy bands.
    """
    check_count("size", size, 8)
    y, x = (np.indices((size, size)) + 0.5) / size - 0.5
    if kind == "straight":
        return equal_shares(x, count)
    if kind == "slanted":
        return equal_shares((np.arctan2(y, x) + 2.0) % (2 * np.pi), count)
    if kind == "curved":
        disc = np.hypot(x, y) < np.sqrt(1 / (np.pi * count))
        truth = np.full((size, size), count)
        truth[~disc] = equal_shares((y + 0.08 * np.sin(2 * np.pi * x))[~disc], max(count - 1, 1))
        return truth
    raise ValueError(f"layout={kind!r} is not possible; give one of {LAYOUTS}.")


def equal_shares(field: np.ndarray, count: int) -> np.ndarray:
    """Cut a field at its quantiles into labels 1..count."""
    return np.digitize(field, np.quantile(field, np.arange(1, count) / count)) + 1


def compose(textures: Sequence[np.ndarray], truth: np.ndarray, seed: int = 0) -> np.ndarray:
    """Fill region i + 1 of `truth` from a seeded crop of texture i, mirrored where too small."""
    rng = np.random.default_rng(seed)
    mosaic = np.zeros(truth.shape + textures[0].shape[2:], np.result_type(*textures))
    for label, texture in enumerate(textures, start=1):
        missing = np.maximum(np.subtract(mosaic.shape, texture.shape), 0)
        texture = np.pad(texture, [(0, pixels) for pixels in missing], mode="reflect")
        top, left = rng.integers(np.subtract(texture.shape[:2], truth.shape) + 1)
        region = truth == label
        mosaic[region] = texture[top : top + truth.shape[0], left : left + truth.shape[1]][region]
    return mosaic
