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
from texseg.app import batch, run_batch, saving, scribble_files
from texseg.app.headers import read_header
from texseg.app.results import Result, Source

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
    folder = saving.save(Result(Source("a.png", image), labels), tmp_path)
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
    result = Result(Source("a.png", photo), texseg.segment_strokes(photo, 20))
    with ThreadPoolExecutor(4) as pool:
        folders = set(pool.map(lambda _: saving.save(result, tmp_path), range(8)))
    assert len(folders) == 8 and folders == set(tmp_path.iterdir())
    assert all(Image.open(folder / "painting.png").size == (179, 151) for folder in folders)


def test_what_the_second_release_saved_opens_whole_and_the_summary_keeps_its_columns(tmp_path):
    old = RELEASED.with_name("saved_by_0.2.0")
    expected = np.zeros((48, 64), int)
    expected[5:40, 8:10], expected[5:40, 44:46], expected[5:40, 56] = 2, 5, 10
    (marks,), _ = scribble_files.read([old / "a_scribbles.png"], [expected])
    assert np.array_equal(marks, expected)
    labels, table = texseg.read_image(old / "labels.tif"), pd.read_csv(old / "table.csv")
    assert np.bincount(labels.ravel())[table.label].tolist() == table.area.tolist()
    run_batch(old / "a.png", tmp_path, example=old / "a.png", scribbles=old / "a_scribbles.png")
    for before, now in [("summary.csv", "summary.csv"), ("table.csv", "a_png/table.csv")]:
        columns = list(pd.read_csv(old / before))
        assert list(pd.read_csv(tmp_path / now))[: len(columns)] == columns


def test_the_overlay_tells_regions_of_one_grey_apart_and_shows_the_picture(tmp_path):
    image = np.random.default_rng(0).integers(60, 200, (50, 80)).astype(np.uint8)
    labels = np.int32([1, 2]).repeat(40) * np.ones((50, 1), np.int32)
    folder = saving.save(Result(Source("a.png", image), labels, classes=True), tmp_path)
    red, green, blue = np.moveaxis(texseg.read_image(folder / "overlay.png")[..., :3] * 1.0, 2, 0)
    assert (red - blue)[:, :39].min() > 50 and (blue - red)[:, 40:].min() > 50
    assert np.corrcoef(green[:, 40:].ravel(), image[:, 40:].ravel())[0, 1] > 0.99


@pytest.mark.parametrize(
    "factor", [np.float32(-1e6), np.float64(3), np.int32(70_000), np.int16(-9)]
)
def test_any_range_of_values_is_saved(tmp_path, photo, factor):
    tifffile.imwrite(tmp_path / "a.tif", photo[..., 0] * factor)
    image, labels, folder = saved(tmp_path / "a.tif")
    means = [image[labels == label].mean(dtype=float) for label in range(1, 41)]
    np.testing.assert_allclose(pd.read_csv(folder / "table.csv")["mean"], means, rtol=1e-4)


SIZES = {
    "cm": ({"resolution": (500, 250), "resolutionunit": "centimeter"}, 1 / 125_000, "cm^2"),
    "scan": ({"resolution": (300, 300), "resolutionunit": "inch"}, 1 / 90_000, "inch^2"),
    "screen": ({"resolution": (72, 72), "resolutionunit": "inch"}, 1, "px"),
    "none": ({}, 1, "px"),
    "fiji": ({"imagej": True, "resolution": (2, 4), "metadata": {"unit": "micron"}}, 1 / 8, "um^2"),
    "mu": ({"imagej": True, "resolution": (2, 2), "metadata": {"unit": r"\u00B5m"}}, 1 / 4, "um^2"),
    "Å": ({"imagej": True, "resolution": (2, 2), "metadata": {"unit": r"\u00C5"}}, 1 / 4, "Å^2"),
    "pixel": ({"imagej": True, "resolution": (1, 1), "metadata": {"unit": "pixel"}}, 1, "px"),
    "ome": ({"ome": True, "metadata": {"PhysicalSizeX": 0.65, "PhysicalSizeY": 2}}, 1.3, "um^2"),
    "utm": ({"extratags": UTM, "resolution": (300, 300)}, 100, "m^2"),
    "feet": (
        {"extratags": [*UTM[:2], (34735, "H", 12, (1, 1, 0, 2, 1024, 0, 1, 1, 3076, 0, 1, 9002))]},
        100,
        "ft^2",
    ),
}


@pytest.mark.parametrize("kind", SIZES)
def test_areas_are_in_the_files_units_and_the_labels_keep_the_size(tmp_path, photo, kind):
    options, area, unit = SIZES[kind]
    tifffile.imwrite(file := tmp_path / "a.tif", photo[..., 0], **options)
    run_batch(file, tmp_path, example=file, n_textures=2).check()
    (row,) = pd.read_csv(tmp_path / "summary.csv").itertuples()
    labels = texseg.read_image(tmp_path / "a_tif/labels.tif")
    assert row.unit == unit and row.area_2 == pytest.approx(area * np.sum(labels == 2))
    old, new = read_header(file), read_header(tmp_path / "a_tif/labels.tif")
    assert (new.unit, new.area) == (old.unit, pytest.approx(area))
    assert new.resolution == (old.resolution and pytest.approx(old.resolution))


def test_a_turned_picture_turns_its_pixel_size(tmp_path, photo):
    turn = [(274, "B", 1, 6)]  # a byte, as IrfanView saves it
    tifffile.imwrite(tmp_path / "a.tif", photo, resolution=(300, 600), extratags=turn)
    _, labels, folder = saved(tmp_path / "a.tif")
    with tifffile.TiffFile(folder / "labels.tif") as tiff:
        assert tiff.pages.first.resolution == (600, 300) and np.array_equal(tiff.asarray(), labels)


def geotiff_tags(file):
    with tifffile.TiffFile(file) as tiff:
        return {code: tiff.pages.first.tags.valueof(code) for code in (33550, 33922, 34264)}


@pytest.mark.parametrize(
    ("name", "side"),
    [("a.png", "a.pgw"), ("a.JPG", "a.JGW"), ("a.tif", "a.tfw"), ("a.bmp", "a.wld")],
)
def test_a_world_file_places_the_labels(tmp_path, photo, name, side):
    Image.fromarray(photo).save(tmp_path / name)
    (tmp_path / side).write_bytes(
        b"2\r\n0\r\n0\r\n-4\r\n1001\r\n4998\r\n"
    )  # of the first pixel's centre
    tags = geotiff_tags(saved(tmp_path / name)[2] / "labels.tif")
    assert tags == {33550: (2, 4, 0), 33922: (0, 0, 0, 1000, 5000, 0), 34264: None}


def test_a_world_file_may_turn_the_scene_and_a_broken_one_is_named(tmp_path, photo):
    Image.fromarray(photo).save(tmp_path / "a.png")
    (tmp_path / "a.pngw").write_text("3\n4\n4\n-3\n103.5\n200.5\n")
    labels = saved(tmp_path / "a.png")[2] / "labels.tif"
    assert geotiff_tags(labels)[34264] == (3, 4, 0, 100, 4, -3, 0, 200, 0, 0, 0, 0, 0, 0, 0, 1)
    assert read_header(labels).area == 25
    (tmp_path / "a.pngw").write_text("3\n4\n")
    with pytest.raises(ValueError, match="a.pngw is no world file"):
        saved(tmp_path / "a.png")


@pytest.mark.parametrize("holders", ["main", "overview", "both"])
def test_an_overview_that_comes_first_does_not_move_the_labels(tmp_path, photo, holders):
    coarse = [(33550, "d", 3, (20.0, 20.0, 0.0)), *UTM[1:]]
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tags = coarse * (holders != "main"), UTM * (holders != "overview")
        tiff.write(photo[:150:2, :178:2], subfiletype=1, extratags=tags[0], metadata=None)
        tiff.write(photo[:150, :178], extratags=tags[1], metadata=None)
    labels = saved(tmp_path / "a.tif")[2] / "labels.tif"
    assert geotiff_tags(labels) == {33550: UTM[0][3], 33922: UTM[1][3], 34264: None}
    assert read_header(labels)[:2] == ("m", 100)


@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True, "resolution": (2, 2), "metadata": {"unit": "um", "spacing": 3.5}},
        {
            "ome": True,
            "metadata": {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 3.5},
        },
    ],
    ids=["fiji", "ome"],
)
def test_a_stack_of_labels_keeps_the_distance_of_its_slices(tmp_path, photo, options):
    options["metadata"]["axes"] = "ZYX"
    tifffile.imwrite(tmp_path / "a.tif", np.moveaxis(photo, 2, 0)[:2], **options)
    with tifffile.TiffFile(saved(tmp_path / "a.tif")[2] / "labels.tif") as tiff:
        stated = [tiff.imagej_metadata[name] for name in ("slices", "unit", "spacing")]
        assert stated == [2, "um", 3.5] and tiff.pages.first.resolution == (2, 2)
