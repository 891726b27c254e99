import numpy as np
import pytest
from literal import fig1
from scipy.cluster.vq import kmeans2

from replication.experiment import score_gmrf, set_up
from replication.scores import accuracy
from texseg import papers
from texseg.papers.gmrf import euclidean_kmeans

THETA = np.array([0.2, 0.12, -0.06, 0.04, -0.05, 0.03, 0.02, -0.02, 0.01, 0.015])


def field(theta, size, seed):
    """A GMRF on the torus with unit conditional variance, made from its spectrum."""
    u, v = 2 * np.pi * np.indices((size, size)) / size
    terms = [t * np.cos(i * u + j * v) for t, (i, j) in zip(theta, fig1.NEIGHBOURS, strict=True)]
    noise = np.fft.fft2(np.random.default_rng(seed).normal(size=(size, size)))
    return np.fft.ifft2(noise / np.sqrt(1 - 2 * sum(terms))).real


@pytest.mark.parametrize("wrap", [True, False])
def test_recovers_the_parameters_of_a_field(wrap):
    features = papers.gmrf_features(field(THETA, 256, 0) + 7, 256, wrap=wrap)[0, 0]
    np.testing.assert_allclose(features, [*THETA, 1, 7], atol=0.02)


@pytest.mark.parametrize(("window", "wrap"), [(16, True), (7, True), (9, False), (16, False)])
def test_features_equal_the_literal_fit(photo, window, wrap):
    image = photo[..., 1] + np.random.default_rng(0).random(photo.shape[:2])  # never singular
    pixels = np.s_[:, :] if wrap else np.s_[2:-2, 2:-2]
    expected = [np.hstack(fig1.gmrf(w, pixels)) for w in fig1.partition(image, window)]
    found = papers.gmrf_features(image, window, wrap=wrap).reshape(-1, 12)
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_separates_fields_of_equal_variance():
    grain = np.r_[0.45, np.zeros(9)]
    image = np.hstack([field(grain, 128, 0), field(grain, 128, 1).T])
    truth = np.repeat([1, 2], 128)[None].repeat(128, 0)
    assert accuracy(papers.gmrf_kmeans(image, n_textures=2), truth) > 0.95


def test_clusters_are_a_fixed_point_of_scipys_kmeans():
    points = np.random.default_rng(0).normal(size=(300, 12))
    clusters = euclidean_kmeans(points, 5)
    centres = np.array([points[clusters == j].mean(axis=0) for j in range(5)])
    assert np.array_equal(kmeans2(points, centres, minit="matrix")[1], clusters)


def test_singular_windows_have_finite_features():
    image = np.hstack([np.zeros((16, 16)), np.tile([0.0, 1.0], (16, 8))])
    assert np.isfinite(papers.gmrf_features(image)).all()
    assert papers.gmrf_kmeans(image, n_textures=2).max() == 2


@pytest.mark.parametrize("wrap", [True, False])
def test_the_claims_first_reading_is_the_librarys(wrap):
    run = set_up(["raffia", "grass", "rocks"])
    labels = papers.gmrf_kmeans(run.image, 8, n_textures=3, wrap=wrap)
    assert score_gmrf(run.image, run.truth, 8, "gmrf", wrap) == accuracy(labels, run.truth)


def test_theta_alone_sees_grain_and_the_mean_alone_sees_brightness():
    grain, truth = np.r_[0.45, np.zeros(9)], np.repeat([1, 2], 128)[None].repeat(128, 0)
    turned = np.hstack([field(grain, 128, 0), field(grain, 128, 1).T])
    brighter = np.hstack([field(grain, 128, 0), field(grain, 128, 1) + 9])
    for image, seeing, blind in [(turned, "theta", "mean"), (brighter, "mean", "theta")]:
        assert score_gmrf(image, truth, 16, seeing) > 0.95
        assert score_gmrf(image, truth, 16, blind) < 0.65
