"""The steps of `segment_textures` against SciPy or a literal version."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import ndimage, stats
from skimage.measure import block_reduce

from replication import samples
from texseg._core import filters
from texseg._core.filters import product
from texseg.features import RING, amplitude_rows, find_features, finest_detail
from texseg.regions import agree, borders, consensus, merging
from texseg.regions.windows import first_octave, mixed, neighbours, pooled, windows_of


def random(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def square_means(plane, side):
    return block_reduce(plane, side, np.nanmean, cval=np.nan)


def test_blur():
    plane, taps = random(21, 37), filters.gaussian(2.0)
    expected = ndimage.correlate(plane, np.outer(taps, taps))
    assert filters.blur(plane, taps) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("side", [1, 2, 4, 8])
def test_means_over_squares(side):
    plane = random(21, 37)
    means = np.empty((8, *square_means(plane, side).shape), np.float32)
    amplitude_rows(0, means.shape[1], plane, RING, side, 1, means)
    bands, powers = np.split(means, [6])
    for band, (down, across) in zip(bands, RING[:, :, 0] + 1j * RING[:, :, 1], strict=True):
        amplitude = np.abs(ndimage.correlate(plane, np.outer(down, across)))
        assert band == pytest.approx(square_means(amplitude, side), abs=1e-5)
    for power, term in zip(powers, (plane * abs(plane), plane**2), strict=True):
        assert power == pytest.approx(square_means(term, side), abs=1e-5)
    assert filters.shrink(plane, side) == pytest.approx(square_means(plane, side), abs=1e-5)


def test_detail_keeps_grain_and_drops_a_step():
    y, x = np.indices((40, 40))
    assert abs(finest_detail(np.float32(x + 0.4 * y > 25))).max() < 1e-6
    grain = random(40, 40)
    linear = grain - filters.blur(grain, filters.BINOMIAL_5)
    assert np.mean(finest_detail(grain) == linear) > 0.95


@pytest.mark.parametrize("level", [0, 1, 2])
def test_the_first_octave_counts_the_enlargements(level):
    image = ndimage.zoom(samples.texture("grass"), 2**level, order=1)
    assert first_octave(image.astype(np.float32), 4) == level


def test_detail_is_limited_by_the_wiggle_around_it():
    plane = ndimage.gaussian_filter(random(70, 2100), 1.5) + 5 * (random(70, 2100, seed=1) > 3)
    wiggle = 0
    for axis in (0, 1):
        padded = np.pad(plane, [(4, 4) if n == axis else (0, 0) for n in (0, 1)], "edge")
        steps = np.diff(np.lib.stride_tricks.sliding_window_view(padded, 9, axis))
        wiggle += abs(steps).sum(axis=-1) - abs(steps.sum(axis=-1))
    plane = np.float32(plane)
    expected = np.clip(plane - filters.blur(plane, filters.BINOMIAL_5), -wiggle / 4, wiggle / 4)
    assert finest_detail(plane) == pytest.approx(expected, abs=1e-5)


def test_a_shifted_grid_pools_the_pixels_under_it():
    plane = random(1, 32, 48)
    tones = pooled(find_features(plane, None, 1, range(3)), 2, (1, 0)).tones[0]
    assert tones[1:-1] == pytest.approx(square_means(plane[0, 2:-2], 4), abs=1e-6)


def test_moments():
    features, weights = random(7, 20, 30), abs(random(20, 30)).astype(float)
    labels = np.random.default_rng(0).integers(2, size=(20, 30))
    means, covariances = borders.region_gaussians(features, labels, weights, 2, 0)
    for k in range(2):
        own, weight = features[:, labels == k], weights[labels == k]
        assert means[k] == pytest.approx(np.average(own, 1, weight))
        assert covariances[k] == pytest.approx(np.cov(own, aweights=weight, bias=True), abs=1e-6)


@pytest.mark.parametrize("multiply", [product, mixed])
def test_product(multiply):
    left, right = random(5, 7), random(7, 30, 40)
    assert multiply(left, right) == pytest.approx(np.tensordot(left, right, 1), abs=1e-5)


def test_sums_along_borders():
    x, valid = np.indices((6, 12))[1], np.ones((6, 12), bool)
    valid[0, 3] = False
    steps = np.subtract(*neighbours(x**2))
    windows = SimpleNamespace(edges=[np.ones_like(steps), steps], valid=valid)
    lengths, sums = merging.border_sums(windows, x // 4, 3)
    assert lengths.tolist() == [[0, 5, 0], [5, 0, 6], [0, 6, 0]]
    assert sums.tolist() == [[0, 5 * 7, 0], [5 * 7, 0, 6 * 15], [0, 6 * 15, 0]]


def test_plainly_unlike_regions_stay_apart_under_a_rule_that_merges_all():
    plane = 0.1 * random(1, 128, 128) + np.float32(np.arange(128) > 60)
    windows = windows_of(find_features(plane, None, 1, range(2)), 16)
    rule = merging.Rule(["contact"], np.zeros((1, 1)), np.r_[-9.0], np.empty(0))
    *_, (labels, _, _) = merging.merge_rounds(windows, 2, None, rule)
    assert labels.max() == 1 and np.mean((labels != labels[0, 0]) == (np.arange(64) > 30)) > 0.97


def two_halves():
    """Return features, labels whose border is misplaced, and the valid windows."""
    y, x = np.indices((24, 30))
    features = random(3, 24, 30) + np.float32(3 * (x + y > 25))
    return features, (x + y > 23).astype(np.int16), np.ones((24, 30), bool)


def student_fits(features, means, roots, trust, cap):
    fits = [
        stats.multivariate_t(mean, root @ root.T, borders.FREEDOM).logpdf(features.T).T
        for mean, root in zip(means, roots, strict=True)
    ]
    return np.maximum(trust * (fits - np.max(fits, axis=0)), -cap)


def test_fine_borders_are_mean_field_inference():
    features, labels, valid = two_halves()
    means, roots, _ = borders.region_models(features, labels, valid, 2, borders.FINE_SHRINKAGE)
    fits = student_fits(features, means, roots, borders.FINE_TRUST, borders.FINE_CAP)
    beliefs = np.array([labels == 0, labels == 1], float)
    for _ in range(borders.SWEEPS):
        votes = ndimage.gaussian_filter(beliefs, 3, radius=4, axes=(1, 2))
        beliefs = np.exp(fits + borders.FINE_PULL * votes)
        beliefs /= beliefs.sum(axis=0)
    moved = borders.fine_borders(features, labels, valid)
    assert np.mean(moved != labels) > 0.03
    assert np.array_equal(moved, beliefs.argmax(axis=0))


def test_fine_borders_leave_the_inside_of_a_region_alone():
    x = np.indices((40, 100))[1]
    features, labels = np.float32([(x > 25) & (x < 30)]), np.int16((x > 25) & (x < 80))
    assert borders.fine_borders(features, labels, x >= 0)[:, 40:70].all()


def test_votes_follow_the_fit_and_the_neighbours():
    features, labels, valid = two_halves()
    means, roots, _ = borders.region_models(features, labels, valid, 2, borders.SHRINKAGE)
    fits = student_fits(features, means, roots, borders.TRUST, borders.CAP)
    expected, due = labels.copy(), borders.at_border(labels)
    for sweep in range(borders.SWEEPS):
        for y, x in list(np.ndindex(labels.shape))[:: (-1) ** sweep]:
            if due[y, x]:
                around = expected[max(y - 2, 0) : y + 3, max(x - 2, 0) : x + 3]
                votes = np.bincount(around.ravel(), minlength=2)
                winner = np.argmax(borders.PULL / 25 * votes + fits[:, y, x] - 99 * (votes == 0))
                near = np.s_[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2]
                due[near] |= (expected[near] != winner) & (winner != expected[y, x])
                expected[y, x], due[y, x] = winner, False
    assert np.mean(expected != labels) > 0.03
    windows = SimpleNamespace(points=features, valid=valid)
    assert np.array_equal(borders.coarse_borders(windows, labels), expected)


@pytest.mark.parametrize("count", [None, 2])
def test_the_consensus_is_what_most_runs_say(count):
    x = np.indices((30, 60))[1]
    runs = [x > 28, x <= 29, x > 29, x > 29, x <= 30, x > 10, x > 50, x <= 29]
    labels = consensus(np.int16(runs), np.ones(x.shape, bool), 64, count)
    assert np.array_equal(labels != labels[0, 0], x > 29)


def test_runs_agree_only_if_both_have_the_small_region():
    first = np.repeat([0, 1, 2], [600, 390, 10])
    assert agree(first, 2 - np.roll(first, 3))
    assert not agree(first, first.clip(0, 1))
    assert not agree(first, np.roll(first, 100))
