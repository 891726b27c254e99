"""Seeded random mosaics."""

from collections.abc import Sequence

import numpy as np

from replication.mosaics import LAYOUTS, compose, equal_shares, layout

SIDES = (256, 320, 384, 512, 640, 768, 1024)
# The odd-numbered Brodatz plates that are even in brightness and grain.
EVEN_PLATES = (
    *(1, 3, 5, 9, 11, 15, 17, 21, 29, 33, 35, 49, 51, 53, 55),
    *(57, 65, 75, 77, 79, 83, 85, 87, 95, 97, 101, 103, 105, 109, 111),
)


def random_cells(rng: np.random.Generator, shape: tuple[int, int], count: int) -> np.ndarray:
    """Return `count` Voronoi cells of unequal area, with straight or wavy borders."""
    y, x = np.indices(shape, np.float32) / np.float32(np.sqrt(shape[0] * shape[1]))
    sites = rng.random((count, 2)) * (y.max(), x.max())
    sway, waves, phase = rng.choice([0.0, 0.03]), rng.uniform(6, 16), rng.uniform(0, 2 * np.pi)
    y, x = y + sway * np.sin(waves * x + phase), x + sway * np.sin(waves * y - phase)
    return np.argmin([(y - top) ** 2 + (x - left) ** 2 for top, left in sites], axis=0)


def random_truth(rng: np.random.Generator, side: int, count: int) -> np.ndarray:
    """Return a truth labelled 1..count: a regular layout, slanted bands, or random cells."""
    kind = rng.choice(["regular", "bands", "cells", "repeated cells"], p=[0.2, 0.1, 0.35, 0.35])
    if kind == "regular":
        return layout(str(rng.choice(LAYOUTS if count <= 4 else ["slanted"])), side, count)
    shape = (side, max(int(side * rng.choice([1, 1, 0.75])), SIDES[0]))
    if kind == "bands" and count <= 4:
        angle = rng.uniform(0, np.pi)
        y, x = np.indices(shape)
        return equal_shares(y * np.sin(angle) + x * np.cos(angle), count)
    cells = count + (int(rng.integers(1, 5)) if kind == "repeated cells" else 0)
    while True:
        regions = random_cells(rng, shape, cells)
        if np.bincount(regions.ravel(), minlength=cells).min() > 0.35 * regions.size / cells:
            return regions % count + 1


def random_mosaic(textures: Sequence[np.ndarray], seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a mosaic of 2 to 8 of the textures, 256 to 1024 pixels high, and its truth."""
    rng = np.random.default_rng(seed)
    count = int(rng.integers(2, min(len(textures), 8) + 1))
    truth = random_truth(rng, int(rng.choice(SIDES)), count)
    chosen = rng.choice(len(textures), count, replace=False)
    return compose([textures[i] for i in chosen], truth, seed), truth
