import numpy as np
import pytest
import skimage.data
from literal import fig5
from skimage.color import rgb2lab

import texseg
from replication import scores
from texseg import papers
from texseg.papers import directional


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
    assert np.mean(papers.direction_bins(lightness) != fig5.directions(lightness)) < 1e-3


def test_shape_factor_equals_eq_15_and_16():
    dx, dy = np.random.default_rng(0).normal(size=(2, 100))
    for da in range(16):
        arguments = dx, dy, da, 0.7, 5
        np.testing.assert_allclose(
            papers.shape_factor(*arguments), fig5.shape_factor(*arguments), rtol=2e-6
        )


def assert_literal(image, k1, k2, cd2=20, exact=False, space=0.3, **constants):
    """With `exact`, the notebook's code takes the library's directions and F, as its check does."""
    run = papers.directional_run(image, k1, k2, cd2, papers.Constants(space=space, **constants))
    lab, k = papers.cielab(image), fig5.setting(k1=k1, k2=k2, Cd2=cd2, kx=space, **constants)
    bins = (papers.direction_bins if exact else fig5.directions)(lab[0])
    k.F = papers.shape_factor if exact else k.F
    visits = list(fig5.divided_k_means(fig5.pixels_of(lab, bins), k))
    labels, rounds = visits[-1][1], [each for *_, rounds in visits for each in rounds]
    np.testing.assert_array_equal(run.labels, np.searchsorted(np.unique(labels), labels) + 1)
    passes, met = map(len, rounds), [max(each[-1].discrepancies) < k.Cd1 for each in rounds]
    assert run[1:] == (len(rounds), sum(passes), met.count(False))
    return run


@pytest.mark.parametrize(("k1", "k2"), [(0, 0), (6, 0), (6, 0.9)])
def test_the_whole_method_equals_the_literal_loop(k1, k2):
    run = assert_literal(skimage.data.astronaut()[330:391, 130:205], k1, k2)
    assert run.rounds > 4  # four areas, in which segments were added


def test_areas_of_one_turn_and_later_sweeps_equal_the_literal_loop(photo):
    assert_literal(photo[60:103, 50:100], 6, 0.9, 12, core=16, overlap=3, spacing=7, space=0.05)


def test_noise_equals_the_literal_loop():
    noise = np.random.default_rng(0).integers(60, 200, (18, 21, 3), np.uint8)
    assert assert_literal(noise, 6, 0.9).capped > 0


def test_the_first_of_equally_near_segments_wins():
    assert_literal(np.zeros((57, 35)), 6, 0.9, spacing=6, space=0.25)


def awkward_case(seed, photo):
    """A small image that is rich in ties, and parameters from the ends of their ranges."""
    rng = np.random.default_rng(seed)
    top, left = rng.integers(0, 120, 2)
    crop = photo[top : top + rng.integers(2, 26), left : left + rng.integers(2, 26)]
    y, x = np.indices(crop.shape[:2])
    images = crop, crop[..., 0], crop // 64 * 64, (x // 3 + y // 4) % 2 * 0.5, x % 5 / 4, 0 * crop
    options = {
        "k1": [0, 6, 100],
        "k2": [0, 0.9, 1],
        "cd2": [8, 20, 60],
        "space": [0.01, 0.3, 1.0],
        "spacing": [5, 12, 40],
        "core": [12, 48],
        "overlap": [0, 4],
    }
    return images[seed % len(images)], {name: rng.choice(v).item() for name, v in options.items()}


@pytest.mark.parametrize("seed", range(24))
def test_awkward_images_and_parameters_equal_the_literal_loop(photo, seed):
    image, options = awkward_case(seed, photo)
    assert_literal(image, exact=True, **options)


@pytest.mark.parametrize("limit", [3, 10, 20])
def test_no_pixel_is_beyond_the_limit(photo, limit):
    noise = np.random.default_rng(0).integers(0, 256, (70, 60, 3), np.uint8)
    for image in (photo, noise):
        assert deviation(image, papers.directional_kmeans(image, max_deviation=limit)) <= limit


def test_the_limit_is_met_when_later_sweeps_only_split(photo, monkeypatch):
    monkeypatch.setattr(directional, "SWEEPS_WITH_KMEANS", 1)
    assert deviation(photo, papers.directional_kmeans(photo)) <= 20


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


def test_the_published_methods_give_the_same_labels_uncompiled(python):
    script = (
        "import skimage.data; from texseg.papers import *\n"
        "part = skimage.data.astronaut()[60:83, 200:227]\n"
        "for labels in (directional_kmeans(part), gmrf_kmeans(part, 6, n_textures=3),\n"
        "        variance_kmeans(part, 4), variance_kmeans(0 * part, 4, n_textures=3)):\n"
        "    print(labels.tolist())"
    )
    compiled, plain = (python("-c", script, NUMBA_DISABLE_JIT=off) for off in "01")
    assert (plain.returncode, plain.stderr) == (0, "")
    assert plain.stdout == compiled.stdout
