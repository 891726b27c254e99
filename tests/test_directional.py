import literal
import numpy as np
import pytest
from skimage.color import rgb2lab

import texseg
from texseg import papers
from texseg._core import kmeans
from texseg._core.regions import rectangles
from texseg.papers import divided
from texseg.study import scores


def stripes(da, size=96):
    y, x = np.indices((size, size))
    angle = da * np.pi / 16 - np.pi / 2
    return 0.5 + 0.1 * np.sin(0.6 * (x * np.sin(angle) + y * np.cos(angle)))


def deviation(image, labels):
    lab = rgb2lab(image)
    return np.linalg.norm(lab - texseg.paint(lab, labels), axis=2).max()


def test_cielab_equals_scikit_images():
    colours = np.random.default_rng(0).integers(0, 256, (200, 200, 3), np.uint8)
    colours[:50] //= 10
    np.testing.assert_allclose(
        np.moveaxis(papers.cielab(colours), 0, 2), rgb2lab(colours), atol=2e-3
    )


@pytest.mark.parametrize("da", range(16))
def test_stripes_get_their_direction_and_the_cheapest_step(da):
    image = stripes(da)
    bins = papers.direction_bins(papers.cielab(image)[0])
    assert np.bincount(bins[bins < 16]).argmax() == da
    angle = da * np.pi / 16 - np.pi / 2
    assert papers.shape_factor(np.cos(angle), -np.sin(angle), da, 0.9, 6) == pytest.approx(1.6)
    assert scores.axis_error(papers.directional_kmeans(image), scores.grain_field(image, 2)) < 8


def test_directions_equal_the_literal_ones(photo):
    lightness = papers.cielab(photo)[0]
    assert np.mean(papers.direction_bins(lightness) != literal.directions(lightness)) < 1e-3


def test_shape_factor_equals_eq_15_and_16():
    dx, dy = np.random.default_rng(0).normal(size=(2, 100))
    for da in range(16):
        arguments = dx, dy, da, 0.7, 5
        np.testing.assert_allclose(
            papers.shape_factor(*arguments), literal.shape_factor(*arguments)
        )


@pytest.mark.parametrize(("k1", "k2"), [(0, 0), (6, 0), (6, 0.9), (30, 1)])
def test_each_pass_picks_the_literal_nearest_segment(photo, k1, k2):
    lab = papers.cielab(photo[:61, :75])
    bins, weights = papers.direction_bins(lab[0]), kmeans.checked_weights(k1, k2, 0.3)
    labels = rectangles(bins.shape, 5, 6)
    sums = kmeans.segment_sums(lab, bins, labels, 30)
    table = kmeans.characteristics(lab, bins, labels, 30, weights)
    blocks = divided.stale_blocks((slice(0, 61), slice(0, 75)))
    for _ in range(12):
        h = literal.distances(lab.astype(float), bins, labels, k1, k2, 0.3)
        kmeans.settle(lab, bins, labels, blocks, sums, table, weights, 1e-12, 1)
        np.testing.assert_allclose(np.take_along_axis(h, labels[None], 0)[0], h.min(0), rtol=2e-3)
        assert np.mean(labels != h.argmin(0)) < 1e-3
    np.testing.assert_allclose(sums, kmeans.segment_sums(lab, bins, labels, 30), atol=1e-6)


def test_passes_stop_when_every_segment_has_settled(photo):
    lab = papers.cielab(photo[:48, :48])
    bins, weights = papers.direction_bins(lab[0]), kmeans.checked_weights(6, 0, 0.3)
    labels = rectangles(bins.shape, 4, 4)
    sums = kmeans.segment_sums(lab, bins, labels, 16)
    table = kmeans.characteristics(lab, bins, labels, 16, weights)
    blocks = divided.stale_blocks((slice(0, 48), slice(0, 48)))
    passes, met = kmeans.settle(lab, bins, labels, blocks, sums, table, weights, 1.0, 100)
    assert met
    assert passes > 1
    moves = (kmeans.characteristics(lab, bins, labels, 16, weights) - table)[:5]
    assert ([0.3, 0.3, 1, 1, 1] @ moves**2).max() < 1  # eq. 23


@pytest.mark.parametrize("limit", [3, 10, 20])
def test_no_pixel_is_beyond_the_limit(photo, limit):
    noise = np.random.default_rng(0).integers(0, 256, (70, 60, 3), np.uint8)
    for image in (photo, noise):
        assert deviation(image, papers.directional_kmeans(image, max_deviation=limit)) <= limit


def test_the_limit_is_met_without_patience(photo, monkeypatch):
    monkeypatch.setattr(divided, "PATIENCE", 1)
    assert deviation(photo, papers.directional_kmeans(photo)) <= 20


def test_areas_of_a_group_share_no_pixel_and_all_cover_the_image():
    covered = np.zeros((4, 100, 230), int)
    for turn, group in enumerate(divided.area_groups((100, 230), 48, 24)):
        for area in group:
            covered[turn][area] += 1
    assert covered.max() == 1
    assert covered.sum(axis=0).min() >= 1


def test_twice_the_cap_changes_little(photo):
    usual = papers.directional_kmeans(photo)
    longer = papers.directional_kmeans(photo, constants=papers.Constants(max_passes=60))
    assert longer.max() == pytest.approx(usual.max(), rel=0.02)
    first, second = (scores.psnr(photo, texseg.paint(photo, x)) for x in (usual, longer))
    assert first == pytest.approx(second, abs=0.1)


@pytest.mark.parametrize("option", [{"k1": -1}, {"k2": 1.5}, {"k2": np.nan}, {"max_deviation": 0}])
def test_errors_name_the_value(photo, option):
    ((name, value),) = option.items()
    with pytest.raises(ValueError, match=f"{name}={value}.*give a number"):
        papers.directional_kmeans(photo, **option)
