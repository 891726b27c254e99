"""Seeded scenes of what should make a border and what should not, and varied real images."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from skimage.transform import rescale, resize

from benchmarks.random_mosaics import random_cells, random_truth
from benchmarks.texture_sets import Case
from benchmarks.timing import resized
from replication.mosaics import compose
from texseg._core.labels import renumber

PLAIN = ("direction", "period", "beside flat", "contrast", "brightness", "colour")
PERIODIC = ("waves", "stripes", "checks", "dots")
SIDES = (256, 256, 320, 384, 512, 512, 640)


def scene(kind: str, textures: Sequence[np.ndarray], rng: np.random.Generator) -> Case:
    """Return a random scene of the textures, which are all grey or all RGB."""
    if kind == "plain":
        return plain_scene(str(rng.choice(PLAIN)), rng)
    truth = scene_truth(kind, int(rng.choice(SIDES)), rng)
    sources = scene_sources(textures, truth, {"made up": 1, "one": 0.3}.get(kind, 0.05), rng)
    if kind == "one difference":
        sources = one_difference(sources[0], rng)
    elif kind == "objects":  # of a faint texture each, in tones of their own
        tones, gains = rng.permutation([40, rng.uniform(85, 200)]), 2 ** rng.uniform(-9, -1, 2)
        sources = [t + g * (s - s.mean()) for t, g, s in zip(tones, gains, sources, strict=False)]
    elif kind == "alike":  # in brightness and contrast, so only the grain tells
        sources = [128 + 40 * (s - s.mean()) / s.std() if s.std() > 1 else s for s in sources]
    image = compose(sources, truth, int(rng.integers(1 << 30)))
    if kind == "objects" and rng.random() < 0.5:  # with an outline
        image[ndimage.morphological_gradient(truth, len(truth) // rng.integers(30, 90)) > 0] = 255
    if rng.random() < {"one": 0.6, "alike": 0}.get(kind, 0.25):
        image = unevenly_lit(image, rng)
    if rng.random() < 0.06:
        frame = [tuple(rng.integers(len(truth) // 6, size=2)) for _ in range(2)]
        image = np.pad(image, frame + [(0, 0)] * (image.ndim - 2))
        truth = np.pad(truth, frame, constant_values=truth.max() + 1)
    elif rng.random() < 0.08:  # masked by a circle
        y, x = np.indices(truth.shape) / np.reshape(truth.shape, (2, 1, 1)) - 0.5
        outside = np.hypot(y, x) > rng.uniform(0.42, 0.55)
        image[outside], truth[outside] = np.nan, 0
    return Case(image, [truth])


def scene_sources(
    textures: Sequence[np.ndarray], truth: np.ndarray, made_up: float, rng: np.random.Generator
) -> list[np.ndarray]:
    """Return a texture for each label: a given one, at times resized, or a made-up one."""
    unused, sources = rng.permutation(len(textures)).tolist(), []
    for _ in range(truth.max()):
        if not unused or rng.random() < made_up:
            source = made_up_texture(len(truth), rng)
            tint = np.ones(()) if textures[0].ndim == 2 else rng.uniform(0.5, 1, 3)
            source = np.multiply.outer(source, tint)
        else:
            source = textures[unused.pop()]
            if rng.random() < 0.4:
                size = np.array(source.shape[:2]) * 2 ** rng.uniform(-1, 0.4)
                source = np.rot90(resized(source, *size.astype(int)), int(rng.integers(4)))
        sources.append(source.astype(np.float32))
    return sources


def scene_truth(kind: str, side: int, rng: np.random.Generator) -> np.ndarray:
    if kind == "one":
        return np.ones((side, side), int)
    if kind == "discs":
        places, radius = np.indices((side, side)).T / side, rng.choice([0.045, 0.05, 0.06, 0.1])
        centres = rng.uniform(0.1, 0.9, (rng.choice([1, 1, 1, 2, 5]), 2))
        return 1 + np.any([np.hypot(*(places - centre).T) < radius for centre in centres], axis=0)
    if kind == "objects" or rng.random() < (0.5 if kind == "made up" else 0.15):
        return 1 + shapes(side, 5 if kind == "objects" else 1, rng)
    if kind in ("mosaic", "alike") and rng.random() < 0.28:
        return renumber(random_cells(rng, (side, side), int(rng.integers(9, 17))))
    return random_truth(rng, side, 2 if kind == "one difference" else int(rng.integers(2, 9)))


def made_up_texture(side: int, rng: np.random.Generator) -> np.ndarray:
    """Return a flat tone, blurred noise, or a pattern, which may be noisy."""
    kind = rng.choice(3, p=[0.25, 0.4, 0.35])
    values = kind * grain(side, rng.uniform(0, 3) * rng.integers(2), rng)
    if kind == 2:
        values = pattern(str(rng.choice(PERIODIC)), side, *period_and_angle(side, rng))
        values += rng.choice([0, 0.1, 0.3, 0.6]) * rng.normal(size=values.shape)
    return (rng.uniform(30, 220) + 2 ** rng.uniform(1.5, 5.5) * values).astype(np.float32)


def one_difference(texture: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Return two textures that differ only in brightness, contrast, grain or colour."""
    kind, mean, deviation = rng.integers(texture.ndim + 1), texture.mean(), texture.std()
    if kind == 0 or deviation < 1:
        return [texture, texture + rng.choice([-1, 1]) * rng.uniform(0.9, 2.5) * max(deviation, 10)]
    if kind == 1:
        return [texture, mean + (texture - mean) * rng.uniform(1.7, 3) ** rng.choice([-1, 1])]
    if kind == 2:
        blurred = ndimage.gaussian_filter(texture - mean, rng.uniform(0.7, 1.5), axes=(0, 1))
        return [texture, mean + blurred * deviation / blurred.std()]
    return [texture, texture + rng.uniform(8, 20) * rng.permutation([1, -1, 0])]


def unevenly_lit(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the image under a ramp and a vignette."""
    y, x = np.indices(image.shape[:2]) / np.reshape(image.shape[:2], (2, 1, 1)) - 0.5
    ramp = rng.uniform(-0.7, 0.7, 2) * rng.integers(2)
    light = (1 + ramp[0] * y + ramp[1] * x) * (1 - rng.uniform(0, 1.4) * (x**2 + y**2))
    return image * (light if image.ndim == 2 else light[..., None])


def varied(case: Case, rng: np.random.Generator) -> Case:
    """Return a part of a real image, which may be at another size and without its colour."""
    box = tuple(slice(*rng.integers(1, n // 5, size=2) * [1, -1]) for n in case.image.shape[:2])
    image = np.atleast_3d(case.image[box]).astype(np.float32)
    image = image.mean(axis=2, keepdims=True) if rng.random() < 0.25 else image
    zoom = rng.choice([1, rng.uniform(0.6, 1.4 if len(case.image) < 400 else 0.9)])
    image = rescale(image, zoom, channel_axis=2).squeeze()
    return Case(image, [resize(truth[box], image.shape[:2], order=0) for truth in case.truths])


def pattern(kind: str, side: int, period: float, angle: float) -> np.ndarray:
    """Return a periodic pattern of mean 0 and deviation 1."""
    y, x = (np.indices((side, side)) + 0.25) * 2 * np.pi / period
    along = np.sin(x * np.cos(angle) + y * np.sin(angle))
    across = np.sin(y * np.cos(angle) - x * np.sin(angle))
    marks = {"stripes": along > 0, "checks": along * across > 0, "dots": along + across > 0.8}
    values = marks.get(kind, along)
    return (values - values.mean()) / values.std()


def period_and_angle(side: int, rng: np.random.Generator) -> tuple[float, float]:
    """Return those of a pattern, which half the time is in step with the pixels."""
    if rng.random() < 0.5:
        return int(rng.choice([n for n in (2, 4, 6, 8, 12, 16) if n <= max(side / 16, 12)])), 0
    return 3 * max(side / 72, 2.7) ** rng.random(), rng.uniform(0, np.pi)


def grain(side: int, width: float, rng: np.random.Generator) -> np.ndarray:
    """Return blurred noise of deviation 1."""
    values = ndimage.gaussian_filter(rng.normal(size=(side, side)), width)
    return values / values.std()


def shapes(side: int, most: int, rng: np.random.Generator) -> np.ndarray:
    """Tell the pixels of a half, a band, or up to `most`² discs or squares, wider than `scale`."""
    y, x = (np.indices((side, side)) + 0.5) / side
    angle, least = rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)]), 1.2 * max(0.1, 20 / side)
    depth, kind = (x - 0.5) * np.cos(angle) + (y - 0.5) * np.sin(angle), rng.integers(5)
    if kind < 2:
        return abs(depth) < rng.uniform(least, 0.4) / 2 if kind else depth > 0
    count = min(int(rng.integers(1, most + 1)), int(0.7 / least))
    radius = np.exp(rng.uniform(np.log(least), np.log(0.7 / count))) / 2
    top, left = rng.uniform(radius, 1 / count - radius, 2)
    gaps = y % (1 / count) - top, x % (1 / count) - left
    return np.linalg.norm(gaps, np.inf if kind == 2 else 2, axis=0) < radius


def plain_scene(family: str, rng: np.random.Generator) -> Case:
    """Return an 8-bit picture of one of the `PLAIN` families, in which anybody sees two regions."""
    side = int(rng.choice([160, 200, 256, 256, 320, 400, 512]))
    period, angle = period_and_angle(side, rng)
    kind = str(rng.choice(PERIODIC[:2] if family == "direction" else PERIODIC))
    first = pattern(kind, side, period, angle)
    if family not in ("direction", "period") and rng.random() < 0.5:
        first = grain(side, rng.uniform(0, side / 200), rng)
    if family == "direction":
        second = pattern(kind, side, period, angle + np.pi / rng.choice([2, 2, 3, 5]))
    elif family == "period":
        second = pattern(kind, side, period * 3 if period < 6 else period / 3, angle)
    elif family in ("beside flat", "contrast"):
        second = first / 4 if family == "contrast" else 0 * first
    else:
        first = second = first * rng.choice([0, 0.1, 0.2])
        tint = rng.permutation([1, -1, 0]) if family == "colour" else [1.5]
        first, second = first[..., None] - 0.5, second[..., None] - 0.5 + np.array(tint)
    first, second = (first, second) if rng.random() < 0.5 else (second, first)
    inside = shapes(side, 5 if first.ndim == 3 else 2, rng)
    image = np.where(inside[..., None], np.atleast_3d(first), np.atleast_3d(second))
    image += rng.choice([0, 0, 0.03, 0.1, 0.2]) * rng.normal(size=image.shape)
    shades = np.squeeze(128 + rng.uniform(25, 70) * image).clip(0, 255)
    return Case(shades.astype(np.uint8), [inside + 1])
