"""The sketchpad's part in the kernel. tests/test_browser_sketchpad.py draws on it with a mouse."""

import html

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image

import texseg
from replication import samples
from texseg.app import Sketchpad, pictures, run_batch

ERASER = 0


@pytest.fixture
def pad(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    image = np.hstack([samples.picture(name)[:180, :180] for name in ("water", "rocks")])
    Image.fromarray(image).save("a.png")
    return Sketchpad("a.png", output="out")


def send(pad, do, **more):
    pad.receive(pad.canvas, {"do": do, "picture": pad.canvas.state["picture"], **more})
    pad.update()


def draw(pad, pen, *points, width=3):
    send(pad, "draw", pen=pen, width=width, points=points)


def draw_both(pad):
    draw(pad, 3, (50, 25), (100, 150))
    draw(pad, 1, (250, 25), (300, 150))


def pasted(pad):
    """Save, and return the parameters that the sketchpad gives."""
    pad.saver.button.click()
    parameters = {}
    exec("\n".join(html.unescape(pad.saver.status.value).split("<br>")[1:]), {}, parameters)
    return parameters


def test_regions_follow_the_pen_the_eraser_and_undo(pad):
    assert not pad.canvas.state["can"]["undo"] and pad.saver.button.disabled
    draw(pad, 3, (50, 25), (100, 150))
    one_class = pad.marks.copy()
    assert pad.result is None and one_class[25, 50] == one_class[150, 100] == 3
    draw(pad, 1, (250, 25), (300, 150))
    assert pad.result.areas == pytest.approx({1: 180**2, 3: 180**2}, rel=0.1)
    both = pad.result.labels
    draw(pad, ERASER, (250, 25), (300, 150), width=12)
    assert pad.result is None and np.array_equal(pad.marks, one_class)
    send(pad, "clear")
    pad.chooser.path.value = "camera"
    for _ in range(3):
        send(pad, "undo")
    assert np.array_equal(pad.result.labels, both)


def test_the_thinnest_pen_marks_one_pixel_with_a_click(pad):
    draw(pad, 2, (359.9, 0.2), width=1)
    assert np.argwhere(pad.marks).tolist() == [[0, 359]]


@pytest.mark.parametrize("width", [1, 2, 3, 5, 8, 20])
def test_a_stroke_is_as_wide_as_its_brush(pad, width):
    draw(pad, 2, *[(x + 0.5, 90.4) for x in range(50, 100, 3)], width=width)
    assert set(np.count_nonzero(pad.marks[:, 55:95], axis=0)) == {width}


def test_a_stroke_meant_for_the_picture_before_is_dropped(pad):
    stroke = {"do": "draw", "picture": pad.sheet.key, "pen": 1, "width": 3, "points": [(9, 9)]}
    pad.load("camera")
    pad.receive(pad.canvas, stroke)
    assert not pad.marks.any()


def test_a_view_shows_the_images_own_pixels_and_scribbles_apart_from_regions(pad):
    draw_both(pad)
    box, size = [40, 20, 60, 30], [160, 80]
    bare = pad.view(box, size, False, False)[..., 0]
    assert np.array_equal(bare, pad.source.image[20:30, 40:60].repeat(8, 0).repeat(8, 1))
    inked = (pad.view(box, size, True, True)[..., :3] == pictures.CLASSES[2]).all(axis=2)
    assert np.array_equal(inked, pad.marks[20:30, 40:60].repeat(8, 0).repeat(8, 1) > 0)


def test_saved_scribbles_load_again_and_a_wrong_file_leaves_them(pad, tmp_path):
    draw_both(pad)
    marks, labels = pad.marks, pad.result.labels
    pad.saver.button.click()
    assert np.array_equal(texseg.read_image(tmp_path / "out/a_png/labels.tif"), labels)
    assert (tmp_path / "out/a_png/overlay.png").exists()
    send(pad, "clear")
    pad.importer.path.value = str(tmp_path / "out/a_scribbles.png")
    pad.importer.path.value = str(samples.DATA / "sand.png")
    assert "at the picture" in pad.notice.value
    assert np.array_equal(pad.marks, marks) and np.array_equal(pad.result.labels, labels)


def test_save_gives_parameters_that_name_what_it_wrote(pad, tmp_path):
    draw_both(pad)
    assert pasted(pad)["scribbles"] == str(tmp_path / "out/a_scribbles.png")
    draw(pad, 2, (9, 9), (9, 99))
    expected = {"example": tmp_path / "a.png", "scribbles": tmp_path / "out/a_scribbles-2.png"}
    assert pasted(pad) == {name: str(path) for name, path in expected.items()}


def test_an_image_without_a_file_is_saved_as_the_example_with_its_range(pad, tmp_path):
    image = pad.source.image * np.uint16(16)
    pad = Sketchpad(image, output="out", value_range=(0, 4095))
    draw_both(pad)
    parameters = pasted(pad)
    assert np.array_equal(tifffile.imread(parameters["example"]), image)
    assert run_batch(parameters["example"], **parameters).recipe.classes == [1, 3]
    assert pd.read_csv(tmp_path / "out/image/table.csv").L.min() > 30


def test_unsaved_strokes_outlast_the_sketchpad_until_they_are_saved(pad):
    draw_both(pad)
    again = Sketchpad("camera", output="out")
    assert "Strokes on a.png are not saved" in again.notice.value
    again.load("a.png")
    assert np.array_equal(again.marks, pad.marks) and "are back" in again.notice.value
    again.saver.button.click()
    later = Sketchpad("a.png")
    assert not later.marks.any() and not later.notice.value


def test_undo_drops_the_strokes_that_came_back(pad):
    draw_both(pad)
    send(Sketchpad("a.png"), "undo")
    assert not Sketchpad("a.png").marks.any()


def test_another_picture_of_the_same_name_gets_no_strokes(pad):
    draw_both(pad)
    Image.fromarray(pad.source.image[::-1]).save("a.png")
    assert not Sketchpad("a.png").marks.any()


def test_a_folder_that_keeps_no_draft_is_named_and_drawing_goes_on(pad, tmp_path):
    (tmp_path / ".ipynb_checkpoints").touch()
    draw_both(pad)
    assert pad.result and ".ipynb_checkpoints" in pad.notice.value
    assert pasted(pad)["scribbles"].endswith("a_scribbles.png")
