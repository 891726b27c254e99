"""Seeded scenes of what should make a border and what should not, and varied real images."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from skimage.transform import rescale

from benchmarks.random_mosaics import random_cells, random_truth
from benchmarks.texture_sets import Case
from benchmarks.timing import resized
from replication.mosaics import compose
from texseg._core.labels import renumber

# How many scenes of each kind a fold has.
KINDS = {
    "mosaic": 190,
    "alike": 90,
    "one": 80,
    "discs": 100,
    "one difference": 100,
    "made up": 60,
    "stark": 50,
}
SIDES = (256, 256, 320, 384, 512, 512, 640)


def scene(kind: str, textures: Sequence[np.ndarray], rng: np.random.Generator) -> Case:
    """Return a random scene of the textures, which are all grey or all RGB."""
    truth = scene_truth(kind, int(rng.choice(SIDES)), rng)
    sources = scene_sources(textures, truth, 1 if kind == "made up" else 0.05, rng)
    if kind == "one difference":
        sources = one_difference(sources[0], len(truth), rng)
    elif kind == "stark":  # on so little noise that the shape's own outline looks like texture
        noise = rng.choice([0, 1, 2, 4, 12]) * rng.normal(size=truth.shape)
        sources = [noise + tone for tone in rng.permutation([0, 255])]
    elif kind == "alike":  # in brightness and contrast, so only the grain tells
        sources = [128 + 40 * (s - s.mean()) / s.std() if s.std() > 1 else s for s in sources]
    image = compose(sources, truth, int(rng.integers(1 << 30)))
    if rng.random() < {"one": 0.6, "alike": 0, "stark": 0}.get(kind, 0.25):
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
    truth = np.ones((side, side), int)
    if kind in ("discs", "stark") or (kind == "made up" and rng.random() < 0.5):
        y, x = np.indices(truth.shape) / side
        for _ in range(rng.choice([1, 1, 1, 2, 5])):
            top, left = rng.uniform(0.1, 0.9, 2)
            truth[np.hypot(y - top, x - left) < rng.choice([0.045, 0.05, 0.06, 0.1, 0.25])] = 2
    elif kind != "one" and rng.random() < 0.08:  # a long strip
        truth = np.kron([[1], [2]], np.ones((side // 4, rng.integers(2, 6) * side), int))
    elif kind in ("mosaic", "alike") and rng.random() < 0.25:
        sites = random_cells(rng, (side, side), int(rng.integers(9, 17)))
        truth[:] = renumber(sites)
    elif kind != "one" and rng.random() < 0.15:  # the same texture on both sides of another
        y, x = np.indices(truth.shape) / side - 0.5
        angle = rng.uniform(0, np.pi)
        truth[abs(y * np.sin(angle) + x * np.cos(angle)) < rng.uniform(0.05, 0.3)] = 2
    elif kind != "one":
        truth = random_truth(rng, side, 2 if "difference" in kind else int(rng.integers(2, 9)))
    return truth


def waves(side: int, period: float, angle: float) -> np.ndarray:
    y, x = np.indices((side, side), np.float32)
    return np.cos(2 * np.pi / period * (x * np.cos(angle) + y * np.sin(angle)))


def made_up_texture(side: int, rng: np.random.Generator) -> np.ndarray:
    """Return a flat tone, blurred noise, or noisy stripes or checks."""
    noise, kind = rng.normal(size=(side, side)), rng.choice(5, p=[0.3, 0.3, 0.2, 0.1, 0.1])
    pattern = noise if kind else np.zeros_like(noise)
    if kind == 2:
        pattern = ndimage.gaussian_filter(noise, rng.uniform(0.3, 3) * rng.choice([1, 1, 0.4], 2))
    elif kind > 2:
        period, angle = 2 ** rng.uniform(1.3, 4.2), rng.uniform(0, np.pi)
        wave, across = waves(side, period, angle), waves(side, period, angle + np.pi / 2)
        pattern = (wave if kind == 3 else np.sign(wave * across)) + rng.uniform(0, 0.6) * noise
    contrast = 2 ** rng.uniform(1.5, 5.5) / (pattern.std() or 1)
    return (rng.uniform(30, 220) + contrast * pattern).astype(np.float32)


def one_difference(texture: np.ndarray, side: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Return two textures that differ only in brightness, contrast, direction, grain or colour."""
    kind, mean, deviation = rng.integers(texture.ndim + 2), texture.mean(), texture.std()
    if kind == 0 or deviation < 1:
        return [texture, texture + rng.choice([-1, 1]) * rng.uniform(0.9, 2.5) * max(deviation, 10)]
    if kind == 1:
        return [texture, mean + (texture - mean) * rng.uniform(1.7, 3) ** rng.choice([-1, 1])]
    if kind == 2:
        period, angle = 2 ** rng.uniform(1, 4), rng.uniform(0, np.pi)
        noise = rng.uniform(0, 0.6) * rng.normal(size=(side, side))
        turns = 0, rng.uniform(np.pi / 7, np.pi / 2)
        return [128 + 30 * (waves(side, period, angle + turn) + noise) for turn in turns]
    if kind == 3:
        width = rng.uniform(0.7, 1.5)
        blurred = ndimage.gaussian_filter(texture - mean, width, axes=(0, 1))
        return [texture, mean + blurred * deviation / blurred.std()]
    return [texture, texture + rng.uniform(8, 20) * rng.permutation([1, -1, 0])]


def unevenly_lit(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the image under a ramp and a vignette."""
    y, x = np.indices(image.shape[:2]) / np.reshape(image.shape[:2], (2, 1, 1)) - 0.5
    ramp = rng.uniform(-0.7, 0.7, 2) * rng.integers(2)
    light = (1 + ramp[0] * y + ramp[1] * x) * (1 - rng.uniform(0, 1.4) * (x**2 + y**2))
    return image * (light if image.ndim == 2 else light[..., None])


def varied(case: Case, rng: np.random.Generator) -> Case:
    """Return a part of a real image at another size, and at times without its colour."""
    height, width = case.image.shape[:2]
    down, across = (np.array([height, width]) * rng.uniform(0.65, 1, 2)).astype(int)
    top, left = rng.integers(height - down + 1), rng.integers(width - across + 1)
    box = np.s_[top : top + down, left : left + across]
    image = case.image[box].astype(np.float32)
    if image.ndim == 3 and rng.random() < 0.25:
        image = image.mean(axis=2)
    if rng.random() < 0.5:
        zoom = rng.uniform(0.6, 1.4 if height < 400 else 0.9)
        image = rescale(image, zoom, channel_axis=2 if image.ndim == 3 else None)
    rows, columns = (
        np.arange(new) * old // new for new, old in zip(image.shape, (down, across), strict=False)
    )
    return Case(image, [truth[box][rows][:, columns] for truth in case.truths])
