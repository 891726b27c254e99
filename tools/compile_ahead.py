"""Compile the kernels into numba's cache, so that no notebook waits for them: `make setup`.

A kernel is compiled for each type of array that reaches it, so each function gets each kind of
image, and each option that leads to other kernels.
"""

from itertools import product

import numpy as np
from tqdm import tqdm

import texseg
from texseg import papers

SIDE = 288
MANY = 70_000  # strokes, whose labels need more than 16 bits


def call_everything(image: np.ndarray) -> None:
    marks = np.zeros((SIDE, SIDE), int)
    marks[:, SIDE // 3], marks[:, -SIDE // 3] = 1, 2
    for count, effort in (None, 1), (None, 3), (MANY, 1):
        labels = texseg.segment_strokes(image, count, effort=effort)
    for count in None, 3:
        labels = texseg.segment_textures(image, count)
    texseg.segment_textures(image, scribbles=marks)
    texseg.fit_textures(image, n_textures=2).predict(image)
    papers.variance_kmeans(image)
    papers.gmrf_kmeans(image, n_textures=2)
    papers.directional_kmeans(image)
    texseg.paint_svg(image, labels)
    texseg.stroke_table(image, labels, value_range=(0, 255))
    texseg.texture_table(image, labels)


def main() -> None:
    """Use two textures in grey, in colour and with a transparent corner, in three types."""
    contrast = np.where(np.arange(SIDE) < SIDE // 2, 2, 8)[:, None]
    rgba = np.random.default_rng(0).normal((150, 120, 90, 0), contrast, (SIDE, SIDE, 4))
    rgba[..., 3] = 255
    rgba[: SIDE // 4, : SIDE // 4, 3] = 0
    kinds = list(product([np.uint8, np.uint16, np.float32], [0, slice(3), slice(4)]))
    for dtype, bands in tqdm(kinds, "Compiling", unit="kind of image"):
        call_everything(rgba[..., bands].astype(dtype))


if __name__ == "__main__":
    main()
