"""your_image.ipynb under papermill, as scripts use it."""

import base64
import io
import os
import signal

import nbformat
import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from PIL import Image

import texseg
from replication import samples
from texseg.app import batch, scribble_files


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
    ],
)
def test_a_mistaken_parameter_stops_the_run(papermill, tmp_path, values, message):
    result = papermill(*values)
    assert result.returncode == 1
    assert message in result.stderr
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
    assert list(summary) == ["file", "folder", "share_2", "share_5"]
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
    assert len(os.listdir(tmp_path / "camera")) == 4


def test_an_output_that_cannot_be_written_is_refused_before_any_work(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(OSError, match="taken .it is a file"):
        batch.run(["missing.png"], tmp_path / "taken", batch.Recipe())


def test_every_type_that_can_be_read_is_taken_from_a_folder(tmp_path, photo):
    names = ["a.avif", "b.jp2", "c.ppm", "d.WEBP"]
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
