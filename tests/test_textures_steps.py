"""The kernels of `segment_textures` against SciPy or a literal version."""

from itertools import combinations

import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import block_reduce

from texseg._core.tones import stretched_levels
from texseg.study import samples
from texseg.study.scores import accuracy
from texseg.textures import borders, filters, gaussians, merging, patches
from texseg.textures.bands import RING
from texseg.textures.pyramid import build_pyramid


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
    bands, powers = (np.empty((n, *square_means(plane, side).shape), np.float32) for n in (6, 3))
    filters.amplitude_rows(0, bands.shape[1], plane, RING, side, 1, bands, powers)
    for band, (down, across) in zip(bands, RING[:, :, 0] + 1j * RING[:, :, 1], strict=True):
        amplitude = np.abs(ndimage.correlate(plane, np.outer(down, across)))
        assert band == pytest.approx(square_means(amplitude, side), abs=1e-5)
    for power, term in zip(powers, (abs(plane), plane * abs(plane), plane**2), strict=True):
        assert power == pytest.approx(square_means(term, side), abs=1e-5)
    assert filters.shrink(plane, side) == pytest.approx(square_means(plane, side), abs=1e-5)


def test_detail_keeps_grain_and_drops_a_step():
    y, x = np.indices((40, 40))
    assert abs(filters.finest_detail(np.float32(x + 0.4 * y > 25))).max() < 1e-6
    grain = random(40, 40)
    linear = grain - filters.blur(grain, filters.BINOMIAL_5)
    assert np.mean(filters.finest_detail(grain) == linear) > 0.95


@pytest.mark.parametrize("level", [0, 1, 2])
def test_the_grain_level_counts_the_enlargements(level):
    image = ndimage.zoom(samples.texture("grass"), 2**level, order=1)
    assert build_pyramid(stretched_levels(image)).grain == level


def test_moments_and_distances():
    features, weights = random(7, 20, 30), abs(random(20, 30)).astype(float)
    labels = np.random.default_rng(0).integers(2, size=(20, 30))
    weight, means, scatter = gaussians.mean_and_scatter(
        gaussians.moments(features, labels, weights, 2)
    )
    covariances = scatter / weight[:, None, None]
    boxes = np.array([[0, 0, 20, 30], [3, 5, 11, 9]])
    expected = []
    for k, (top, left, height, width) in enumerate(boxes):
        own = np.cov(features[:, labels == k], aweights=weights[labels == k], bias=True)
        assert covariances[k] == pytest.approx(own, abs=1e-6)
        gaps = features[:, top : top + height, left : left + width].reshape(7, -1).T - means[k]
        expected += [gap @ np.linalg.solve(own, gap) for gap in gaps]
    distances = gaussians.mahalanobis(features, boxes, means, np.linalg.cholesky(covariances))
    assert distances == pytest.approx(expected, rel=1e-4)


def test_first_patches_follow_wards_rule():
    features, labels = random(3, 6, 7), np.arange(42).reshape(6, 7)

    def cost(pair):
        a, b = (labels == k for k in pair)
        border = sum((p[1:] & q[:-1]).sum() for p, q in [(a, b), (b, a), (a.T, b.T), (b.T, a.T)])
        gap = ((features[:, a].mean(axis=1) - features[:, b].mean(axis=1)) ** 2).sum()
        return gap / (1 / a.sum() + 1 / b.sum()) / border**0.5 if border else np.inf

    while len(np.unique(labels)) > 5:
        a, b = min(combinations(np.unique(labels), 2), key=cost)
        labels[labels == b] = a
    assert accuracy(patches.first_patches(features, np.ones((6, 7), bool), 5), labels) == 1


def test_relabel_is_mean_field_inference():
    y, x = np.indices((24, 30))
    features, valid = random(3, 24, 30) + np.float32(3 * (x + y > 25)), np.ones((24, 30), bool)
    labels, field = (x + y > 21).astype(np.intp), borders.COARSE._replace(reach=30)
    weights = gaussians.interior_weights(labels, valid)
    n, means, scatter = gaussians.mean_and_scatter(gaussians.moments(features, labels, weights, 2))
    fits = np.empty((2, 24, 30))
    for k in range(2):
        prior = borders.SHRINKAGE * (scatter.sum(axis=0) / n.sum() + 1e-3 * np.eye(3))
        covariance = (scatter[k] + prior) / (n[k] + borders.SHRINKAGE)
        gaps = features.transpose(1, 2, 0) - means[k]
        squares = (gaps @ np.linalg.inv(covariance) * gaps).sum(axis=2)
        fits[k] = -(borders.TAIL + 3) / 2 * np.log1p(squares / borders.TAIL)
        fits[k] -= np.linalg.slogdet(covariance)[1] / 2
    fits = np.maximum(field.trust * (fits - fits.max(axis=0)), -field.cap)
    beliefs = np.array([labels == 0, labels == 1], float)
    for _ in range(field.sweeps):
        votes = ndimage.gaussian_filter(
            beliefs, field.sigma, mode="constant", radius=4, axes=(1, 2)
        )
        beliefs = np.exp(fits + field.pull * votes)
        beliefs /= beliefs.sum(axis=0)
    moved = borders.relabel(features, labels, valid, field)
    assert np.mean(moved != labels) > 0.03
    assert np.mean(moved == beliefs.argmax(axis=0)) > 0.99  # the kernel's exp is approximate


def test_a_step_is_evidence_and_a_ramp_of_the_same_gap_is_not():
    y, x = np.indices((64, 64), np.float32)
    labels, valid = (x >= 32).astype(np.intp), np.ones((64, 64), bool)

    def evidence(signal):
        vectors = np.dstack([signal + random(64, 64), y, x]).astype(np.float32)
        regions = merging.region_sums(vectors, np.zeros((1, 64, 64)), labels, valid, 1)
        trace = {}
        merging.merge_round(regions, np.zeros((1, 1)), 1, np.inf, trace)
        return trace[2]

    assert evidence(3 * x / 32) < merging.THRESHOLD < evidence(3 * labels)
