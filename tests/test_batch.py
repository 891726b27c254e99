import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image

import texseg
from texseg.study import batch, samples
from texseg.study.workbench import Workbench


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_papermill_finishes_a_folder_and_overwrites_nothing(python, tmp_path, photo):
    folder = tmp_path / "mes photos d'été"
    folder.mkdir()
    for name in ("a.png", "a.jpg", "$b^$ <i>.PNG"):
        Image.fromarray(photo).save(folder / name)
    (folder / "#broken.png").write_bytes((folder / "a.png").read_bytes()[:999])
    (folder / "notes.txt").write_text("no image")
    batch.run([folder / "a.png"], folder, "variance", {})
    before = contents(folder)
    values = "-p", "source", folder, "-p", "output", folder, "-p", "n_segments", 77
    result = python(
        "-m", "papermill", "notebooks/your_image.ipynb", tmp_path / "run.ipynb", *values
    )
    assert result.returncode == 0, result.stderr
    assert "Not saved: #broken.png" in result.stderr
    assert before.items() < contents(folder).items()
    for name, saved in [("a.png", "a_png-2"), ("a.jpg", "a_jpg"), ("$b^$ <i>.PNG", "$b^$ <i>_PNG")]:
        expected = texseg.segment_strokes(texseg.read_image(folder / name), 77)
        assert np.array_equal(texseg.read_image(folder / saved / "labels.tif"), expected)
        assert len(pd.read_csv(folder / saved / "table.csv")) == 77


def test_labels_above_65535_read_back_exactly(tmp_path, photo):
    labels = texseg.segment_strokes(photo, 50) * 70_001
    folder = batch.save(photo, labels, tmp_path, "a.png")
    assert np.array_equal(texseg.read_image(folder / "labels.tif"), labels)
    assert np.array_equal(texseg.read_image(folder / "painting.png"), texseg.paint(photo, labels))


def test_a_deep_painting_keeps_its_depth(tmp_path, photo):
    image = np.where(photo[..., 0] > 5, photo[..., 0] * 1e3 - 4e4, np.nan).astype(np.float32)
    tifffile.imwrite(tmp_path / "a.tif", image)
    assert not batch.run([tmp_path / "a.tif"], tmp_path, "strokes", {})
    painting = texseg.paint(image, texseg.segment_strokes(image))
    np.testing.assert_equal(texseg.read_image(tmp_path / "a_tif" / "painting.tif"), painting)


def test_an_option_of_another_method_is_refused():
    with pytest.raises(ValueError, match="does not take.*window"):
        batch.checked_options("strokes", window=8, k1=None)


@pytest.mark.parametrize("method", batch.METHODS)
def test_the_widget_previews_small_and_saves_at_full_size(tmp_path, method):
    image = np.tile(samples.photograph("coffee"), (2, 1, 1))
    Image.fromarray(image).save(tmp_path / "a.bmp")
    bench = Workbench("chelsea", "strokes", {"n_textures": 3}, str(tmp_path))
    bench.path.value, bench.controls["method"].value = str(tmp_path / "a.bmp"), method
    assert "Saving works at full size" in bench.caption.value
    bench.button.click()
    expected = batch.METHODS[method](image, **bench.options())
    assert np.array_equal(texseg.read_image(tmp_path / "a_bmp" / "labels.tif"), expected)
