"""The sketchpad's callbacks. tests/test_browser.py draws on it with a mouse."""

import numpy as np
import pytest
from PIL import Image

import texseg
from replication import samples
from texseg.app.results import Source
from texseg.app.sketchpad import ERASER, Sketchpad


@pytest.fixture
def pad(tmp_path):
    image = np.hstack([samples.picture(name)[:180, :180] for name in ("water", "rocks")])
    Image.fromarray(image).save(tmp_path / "a.png")
    return Sketchpad(Source(tmp_path / "a.png"), None, str(tmp_path / "out"))


def draw(pad, number, *points):
    next(pen for pen in pad.pens.children if pen.number == number).click()
    pad.press(*points[0])
    for point in points[1:]:
        pad.drag(*point)
    pad.release(*points[-1])


def test_regions_follow_the_pen_the_eraser_and_undo(pad):
    assert pad.undo.disabled and pad.saver.button.disabled
    draw(pad, 3, (100, 50), (200, 300))
    one_class = pad.marks.copy()
    assert pad.result is None and one_class[25, 50] == one_class[150, 100] == 3
    draw(pad, 1, (500, 50), (600, 300))
    assert pad.result.shares() == pytest.approx({1: 0.5, 3: 0.5}, abs=0.05)
    both = pad.result.labels
    pad.brush.value = 30
    draw(pad, ERASER, (500, 50), (600, 300))
    assert pad.result is None and np.array_equal(pad.marks, one_class)
    pad.clear.click()
    pad.chooser.path.value = "camera"
    for _ in range(3):
        pad.undo.click()
    assert np.array_equal(pad.result.labels, both)


def test_the_thinnest_pen_marks_one_pixel_with_a_click(pad):
    pad.brush.value = 1
    draw(pad, 2, (719.9, 0.2))
    assert np.argwhere(pad.marks).tolist() == [[0, 359]]


def test_saved_scribbles_load_again_and_a_wrong_file_leaves_them(pad, tmp_path):
    draw(pad, 2, (100, 50), (200, 300))
    draw(pad, 8, (500, 50), (600, 300))
    marks, labels = pad.marks, pad.result.labels
    pad.saver.button.click()
    assert np.array_equal(texseg.read_image(tmp_path / "out/a_png/labels.tif"), labels)
    pad.clear.click()
    pad.importer.path.value = str(tmp_path / "out/a_scribbles.png")
    pad.importer.path.value = str(samples.DATA / "sand.png")
    assert "at the picture" in pad.notice.value
    assert np.array_equal(pad.marks, marks) and np.array_equal(pad.result.labels, labels)
