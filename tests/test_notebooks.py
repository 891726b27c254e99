import json
import os
import re
import shutil

import nbformat
import numpy as np
import pytest
from conftest import ROOT
from matplotlib.figure import Figure
from PIL import Image

from replication import mosaics, portrait, samples, variance_figures
from replication.variance_experiment import set_up
from texseg.app import plots

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


def said(path):
    """Return the sentences that a notebook computed."""
    outputs = [
        output for cell in nbformat.read(path, 4).cells for output in cell.get("outputs", [])
    ]
    return " ".join(output.get("data", {}).get("text/markdown", "") for output in outputs)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_committed_notebooks_were_run_and_suit_github(path):
    notebook = nbformat.read(path, 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert sum("parameters" in cell.metadata.get("tags", []) for cell in code) == 1
    outputs = [output for cell in code for output in cell.outputs]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert {output.get("name") for output in outputs} == {None, "stdout"}
    assert "widgets" not in notebook.metadata
    assert notebook.metadata.kernelspec.name == "python3"


@pytest.mark.parametrize(
    ("notebook", "file", "old", "new"),
    [
        ("fig1_flowers_tiles", "variance", "(3 * (len(s2) - 1))", "(2 * (len(s2) - 1))"),
        ("fig1_flowers_tiles", "gmrf", "(0, 2), (2, 0)", "(0, 3), (2, 0)"),
        ("fig5_portrait", "directional/equations", "& 15]) / 3", "& 15]) / 4"),
        ("table1_cost", "gmrf", "232 * m2", "233 * m2"),
    ],
)
def test_nbval_fails_when_a_constant_changes(python, tmp_path, notebook, file, old, new):
    for folder in ("texseg", "data", "notebooks"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    source = tmp_path / "texseg" / "papers" / f"{file}.py"
    assert source.read_text().count(old) == 1
    source.write_text(source.read_text().replace(old, new))
    arguments = (
        "-m",
        "pytest",
        "-x",
        "--nbval",
        "--nbval-current-env",
        f"notebooks/{notebook}.ipynb",
    )
    result = python(*arguments, cwd=tmp_path, PYTHONPATH=str(tmp_path))
    assert result.returncode == 1
    assert re.search("mismatch '(stdout|text/)", result.stdout)


def noise_file(path, contrast, shape=(64, 64)):
    """Save white noise, whose variance the method is sure to measure well."""
    pixels = np.random.default_rng(contrast).normal(128, contrast, shape)
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(path)
    return str(path)


@pytest.mark.parametrize(
    ("notebook", "contrasts", "conclusion"),
    [
        ("fig1_flowers_tiles", [4, 12, 36], "**Agrees at 16×16.** The test finds 3 textures."),
        ("fig3_raffia_grass_rocks", [40, 41], "The test finds 1 texture, not 2. With 50% of"),
    ],
)
def test_sentences_follow_other_files(python, tmp_path, notebook, contrasts, conclusion):
    before = {path: path.stat().st_mtime_ns for path in (ROOT / "figures").iterdir()}
    files = [noise_file(tmp_path / f"$<b>_{contrast}^$.gif", contrast) for contrast in contrasts]
    values, output = json.dumps({"textures": files, "windows": 16}), tmp_path / "a.ipynb"
    result = python("-m", "papermill", f"notebooks/{notebook}.ipynb", output, "-y", values)
    assert result.returncode == 0, result.stderr
    assert conclusion in said(output)
    assert f"`$<b>_{contrasts[0]}^$`" in said(output)
    assert not any(word in said(output) for word in [*samples.SWATCHES, "8×8", "nan"])
    assert {path: path.stat().st_mtime_ns for path in (ROOT / "figures").iterdir()} == before


def test_fig_5_follows_a_large_portrait_with_its_detail_in_pixels(python, tmp_path):
    stripes = 128 + 60 * np.sin(np.arange(2400) / 8) * np.ones((400, 1))
    Image.fromarray(stripes.astype(np.uint8)).save(path := tmp_path / "$mine$.png")
    values = json.dumps({"image": str(path), "detail": [50, 1000, 300], "k2": 0})
    output = tmp_path / "a.ipynb"
    result = python("-m", "papermill", "notebooks/fig5_portrait.ipynb", output, "-y", values)
    assert result.returncode == 0, result.stderr
    assert "`$mine$.png`, of 400 × 2400 pixels, reduced to 85 × 512." in said(output)
    assert "1.00 times as many, and the paper's has 0.87. | **differs**" in said(output)
    assert "in the smoothest third" in said(output)
    assert not any(word in said(output) for word in ["Collins", "in the face", "nan"])


def test_a_square_is_given_in_shares_or_in_pixels_of_the_original():
    for given in ([0.25, 0.5, 0.2], [500, 1200, 400]):
        assert portrait.square("detail", given, 2000, 2400, 0.25) == np.s_[125:225, 300:400]


@pytest.mark.parametrize(
    "detail",
    [0.3, "0, 0, 9", [0.1, 0.2], [600, 0, 50], [-5, 0, 50], [0, 0, 0], [0, np.nan, 9], [9, 9, 0.5]],
    ids=str,
)
def test_a_wrong_square_is_named(detail):
    with pytest.raises(ValueError, match="detail=.*pixels of its 512 × 512"):
        portrait.set_up("astronaut", detail, [])


@pytest.mark.parametrize("number", [1, 2, 3, 4, 5])
def test_only_computed_text_states_a_result(number):
    (path,) = (ROOT / "notebooks").glob(f"fig{number}_*.ipynb")
    fixed = [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "markdown"]
    assert not re.search(r"\d%|finds \d|[Aa]gree|Collins", " ".join(fixed))
    outcomes = {2: "**Does not agree", 5: "**No setting here fits all three"}
    assert outcomes.get(number, "**Agrees at 16×16") in said(path)


def test_the_report_gives_the_results_of_the_figures():
    report = (ROOT / "docs" / "replication.md").read_text()
    rows = re.findall(r"^\| \[\d: (.*)\]\(.*\) \| (.*) \|$", report, re.M)
    assert len(rows) == 4
    for textures, stated in rows:
        experiment = set_up(textures.split(", "))
        large, small = experiment.scores().itertuples()
        fine, coarse = (experiment.at_scale(s).over_seeds().succeeds.sum() for s in (1, 8))
        assert stated == (
            f"{large.k_found} / {small.k_found} | {large.own_k:.0%} / {small.own_k:.0%} | "
            f"{large.gmrf:.0%} / {small.gmrf:.0%} | {fine} | {coarse}"
        )


@pytest.mark.parametrize(
    "wrong",
    [
        {"windows": []},
        {"windows": "16, 8"},
        {"windows": [16, 64]},
        {"scale": 0.5},
        {"size": 64.0},
        {"grid": 64},
        {"seed": -1},
        {"alpha": 5},
        {"layout": "round"},
        {"textures": "sand"},
    ],
    ids=str,
)
def test_a_wrong_parameter_is_named(wrong):
    with pytest.raises(ValueError, match=f"{next(iter(wrong))}="):
        set_up(**{"textures": ["sand", "rocks"]} | wrong).mosaic()


def test_digitising_averages_the_whole_sample_and_scale_enlarges_it():
    rocks = samples.texture("rocks")
    means = rocks.reshape(64, 8, 64, 8).mean(axis=(1, 3))
    assert np.abs(mosaics.digitised(rocks, 64) - means).max() <= 0.5
    assert np.array_equal(mosaics.digitised(rocks, 64, scale=8), rocks[:64, :64])
    assert np.array_equal(mosaics.digitised(rocks, 64, average=False), rocks[4::8, 4::8])


@pytest.mark.parametrize("size", [64, 512])
def test_every_seed_gives_another_mosaic(size):
    images = {set_up(["sand", "rocks"], size=size, seed=s).mosaic()[0].tobytes() for s in range(5)}
    assert len(images) == 5


@pytest.mark.parametrize("span", [1.001, 1.3, 9, 11, 250, 400, 1e9])
def test_a_logarithmic_axis_has_labels_at_any_range(span):
    axes = Figure().subplots()
    axes.plot([1100, 1100 * span], [0, 1])
    plots.logarithmic_x(axes)
    low, high = axes.get_xlim()
    ticks = [tick for tick in axes.get_xticklabels() if low <= tick.get_position()[0] <= high]
    assert 2 <= len({tick.get_text() for tick in ticks}) == len(ticks) <= 10


@pytest.mark.parametrize("chi2", [[0.0], [90.0, 0.5]])
def test_k_is_a_whole_number_on_its_axis(chi2):
    axes = Figure().subplots()
    variance_figures.plot_search(axes, chi2, set_up(["sand", "rocks"]))
    assert 2 in axes.get_xticks()
    assert not (axes.get_xticks() % 1).any()


def explorer(textures):
    return variance_figures.explorer(textures, set_up(textures, size=256, scale=2))


def test_every_control_redraws():
    live = explorer(["sand", "rocks"])
    changes = {"scale": 8, "window": 9, "alpha": 1e-6, "size": 128, "seed": 3, "layout": "curved"}
    changes |= {"grid": 1, "texture_1": "water", "texture_2": "grass"}
    assert changes.keys() == live.controls.keys()
    for name, value in changes.items():
        picture = live.panels.children[2].children[1]
        before, live.controls[name].value = picture.value, value
        assert picture.value != before, name


def test_a_bad_path_is_explained_at_the_top_until_it_is_mended(tmp_path):
    live = explorer(["sand", "rocks"])
    causes = {tmp_path / "no.png": f"no.png in {tmp_path}", tmp_path: "is a folder", "": "No pic"}
    for path, cause in causes.items():
        live.controls["texture_2"].value = str(path)
        assert cause in live.children[0].value
        assert "stucco" in live.children[0].value
    live.controls["texture_2"].value = "grass"
    assert not live.children[0].value


def test_a_replaced_file_is_read_again(tmp_path):
    path = noise_file(tmp_path / "a.bmp", 10)
    first, status = samples.preview(path), os.stat(path)
    assert samples.preview(path) is first
    noise_file(path, 30)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))  # as `cp -p` may leave it
    assert samples.preview(path).std() > 2 * first.std()
