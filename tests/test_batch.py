"""your_image.ipynb under papermill, as scripts use it."""

import base64
import io
import os
import re
import shutil
import signal
import tracemalloc

import nbformat
import numpy as np
import pandas as pd
import pytest
import skimage.data
import tifffile
from conftest import ROOT
from PIL import Image, features

import texseg
from replication import samples
from texseg.app import batch, pictures, report, run_batch, scribble_files


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def papermill(python, tmp_path):
    notebook = ROOT / "notebooks" / "your_image.ipynb"
    return lambda *values: python("-m", "papermill", notebook, "run.ipynb", *values, cwd=tmp_path)


def test_a_folder_is_finished_nothing_is_overwritten_and_a_failure_is_the_status(
    papermill, tmp_path, photo
):
    folder = tmp_path / "mes photos d'été"
    folder.mkdir()
    for name in ("a.png", "a.jpg", "$b^$ <i>.PNG"):
        Image.fromarray(photo).save(folder / name)
    (folder / "#broken.png").write_bytes((folder / "a.png").read_bytes()[:999])
    (folder / "notes.txt").write_text("no image")
    batch.run([folder / "a.png"], folder, batch.Recipe("variance"))
    before = contents(folder)
    result = papermill("-p", "source", folder, "-p", "output", folder, "-p", "n_segments", 77)
    assert result.returncode == 1
    assert "Not saved: #broken.png" in result.stderr
    assert before.items() < contents(folder).items()
    for name, saved in [("a.png", "a_png-2"), ("a.jpg", "a_jpg"), ("$b^$ <i>.PNG", "$b^$ <i>_PNG")]:
        expected = texseg.segment_strokes(texseg.read_image(folder / name), 77)
        assert np.array_equal(texseg.read_image(folder / saved / "labels.tif"), expected)
        assert len(pd.read_csv(folder / saved / "table.csv")) == 77


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (
            ["-p", "sorce", "photos", "-p", "output", "out"],
            "no parameter sorce. Did you mean source",
        ),
        (["-p", "output", "2024_01_15"], "-r output PATH"),
        (["-r", "source", "fotos", "-r", "output", "out"], "There is no fotos in"),
    ],
)
def test_a_mistaken_parameter_stops_the_run(papermill, tmp_path, values, message):
    result = papermill(*values)
    assert result.returncode == 1
    assert result.stderr.index(message) < result.stderr.index("Traceback")  # papermill's own
    assert "texseg/app" not in result.stderr
    assert os.listdir(tmp_path) == ["run.ipynb"]


def test_an_example_and_its_scribbles_label_a_folder(papermill, tmp_path):
    wound, cells = (samples.picture(name)[:192, :192] for name in ("water", "rocks"))
    widths = {"frame2.png": 96, "frame10.png": 48, "=last.png": 0}
    (tmp_path / "frames").mkdir()
    for name, width in widths.items():
        Image.fromarray(np.hstack([wound[:, :width], cells[:, width:]])).save(
            tmp_path / "frames" / name
        )
    marks = np.zeros((192, 192), int)
    marks[20:170, [25, 26, 60, 61]], marks[20:170, [130, 131, 165, 166]] = 5, 2
    (tmp_path / "frames" / "marks.png").write_bytes(scribble_files.encode(marks))
    example = "-p", "example", "frames/frame2.png", "-p", "scribbles", "frames/marks.png"
    result = papermill("-p", "source", "frames", "-r", "output", "2024_01_15", *example)
    assert result.returncode == 0, result.stderr
    summary = pd.read_csv(tmp_path / "2024_01_15" / "summary.csv")
    assert list(summary) == [
        "file",
        "folder",
        "share_2",
        "share_5",
        "frame",
        "novelty",
        "area_2",
        "area_5",
        "unit",
        "error",
    ]
    assert list(summary.file) == ["./=last.png", "frame2.png", "frame10.png"]
    np.testing.assert_allclose(summary.share_5, [0, 0.5, 0.25], atol=0.05)
    for row in summary.itertuples():
        labels = texseg.read_image(tmp_path / "2024_01_15" / row.folder / "labels.tif")
        assert row.share_2 == pytest.approx(np.mean(labels == 2), abs=1e-6)


def test_a_file_that_fails_keeps_an_empty_row_in_the_summary(tmp_path):
    Image.fromarray(samples.mosaic(["sand", "rocks"], "straight")[0]).save(tmp_path / "a.tif")
    recipe = batch.recipe(example=tmp_path / "a.tif", n_textures=2)
    for name in ("summary.csv", "summary-2.csv"):
        report = batch.run([tmp_path / "a.tif", tmp_path / "gone.png"], tmp_path, recipe)
        assert list(report.failures) == ["gone.png"]
        shares = pd.read_csv(tmp_path / name, index_col="file").filter(like="share")
        assert shares.loc["a.tif"].sum() == pytest.approx(1)
        assert shares.loc["gone.png"].isna().all()


def test_the_picture_under_results_is_the_saved_result(papermill, tmp_path):
    result = papermill("-p", "source", "rocket", "-p", "output", "out", "-p", "method", "textures")
    assert result.returncode == 0, result.stderr
    labels = texseg.read_image(tmp_path / "out" / "rocket" / "labels.tif")
    cells = nbformat.read(tmp_path / "run.ipynb", 4).cells
    (shown,) = (cell.outputs for cell in cells if "report = " in cell.source)
    assert f"\nrocket, 640 × 427: {labels.max()} segment" in "".join(
        o.get("text", "") for o in shown
    )
    figure = Image.open(io.BytesIO(base64.b64decode(shown[-1].data["image/png"])))
    colours = {colour[:3] for count, colour in figure.getcolors(1 << 24) if count > 20}
    painting = texseg.read_image(tmp_path / "out" / "rocket" / "painting.png")
    for colour in np.unique(painting.reshape(-1, 3), axis=0):
        assert np.abs(np.array(list(colours)) - colour).max(axis=1).min() <= 1


def test_a_terminated_run_leaves_no_folder_under_a_final_name(python, tmp_path):
    script = f"""
import os, signal, texseg
from texseg.app import batch
texseg.paint_svg = lambda *_, **__: os.kill(os.getpid(), signal.SIGTERM)
batch.run(["camera"], {str(tmp_path)!r}, batch.Recipe("variance"))
"""
    assert python("-c", script).returncode == -signal.SIGTERM
    assert [path.name[:12] for path in tmp_path.iterdir()] == [".unfinished-"]
    batch.run(["camera"], tmp_path, batch.Recipe("variance"))
    assert len(os.listdir(tmp_path / "camera")) == 5


def test_an_output_that_cannot_be_written_is_refused_before_any_work(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(OSError, match="taken .it is a file"):
        batch.run(["missing.png"], tmp_path / "taken", batch.Recipe())


def test_every_type_that_can_be_read_is_taken_from_a_folder(tmp_path, photo):
    names = ["a.avif"] * features.check("avif") + ["b.jp2", "c.ppm", "d.WEBP"]
    for name in names:
        Image.fromarray(photo).save(tmp_path / name)
    files = batch.sources(tmp_path)
    assert [file.name for file in files] == names
    assert not batch.run(files, tmp_path, batch.Recipe()).failures


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"window": 8, "k1": None}, "does not take.*window"),
        ({"method": "gmrf"}, "set n_textures"),
        ({"method": "slic"}, "give one of"),
        ({"scribbles": "marks.png"}, "in pairs"),
        ({"example": "sand"}, "`example` with `n_textures`"),
        ({"example": "sand", "scribbles": "marks.png", "method": "strokes"}, "learns nothing"),
        ({"example": "sand", "n_textures": 2, "scale": 32}, "example sets the scale"),
        ({"adapt": False}, "does not take.*adapt"),
        ({"method": "variance", "mask": "mask.png"}, "does not take.*mask"),
        ({"example": 7}, "-r example PATH"),
    ],
)
def test_parameters_that_do_not_go_together_are_refused(parameters, message):
    with pytest.raises(ValueError, match=message):
        batch.recipe(**parameters)


def test_a_stated_range_reaches_the_table(papermill, tmp_path):
    Image.fromarray(np.full((40, 40), 4095, np.uint16)).save(tmp_path / "white.tif")
    run = papermill(
        "-r", "source", "white.tif", "-r", "output", "o", "-y", "value_range: [0, 4095]"
    )
    assert run.returncode == 0
    assert pd.read_csv(tmp_path / "o/white_tif/table.csv").L.round().eq(100).all()


def two_textures(width, side=128, seed=0):
    """Return faint noise up to a width, and strong noise beyond it."""
    noise = np.random.default_rng(seed).normal(size=(side, side))
    return (128 + noise * np.where(np.arange(side) < width, 5, 30)).clip(0, 255).astype(np.uint8)


@pytest.fixture
def lesson(tmp_path):
    """An example, with classes 1 on the left and 3 on the right; and an empty folder beside it."""
    marks = np.zeros((128, 128), int)
    marks[10:118, [10, 11, 40, 41]], marks[10:118, [85, 86, 115, 116]] = 1, 3
    Image.fromarray(two_textures(64)).save(tmp_path / "example.png")
    (tmp_path / "marks.png").write_bytes(scribble_files.encode(marks))
    (tmp_path / "in").mkdir()
    return {"example": tmp_path / "example.png", "scribbles": tmp_path / "marks.png"}


def test_the_run_lists_its_classes_and_ends_by_naming_the_novel_files(tmp_path, lesson, capsys):
    Image.fromarray(two_textures(40, seed=1)).save(tmp_path / "in/like.png")
    Image.fromarray(skimage.data.brick()[:128, :128]).save(tmp_path / "in/unlike.png")
    run_batch(tmp_path / "in", tmp_path / "out", **lesson)
    first, second, *_, last = capsys.readouterr().out.splitlines()
    assert first == "Class 1 has 432 marks, shown in red (#e8202a)." and "Class 3" in second
    assert "unlike.png" in last and " like.png" not in last
    novelty = pd.read_csv(tmp_path / "out/summary.csv", index_col="file").novelty
    assert novelty["like.png"] < 2 < novelty["unlike.png"]


def test_a_class_that_is_found_nowhere_has_its_columns(tmp_path, lesson):
    Image.fromarray(two_textures(0, seed=1)).save(tmp_path / "in/a.png")
    run_batch(tmp_path / "in", tmp_path / "out", **lesson, adapt=False)
    (row,) = pd.read_csv(tmp_path / "out/summary.csv").itertuples()
    assert (row.share_1, row.area_1, row.share_3, row.area_3, row.unit) == (0, 0, 1, 128**2, "px")


def test_one_class_is_refused_by_the_files_name(tmp_path, lesson):
    Image.fromarray(np.eye(128, dtype=np.uint8)).save(lesson["scribbles"])
    with pytest.raises(ValueError, match="Only one class is marked in .*marks.png"):
        batch.recipe(**lesson)


def test_an_interrupted_run_has_its_summary_and_its_overview(tmp_path, lesson, monkeypatch):
    for name in "abd":
        shutil.copy(lesson["example"], tmp_path / f"in/{name}.png")
    tifffile.imwrite(tmp_path / "in/c.tif", [two_textures(64)] * 2)

    def apply(recipe, source, usual=batch.Recipe.apply):
        if source.frame == 2:
            raise KeyboardInterrupt
        return usual(recipe, source)

    monkeypatch.setattr(batch.Recipe, "apply", apply)
    with pytest.raises(KeyboardInterrupt):
        run_batch(tmp_path / "in", tmp_path / "out", **lesson)
    assert sorted(os.listdir(tmp_path / "out")) == ["a_png", "b_png", "overview.png", "summary.csv"]
    summary = pd.read_csv(tmp_path / "out/summary.csv")
    assert list(summary.file) == ["a.png", "b.png", "c.tif", "c.tif"]
    assert list(summary.share_1.notna()) == [True, True, True, False]  # the frame that was done
    assert list(summary.folder.notna()) == [True, True, False, False]
    assert summary.error[3] == "It was interrupted."


def test_the_overview_names_every_picture_on_as_many_sheets_as_it_takes(
    tmp_path, lesson, monkeypatch
):
    monkeypatch.setattr(report, "SHEET", 2)
    for number, width in enumerate([96, 64, 32]):
        Image.fromarray(two_textures(width)).save(tmp_path / f"in/$t^{number}$.png")
    for sheets in (["overview-1", "overview-2"], ["overview-run2-1", "overview-run2-2"]):
        done = run_batch(tmp_path / "in", tmp_path / "in", **lesson)  # beside its own input
        assert [sheet.stem for sheet in done.sheets] == sheets and len(done.rows) == 3
    (plot, *tiles), (last,) = (done.sheet(n, tmp_path / "in").axes for n in (0, 2))
    assert [axes.get_title() for axes in (*tiles, last)] == [
        f"{n + 1}. $t^{n}$.png" for n in range(3)
    ]
    np.testing.assert_allclose(plot.lines[0].get_ydata(), [75, 50, 25], atol=4)
    assert plot.lines[1].get_color() == pictures.ink(3)
    overlay = texseg.read_image(tmp_path / "in/$t^2$_png-2/overlay.png")
    assert np.array_equal(last.images[0].get_array(), overlay)


STACKS = {
    "pages": ((4,), {"metadata": None, "photometric": "minisblack"}),
    "times": ((4,), {"imagej": True, "metadata": {"axes": "TYX", "unit": "um"}}),
    "both": ((2, 2), {"imagej": True, "metadata": {"axes": "TZYX", "unit": "um"}}),
    "ome": ((4,), {"ome": True, "metadata": {"axes": "ZYX"}, "compression": "zlib"}),
}


@pytest.mark.parametrize("kind", STACKS)
def test_a_series_is_run_frame_by_frame(tmp_path, lesson, kind):
    (shape, options), widths = STACKS[kind], [64, 96, 32, 16]
    frames = np.array([two_textures(width) for width in widths])
    file = tmp_path / "in/a.tif"
    tifffile.imwrite(file, frames.reshape(*shape, 128, 128), resolution=(2, 2), **options)
    done = run_batch(tmp_path / "in", tmp_path / "out", **lesson | {"example": file})
    summary = pd.read_csv(done.summary)
    assert list(summary.frame) == [1, 2, 3, 4] and set(summary.folder) == {"a_tif"}
    np.testing.assert_allclose(summary.share_1, np.divide(widths, 128), atol=0.04)
    labels = tifffile.imread(tmp_path / "out/a_tif/labels.tif")
    assert labels.shape == (*shape, 128, 128) and labels.dtype == np.int32
    expected = [done.recipe.model.predict(frame) for frame in frames]
    assert np.array_equal(list(texseg.read_frames(tmp_path / "out/a_tif/labels.tif")), expected)
    table = pd.read_csv(tmp_path / "out/a_tif/table.csv")
    assert list(table[table.label == 1].frame) == [1, 2, 3, 4]
    pixel = 1 / 4  # of the unit, whichever that is
    np.testing.assert_allclose(table[table.label == 1].area * pixel, summary.area_1)
    assert len(list(tmp_path.glob("out/a_tif/overlay*.png"))) == 4


def test_a_long_series_takes_no_more_memory_than_a_short_one(tmp_path, monkeypatch):
    monkeypatch.setattr(report.Report, "finish", lambda *_: None)
    peaks = []
    for count in (2, 4, 24):  # the first run loads the kernels
        frames = np.tile(np.float32(two_textures(99, 256)) / 255, (count, 1, 1))
        tifffile.imwrite(tmp_path / "a.tif", frames, photometric="minisblack")
        tracemalloc.start()
        run_batch(tmp_path / "a.tif", tmp_path, n_segments=10).check()
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 4 * frames[0].nbytes


@pytest.mark.parametrize("method", ["strokes", "textures", None])
def test_one_mask_serves_all_files(tmp_path, lesson, method):
    mask = np.hypot(*np.indices((128, 128)) - 64) < 60
    Image.fromarray(mask).save(tmp_path / "in/mask.png")
    for name, side in [("a", 128), ("b", 128), ("other", 100)]:
        Image.fromarray(two_textures(50, side)).save(tmp_path / f"in/{name}.png")
    choices = {"method": method} if method else lesson
    done = run_batch(tmp_path / "in", tmp_path / "out", mask=tmp_path / "in/mask.png", **choices)
    for name in "ab":
        assert np.array_equal(texseg.read_image(tmp_path / f"out/{name}_png/labels.tif") > 0, mask)
    assert list(done.failures) == ["other.png"] and "mask" in done.failures["other.png"]
    assert len(done.rows) == 3


def test_a_mask_that_cannot_serve_is_refused_by_name(tmp_path):
    for name, cause in [("a.png", "leaves nothing"), ("a.jpg", "is a JPEG")]:
        Image.new("L", (9, 9)).save(tmp_path / name)
        with pytest.raises(ValueError, match=f"{name} {cause}"):
            batch.recipe(mask=tmp_path / name)


def test_the_manuals_code_and_both_notebooks_run_from_a_wheel_alone(python, tmp_path, lesson):
    install = "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--no-compile"
    assert python(*install, "--target", tmp_path / "site", ROOT).returncode == 0
    (tmp_path / "site/replication.py").write_text("raise ImportError('It is not in the wheel.')")
    shutil.copy(lesson["example"], tmp_path / "in/first.png")
    shutil.copy(lesson["scribbles"], tmp_path / "first_scribbles.png")
    (tmp_path / "in").rename(tmp_path / "frames")
    manual = (ROOT / "docs/notebooks.md").read_text()
    code = "\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL))
    code += "\nassert len(objects) and len(outlines)"
    for name in ("your_image", "scribbles"):
        cells = nbformat.read(ROOT / f"notebooks/{name}.ipynb", 4).cells
        code += "".join(f"\n{cell.source}" for cell in cells if cell.cell_type == "code")
    (tmp_path / "all.ipy").write_text(f"{code}\nimport texseg\nprint(texseg.__file__)", "utf-8")
    alone = {"PYTHONPATH": str(tmp_path / "site"), "MPLBACKEND": "agg", "HOME": str(tmp_path)}
    result = python("-m", "IPython", "all.ipy", cwd=tmp_path, **alone)
    assert f"{tmp_path}/site/texseg/__init__.py" in result.stdout, result.stdout + result.stderr
