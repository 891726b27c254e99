import re
from xml.etree import ElementTree

import literal
import numpy as np
import pandas as pd
import pytest
from skimage.color import rgb2lab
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
