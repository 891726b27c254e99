"""What `segment_textures` promises, on images with a known truth."""

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from threadpoolctl import threadpool_limits

from benchmarks.random_mosaics import random_mosaic
from replication import samples
from replication.mosaics import compose, layout
from replication.scores import accuracy
from texseg import segment_textures

TRUTH = layout("curved", 256, 2)
INSIDE = TRUTH == 2
Y, X = np.indices(TRUTH.shape)


def noise(shape=TRUTH.shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def assert_found(image, truth, least, **options):
    labels = segment_textures(image, **options)
    assert labels.max() == truth.max()
    assert accuracy(labels, truth) >= least


@pytest.fixture(scope="module")
def mosaic():
    return samples.mosaic(["raffia", "grass", "water", "sand"], "slanted", 256)


@pytest.mark.parametrize(
    "image",
    [
        noise() + 2 * INSIDE,
        noise() * (1 + INSIDE),
        noise()[..., None] + INSIDE[..., None] * [0.5, -0.5, 0],
        np.sin(0.6 * np.where(INSIDE, X + Y, X - Y)) + 0.3 * noise(),
        np.where(INSIDE, noise(), 3.5 * ndimage.gaussian_filter(noise(), 1)),
    ],
    ids=["brightness", "contrast", "colour", "direction", "grain"],
)
def test_one_difference_is_enough(image):
    assert_found(image, TRUTH, 0.97)


@pytest.mark.parametrize(
    "image",
    [
        np.full((100, 90), 7),
        noise(),
        noise((300, 200, 3)),
        ndimage.gaussian_filter(noise(), 2),
        (X // 8 + Y // 8) % 2,
        (128 + 8 * noise()) * (0.7 + 0.6 * X / 256),
        (128 + 8 * noise()) * (1 - 0.7 * ((X - 128) ** 2 + (Y - 128) ** 2) / 256**2),
        samples.texture("sand"),
    ],
    ids=["flat", "noise", "colour noise", "blobs", "checks", "ramp", "vignette", "sand"],
)
def test_one_texture_is_one_region(image):
    assert (segment_textures(image) == 1).all()


def test_a_mosaic(mosaic):
    assert_found(*mosaic, 0.96)


def test_borders_between_flat_colours_are_exact():
    truth = layout("curved", 600, 2)
    assert_found(np.array([[0, 0, 0], [200, 30, 30], [30, 90, 200]])[truth], truth, 0.9995)


def test_a_texture_in_several_places_has_one_label():
    truth = (X // 64 + Y // 64) % 2 + 1
    assert_found(noise() * truth**2, truth, 0.93)


@pytest.mark.parametrize("zoom", [2, 4])
@pytest.mark.parametrize("how", [Image.Resampling.NEAREST, Image.Resampling.BICUBIC])
def test_enlarging_changes_little(mosaic, zoom, how):
    image = Image.fromarray(mosaic[0].astype(np.float32))
    large = segment_textures(image.resize((256 * zoom, 256 * zoom), how))
    assert accuracy(large[zoom // 2 :: zoom, zoom // 2 :: zoom], segment_textures(image)) > 0.98


def test_fine_grain_counts_in_a_large_image():
    truth = layout("slanted", 1500, 2)
    y, x = np.indices(truth.shape)
    assert_found(np.where(truth == 1, x, y) % 2 + 0.2 * noise(truth.shape), truth, 0.99)


@pytest.mark.parametrize("count", [1, 2, 4, 9, 100])
def test_the_count_given_is_the_count_returned(mosaic, count):
    for image in (mosaic[0], np.zeros((40, 50)), noise((1, 100))):
        labels = segment_textures(image, count)
        assert labels.dtype == np.int32
        assert np.unique(labels).tolist() == list(range(1, count + 1))


@pytest.mark.parametrize(
    ("image", "count", "message"),
    [
        (noise(), 0, "from 1 to 100"),
        (noise(), 2.5, "whole number"),
        (noise((2, 2)), 5, "only 4 windows"),
        (np.full((9, 9), np.nan), 1, "only 0 windows"),
    ],
)
def test_an_impossible_count_is_refused(image, count, message):
    with pytest.raises(ValueError, match=message):
        segment_textures(image, count)


@pytest.mark.parametrize(
    "mask",
    [
        np.hypot(X - 128, Y - 128) < 120,
        abs(X + Y - 200) > 15,
        (X > 100) | (noise() > -1.3),
    ],
    ids=["disc", "bar", "pinholes on one side"],
)
def test_a_mask_makes_no_region_of_its_own(mosaic, mask):
    image, truth = mosaic
    labels = segment_textures(np.where(mask, image, 1e6), mask=mask)
    assert accuracy(labels, truth * mask) > 0.96
    rim = mask & ndimage.binary_dilation(~mask, iterations=2)
    assert accuracy(labels * rim, truth * rim) > 0.95
    assert labels.max() == truth.max()


@pytest.mark.parametrize("seed", range(3))
def test_pinholes_in_a_smooth_texture_are_no_texture(seed):
    image, mask = ndimage.gaussian_filter(noise(seed=seed), 2), (X > 128) | (noise(seed=9) > -1.3)
    assert segment_textures(image, mask=mask).max() == 1


def test_labels_do_not_depend_on_the_threads_of_blas():
    image, results = samples.photograph("coffee"), []
    for threads in (1, 2):
        with threadpool_limits(threads):
            results.append(segment_textures(image, scale=24))
    assert np.array_equal(*results)


def test_a_small_mask_is_a_crop(mosaic):
    canvas = np.full((900, 1000), np.nan)
    canvas[301:557, 13:269] = mosaic[0]
    assert (segment_textures(canvas)[301:557, 13:269] == segment_textures(mosaic[0])).all()


@pytest.mark.parametrize("seed", range(80))
def test_any_shape_mask_and_count(seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.choice([1, 2, 3, 7, 33, 65, 130], 2))
    mask = rng.random(shape) < rng.choice([0.1, 0.6, 1])
    count = int(rng.integers(min(mask.sum(), 8) + 1)) or None
    labels = segment_textures(compose([rng.random((9, 9, 3))], mask * 1), count, mask=mask)
    assert ((labels > 0) == mask).all()
    assert np.unique(labels[mask]).tolist() == list(range(1, (count or labels.max()) + 1))


def test_random_mosaics_are_seeded():
    textures = [np.full((50, 50), value) for value in range(8)]
    for seed in range(5):
        image, truth = random_mosaic(textures, seed)
        assert (image == random_mosaic(textures, seed)[0]).all()
        assert accuracy(image, truth) == 1
