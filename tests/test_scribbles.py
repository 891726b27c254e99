"""Models fitted to scribbles or to a number of textures, on arrays in memory."""

import pickle
import tracemalloc

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from sklearn.metrics import adjusted_rand_score

import texseg
from benchmarks.scribbles import mosaic_cases, share_wrong, simulated_scribbles
from texseg import fit_textures
from texseg._core.image import as_raster
from texseg._core.tones import quantise
from texseg.models import segment_by_scribbles
from texseg.models.classifier import pool
from texseg.models.cues import Cues, add_doubled, cues_at, find_cues, weighted_sums

Y, X = np.indices((192, 192))
DISC = 1 + (np.hypot(Y - 96, X - 96) < 60)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape or DISC.shape)


def scribbled(truth):
    return simulated_scribbles(truth, np.random.default_rng(0))


MARKS = scribbled(DISC)
GREY = (128 + 12 * noise() * (2 * DISC - 1)).clip(0, 255).astype(np.uint8)
RGB = (128 + 12 * noise(192, 192, 3) * (2 * DISC - 1)[..., None]).clip(0, 255).astype(np.uint8)


def test_mosaics_are_labelled_from_a_few_strokes():
    for image, marks, truth in mosaic_cases(8, 256)[1::2]:
        assert share_wrong(segment_by_scribbles(image, marks), truth) < 0.08


def test_the_users_numbers_are_used_and_marked_pixels_keep_theirs():
    numbers = np.array([0, 70000, 3])
    marks, image = numbers[MARKS], GREY.copy()
    marks[96, 96] = 70000  # a slip of the pen
    labels = segment_by_scribbles(image, marks)
    assert type(labels) is np.ndarray and labels.dtype == np.int32
    assert np.array_equal(labels[marks > 0], marks[marks > 0])
    assert (labels == fit_textures(image, marks).predict(image)).mean() > 0.99  # but for mending
    assert share_wrong(labels, numbers[DISC]) < 0.04
    assert np.array_equal(image, GREY)


@pytest.mark.parametrize("width", [1, 2, 3, 5])
def test_thin_lines_are_kept_to_the_pixel(width):
    truth = 1 + ((X + 0.3 * Y + 8 * np.sin(Y / 20)) % 23 < width)
    labels = segment_by_scribbles(truth + 0.1 * noise(), scribbled(truth))
    assert (labels != truth).sum() < 0.15 * (truth == 2).sum()


def test_dispersed_dots_are_kept():
    truth = 1 + (ndimage.distance_transform_edt(noise(seed=1) < 2.6) <= 2)
    labels = segment_by_scribbles(truth + 0.2 * noise(), scribbled(truth))
    assert (labels != truth).sum() < 0.25 * (truth == 2).sum()


def test_broad_regions_are_pooled_further_than_thin_ones_and_have_no_specks():
    lines = 1 + ((X + 8 * np.sin(Y / 9)) % 23 < 2)
    thin, broad = fit_textures(lines + 0.2 * noise(), scribbled(lines)), fit_textures(GREY, MARKS)
    assert thin.classifier.reach < broad.classifier.reach
    wrong = broad.predict(GREY) != DISC
    assert not wrong[np.abs(np.hypot(Y - 96, X - 96) - 60) > 8].any()


def test_one_class_may_hold_unlike_things():
    bands = 1 + X // 64
    marks, truth = np.array([0, 1, 2, 1])[scribbled(bands)], 1 + (bands == 2)
    assert share_wrong(segment_by_scribbles(bands + 0.3 * noise(), marks), truth) < 0.03


@pytest.mark.parametrize("count", [2, 3, 4, 13, 40])
@pytest.mark.parametrize("difference", ["mean", "variance", "grain"])
def test_a_difference_in_any_one_band_counts(count, difference):
    image = noise(192, 192, count)
    band = image[..., count - 1]
    coarse = ndimage.gaussian_filter(band, 1)
    other = {"mean": band + 1.5, "variance": 2.5 * band, "grain": coarse / coarse.std()}
    band[DISC == 2] = other[difference][DISC == 2]
    image[..., 0] *= 1000  # each band has its own units
    assert share_wrong(segment_by_scribbles(image, MARKS, channel_axis=-1), DISC) < 0.06


def test_the_bands_may_come_first():
    model = fit_textures(np.moveaxis(RGB, 2, 0), MARKS, channel_axis=0)
    last = fit_textures(RGB, MARKS, channel_axis=-1).predict(RGB)
    assert np.array_equal(model.predict(np.moveaxis(RGB, 2, 0)), last)


@pytest.mark.parametrize("mask", [X + Y < 300, X % 40 > 8, noise(seed=2) > -0.5])
def test_pixels_left_out_get_0_and_have_no_say(mask):
    labels = segment_by_scribbles(GREY, MARKS, mask=mask)
    assert np.array_equal(labels > 0, mask)
    assert share_wrong(labels, DISC * mask) < 0.04
    for image in np.where(mask, GREY, 255), np.where(mask, GREY, np.nan):
        assert np.array_equal(segment_by_scribbles(image, MARKS, mask=mask), labels)


def test_the_rim_of_a_mask_is_no_smooth_texture():
    mask, rough = np.hypot(Y - 90, X - 90) < 50, 128 + 36 * noise(seed=3)
    assert np.array_equal(fit_textures(GREY, MARKS).predict(rough, mask=mask), 2 * mask)


def test_classes_keep_their_numbers_in_images_of_any_size_and_mixture():
    model = fit_textures(GREY, MARKS)
    for shape in (40, 33), (301, 517):
        for number, deviation in (1, 12), (2, 36):
            assert (model.predict(128 + deviation * noise(*shape, seed=4)) == number).mean() > 0.99
    for shape in (1, 1), (1, 50), (50, 1), (3, 2):
        assert np.isin(model.predict(GREY[: shape[0], : shape[1]]), [1, 2]).all()
    assert not model.predict(np.full((20, 20), np.nan)).any()


def test_each_example_may_show_only_some_classes_or_have_no_scribbles():
    images = [np.full((64, 80), 128.0), 128 + 12 * noise(), 128 + 36 * noise(), GREY]
    marks = [5 * np.eye(64, 80, dtype=int), 1 * (MARKS > 0), 2 * (MARKS > 0), None]
    model = fit_textures(images, marks)
    assert model.classes.tolist() == [1, 2, 5]
    assert share_wrong(model.predict(GREY), DISC) < 0.06
    assert (model.predict(images[0]) == 5).all()


@pytest.mark.parametrize("image", [GREY, RGB])
def test_another_bit_depth_or_an_opaque_alpha_changes_nothing(image):
    model, opaque = fit_textures(image, MARKS), Image.fromarray(image).convert("RGBA")
    for copy in image / 255, image.astype(np.float32), image * np.uint16(257), opaque:
        assert np.array_equal(model.predict(copy), model.predict(image))


def test_confidence_is_low_at_borders_and_0_where_left_out():
    model, mask = fit_textures(GREY, MARKS), X > 9
    labels, confidence = model.predict(GREY, mask=mask, return_confidence=True)
    assert np.array_equal(labels, model.predict(GREY, mask=mask))
    assert confidence.dtype == np.float32 and not confidence[~mask].any()
    assert 0.499 < confidence[mask].min() and confidence.max() <= 1
    assert confidence[mask & (labels != DISC)].mean() < 0.7 < confidence[labels == DISC].mean()


def test_without_scribbles_textures_are_numbered_from_the_smoothest():
    def frame(gap, seed):
        truth = 1 + (np.abs(X - 96) > gap)
        return noise(seed=seed) * (3 * truth - 2), truth

    model = fit_textures([frame(50, 0)[0], frame(30, 1)[0]], n_textures=2)
    for image, truth in frame(70, 2), frame(20, 3), frame(-1, 4):
        assert share_wrong(model.predict(image), truth) < 0.06


def test_without_scribbles_one_image_gets_the_regions_of_segment_textures():
    for image, _, truth in mosaic_cases(4, 256):
        count = int(truth.max())
        labels = fit_textures(image, n_textures=count).predict(image)
        regions = texseg.segment_textures(image, count)
        assert adjusted_rand_score(regions.ravel(), labels.ravel()) > 0.9


def test_without_scribbles_an_example_may_be_flat_or_show_one_texture():
    model = fit_textures([0 * noise(), noise(), noise(seed=1) * (DISC - 1)], n_textures=2)
    assert share_wrong(model.predict(noise(seed=2) * (DISC - 1)), DISC) < 0.06


def test_labels_do_not_depend_on_the_run_the_threads_or_pickling():
    image, marks = np.tile(RGB, (4, 4, 1)), np.tile(MARKS, (4, 4))
    previous = texseg.set_threads(1)
    try:
        alone = fit_textures(image, marks).predict(image, return_confidence=True)
        texseg.set_threads(3)
        model = pickle.loads(pickle.dumps(fit_textures(image, marks)))
        assert np.array_equal(model.predict(image, return_confidence=True), alone)
    finally:
        texseg.set_threads(previous)


def test_memory_stays_under_40_bytes_a_pixel():
    image, marks = np.tile(RGB, (10, 10, 1)), np.tile(MARKS, (10, 10))
    segment_by_scribbles(RGB, MARKS)  # compiles
    tracemalloc.start()
    segment_by_scribbles(image, marks)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40 * marks.size


@pytest.mark.parametrize(
    ("images", "options", "message"),
    [
        (GREY, {"scribbles": MARKS[1:]}, r"scribbles has shape \(191, 192\)"),
        (RGB, {"scribbles": np.dstack([MARKS] * 3)}, "scribbles has shape"),
        (GREY, {"scribbles": MARKS > 0}, "only one class"),
        (GREY, {"scribbles": 0 * MARKS}, "mark 0 classes"),
        (GREY, {"scribbles": GREY}, "from 2 to 100 classes"),
        (GREY, {"scribbles": -MARKS}, "whole numbers"),
        (GREY, {"scribbles": MARKS / 2}, "whole numbers"),
        (GREY, {"scribbles": MARKS, "mask": MARKS == 0}, r"\[1, 2\] lie only on excluded"),
        (GREY, {"scribbles": MARKS, "mask": DISC == 1}, r"\[2\] lie only on excluded"),
        (GREY, {"scribbles": MARKS, "mask": DISC == 0}, "only excluded pixels"),
        (GREY, {}, "either scribbles or n_textures"),
        (GREY, {"scribbles": MARKS, "n_textures": 2}, "either scribbles or n_textures"),
        (GREY, {"n_textures": 1}, "from 2 to 100"),
        (0 * GREY, {"n_textures": 2}, "too small or flat"),
        (GREY[:2, :2], {"n_textures": 2}, "too small or flat"),
        ([], {"n_textures": 2}, "empty"),
        ([GREY, GREY], {"scribbles": [MARKS]}, "each of 2 images"),
        ([GREY, RGB], {"n_textures": 2}, "3 band.* model has 1"),
    ],
)
def test_fitting_names_what_is_wrong(images, options, message):
    with pytest.raises(ValueError, match=message):
        fit_textures(images, **options)


@pytest.mark.parametrize("image", [GREY, noise(192, 192, 4), noise(192, 192, 13)])
def test_an_image_with_other_bands_is_refused(image):
    with pytest.raises(ValueError, match="band.* the model has 3"):
        fit_textures(RGB, MARKS).predict(image)


def test_doubling_is_scipys_linear_zoom():
    coarse, fine = noise(2, 7, 9).astype(np.float32), np.ones((2, 10, 17), np.float32)
    add_doubled(coarse, 3, fine)
    zoomed = ndimage.zoom(coarse, (1, 2, 2), order=1, mode="nearest", grid_mode=True)
    np.testing.assert_allclose(fine, 1 + zoomed[:, 3:13, :17], atol=1e-5)


def test_sampled_cues_are_scipys_interpolation_and_agree_with_the_sums_over_planes():
    cues = find_cues(quantise(as_raster(RGB[:101, :77])), 4)
    sampled, centres = cues_at(cues, np.arange(cues.inside.size)), np.indices((51, 39)) + 0.5
    literal = [
        ndimage.map_coordinates(plane, centres / 2**i - 0.5, order=1, mode="nearest").ravel()
        for i, planes in enumerate(cues.planes)
        for plane in planes
    ]
    np.testing.assert_allclose(sampled.T, literal, atol=1e-5)
    weights = noise(3, len(literal)).astype(np.float32)
    sums = weighted_sums(cues, weights, np.float32([1, 2, 3])).reshape(3, -1)
    expected = weights @ sampled.T + [[1], [2], [3]]  # doubling again and again rounds corners
    assert np.abs(sums - expected).mean() < 0.05 * expected.std(axis=1).min()


def test_a_round_of_pooling_solves_its_equations_down_and_then_across():
    shares = noise(2, 9, 300).astype(np.float32)
    steps = [np.square(noise(*shape), dtype=np.float32) for shape in ((8, 300), (299, 9))]
    steps[0][4] = np.inf
    expected = shares.astype(float)
    for own in steps:
        differences = np.diff(np.eye(len(own) + 1), axis=0)
        for x, pulls in enumerate(16**2 / 2 * (0.5 / (0.5 + own.T)) ** 4):
            matrix = np.eye(len(own) + 1) + differences.T * pulls @ differences
            expected[:, :, x] = np.linalg.solve(matrix, expected[:, :, x].T).T
        expected = expected.swapaxes(1, 2)
    cues = Cues([None] * 4, None, None, None, None, steps)  # the widest windows span 8 cells
    np.testing.assert_allclose(pool(shares, cues, 0.5, 2, rounds=1), expected, atol=1e-4)
