import numpy as np
import pytest
import scipy.stats
from literal import fig1

from replication import samples
from replication.scores import accuracy
from texseg import papers


@pytest.mark.parametrize("sizes", [(9, 9), (5, 40), (7, 20, 13, 64)])
def test_bartlett_equals_scipys(sizes):
    rng = np.random.default_rng(0)
    groups = [rng.normal(0, rng.uniform(1, 3), size) for size in sizes]
    ours = papers.bartlett([g.var(ddof=1) for g in groups], np.subtract(sizes, 1))
    assert ours == pytest.approx(scipy.stats.bartlett(*groups).statistic)


@pytest.mark.parametrize("alpha", [1e-9, 0.005, 0.05, 0.9])
def test_critical_value_equals_scipys(alpha):
    assert papers.critical_value(alpha) == pytest.approx(scipy.stats.chi2.isf(alpha, 1))


def test_distance_breaks_the_triangle_inequality():
    first, second, direct = papers.distance([1, 2, 1], [2, 4, 4], 255)
    assert (first + second, direct) == pytest.approx((59.95, 113.58), abs=0.01)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_window_variances_equal_numpys(offset):
    image = np.random.default_rng(0).random((53, 70)) + offset
    expected = [window.var(ddof=1) for window in fig1.partition(image, 7)]
    np.testing.assert_allclose(papers.window_variances(image, 7).ravel(), expected, rtol=1e-6)


@pytest.mark.parametrize(("seed", "window"), [(0, 16), (1, 8), (2, 8), (3, 16)])
def test_labels_equal_the_literal_method(seed, window):
    image = samples.mosaic(["flowers", "water", "grass"], "slanted", 128, seed)[0]
    labels = papers.variance_kmeans(image, window)[::window, ::window]
    assert np.array_equal(labels.ravel() - 1, fig1.segment(image, window, 0.05))


def test_labels_equal_the_literal_method_on_many_grids_of_variances():
    rng, ties = np.random.default_rng(0), 0
    for _ in range(150):
        contrasts = np.exp(rng.normal(size=(3, 4)) * rng.choice([0.1, 1, 2]))
        image = rng.normal(size=(24, 32)) * np.kron(contrasts, np.ones((8, 8)))
        alpha = rng.choice([0.005, 0.05, 0.5])
        labels = papers.variance_kmeans(image, 8, alpha=alpha)[::8, ::8]
        assert np.array_equal(labels.ravel() - 1, fig1.segment(image, 8, alpha))
        ties += fig1.has_tie(fig1.window_variances(image, 8), 63, alpha)
    assert ties < 15  # so the notebook's check seldom has that excuse


def test_a_cluster_that_empties_midway_restarts_as_in_the_literal_method():
    s2 = np.array([88.0, 89, 90, 91, 98, 99, 100, 199, 201, 202, 400, 401])
    history = fig1.k_means(s2, 3, 255)
    assert set(fig1.assign(s2, history[1], 255)) == {0, 2}
    assert papers.search_k(s2, 16)[1].centres == pytest.approx(history[-1])


def test_with_flat_and_repeated_windows_only_a_tie_parts_it_from_the_literal_method():
    rng, same = np.random.default_rng(0), []
    for _ in range(150):
        contrasts = np.kron(rng.choice([0, 0, 1, 2, 9], (4, 4)), np.ones((4, 4)))
        image = rng.integers(0, 2, (16, 16)) * contrasts
        labels = papers.variance_kmeans(image, 4)[::4, ::4]
        same.append(np.array_equal(labels.ravel() - 1, fig1.segment(image, 4, 0.05)))
        assert same[-1] or fig1.has_tie(fig1.window_variances(image, 4), 15, 0.05)
    assert np.mean(same) > 0.9


def test_white_noise_is_one_texture_but_not_with_pooled_freedom():
    noise = np.random.default_rng(0).normal(size=(512, 512))
    assert papers.variance_kmeans(noise).max() == 1
    assert len(papers.search_k(papers.window_variances(noise), 16, freedom="pooled")) > 5


def test_finds_noises_of_different_variance():
    truth = np.repeat([1, 2, 3], 64)[None].repeat(64, 0)
    image = np.random.default_rng(0).normal(size=truth.shape) * truth**2
    assert accuracy(papers.variance_kmeans(image), truth) == 1


def test_leftover_pixels_take_the_nearest_window(photo):
    labels = papers.variance_kmeans(photo)
    assert (labels[144:] == labels[143]).all()
    assert (labels[:, 176:].T == labels[:, 175]).all()


def test_an_empty_cluster_restarts():
    image = np.zeros((64, 160))
    image[:16, :48] = np.random.default_rng(0).normal(size=(16, 48)) * np.repeat([1, 10, 100], 16)
    assert papers.variance_kmeans(image, n_textures=4)[0, :64:16].tolist() == [2, 3, 4, 1]


def test_speed_ups_are_the_papers():
    settings = [(512, 16, 6, 20), (256, 16, 4, 10)]
    assert [round(papers.speed_up(*s), 2) for s in settings] == [88.54, 144.56]
    assert [round(papers.speed_up(*s, misprint=True), 2) for s in settings] == [41.57, 88.95]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": 64}, "smaller than window=64"),
        ({"window": 1}, "window=1.*at least 2"),
        ({"window": 2.5}, "window=2.5.*whole"),
        ({"alpha": 5}, "alpha=5.*below 1"),
        ({"n_textures": 5}, "n_textures=5.*1 to 4"),
    ],
)
def test_errors_name_the_value_and_the_remedy(options, message):
    with pytest.raises(ValueError, match=message):
        papers.variance_kmeans(np.zeros((40, 40)), **options)
