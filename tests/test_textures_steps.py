"""The kernels of `segment_textures` against SciPy or a literal version."""

import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import block_reduce

from replication import samples
from texseg._core import filters
from texseg._core.filters import product
from texseg.features import RING, amplitude_rows, finest_detail
from texseg.regions import borders, gaussians, sums
from texseg.regions.windows import first_octave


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


def test_moments_and_distances():
    features, weights = random(7, 20, 30), abs(random(20, 30)).astype(float)
    labels = np.random.default_rng(0).integers(2, size=(20, 30))
    means, covariances = gaussians.region_gaussians(features, labels, weights, 2, 0)
    boxes = np.array([[0, 0, 20, 30], [3, 5, 11, 9]])
    expected = []
    for k, (top, left, height, width) in enumerate(boxes):
        own = np.cov(features[:, labels == k], aweights=weights[labels == k], bias=True)
        assert covariances[k] == pytest.approx(own, abs=1e-6)
        gaps = features[:, top : top + height, left : left + width].reshape(7, -1).T - means[k]
        expected += [gap @ np.linalg.solve(own, gap) for gap in gaps]
    distances = gaussians.mahalanobis(features, boxes, means, np.linalg.cholesky(covariances))
    assert distances == pytest.approx(expected, rel=1e-4)


def test_product():
    left, right = random(5, 7), random(7, 30, 40)
    assert product(left, right) == pytest.approx(np.tensordot(left, right, 1), abs=1e-5)


def test_sums_over_regions():
    planes, weights = random(3, 9, 11), abs(random(9, 11)).astype(float)
    labels, rows = (
        np.random.default_rng(0).integers(3, size=(9, 11)),
        planes.reshape(3, -1).T.copy(),
    )
    totals, means, variances = sums.power_sums(rows, labels, weights)
    for k in range(3):
        own, weight = planes[:, labels == k], weights[labels == k]
        assert totals[k] == pytest.approx(weight.sum())
        assert means[k] == pytest.approx(np.average(own, 1, weight))
        assert variances[k] == pytest.approx(np.cov(own, aweights=weight, bias=True).diagonal())
    wide = sums.wide_means(rows, labels, weights, 2)
    for y, x in np.ndindex(wide.shape[1:]):
        near = np.abs(np.indices(labels.shape) - [[[2 * y]], [[2 * x]]]).max(axis=0) <= 2
        near &= labels == labels[2 * y, 2 * x]
        assert wide[:, y, x] == pytest.approx(
            np.average(planes[:, near], 1, weights[near]), abs=1e-5
        )


def test_sums_along_borders():
    x, valid = np.indices((6, 12))[1], np.ones((6, 12), bool)
    valid[0, 3] = False
    numbers, lengths, steps = sums.border_sums(np.float32(x**2).reshape(-1, 1), x // 4, valid)
    assert lengths[numbers].tolist() == [[0, 5, 0], [5, 0, 6], [0, 6, 0]]
    assert steps[numbers, 0].tolist() == [[0, 4 - 25, 0], [25 - 4, 0, 36 - 81], [0, 81 - 36, 0]]


def test_relabel_is_mean_field_inference():
    y, x = np.indices((24, 30))
    features, valid = random(3, 24, 30) + np.float32(3 * (x + y > 25)), np.ones((24, 30), bool)
    labels, field = (x + y > 21).astype(np.intp), borders.COARSE._replace(reach=30)
    weights = gaussians.interior_weights(labels, valid)
    means, own = gaussians.region_gaussians(features, labels, weights, 2, 0)
    n = np.bincount(labels.ravel(), weights.ravel())
    scatter = own * n[:, None, None]
    fits = np.empty((2, 24, 30))
    for k in range(2):
        prior = field.shrinkage * (scatter.sum(axis=0) / n.sum() + 1e-3 * np.eye(3))
        covariance = (scatter[k] + prior) / (n[k] + field.shrinkage)
        gaps = features.transpose(1, 2, 0) - means[k]
        squares = (gaps @ np.linalg.inv(covariance) * gaps).sum(axis=2)
        fits[k] = -(borders.FREEDOM + 3) / 2 * np.log1p(squares / borders.FREEDOM)
        fits[k] -= np.linalg.slogdet(covariance)[1] / 2
    fits = np.maximum(field.trust * (fits - fits.max(axis=0)), -field.cap)
    beliefs = np.array([labels == 0, labels == 1], float)
    for _ in range(field.sweeps):
        votes = ndimage.gaussian_filter(beliefs, field.sigma, radius=4, axes=(1, 2))
        beliefs = np.exp(fits + field.pull * votes)
        beliefs /= beliefs.sum(axis=0)
    moved = borders.relabel(features, labels, valid, field)
    assert np.mean(moved != labels) > 0.03
    assert np.mean(moved == beliefs.argmax(axis=0)) > 0.99  # the kernel's exp is approximate
