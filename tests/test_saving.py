"""The files of a saved result."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image

import texseg
from texseg._core.image import Bands
from texseg.app import batch, saving

RELEASED = Path(__file__).parent / "saved_by_0.1.0"
UTM = [
    (33550, "d", 3, (10.0, 10.0, 0.0)),
    (33922, "d", 6, (0.0, 0.0, 0.0, 500_000.0, 5_100_000.0, 0.0)),
    (34735, "H", 16, (1, 1, 0, 3, 1024, 0, 1, 1, 1026, 34737, 10, 0, 3072, 0, 1, 32633)),
    (34737, "s", 0, " Zone 33N|"),
]


def saved(file):
    """Run a file, and return its image, its labels and its folder."""
    report = batch.run([file], file.parent, batch.Recipe("strokes", {"n_segments": 40}))
    report.check()
    return report.first.source.image, report.first.labels, file.parent / file.name.replace(".", "_")


def test_what_the_first_release_saved_opens_whole_and_the_table_keeps_its_columns(tmp_path):
    y, x = np.mgrid[:24, :32]
    image = np.dstack([8 * x, 10 * y, 200 * ((x + y) // 3 % 2)]).astype(np.uint8)
    image[:12, :16] = 90
    labels = np.int32([1, 2, 3, 70_001])[2 * (y // 12) + x // 16] * (y < 22)
    folder = saving.save(image, labels, tmp_path, "a.png")
    for file in (RELEASED / "labels.tif", folder / "labels.tif"):
        np.testing.assert_array_equal(texseg.read_image(file), labels, strict=True)
    old, new = pd.read_csv(RELEASED / "table.csv"), pd.read_csv(folder / "table.csv")
    assert old.shape == (4, 11)
    pd.testing.assert_frame_equal(new.iloc[:, :11], old, atol=0.01)
    assert np.array_equal(texseg.read_image(folder / "painting.png"), texseg.paint(image, labels))


def test_a_deep_painting_keeps_its_depth(tmp_path, photo):
    image = np.where(photo[..., 0] > 5, photo[..., 0] * 1e3 - 4e4, np.nan).astype(np.float32)
    tifffile.imwrite(tmp_path / "a.tif", image)
    _, labels, folder = saved(tmp_path / "a.tif")
    np.testing.assert_equal(texseg.read_image(folder / "painting.tif"), texseg.paint(image, labels))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("count", [1, 2, 3, 4, 13])
def test_bands_and_nodata_are_painted_as_they_came(tmp_path, photo, dtype, count):
    bands = np.dstack([np.roll(photo[..., n % 3], n, 0) | 1 for n in range(count)]).astype(dtype)
    bands[:30] = 0
    layout = {"photometric": "minisblack", "planarconfig": "contig" if count > 1 else None}
    tifffile.imwrite(
        tmp_path / "a.tif", bands.squeeze(), extratags=[(42113, "s", 0, "0")], **layout
    )
    image, labels, folder = saved(tmp_path / "a.tif")
    assert not labels[:30].any() and labels[30:].all()
    painting, expected = (
        texseg.read_image(*folder.glob("painting.[pt]*")),
        texseg.paint(image, labels),
    )
    if (count, dtype) == (1, np.uint8):  # a picture, so a PNG with alpha
        painting = np.ma.masked_where(painting[..., 3] == 0, painting[..., 0])
    assert np.array_equal(np.ma.getmaskarray(painting), np.ma.getmaskarray(image))
    assert np.array_equal(painting[30:], expected[30:])
    assert isinstance(painting.data, Bands) == isinstance(image.data, Bands)


def test_a_deep_painting_keeps_its_alpha(tmp_path, photo):
    rgba = np.dstack([photo, photo[..., 0] > 0]).astype(np.uint16) * np.uint16([9, 9, 9, 65535])
    rgba[:30] = 0
    tifffile.imwrite(tmp_path / "a.tif", rgba, photometric="rgb", extrasamples=["unassalpha"])
    _, labels, folder = saved(tmp_path / "a.tif")
    assert np.array_equal(texseg.read_image(folder / "painting.tif"), texseg.paint(rgba, labels))


@pytest.mark.parametrize(("byteorder", "turn"), [("<", 1), (">", 1), ("<", 4), ("<", 6)])
def test_labels_lie_on_a_geotiffs_scene(tmp_path, photo, byteorder, turn):
    scene = photo.astype(np.uint16) + 1
    scene[:20, :50] = 0
    tags = [*UTM, (274, "H", 1, turn), (42113, "s", 0, "0")]
    tifffile.imwrite(tmp_path / "a.tif", scene, byteorder=byteorder, extratags=tags)
    _, labels, folder = saved(tmp_path / "a.tif")
    assert np.array_equal(texseg.read_image(folder / "labels.tif"), labels)
    assert np.array_equal(tifffile.imread(folder / "labels.tif") == 0, scene[..., 0] == 0)
    for name in ("labels.tif", "painting.tif"):
        with tifffile.TiffFile(tmp_path / "a.tif") as old, tifffile.TiffFile(folder / name) as new:
            assert new.geotiff_metadata == old.geotiff_metadata
            assert new.geotiff_metadata["ProjectedCSTypeGeoKey"] == 32633


def test_small_values_keep_their_digits_in_the_table(tmp_path, photo):
    tifffile.imwrite(tmp_path / "a.tif", (photo[..., 0] + np.float32(1)) * np.float32(1e-9))
    image, labels, folder = saved(tmp_path / "a.tif")
    exact = pd.DataFrame(texseg.stroke_table(image, labels)).dropna(axis=1)
    error = (pd.read_csv(folder / "table.csv")[exact.columns] - exact).abs().max()
    assert (error <= exact.abs().max() / 1000).all()


def test_runs_at_the_same_time_get_a_folder_each(tmp_path, photo):
    labels = texseg.segment_strokes(photo, 20)
    with ThreadPoolExecutor(4) as pool:
        folders = set(pool.map(lambda _: saving.save(photo, labels, tmp_path, "a.png"), range(8)))
    assert len(folders) == 8 and folders == set(tmp_path.iterdir())
    assert all(Image.open(folder / "painting.png").size == (179, 151) for folder in folders)
