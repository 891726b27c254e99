"""A fitted model holds on the next image, or says that it does not; and more marks mend it."""

import warnings

import numpy as np
import pytest
import skimage.data
from scipy import ndimage

from benchmarks.scribbles import mosaic_cases, share_wrong, simulated_scribbles
from texseg import fit_textures, segment_textures

Y, X = np.indices((256, 256))


def noise(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape or X.shape)


def scribbled(truth, seed=0):
    return simulated_scribbles(truth, np.random.default_rng(seed))


def as_bytes(values):
    return values.round().clip(0, 255).astype(np.uint8)


def phases(seed):
    """Return three phases that differ mostly in tone, and their truth."""
    field = ndimage.gaussian_filter(noise(seed), 12)
    truth = 1 + np.digitize(field, np.quantile(field, [0.3, 0.6]))
    return as_bytes((50 + 35 * truth) * (1 + 0.08 * noise(seed + 100))), truth


@pytest.fixture(scope="module")
def model():
    image, truth = phases(0)
    return fit_textures(image, scribbled(truth))


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(("gain", "offset"), [(0.7, 0), (1.2, 0), (0.3, 0), (0.6, 100)])
def test_another_exposure_gets_the_same_labels(model, seed, gain, offset):
    image, truth = phases(seed)
    assert share_wrong(model.predict(as_bytes(gain * image + offset)), truth) < 0.03


def test_a_crop_of_one_class_is_not_taken_for_another_exposure(model):
    for number in 1, 2, 3:
        crop = as_bytes((50 + 35 * number) * (1 + 0.08 * noise(number, 96, 96)))
        assert (model.predict(crop) == number).all()


def test_calibrated_data_are_never_rescaled():
    image, truth = phases(0)
    calibrated = fit_textures(image, scribbled(truth), adapt=False)
    darker = calibrated.predict(image * (120 / 155), return_novelty=True)[0]
    assert (darker[truth == 3] == 2).mean() > 0.9
    assert calibrated.novelty(image / 255) > 2


def stained(seed, stain):
    """Return dark nuclei in streaky tissue, under a stain's gain in each colour."""
    nuclei = ndimage.distance_transform_edt(noise(seed) < 3.1) <= 6
    tissue = 1 + 0.5 * ndimage.gaussian_filter(noise(seed + 1), 2)[..., None]
    colours = np.where(nuclei[..., None], (120, 70, 150), (190, 130, 180))
    return as_bytes(colours * tissue * stain + 4 * noise(seed + 2, 256, 256, 3)), 1 + nuclei


@pytest.mark.parametrize("stain", [(1.2, 1.45, 1.2), (0.75, 0.6, 0.9), (1.25, 1, 0.8)])
def test_nuclei_are_found_under_another_stain(stain):
    images, truths = zip(*(stained(seed, 1 + seed / 300) for seed in (0, 10, 20)), strict=True)
    image, truth = stained(30, stain)
    labels = fit_textures(images, [scribbled(own) for own in truths]).predict(image)
    assert (labels != truth).sum() < 0.15 * (truth == 2).sum()


@pytest.mark.parametrize("radius", [15, 40, 90])
def test_an_empty_field_stays_empty_in_any_type(radius):
    truth = 1 + (np.hypot(Y - 128, X - 128) < radius)
    cell = as_bytes(np.where(truth == 2, 180 + 20 * noise(0), 8 + 2 * noise(1)))
    model, ground = fit_textures(cell, scribbled(truth)), as_bytes(8 + 2 * noise(2))
    for copy in ground, ground.astype(np.float32), ground * np.uint16(257), ground / 255:
        assert (model.predict(copy) == 1).all()


@pytest.mark.parametrize("factor", [1 / 255, 257, 1000, 1e-12])
def test_floats_in_other_units_keep_all_their_labels(factor):
    image, marks, _ = mosaic_cases(3, 192)[2]
    model = fit_textures(image * 1.0, marks)
    assert np.array_equal(model.predict(image * float(factor)), model.predict(image * 1.0))


def test_examples_may_differ_in_bit_depth():
    (first, truth), (second, other) = phases(0), phases(1)
    marks = [scribbled(truth), scribbled(other)]
    mixed = fit_textures([first, second * np.uint16(257)], marks)
    assert np.array_equal(mixed.predict(first), fit_textures([first, second], marks).predict(first))


@pytest.mark.parametrize("kind", ["black", "grey", "blurred", "foreign"])
def test_an_unlike_image_is_novel_and_gets_a_warning_and_little_confidence(model, kind):
    image = {
        "black": np.zeros(X.shape, np.uint8),
        "grey": np.full(X.shape, 120, np.uint8),
        "blurred": ndimage.gaussian_filter(phases(1)[0], 4),
        "foreign": skimage.data.gravel(),
    }[kind]
    with pytest.warns(UserWarning, match="unlike the examples") as caught:
        confidence = model.predict(image, return_confidence=True)[1]
    assert caught[0].filename == __file__ and model.novelty(image) > 2
    assert confidence.mean() < 0.7 < model.predict(phases(0)[0], return_confidence=True)[1].mean()


def test_a_like_image_has_a_novelty_near_1_and_no_warning(model):
    with warnings.catch_warnings(action="error"):
        for image in phases(0)[0], phases(1)[0], phases(2)[0] / 255:
            model.predict(image)
            assert 0.5 < model.novelty(image) < 1.5
            assert model.predict(image, return_novelty=True)[1] == model.novelty(image)
        assert model.predict(0 * image, return_novelty=True)[1] > 2


@pytest.mark.parametrize("mask", [X < 40, np.hypot(X - 200, Y - 60) < 30, noise(5) > -0.5])
def test_pixels_left_out_have_no_say_in_the_novelty(model, mask):
    image = phases(1)[0]
    assert model.novelty(image * mask, mask=mask) == model.novelty(image, mask=mask) < 2


def test_the_shares_of_the_classes_sum_to_1_and_agree_with_the_labels(model):
    image, mask = phases(1)[0][:201, :155], X[:201, :155] > 9
    shares = model.predict_proba(image, mask=mask)
    labels, confidence = model.predict(image, mask=mask, return_confidence=True)
    assert shares.shape == (201, 155, 3) and shares.dtype == np.float32 and shares.min() >= 0
    np.testing.assert_allclose(shares.sum(axis=2), mask, atol=1e-5)
    assert np.array_equal(model.classes[shares.argmax(axis=2)] * mask, labels)
    np.testing.assert_allclose(shares.max(axis=2), confidence, atol=1e-5)


@pytest.mark.parametrize("deviation", [5, 15])
@pytest.mark.parametrize(
    "radii", [(3, 5, 8, 12, 20, 30, 4, 16, 6), (6, 40, 10, 25, 35, 15, 8, 30, 20)]
)
@pytest.mark.parametrize("marked", [min, max])
def test_what_tone_alone_tells_is_found_at_any_size(marked, radii, deviation):
    distances = np.hypot(Y % 86 - 43, X % 86 - 43)
    radius = np.array(radii)[Y // 86 * 3 + X // 86]
    discs = distances <= radius
    marks = 2 * (discs & (radius == marked(radii)) & (distances < radius - 1) & (Y % 86 // 3 == 14))
    marks[85:88, 20:120] = 1
    image = 50 + 150 * discs + deviation * noise(0)
    for labels in (
        segment_textures(image, scribbles=marks),
        fit_textures(image, marks).predict(image),
    ):
        assert min((labels[discs & (radius == own)] == 2).mean() for own in radii) > 0.85
        assert (labels[~discs] == 1).mean() > 0.99


def test_a_grey_example_saved_as_rgb_takes_a_frame_with_a_red_scale_bar():
    (grey, truth), (other, other_truth) = phases(0), phases(1)
    example, frame = np.dstack([grey] * 3), np.dstack([other] * 3)
    frame[240:244, 10:60] = 255, 0, 0
    marks = scribbled(truth)
    for images, scribbles in [
        (example, marks),
        ([example, frame], [marks, None]),
        ([frame, example], [None, marks]),
    ]:
        assert share_wrong(fit_textures(images, scribbles).predict(frame), other_truth) < 0.03


def test_a_class_with_few_marks_does_not_vanish():
    image, truth = phases(0)
    marks = np.where(truth == 2, 0, truth) * (Y % 8 == 0)
    marks.flat[ndimage.distance_transform_edt(truth == 2).argmax() + np.arange(3)] = 2
    assert (fit_textures(image, marks).predict(image)[truth == 2] == 2).mean() > 0.8


def test_full_masks_do_no_worse_than_scribbles():
    def cracked(seed):
        truth = 1 + (np.abs(X - 128 - 40 * np.sin(Y / 30 + seed)) < 2)
        return 1.5 * ndimage.gaussian_filter(noise(seed), 1) - truth + 0.2 * noise(seed + 9), truth

    (*images, image), (*truths, truth) = zip(*map(cracked, range(4)), strict=True)
    few, full = (fit_textures(images, marks) for marks in (list(map(scribbled, truths)), truths))
    assert share_wrong(full.predict(image), truth) <= share_wrong(few.predict(image), truth)


@pytest.mark.parametrize("white", [True, 1, np.uint8(255)])
def test_a_mask_of_one_class_is_told_to_add_1(white):
    image, truth = phases(0)
    with pytest.raises(ValueError, match="add 1"):
        fit_textures(image, (truth == 2) * white)


def test_one_more_pixel_that_is_already_right_changes_little():
    rng = np.random.default_rng(0)
    for image, marks, truth in mosaic_cases(8, 256):
        labels, more = segment_textures(image, scribbles=marks), marks.copy()
        pixel = rng.choice(np.flatnonzero(labels == truth))
        more.flat[pixel] = truth.flat[pixel]
        assert (segment_textures(image, scribbles=more) != labels).mean() < 0.01


def test_a_stroke_mends_the_band_that_it_lies_in_and_leaves_the_rest():
    """The band looks like the ground on the left, and is set off from its own ground only."""
    band, right = np.abs(X - 190) < 8, X >= 128
    image = np.where(right & ~band, 160, 80) + 6 * noise(0)
    marks = np.zeros_like(X)
    marks[20:230:50, 20:100], marks[20:230:50, 215:250] = 1, 2
    assert (segment_textures(image, scribbles=marks)[band] == 1).mean() > 0.9
    marks[100:140, 189:192] = 2
    labels = segment_textures(image, scribbles=marks)
    assert (labels[band] == 2).mean() > 0.8 and (labels[~right] == 1).mean() > 0.99
