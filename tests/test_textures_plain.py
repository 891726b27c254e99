"""`segment_textures` finds what anybody sees, and no more."""

import numpy as np
import pytest
import skimage.data
from scipy import ndimage

from benchmarks.texture_scenes import PERIODIC, PLAIN, pattern, period_and_angle, plain_scene
from benchmarks.texture_scores import best_overlaps, counts
from replication.scores import accuracy
from texseg import segment_textures

Y, X = np.indices((256, 256))


@pytest.mark.parametrize("family", PLAIN)
def test_a_plainly_unlike_region_is_found_in_19_cases_of_20(family):
    cases = [plain_scene(family, np.random.default_rng(seed)) for seed in range(40)]
    found = [best_overlaps(segment_textures(image), truth).min() > 0.5 for image, [truth] in cases]
    assert np.mean(found) >= 0.95


def test_one_pattern_is_one_region_in_19_cases_of_20():
    rng, found = np.random.default_rng(0), []
    for kind in PERIODIC * 10:
        side = int(rng.integers(128, 400))
        image = pattern(kind, side, *period_and_angle(side, rng))
        noise = rng.choice([0, 0.1, 0.5]) * rng.normal(size=image.shape)
        found.append(segment_textures(image + noise).max())
    assert np.mean(np.equal(found, 1)) >= 0.95


@pytest.mark.parametrize("count", [None, 2])
@pytest.mark.parametrize("width", [1, 2, 3, 4, 5, 8])
def test_upright_and_level_stripes_are_two(width, count):
    labels = segment_textures(np.where(X < 128, X // width % 2, Y // width % 2) * 255, count)
    assert labels.max() == 2
    assert accuracy(labels, 1 + (X < 128)) > 1 - max(2 * width, 8) / 256  # to within a period


@pytest.mark.parametrize("width", [2, 4, 8])
def test_checks_beside_flat_grey_are_two(width):
    labels = segment_textures(np.where(X < 128, (X // width + Y // width) % 2 * 255, 128))
    assert labels.max() == 2 and accuracy(labels, 1 + (X < 128)) > 0.96


def test_coins_stand_apart_from_their_ground():
    image = skimage.data.coins()
    bright = ndimage.binary_fill_holes(image > ndimage.grey_opening(image, 81) + 50)
    shared = counts(segment_textures(image), 1 + bright)
    assert shared.max(axis=1).sum() > 0.85 * image.size
    assert np.mean(bright) > 0.3  # so one region would not do


def test_the_phantom_stands_apart_from_its_ground():
    image = skimage.data.shepp_logan_phantom()
    labels = segment_textures(image)
    is_ground = labels == labels[0, 0]
    assert is_ground[image > 0].mean() < 0.05
    assert is_ground[~ndimage.binary_fill_holes(image > 0)].mean() > 0.9


@pytest.mark.parametrize("scale", [4, 8, 100])
def test_a_white_image_is_one_region_at_any_scale(scale):
    assert (segment_textures(np.full((512, 512), 255, "u1"), scale=scale) == 1).all()
