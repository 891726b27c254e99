import json
import os
import re
import shutil

import nbformat
import numpy as np
import papermill
import pytest
from conftest import ROOT
from matplotlib.figure import Figure
from PIL import Image

from replication import mosaics, oracles, pictures, portrait, prose, samples, variance_figures
from replication.claims import report
from replication.experiment import distinct_names, set_up, successes
from replication.scores import accuracy
from texseg import papers

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
OF_THE_PAPERS = [path for path in NOTEBOOKS if re.match("fig|table|claims", path.name)]


def said(path):
    """Return the text and the tables that a notebook computed."""
    outputs = [
        output for cell in nbformat.read(path, 4).cells for output in cell.get("outputs", [])
    ]
    return " ".join(o.get("text") or o.get("data", {}).get("text/markdown", "") for o in outputs)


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
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("images"))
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
    assert re.search("mismatch '(stdout|text/)|AssertionError", result.stdout)


def noise_file(path, contrast, shape=(64, 64)):
    """Save white noise, whose variance the method is sure to measure well."""
    pixels = np.random.default_rng(contrast).normal(128, contrast, shape)
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(path)
    return str(path)


@pytest.fixture
def rerun(python, tmp_path):
    """Run a notebook under papermill with other parameters, and return what it said."""

    def run(name, **values):
        (path,), output = (ROOT / "notebooks").glob(f"{name}*.ipynb"), tmp_path / "a.ipynb"
        result = python("-m", "papermill", path, output, "-y", json.dumps(values))
        assert result.returncode == 0, result.stderr
        return said(output)

    return run


@pytest.mark.parametrize(
    ("notebook", "contrasts", "row"),
    [
        ("fig1", [4, 12, 36], r"\| 16×16 \| 3 of 3 \| 100% .* agrees \| agrees \|"),
        ("fig1", [0, 0], r"\| 16×16 \| 1 of 2 \| 50% .* \*\*differs\*\* \|"),
        ("fig2", [0, 9, 9], r"\| our start \| 2 \| 75% \|"),
        ("fig3", [40, 41], r"(?s)\| 16×16 \| 1 of 2 \| 50% .*`\$<b>_40\^\$`"),
        ("fig4", [7], r"\| 16×16 \| 1 of 1 \| 100% "),
    ],
    ids=lambda value: str(value)[:12],
)
def test_tables_follow_other_files(rerun, tmp_path, notebook, contrasts, row):
    before = {path: path.stat().st_mtime_ns for path in (ROOT / "figures").iterdir()}
    files = [noise_file(tmp_path / f"$<b>_{contrast}^$.gif", contrast) for contrast in contrasts]
    text = rerun(notebook, textures=files, windows=16)
    assert re.search(row, text)
    assert not any(word in text for word in [*samples.SWATCHES, "8×8", "nan"])
    assert {path: path.stat().st_mtime_ns for path in (ROOT / "figures").iterdir()} == before


def test_fig_3_tells_files_of_one_name_apart_and_calls_a_flat_one_flat(rerun, tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
    files = [noise_file(tmp_path / "a/tex.png", 0), noise_file(tmp_path / "b/tex.png", 20)]
    rows = r"\| `a/tex.png` \| flat \| – \|\n\| `b/tex.png` \| \d+ \| – \|"
    assert re.search(rows, rerun("fig3", textures=files))


def test_names_are_always_distinct_and_stay_in_their_cell():
    assert distinct_names(["sand", "a/b.png"]) == ["sand", "b"]
    assert distinct_names(["x/a/t.png", "y/a/t.png"]) == ["t (1)", "t (2)"]
    assert prose.table([{"name": prose.quoted("a|b")}]).endswith(r"| `a\|b` |")


def test_fig_5_follows_a_large_portrait_with_its_detail_in_pixels(rerun, tmp_path):
    stripes = 128 + 60 * np.sin(np.arange(2400) / 8) * np.ones((400, 1))
    Image.fromarray(stripes.astype(np.uint8)).save(path := tmp_path / "$mine$.png")
    text = rerun("fig5", image=str(path), detail=[50, 1000, 300], k2=0)
    assert "`$mine$.png`, of 400 × 2400 pixels, reduced to 85 × 512." in text
    assert "(e) has fewer segments than (c) | **differs**" in text
    assert "except the facial part” | Not judged: set `face`" in text
    assert not any(word in text for word in ["Collins", "nan"])


def test_fig_5_runs_on_a_small_flat_image(rerun, tmp_path):
    text = rerun("fig5", image=noise_file(tmp_path / "flat.png", 0, (16, 20)), space=1)
    assert "Not judged: no grain" in text
    assert "nan" not in text


def test_the_figure_and_the_widget_of_fig_5_get_the_same_copy(tmp_path):
    path = noise_file(tmp_path / "tall.png", 9, (1008, 756))
    photo = portrait.set_up(path, [0, 0, 0.5], []).photo
    assert photo.shape == (512, 384, 3)
    assert np.array_equal(photo, samples.preview(path))


@pytest.mark.parametrize("path", OF_THE_PAPERS, ids=lambda path: path.stem)
def test_papermill_reads_every_parameter_and_an_unknown_one_is_refused(python, tmp_path, path):
    (cell,) = (
        c for c in nbformat.read(path, 4).cells if "parameters" in c.metadata.get("tags", [])
    )
    assert list(papermill.inspect_notebook(path)) == re.findall(r"^\w+", cell.source, re.M)
    result = python("-m", "papermill", path, tmp_path / "a.ipynb", "-p", "aplha", "0.1")
    assert result.returncode == 1
    assert "There is no parameter aplha" in result.stderr


def test_a_mistyped_path_gives_its_message_alone(python, tmp_path):
    arguments = "notebooks/fig1_flowers_tiles.ipynb", tmp_path / "a.ipynb"
    assert python("-m", "papermill", *arguments, "-y", "textures: [sand, no.png]").returncode == 1
    outputs = [o for cell in nbformat.read(arguments[1], 4).cells for o in cell.get("outputs", [])]
    ((line,),) = (output.traceback for output in outputs if output.output_type == "error")
    assert line.startswith("There is no no.png")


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
    assert not any(name in fixed[0].splitlines()[0].lower() for name in samples.SWATCHES)
    outcomes = {2: r"16×16 \| 2 of 3 .*differs", 5: r"facial part” \| \*\*differs"}
    assert re.search(outcomes.get(number, r"16×16 .* agrees \| agrees"), said(path))


def test_the_report_gives_the_results_of_the_figures():
    text, materials = (ROOT / "docs" / "replication.md").read_text(), report.read().materials
    rows = re.findall(r"^\| \[(\d): (.*)\]\(.*\) \| (.*) \|$", text, re.M)
    assert len(rows) == 4
    for number, textures, stated in rows:
        run = set_up(textures.split(", "))
        large, small = run.scores(16), run.scores(8)
        fine, coarse = (successes(run.but(scale=scale).over_seeds()) for scale in (1, 8))
        scans = materials.query(f"figure == 'Fig. {number}' and scans and window == 16")
        assert stated.split(" | ") == [
            f"{large['k_found']} / {small['k_found']}",
            *(f"{large[key]:.0%} / {small[key]:.0%}" for key in ("right_own_k", "right_gmrf")),
            f"{fine} / {coarse}",
            f"{successes(scans)} of {len(scans)} layouts" if len(scans) else "no scans",
        ]


def test_the_start_of_k_means_decides_figs_1_and_2_as_the_report_says():
    for textures, k, right in [
        (["flowers", "tiles"], 4, 0.75),
        (["flowers", "water", "sand"], 3, 1),
    ]:
        run = set_up(textures)
        variances = papers.window_variances(run.image)
        centres = oracles.search_with_best_centres(variances, 16, 0.05)
        classes = papers.nearest_centre(variances, centres)
        assert (len(centres), accuracy(classes, run.truth[::16, ::16])) == (k, right)


def test_a_layout_counts_once_and_a_curved_one_is_curved():
    assert mosaics.distinct_layouts(64, 2, 16) == ["blocks", "steps", "inset"]
    assert mosaics.distinct_layouts(64, 3, 16) == ["blocks", "straight", "steps", "inset"]
    disc = set_up(["sand", "rocks"], layout="curved").truth == 2
    assert len(np.unique(disc.sum(axis=1))) > 10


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
        set_up(**{"textures": ["sand", "rocks"]} | wrong)


def test_digitising_averages_the_whole_sample_and_scale_enlarges_it():
    rocks = samples.texture("rocks")
    means = rocks.reshape(64, 8, 64, 8).mean(axis=(1, 3))
    assert np.abs(mosaics.digitised(rocks, 64) - means).max() <= 0.5
    assert np.array_equal(mosaics.digitised(rocks, 64, scale=8), rocks[:64, :64])
    assert np.array_equal(mosaics.digitised(rocks, 64, average=False), rocks[4::8, 4::8])


@pytest.mark.parametrize("size", [64, 512])
def test_every_seed_gives_another_mosaic(size):
    images = {set_up(["sand", "rocks"], size=size, seed=s).image.tobytes() for s in range(5)}
    assert len(images) == 5


@pytest.mark.parametrize("span", [1.001, 1.3, 9, 11, 250, 400, 1e9])
def test_a_logarithmic_axis_has_labels_at_any_range(span):
    axes = Figure().subplots()
    axes.plot([1100, 1100 * span], [0, 1])
    pictures.logarithmic_x(axes)
    low, high = axes.get_xlim()
    ticks = [tick for tick in axes.get_xticklabels() if low <= tick.get_position()[0] <= high]
    assert 2 <= len({tick.get_text() for tick in ticks}) == len(ticks) <= 10


def explorer(textures):
    return variance_figures.explorer(textures, set_up(textures, size=256, scale=2))


def test_every_control_redraws():
    live = explorer(["sand", "rocks"])
    changes = {"scale": 8, "window": 9, "alpha": 1e-6, "size": 128, "seed": 3, "layout": "inset"}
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


def test_faint_deep_files_keep_their_ratio_of_variances(tmp_path):
    noise = np.random.default_rng(0).normal(size=(64, 64))
    for contrast in (100, 300):
        Image.fromarray((30000 + contrast * noise).astype(np.uint16)).save(
            tmp_path / f"{contrast}.png"
        )
    low, high = (samples.texture(tmp_path / f"{contrast}.png").std() for contrast in (100, 300))
    assert high / low == pytest.approx(3, 0.01)
