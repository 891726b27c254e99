"""Mosaics of textures, with their truth."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from texseg._core.checks import check_count

LAYOUTS = ("straight", "slanted", "curved")  # their regions have equal areas
# Layouts whose borders follow a grid, and the free ones from which they are made.
ON_GRID = {"blocks": "blocks", "straight": "straight", "steps": "slanted", "inset": "curved"}
ALL_LAYOUTS = (*ON_GRID, "slanted", "curved")


def layout(kind: str, size: int, count: int) -> np.ndarray:
    """Return a size × size truth, labelled 1..count.

    "blocks" has halves and quarters, "straight" has upright bands, "slanted" has wedges about
    the centre, and "curved" has a disc amid wavy bands.
    """
    check_count("size", size, 8)
    y, x = (np.indices((size, size)) + 0.5) / size - 0.5
    if kind == "blocks":
        return blocks(size, size, count)
    if kind == "straight":
        return equal_shares(x, count)
    if kind == "slanted":
        return equal_shares((np.arctan2(y, x) + 2.0) % (2 * np.pi), count)
    if kind == "curved":
        disc = np.hypot(x, y) < np.sqrt(1 / (np.pi * count))
        truth = np.full((size, size), count)
        truth[~disc] = equal_shares((y + 0.08 * np.sin(2 * np.pi * x))[~disc], max(count - 1, 1))
        return truth
    raise ValueError(f"layout={kind!r} is not possible; give one of {('blocks', *LAYOUTS)}.")


def blocks(height: int, width: int, count: int) -> np.ndarray:
    """Give the left half to half of the labels and the right to the rest; then halve those."""
    if count == 1:
        return np.ones((height, width), int)
    left = blocks(width // 2, height, count // 2).T
    right = blocks(width - width // 2, height, count - count // 2).T
    return np.hstack([left, right + count // 2])


def equal_shares(field: np.ndarray, count: int) -> np.ndarray:
    """Cut a field at its quantiles into labels 1..count."""
    return np.digitize(field, np.quantile(field, np.arange(1, count) / count)) + 1


def by_majority(truth: np.ndarray, side: int) -> np.ndarray:
    """Give each side × side square its commonest label, so that borders follow that grid."""
    rows, columns = np.indices(truth.shape) // side
    votes = np.zeros((rows.max() + 1, columns.max() + 1, truth.max() + 1), int)
    np.add.at(votes, (rows, columns, truth), 1)
    return votes.argmax(axis=2)[rows, columns]


def layout_on_grid(kind: str, size: int, count: int, grid: int) -> np.ndarray:
    """Return one of `ON_GRID`, with its borders at multiples of `grid` pixels."""
    return by_majority(layout(ON_GRID[kind], size, count), grid)


def distinct_layouts(size: int, count: int, grid: int) -> list[str]:
    """Return those of `ON_GRID` that have room for `count` textures, without repeats."""
    kinds: dict[bytes, str] = {}
    for kind in ON_GRID:
        truth = layout_on_grid(kind, size, count, grid)
        if len(np.unique(truth)) == count:
            kinds.setdefault(truth.tobytes(), kind)
    return list(kinds.values())


def digitised(
    sample: np.ndarray,
    size: int,
    scale: float = 1,
    corner: Sequence[float] = (0, 0),
    average: bool = True,
) -> np.ndarray:
    """Return a square of a grey sample as size × size pixels of 256 grey levels.

    At `scale` 1 the square is as large as the sample allows; at 2 it is half as wide, so the
    grain is twice as coarse. It starts at `corner`, given in shares of the sample's sides, and the
    sample is mirrored where it ends. A pixel is the mean over its area or, without `average`,
    the value at its centre.
    """
    side = max(round(min(sample.shape) / scale), 1)
    top, left = (int(share * length) for share, length in zip(corner, sample.shape, strict=True))
    mirrored = [np.pad(np.arange(length), (0, side), "symmetric") for length in sample.shape]
    square = sample[np.ix_(mirrored[0][top : top + side], mirrored[1][left : left + side])]
    reducing = Image.Resampling.BOX if average else Image.Resampling.NEAREST
    method = reducing if side >= size else Image.Resampling.BILINEAR
    pixels = Image.fromarray(square.astype(np.float32)).resize((size, size), method)
    return np.rint(np.asarray(pixels)).clip(0, 255).astype(np.uint8)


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
