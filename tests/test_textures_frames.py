"""`segment_textures` under frames, turns, bands and `scale`."""

import numpy as np
import pytest

from replication import samples
from replication.mosaics import compose
from replication.scores import accuracy
from texseg import segment_textures

Y, X = np.indices((256, 256))
HALVES = 1 + (X + Y // 4 > 150)


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


@pytest.fixture(scope="module")
def mosaic():
    return samples.mosaic(["raffia", "grass", "water", "sand"], "slanted", 256)


@pytest.mark.parametrize("mode", ["constant", "edge"])
@pytest.mark.parametrize("pad", [20, 50, 51, 64, 700])
def test_a_frame_leaves_the_inside_alone(mosaic, pad, mode):
    image, truth = mosaic
    labels = segment_textures(np.pad(image, pad, mode))
    assert accuracy(labels[pad:-pad, pad:-pad], truth) > 0.93


def test_one_far_pixel_changes_nothing(mosaic):
    image, truth = mosaic
    canvas = np.full((2048, 2048), np.nan)
    canvas[:256, :256], canvas[-1, -1] = image, image[0, 0]
    labels = segment_textures(canvas)
    assert labels.max() == 4 and labels[-1, -1] > 0
    assert accuracy(labels[:256, :256], truth) > 0.95


def test_a_marker_for_no_data_does_not_flatten_the_rest(mosaic):
    image, truth = mosaic[0].astype(np.float32), mosaic[1]
    image[:, :4] = -9999
    assert accuracy(segment_textures(image)[:, 4:], truth[:, 4:]) > 0.93


@pytest.mark.parametrize("width", [400, 6000])
def test_a_long_strip(width):
    truth = 1 + np.indices((200, width))[0] // 100
    labels = segment_textures(compose([samples.texture("grass"), samples.texture("water")], truth))
    assert accuracy(labels, truth) > 0.95


@pytest.mark.parametrize("grain", [0, 0.05])
@pytest.mark.parametrize("width", [0.1, 0.175, 0.5])
def test_a_white_disc_on_black(width, grain):
    disc = np.hypot(*(np.indices((512, 512)) - 200)) < 256 * width
    labels = segment_textures(disc + grain * noise(512, 512))
    assert labels.max() == 2
    assert np.mean((labels == labels[200, 200]) != disc) < 0.1 * disc.mean()


def test_photographs_keep_their_regions_when_cut_or_turned():
    changes = (lambda a: a[1:, 1:]), np.fliplr, np.flipud, (lambda a: a.swapaxes(0, 1))
    same = []
    for image in map(samples.photograph, samples.PHOTOGRAPHS):
        labels = segment_textures(image)
        same += [accuracy(segment_textures(change(image)), change(labels)) for change in changes]
    assert np.mean(same) > 0.85


def test_scale_finds_small_regions_in_a_large_image():
    y, x = np.indices((1536, 1536))
    spots = np.hypot(y % 384 - 150, x % 384 - 200) < 24
    labels = segment_textures(noise(1536, 1536) * (1 + 3 * spots), scale=40)
    assert labels.max() == 2
    assert np.mean((labels != labels[0, 0]) != spots) < 0.3 * spots.mean()


@pytest.mark.parametrize("scale", [0, 3, -5, np.nan, "wide"])
def test_an_impossible_scale_is_refused(scale):
    with pytest.raises(ValueError, match="scale"):
        segment_textures(noise(64, 64), scale=scale)


@pytest.mark.parametrize("difference", ["mean", "variance", "direction"])
@pytest.mark.parametrize(("bands", "band"), [(2, 1), (3, 0), (4, 3), (13, 7), (60, 59)])
def test_a_difference_in_any_one_band_counts(bands, band, difference):
    image, second = 1000 * noise(256, 256, bands), HALVES - 1
    plane = image[..., band] / 1e6
    image[..., band] = {
        "mean": plane + 0.002 * second,
        "variance": plane * (1 + 2 * second),
        "direction": plane + 0.002 * np.sin(np.where(second, X, Y)),
    }[difference]
    labels = segment_textures(image, channel_axis=-1)
    assert labels.max() == 2 and accuracy(labels, HALVES) > 0.97


def test_a_band_is_not_drowned_by_many_that_agree():
    image = noise(13, 256, 256) + 6 * HALVES
    image[5] = noise(256, 256).T * (1 + 2 * (Y > 128))
    assert accuracy(segment_textures(image, channel_axis=0), HALVES + 2 * (Y > 128)) > 0.96


@pytest.mark.parametrize("bands", [2, 5, 40])
def test_bands_of_noise_are_one_texture(bands):
    assert (segment_textures(noise(200, 200, bands), channel_axis=-1) == 1).all()


@pytest.mark.parametrize("setting", [{"n_textures": 2}, {"scale": 20}])
def test_scribbles_take_no_other_setting(setting):
    with pytest.raises(ValueError, match="Scribbles"):
        segment_textures(noise(256, 256), scribbles=HALVES, **setting)


@pytest.mark.parametrize("scale", [None, 100])
def test_two_flat_halves(scale):
    halves = np.indices((300, 500))[1] > 170
    assert accuracy(segment_textures(halves, scale=scale), halves + 1) == 1
