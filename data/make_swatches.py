"""Write the eight texture swatches, 512 × 512 and 8-bit grey, beside this file."""

from pathlib import Path

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter, map_coordinates
from skimage import data

SIZE = 512
Y, X = np.indices((SIZE, SIZE)).astype(float)


def noise(rng: Generator, sigma: float | tuple[float, float]) -> np.ndarray:
    """Return smooth noise of unit variance."""
    field = gaussian_filter(rng.standard_normal((SIZE, SIZE)), sigma, mode="wrap")
    return field / field.std()


def lit(height: np.ndarray) -> np.ndarray:
    """Shade a matte surface under light from the upper left."""
    down, right = np.gradient(height)
    return np.maximum(0.55 * down + 0.45 * right + 0.7, 0) / np.sqrt(1 + down**2 + right**2)


def flowers(rng: Generator) -> np.ndarray:
    """Daisies over dark leaves, drawn at four times the size."""
    canvas = Image.new("L", (4 * SIZE, 4 * SIZE), 25)
    draw, turn = ImageDraw.Draw(canvas), np.linspace(0, 2 * np.pi, 20)

    def blade(root: complex, angle: float, length: float, width: float, grey: float) -> None:
        outline = (length * (1 + np.cos(turn)) + 1j * width * np.sin(turn)) / 2
        points = root + np.exp(1j * angle) * outline
        draw.polygon([(p.real, p.imag) for p in points], int(grey), int(0.6 * grey), 2)

    for x, y in rng.uniform(0, 4 * SIZE, (5000, 2)):
        blade(complex(x, y), rng.uniform(0, 7), rng.uniform(40, 80), 20, rng.uniform(35, 95))
    spots = np.mgrid[0 : 4 * SIZE + 99 : 100, 0 : 4 * SIZE + 99 : 100].reshape(2, -1).T
    for x, y in rng.permutation(spots + rng.uniform(-35, 35, spots.shape)):
        radius, grey = rng.uniform(38, 56), rng.uniform(190, 240)
        for angle in rng.uniform(0, 7) + np.linspace(0, 2 * np.pi, 11, endpoint=False):
            length, shade = radius * rng.uniform(0.9, 1.1), grey + rng.uniform(-15, 15)
            blade(complex(x, y), angle, length, 19, shade)
        draw.circle((x, y), radius / 4, 120, 70, 3)
    return np.asarray(canvas.reduce(4)) + 3 * noise(rng, 0.6)


def water(rng: Generator) -> np.ndarray:
    """Ripples seen at a slant: slopes that face away mirror more sky, and the steepest glint."""
    waves = 3 * noise(rng, (3.2, 15)) + 0.55 * noise(rng, (1.3, 6))
    bent = map_coordinates(waves, [Y + 2.5 * noise(rng, (9, 12)), X], mode="grid-wrap")
    slope = np.gradient(bent)[0]
    return 85 + 75 / (1 + np.exp(-2.6 * (slope - 0.25))) + 45 * np.clip(slope - 1.1, 0, 1.5)


def sand(rng: Generator) -> np.ndarray:
    """Fine grains, a few of them dark or glittering, on faint wind ripples."""
    ripples = 1.0 * np.sin((Y + 0.3 * X + 7 * noise(rng, 22)) / 4.5)
    specks = noise(rng, 0.6)
    grains = 60 * (specks > 2.5) - 70 * (specks < -2.2)
    return 75 + 135 * lit(0.2 * noise(rng, 0.6) + 0.6 * ripples) + 8 * noise(rng, 0.4) + grains


def raffia(rng: Generator) -> np.ndarray:
    """A plain weave of flat, fibrous strips of uneven width and shade."""
    u, v = (X + 1.2 * noise(rng, (25, 7))) / 13, (Y + 1.0 * noise(rng, (6, 25))) / 10
    column, row = np.floor(u).astype(int), np.floor(v).astype(int)
    across, down = np.sin(np.pi * (u % 1)), np.sin(np.pi * (v % 1))
    shades = rng.uniform(0.8, 1.1, (2, SIZE))
    upright, level = 1 + 0.11 * noise(rng, (7, 0.5)), 1 + 0.11 * noise(rng, (0.5, 7))  # fibres
    warp = shades[0, column] * across**0.35 * (0.65 + 0.35 * down**0.6) * upright
    weft = shades[1, row] * down**0.35 * (0.65 + 0.35 * across**0.6) * level
    return 35 + 165 * gaussian_filter(np.where((row + column) % 2, warp, weft), 0.4)


def stucco(rng: Generator) -> np.ndarray:
    """Splashes of plaster, trowelled flat, on a gritty wall."""
    splashes = np.clip(2.2 * (noise(rng, 4) + 0.45 * noise(rng, 1.7)), 0, 1.6)
    grit = 0.11 * noise(rng, 0.8) * (1.9 - splashes)
    return 55 + 185 * lit(gaussian_filter(splashes, 0.7) + 0.7 * grit) + 5 * splashes


if __name__ == "__main__":
    swatches = {"grass": data.grass(), "rocks": data.gravel(), "tiles": data.brick()}
    for seed, make in enumerate([flowers, water, sand, raffia, stucco]):
        swatches[make.__name__] = make(np.random.default_rng(seed))
    for name, swatch in swatches.items():
        picture = Image.fromarray(np.clip(np.rint(swatch), 0, 255).astype(np.uint8))
        picture.save(Path(__file__).with_name(f"{name}.png"), optimize=True)
