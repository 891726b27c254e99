"""Bands, masks and ranges on the way in, and what the segmenters make of them."""

import dask.array
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from skimage.data import camera

import texseg
from replication import samples, scores
from texseg._core.image import as_raster
from texseg._core.tones import quantise

practical = pytest.mark.parametrize("segment", [texseg.segment_textures, texseg.segment_strokes])


def test_a_nodata_marker_does_not_flatten_the_textures():
    image, truth = samples.mosaic(["sand", "rocks", "raffia"], "curved")
    image = image.astype(np.float32)
    clean = scores.accuracy(texseg.segment_textures(image), truth)
    image[:, :4] = -9999
    assert scores.accuracy(texseg.segment_textures(image)[:, 4:], truth[:, 4:]) > clean - 0.02 > 0.8


def test_a_hot_pixel_under_a_small_mask_does_not_flatten_the_strokes():
    image, disc = camera().astype(np.uint16), np.hypot(*np.indices((512, 512)) - 256) < 129

    def closeness():
        painting = texseg.paint(camera(), texseg.segment_strokes(image, mask=disc))
        return scores.psnr(camera()[disc], painting[disc])

    clean, image[256, 256] = closeness(), 65535
    assert closeness() > clean - 0.2 > 25


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("seed", range(4))
def test_sparse_objects_keep_their_parts(seed, sign):
    rng = np.random.default_rng(seed)
    radius = np.hypot(*np.indices((1024, 1024)) - rng.integers(100, 900, (2, 1, 1)))
    cell = np.select([radius <= 12, radius <= 22], [3100, 1100], 100)
    labels = texseg.segment_strokes(sign * rng.normal(cell, 5))
    painting = texseg.paint(cell, labels)
    assert painting[cell == 3100].mean() > 2900
    assert abs(painting[cell == 1100].mean() - 1100) < 100


@practical
def test_every_kind_of_mask_is_kept(segment, photo):
    image, mask = photo[..., 1], np.hypot(*np.indices(photo.shape[:2]) - 80) < 60
    expected, masked = segment(image, mask=mask), np.ma.array(image, mask=~mask)
    assert np.array_equal(expected > 0, mask)
    ones = np.ma.array(np.ones(mask.shape), mask=~mask)
    for form in (np.where(mask, 1, np.nan), ones, dask.array.from_array(mask), mask.tolist()):
        assert np.array_equal(segment(image, mask=form), expected)
    assert np.array_equal(segment(dask.array.from_array(masked, 50, asarray=False)), expected)


@pytest.mark.parametrize("factor", [np.uint8(1), np.uint16(257), 1 / 255])
def test_four_plain_channels_are_rgba_or_bands_or_are_refused(photo, factor):
    disc = np.hypot(*np.indices(photo.shape[:2]) - 80) < 60
    feathered, fade = gaussian_filter(255.0 * disc, 4), np.linspace(0, 255, 179) + 0 * disc
    for alpha in (255 + 0 * disc, 255 * disc, feathered):
        image = np.dstack([photo, alpha.round().astype(np.uint8)])
        bands, valid, _ = as_raster(image * factor)
        assert bands.shape[2] == 3
        assert np.all((image[..., -1] > 0) == (True if valid is None else valid))
    for data in (camera()[:151, 200:379] // 2, photo[::-1, :, 0] // 2 * disc):
        bands, valid, is_rgb = as_raster(np.dstack([photo, data]) * factor)
        assert (bands.shape[2], valid, is_rgb) == (4, None, False)
    for last in (40 + 90 * disc, 128 * disc, fade, 0 * disc, spot(disc.shape)):
        with pytest.raises(ValueError, match="channel_axis"):
            as_raster(np.dstack([photo, np.uint8(last)]) * factor)


def spot(shape):
    """A smooth spot, saturated in the middle and 0 over most of the image."""
    return np.uint8(np.minimum(400 * np.exp(-(np.hypot(*np.indices(shape) - 70) ** 2) / 400), 255))


@practical
def test_two_channels_are_always_two_bands(segment, photo):
    grey = photo[..., 0]
    for second in (0 * grey, spot(grey.shape), np.uint8(255) * (grey > 99), 255 + 0 * grey):
        labels = segment(np.dstack([grey, second]))
        assert labels.all()
        assert np.array_equal(labels, segment(np.dstack([grey, second]), channel_axis=-1))


@pytest.mark.parametrize("shape", [(24_000, 24_000), (24_000, 24_000, 3), (300, 2048, 2048)])
def test_a_lazy_array_is_refused_by_its_shape(shape):
    def fail(_):
        raise AssertionError("computed")

    image = dask.array.zeros(shape).map_blocks(fail, meta=np.zeros((0,) * len(shape)))
    methods = texseg.segment_textures, texseg.segment_strokes, texseg.papers.variance_kmeans
    for call in (*methods, texseg.papers.directional_kmeans):
        with pytest.raises(ValueError, match="500 megapixels|stack"):
            call(image)
    for call in (texseg.paint, texseg.paint_svg, texseg.stroke_table, texseg.texture_table):
        with pytest.raises(ValueError, match="500 megapixels|stack"):
            call(image, image)
    with pytest.raises(ValueError, match="mask has shape"):
        texseg.segment_strokes(np.zeros((9, 9)), mask=image)


def test_two_radar_channels_lose_no_pixel():
    speckle = np.random.default_rng(0).exponential([0.2, 0.03], (90, 120, 2))
    for image in (speckle, 10 * np.log10(speckle), (speckle * 100).astype(np.uint16)):
        assert texseg.segment_strokes(image).all()
        assert texseg.segment_textures(image).all()


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_channel_axis_makes_every_channel_a_band(photo, axis):
    rgba = np.dstack([photo, np.uint8(255) * (photo[..., 0] > 99)])
    bands, valid, is_rgb = as_raster(np.moveaxis(rgba, 2, axis), None, axis)
    assert np.array_equal(bands, rgba) and valid is None and not is_rgb


@pytest.mark.parametrize(("shape", "axis"), [((9, 9), -1), ((9, 9, 2), 3), ((9, 9, 2), "last")])
def test_a_wrong_channel_axis_is_refused(shape, axis):
    with pytest.raises(ValueError, match="channel_axis"):
        texseg.segment_strokes(np.zeros(shape), channel_axis=axis)


def test_each_band_has_its_own_units(photo):
    bands = np.dstack([photo, photo[::-1]])
    expected = quantise(as_raster(bands))
    found = quantise(as_raster(bands * np.logspace(-9, 6, 6) + [0, 0, -5, 0, 1e6, 0]))
    for band in range(6):
        tones = [image.tones[band, image.codes[..., band]] for image in (found, expected)]
        np.testing.assert_allclose(*tones, atol=1e-3)


def test_a_tone_depends_on_the_range_alone():
    image = np.random.default_rng(0).integers(0, 65536, (800, 800), np.uint16)
    whole, tile = (quantise(as_raster(part), [(900, 1200)]) for part in (image, image[:40]))
    assert np.array_equal(whole.tones[0, whole.codes[:40]], tile.tones[0, tile.codes])
    assert (np.diff(tile.tones[0, tile.codes].ravel()[image[:40].argsort(axis=None)]) >= 0).all()
