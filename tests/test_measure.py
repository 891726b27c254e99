import re
from functools import partial
from xml.etree import ElementTree

import dask.array
import literal
import numpy as np
import pandas as pd
import pytest
from skimage.color import rgb2lab
from skimage.data import brick, camera
from skimage.measure import regionprops_table

import texseg
from texseg import papers


@pytest.fixture(scope="module")
def labels(photo):
    """Scattered segments with holes, gaps in their numbers, and some pixels left out."""
    scattered = papers.directional_kmeans(photo, k1=0, k2=0)
    return np.where(scattered % 7 == 0, 0, scattered * 3)


def test_table_equals_regionprops(photo, labels):
    table = pd.DataFrame(texseg.stroke_table(photo, labels))
    theirs = regionprops_table(
        labels, rgb2lab(photo), ["label", "centroid", "area", "intensity_mean"]
    )
    np.testing.assert_allclose(table.iloc[:, :7], pd.DataFrame(theirs), atol=2e-3)


def test_texture_factors_equal_the_literal_ones(photo, labels):
    table = pd.DataFrame(texseg.stroke_table(photo, labels, k1=6, k2=0.9))
    lab = papers.cielab(photo)
    bins = papers.direction_bins(lab[0])
    expected = [literal.characteristics(lab, bins, labels == j, 6, 0.9)[5:] for j in table.label]
    np.testing.assert_allclose(table[["direction", "directionality", "strength"]], expected)


def test_degrees_run_anticlockwise_from_level():
    y, x = np.indices((40, 40))
    for ramp, degrees in [(y, 0), (x + y, 45), (x, 90), (x - y, 135), (0 * x, np.nan)]:
        table = texseg.stroke_table(0.5 + 0.3 * np.sin(ramp / 2), np.ones((40, 40), int))
        np.testing.assert_equal(table["degrees"], [degrees])


def test_labels_may_be_huge(photo, labels):
    assert np.array_equal(
        texseg.paint(photo, labels.astype(np.int64) << 40), texseg.paint(photo, labels)
    )


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int16, np.float32, np.float64, bool])
@pytest.mark.parametrize("channels", [0, slice(0, 1), slice(None)])
def test_paint_keeps_shape_and_type(photo, labels, dtype, channels):
    image = np.asfortranarray(
        photo[..., channels] > 128 if dtype is bool else photo[..., channels], dtype
    )
    painting = texseg.paint(image, labels)
    assert (painting.shape, painting.dtype) == (image.shape, image.dtype)
    assert np.array_equal(painting[labels == 0], image[labels == 0])
    for j in (3, 150):
        assert (
            abs(painting[labels == j] - image[labels == j].mean(axis=0, dtype=float)).max() <= 0.5
        )


def test_nan_counts_in_no_mean():
    painting = texseg.paint(np.array([[1, np.nan, 3]]), np.ones((1, 3), int))
    np.testing.assert_equal(painting, [[2, np.nan, 2]])


@pytest.mark.parametrize("wrong", [np.ones((3, 3), int), np.ones((4, 4)), -np.ones((4, 4), int)])
def test_wrong_labels_are_refused(wrong):
    with pytest.raises(ValueError, match="labels .*give"):
        texseg.paint(np.zeros((4, 4)), wrong)


def filled(path, shape):
    """Fill a path of level and upright steps by the even-odd rule."""
    inside, x, y = np.zeros(shape, bool), 0, 0
    for command, first, second in re.findall(r"([MHV])(\d+) ?(\d*)", path):
        if command == "V":
            inside[min(y, int(first)) : max(y, int(first)), x:] ^= True
            y = int(first)
        else:
            x, y = int(first), int(second or y)
    return inside


def test_svg_has_one_exact_path_a_segment(photo, labels):
    paths, painting = (
        ElementTree.fromstring(texseg.paint_svg(photo, labels)),
        texseg.paint(photo, labels),
    )
    for path, name in zip(paths, np.unique(labels)[1:], strict=True):
        assert np.array_equal(filled(path.get("d"), labels.shape), labels == name)
        assert path.get("fill") == "#" + painting[labels == name][0].tobytes().hex()


def test_no_segments_give_empty_results(photo):
    nothing = np.zeros(photo.shape[:2], int)
    assert pd.DataFrame(texseg.stroke_table(photo, nothing)).empty
    assert np.array_equal(texseg.paint(photo, nothing), photo)
    assert "<path" not in texseg.paint_svg(photo, nothing)


@pytest.mark.parametrize("seed", range(8))
def test_svg_is_exact_where_segments_touch_at_corners(seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, 2 + seed, rng.integers(1, 30, 2))
    for path in ElementTree.fromstring(texseg.paint_svg(labels, labels)):
        assert np.array_equal(
            filled(path.get("d"), labels.shape), labels == int(path.get("id")[1:])
        )


def test_svg_draws_each_hole_once():
    labels = np.ones((401, 401), int)
    labels[1::2, 1::2] = 2
    ground, holes = (
        path.get("d") for path in ElementTree.fromstring(texseg.paint_svg(labels, labels))
    )
    assert (ground.count("M"), holes.count("M"), holes.count("H")) == (40_001, 40_000, 80_000)


def fills(image, labels, **options):
    """The colour of each path, (count, 3)."""
    paths = ElementTree.fromstring(texseg.paint_svg(image, labels, **options))
    return np.array([list(bytes.fromhex(path.get("fill")[1:])) for path in paths])


def squares(shape, side=16):
    y, x = np.indices(shape[:2]) // side
    return y * shape[1] + x + 1


@pytest.mark.parametrize("value", [200.0, np.float32(200), 200, 200 / 255, np.uint16(200 * 257)])
def test_a_flat_image_has_the_colour_of_its_bytes(value):
    image, one = np.full((8, 8), value), np.ones((8, 8), int)
    np.testing.assert_allclose(texseg.stroke_table(image, one)["L"], 80.6, atol=0.01)
    assert fills(image, one).tolist() == [[200] * 3]


@pytest.mark.parametrize("factor", [np.uint16(257), WIDE := 257.0, 1.0, 1 / 255])
def test_a_dark_crop_has_the_colour_that_it_has_in_the_whole(factor):
    image, box = camera() * factor, np.s_[326:348, 76:98]
    labels = np.zeros(image.shape, int)
    labels[box] = 1
    assert camera()[box].max() < 16
    table = partial(texseg.stroke_table, value_range=(0, 65535) if factor is WIDE else None)
    crop, whole = table(image[box], labels[box]), table(image, labels)
    assert crop["L"] == whole["L"] == texseg.stroke_table(camera(), labels)["L"]
    assert fills(image[box], labels[box]).tolist() == fills(camera(), labels).tolist()


@pytest.mark.parametrize("dtype", [np.uint16, np.int16, np.float32, np.int32])
@pytest.mark.parametrize("hot", [4096, 32767])
def test_one_hot_pixel_changes_no_other_segment(dtype, hot):
    clean = (camera() / 255 * 4095).astype(dtype)
    image, labels = clean.copy(), squares(clean.shape)
    image[0, 0] = hot
    for stated in [None] * (clean.itemsize == 2) + [(0, 4095)]:
        found, expected = (
            texseg.stroke_table(i, labels, value_range=stated) for i in (image, clean)
        )
        np.testing.assert_equal(found["L"][1:], expected["L"][1:])
    np.testing.assert_allclose(expected["L"], texseg.stroke_table(camera(), labels)["L"], atol=0.05)
    assert abs(fills(image, labels) - fills(camera(), labels))[1:].max() <= 1
    assert np.array_equal(papers.cielab(image)[:, 1:], papers.cielab(clean)[:, 1:])


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int8, np.int16])
def test_a_row_depends_on_no_distant_pixel(dtype):
    rng, labels = np.random.default_rng(0), np.pad(np.ones((9, 9), int), (0, 40))
    image = rng.integers(0, 100, labels.shape).astype(dtype)
    before = texseg.stroke_table(image, labels)
    image[12:] = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, image[12:].shape)
    np.testing.assert_equal(texseg.stroke_table(image, labels), before)


@pytest.mark.parametrize(
    ("black", "white", "dtype"),
    [(100, 480, "u2"), (0, 40, "u2"), (60_000, 60_900, "u2"), (0, 0.02, "f4"), (-25, -5, "f4")],
)
def test_the_svg_of_faint_data_is_readable(black, white, dtype):
    image, labels = (black + camera() / 255 * (white - black)).astype(dtype), squares((512, 512))
    assert abs(fills(image, labels) - fills(camera(), labels)).max() < 12


def test_a_row_of_floats_stays_or_the_range_is_asked_for():
    image, halves = brick() / 255, 1 + (np.indices((512, 512))[1] >= 256)
    labels = halves * (abs(np.arange(512) - 256) > 1)
    before = pd.DataFrame(texseg.stroke_table(image, labels)).loc[0]
    for factor in (0, 0.01, 1.2):
        changed = texseg.stroke_table(np.where(halves == 2, factor * image, image), labels)
        pd.testing.assert_series_equal(pd.DataFrame(changed).loc[0], before)
    for factor in (2, 255, 1e4, -1):
        with pytest.raises(ValueError, match="value_range"):
            texseg.stroke_table(np.where(halves == 2, factor * image, image), labels)
    with pytest.raises(ValueError, match="value_range"):
        texseg.stroke_table(brick().astype(int) * 16, labels)


@pytest.mark.parametrize(
    "factor", [*np.uint16([1, 4, 16, 30, 40, 64, 257]), np.int16(16), 1 / 4080, 1e-6], ids=repr
)
def test_the_direction_is_found_whatever_white_is(factor):
    one = np.ones((512, 512), int)
    table, expected = texseg.stroke_table(brick() * factor, one), texseg.stroke_table(brick(), one)
    assert table["degrees"] == expected["degrees"] == 90
    assert table["directionality"] == pytest.approx(expected["directionality"], abs=0.2)


@pytest.mark.parametrize("factor", [np.uint16(257), np.float32(1 / 255), 1.0])
def test_an_8_bit_picture_has_one_table_in_any_type(factor):
    image, labels = camera() // 4, squares((512, 512))
    found, expected = (
        pd.DataFrame(texseg.stroke_table(i, labels)) for i in (image * factor, image)
    )
    pd.testing.assert_frame_equal(found.iloc[:, :11], expected.iloc[:, :11])


def test_a_range_can_be_stated_for_each_band(photo, labels):
    image, ranges = photo * [1, 10, 0.1] - [0, 0, 7], [(0, 255), (0, 2550), (-7, 18.5)]
    found = pd.DataFrame(texseg.stroke_table(image, labels, value_range=ranges))
    expected = pd.DataFrame(texseg.stroke_table(photo, labels))
    pd.testing.assert_frame_equal(found.iloc[:, :11], expected.iloc[:, :11])
    assert np.array_equal(fills(image, labels, value_range=ranges), fills(photo, labels))
    assert fills(np.uint8([[51]]), [[1]], value_range=[(0, 51)]).tolist() == [[255] * 3]


@pytest.mark.parametrize("measure", [texseg.stroke_table, texseg.paint_svg])
@pytest.mark.parametrize("wrong", [4095, (5, 5), (9, 0), (0, np.inf), [(0, 1)] * 2, "wide"])
def test_wrong_ranges_are_refused(measure, photo, labels, wrong):
    with pytest.raises(ValueError, match="value_range=.*give"):
        measure(photo, labels, value_range=wrong)


@pytest.mark.parametrize("count", [1, 2, 3, 4, 13, 200])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_every_band_is_measured_and_painted(count, axis):
    bands = np.random.default_rng(0).normal(size=(20, 30, count)) * np.logspace(-3, 6, count)
    image, labels = np.moveaxis(bands, 2, axis), squares(bands.shape)
    table = pd.DataFrame(texseg.stroke_table(image, labels, channel_axis=axis, value_range=(0, 1)))
    means = np.array([bands[labels == label].mean(axis=0) for label in table.label])
    np.testing.assert_allclose(table.iloc[:, 11:], means)
    assert table.columns[-1] == ("mean" if count == 1 else f"band{count - 1}_mean")
    painting = np.moveaxis(texseg.paint(image, labels, channel_axis=axis), axis, 2)
    np.testing.assert_allclose(painting, means[np.searchsorted(table.label, labels)])
    assert len(fills(image, labels, channel_axis=axis)) == len(table)


@pytest.mark.parametrize(("count", "band"), [(2, 0), (2, 1), (4, 3), (13, 6), (13, 12)])
def test_any_one_band_shows_in_the_colour(count, band):
    image, labels = np.full((32, 64, count), 90, np.uint8), squares((32, 64), 32)
    image[:, 32:, band] = 170 + 80 * np.sin(np.arange(32)[:, None] / 2)
    left, right = fills(image, labels, channel_axis=-1)
    assert abs(left - right).max() > 8
    assert np.diff(texseg.stroke_table(image, labels, channel_axis=-1)["L"]) > 0.3


def test_the_columns_of_rgb_do_not_depend_on_its_colours(photo, labels):
    for image in (photo, photo[..., [0, 0, 0]], np.dstack([photo, 255 + 0 * photo[..., 0]])):
        assert list(texseg.stroke_table(image, labels))[11:] == [
            "red_mean",
            "green_mean",
            "blue_mean",
        ]


def test_masks_are_kept():
    image, one = np.ma.masked_equal([[1, -9999, 3]], -9999), np.ones((1, 3), int)
    for form in (image, dask.array.from_array(image, asarray=False)):
        assert texseg.paint(form, one).tolist() == [[2, None, 2]]
        assert texseg.stroke_table(form, one)["mean"] == 2
    texseg.paint(image, one)[0, 0] = np.ma.masked
    assert image.tolist() == [[1, None, 3]]
    assert texseg.paint([[1, 8, 3]], np.ma.array(one, mask=image.mask)).tolist() == [[2, 8, 2]]


@pytest.mark.parametrize("factor", [np.uint8(1), np.uint16(257), 1 / 255])
def test_alpha_becomes_opacity(factor):
    image = np.full((4, 12, 4), 255, np.uint8)
    image[..., 3] = np.repeat([0, 51, 255], 4)
    paths = ElementTree.fromstring(texseg.paint_svg(image * factor, squares((4, 12), 4)))
    assert [path.get("fill-opacity") for path in paths] == ["0.200", None]
