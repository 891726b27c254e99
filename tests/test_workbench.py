"""The workbench's callbacks. tests/test_browser.py goes through the same steps in Chromium."""

import numpy as np
import pytest
import tifffile
from PIL import Image

import texseg
from replication import samples
from texseg.app import batch
from texseg.app.workbench import OPTIONS, Workbench


@pytest.fixture
def bench(tmp_path):
    recipe = batch.recipe(k1=2.25)
    return Workbench("chelsea", recipe, tmp_path / "out")


@pytest.mark.parametrize("method", batch.METHODS)
def test_a_method_starts_from_its_defaults_and_saves_what_it_shows(bench, tmp_path, method):
    image = np.tile(samples.photograph("coffee"), (3, 1, 1))[:, :300]
    Image.fromarray(image).save(tmp_path / "a.bmp")
    bench.method.value = "variance"
    bench.sliders["window"].value = 32
    bench.method.value, bench.chooser.path.value = "directional", f' "{tmp_path / "a.bmp"}" '
    bench.method.value = method
    bench.saver.button.click()
    expected = batch.METHODS[method](image, **({"n_textures": 2} if method == "gmrf" else {}))
    assert np.array_equal(texseg.read_image(tmp_path / "out/a_bmp/labels.tif"), expected)
    assert f"a.bmp, 300 × 1200: {expected.max()} segment" in bench.screen.caption.value


@pytest.mark.parametrize("method", batch.METHODS)
def test_each_slider_changes_the_result_and_leads_back(bench, method):
    bench.method.value = method
    others = {"mask", "channel_axis", "scribbles", "constants", "wrap"}
    assert bench.sliders.keys() == batch.defaults(method).keys() - others <= OPTIONS.keys()
    picture = bench.screen.panels.children[1].children[1]
    for name, slider in bench.sliders.items():
        before, start = picture.value, slider.index
        others = (index for index in reversed(range(len(slider.options))) if index != start)
        for slider.index in others:
            assert not bench.screen.notice.value
            if picture.value != before:
                break
        else:
            pytest.fail(f"{name} changes nothing")
        slider.index = start
        assert picture.value == before, name


@pytest.mark.parametrize(
    ("method", "setting", "idle", "values"),
    [
        ("variance", {"n_textures": 3}, "alpha", (1e-6, 0.1)),
        ("directional", {"k1": 0}, "k2", (0, 1)),
        ("strokes", {"k1": 0}, "k2", (0, 1)),
    ],
)
def test_a_slider_is_disabled_just_when_it_does_nothing(bench, method, setting, idle, values):
    bench.method.value = method
    assert not bench.sliders[idle].disabled
    for name, value in setting.items():
        bench.sliders[name].value = value
    ends = [batch.METHODS[method](bench.source.image, **setting, **{idle: v}) for v in values]
    assert bench.sliders[idle].disabled == np.array_equal(*ends)


def test_a_result_is_saved_once_in_each_folder(bench, tmp_path):
    for folder in ("out", "out", "other"):
        bench.saver.folder.value = str(tmp_path / folder)
        bench.saver.button.click()
        bench.saver.button.click()
    assert sorted(tmp_path.glob("*/*")) == [tmp_path / "other/chelsea", tmp_path / "out/chelsea"]
    expected = texseg.segment_strokes(bench.source.image, k1=2.25)
    assert np.array_equal(texseg.read_image(tmp_path / "out/chelsea/labels.tif"), expected)


def test_the_frame_on_screen_is_named_and_saved_alone(tmp_path, photo):
    tifffile.imwrite(tmp_path / "a.tif", np.stack([photo, photo[::-1]]), photometric="rgb")
    bench = Workbench(tmp_path / "a.tif", output=tmp_path)
    assert bench.screen.caption.value.startswith("a.tif, frame 1 of 2, 179 × 151")
    bench.saver.button.click()
    saved = texseg.read_image(tmp_path / "a_tif/labels.tif")
    assert np.array_equal(saved, texseg.segment_strokes(photo))


def interrupt(*_, **__):
    raise KeyboardInterrupt


def test_an_interrupted_save_says_so_and_can_be_repeated(bench, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(texseg, "paint_svg", interrupt)
        bench.saver.button.click()
    assert bench.saver.status.value.startswith("Not saved") and not list(tmp_path.glob("out/*"))
    bench.saver.button.click()
    assert [path.name for path in tmp_path.glob("out/*")] == ["chelsea"]


def test_after_an_interrupted_method_there_is_nothing_to_save(bench, tmp_path, monkeypatch):
    monkeypatch.setattr(batch.Recipe, "apply", interrupt)
    bench.sliders["n_segments"].value = 100
    bench.saver.button.click()
    assert "interrupted" in bench.screen.notice.value and not list(tmp_path.iterdir())


def test_a_path_that_failed_can_be_entered_again(bench, tmp_path, monkeypatch, photo):
    monkeypatch.chdir(tmp_path)
    bench.chooser.path.value = "a.png"
    assert str(tmp_path) in bench.screen.notice.value
    assert bench.saver.button.disabled and bench.method.disabled
    Image.fromarray(photo).save("a.png")
    bench.chooser.path.value = "a.png"
    assert not (bench.screen.notice.value or bench.saver.button.disabled or bench.method.disabled)


def test_nothing_is_left_to_compile_after_make_setup(python, tmp_path):
    script = f"""
import gc, numpy as np
from numba.core.dispatcher import Dispatcher
from texseg.app import batch, saving, sketchpad
from replication import samples
from texseg.app.results import Source
from tools import compile_ahead

compile_ahead.main()
kernels = [k for k in gc.get_objects() if isinstance(k, Dispatcher)]
ready = {{kernel: len(kernel.signatures) for kernel in kernels}}
for image in (samples.picture("chelsea"), samples.picture("camera") * np.uint16(2)):
    source = Source("a", image)
    for method in batch.METHODS:
        options = {{"n_textures": 2}} if method == "gmrf" else {{}}
        result = batch.Recipe(method, options).apply(source)
    result.panels(), saving.save(result, {str(tmp_path)!r})
    marks = np.zeros(image.shape[:2], int)
    marks[50, 50:99], marks[250, 50:99] = 1, 2
    assert sketchpad.Sketchpad(source, marks).result
print(len(ready) > 0, [kernel for kernel in kernels if len(kernel.signatures) > ready[kernel]])
"""
    result = python("-c", script)
    assert result.stdout == "True []\n", result.stderr
