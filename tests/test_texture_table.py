"""The texture features of each label."""

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage

from texseg import texture_table

Y, X = np.indices((127, 161))
HALVES = np.where(X < 80, 3, 900)
NOISE = np.random.default_rng(0).normal(size=X.shape)


def test_rows_are_the_labels_and_plain_columns_are_scipys():
    labels = HALVES * (Y > 9)
    table = pd.DataFrame(texture_table(NOISE, labels))
    assert table.label.tolist() == [3, 900] and table.area.tolist() == [117 * 80, 117 * 81]
    np.testing.assert_allclose(table["mean"], ndimage.mean(NOISE, labels, [3, 900]))
    np.testing.assert_allclose(table["std"], [NOISE[labels == n].std() for n in (3, 900)])


@pytest.mark.parametrize("wavelength", [4, 8, 16, 32])
@pytest.mark.parametrize("degrees", [10, 45, 90, 120])
def test_stripes_show_their_wavelength_and_angle(wavelength, degrees):
    across = X * np.sin(np.radians(degrees)) + Y * np.cos(np.radians(degrees))
    table = texture_table(np.sin(2 * np.pi * across / wavelength), np.ones_like(X))
    assert max([4, 8, 16, 32], key=lambda n: table[f"energy_{n}px"][0]) == wavelength
    assert table[f"degrees_{wavelength}px"][0] == pytest.approx(degrees, abs=5)
    assert table[f"directionality_{wavelength}px"][0] > 0.4


def test_energy_is_in_the_images_units_and_skew_tells_bright_specks_from_dark():
    table = texture_table(1e4 + NOISE * np.where(X < 80, 1, 3), HALVES)
    assert table["energy_4px"][1] / table["energy_4px"][0] == pytest.approx(3, rel=0.1)
    assert table["directionality_4px"].max() < 0.1
    skews = texture_table((NOISE > 2) * np.where(X < 80, 1, -1), HALVES)["skew_4px"]
    assert skews[0] > 0.5 and skews[1] < -0.5


def test_each_band_has_the_columns_of_a_grey_image():
    grey, image = texture_table(NOISE, HALVES), np.dstack([2 * NOISE, NOISE, -NOISE])
    for prefix, axis in ("green_", None), ("band1_", -1):
        table = texture_table(image, HALVES, channel_axis=axis)
        assert len(table) - 2 == 3 * (len(grey) - 2)
        assert all(np.array_equal(table[prefix + name], grey[name]) for name in list(grey)[2:])


def test_pixels_left_out_count_nowhere():
    whole = texture_table(100 + NOISE, HALVES)
    table = texture_table(np.where((Y < 64) & (X < 80), 100 + NOISE, np.nan), HALVES)
    assert table["label"].tolist() == [3] and table["area"].tolist() == [64 * 80]
    assert table["energy_4px"][0] == pytest.approx(whole["energy_4px"][0], rel=0.1)


@pytest.mark.parametrize("labels", [HALVES, 0 * HALVES, 1 + X + 161 * Y])
def test_flat_images_single_pixels_and_no_labels_give_finite_columns(labels):
    table = pd.DataFrame(texture_table(np.ones(X.shape, np.uint8), labels))
    assert len(table) == len(np.unique(labels[labels > 0])) and np.isfinite(table).all(axis=None)


def test_labels_of_another_shape_are_refused():
    with pytest.raises(ValueError, match="labels has shape"):
        texture_table(NOISE, HALVES.T)


def test_the_shape_decides_the_columns():
    white, coloured = np.full((*X.shape, 3), 255), np.dstack([X, Y, NOISE])
    assert list(texture_table(white, HALVES)) == list(texture_table(coloured, HALVES))
