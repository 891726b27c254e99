"""Compile the kernels into numba's cache, so that no notebook waits for them: `make setup`.

A kernel is compiled for each type of array that reaches it, so each function gets each kind of
image, and each option that leads to other kernels.
"""

from collections.abc import Callable

import numpy as np
from tqdm import tqdm

import texseg
from texseg import papers

SIDE = 288
MANY = 70_000  # strokes, whose labels need more than 16 bits


def images() -> list[np.ndarray]:
    """Return two textures in grey, in colour and with a transparent corner, in four types."""
    contrast = np.where(np.arange(SIDE) < SIDE // 2, 2, 8)[:, None]
    rgba = np.random.default_rng(0).normal((150, 120, 90, 0), contrast, (SIDE, SIDE, 4))
    rgba[..., 3] = 255
    rgba[: SIDE // 4, : SIDE // 4, 3] = 0
    depths = [(rgba * 257).astype(np.uint16), *map(rgba.astype, (np.uint8, np.float32, float))]
    return [image[..., bands].copy() for image in depths for bands in (0, slice(3), slice(4))]


def marks() -> np.ndarray:
    """Return a scribble on each of the two textures."""
    scribbles = np.zeros((SIDE, SIDE), int)
    scribbles[:, SIDE // 3], scribbles[:, -SIDE // 3] = 1, 2
    return scribbles


def stripes() -> np.ndarray:
    """Return some labels to paint and to measure."""
    return np.indices((SIDE, SIDE), np.int32)[1] // 32 + 1


CALLS: dict[str, Callable[[np.ndarray], object]] = {
    "segment_strokes": lambda image: [texseg.segment_strokes(image, effort=e) for e in (1, 3)],
    "many strokes": lambda image: texseg.segment_strokes(image, MANY),
    "segment_textures": lambda image: [texseg.segment_textures(image, k) for k in (None, 3)],
    "scribbles": lambda image: texseg.segment_textures(image, scribbles=marks()),
    "fit_textures": lambda image: texseg.fit_textures(image, n_textures=2).predict(image),
    "variance_kmeans": papers.variance_kmeans,
    "gmrf_kmeans": lambda image: papers.gmrf_kmeans(image, n_textures=2),
    "directional_kmeans": papers.directional_kmeans,
    "paint": lambda image: texseg.paint(image, stripes()),
    "paint_svg": lambda image: texseg.paint_svg(image, stripes()),
    "stroke_table": lambda image: texseg.stroke_table(image, stripes(), value_range=(0, 255)),
    "texture_table": lambda image: texseg.texture_table(image, stripes()),
}


def main() -> None:
    kinds = images()
    for name, call in (progress := tqdm(CALLS.items(), "Compiling", unit="function")):
        progress.set_postfix_str(name)
        for image in kinds:
            call(image)


if __name__ == "__main__":
    main()
