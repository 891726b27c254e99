"""Floors on the quality of each method, a little below what it reaches on seeded images."""

import numpy as np
import pytest
import skimage.data

import texseg
from benchmarks.random_mosaics import random_mosaic
from replication import samples, scores
from replication.mosaics import compose


@pytest.mark.parametrize(
    ("name", "least_psnr", "least_compactness"),
    [("astronaut", 25.1, 0.31), ("coffee", 25.8, 0.31), ("camera", 27.1, 0.44)],
)
def test_strokes_paint_closely_and_stay_compact(name, least_psnr, least_compactness):
    image = getattr(skimage.data, name)()
    labels = texseg.segment_strokes(image, 800)
    assert scores.psnr(image, texseg.paint(image, labels)) > least_psnr
    assert scores.compactness(labels) > least_compactness


def test_textures_are_found_in_mosaics_of_the_swatches():
    swatches = [samples.texture(name) for name in samples.SWATCHES]
    mosaics = [random_mosaic(swatches, seed) for seed in range(2000, 2030)]
    found = [scores.accuracy(texseg.segment_textures(image), truth) for image, truth in mosaics]
    assert np.mean(found) > 0.96


def test_sixteen_textures_are_told_apart():
    swatches = [samples.texture(name) for name in samples.SWATCHES]
    y, x = np.indices((384, 384)) // 96
    found = []
    for seed in range(6):
        truth = np.random.default_rng(seed).permutation(16)[4 * y + x] + 1
        image = compose(swatches + [swatch[::2, ::2].T for swatch in swatches], truth, seed)
        found.append(scores.accuracy(texseg.segment_textures(image), truth))
    assert np.mean(found) > 0.92
