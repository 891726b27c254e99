import shutil

import nbformat
import pytest
from conftest import ROOT

from texseg.study import variance_figures
from texseg.study.variance_experiment import set_up

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


def printed(path):
    cells = nbformat.read(path, 4).cells
    return "".join(output.get("text", "") for cell in cells for output in cell.get("outputs", []))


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
        ("fig5_portrait", "directional", "space: float = 0.3", "space: float = 0.31"),
        ("table1_cost", "cost", "232 * m2", "233 * m2"),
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
    assert "mismatch 'stdout'" in result.stdout


def test_other_parameters_leave_the_figures_alone(python, tmp_path):
    before = {path: path.stat().st_mtime_ns for path in (ROOT / "figures").iterdir()}
    values = (
        "{size: 64, windows: [8], alpha: 0.1, textures: [data/sand.png, data/grass.png, water]}"
    )
    result = python(
        "-m", "papermill", "notebooks/fig1_flowers_tiles.ipynb", tmp_path / "a.ipynb", "-y", values
    )
    assert result.returncode == 0, result.stderr
    assert "64 windows" in printed(tmp_path / "a.ipynb")
    assert {path: path.stat().st_mtime_ns for path in (ROOT / "figures").iterdir()} == before


def test_every_control_redraws_and_a_wrong_value_is_reported():
    live = variance_figures.explorer(["sand", "rocks"], set_up(["sand", "rocks"], size=256, scale=4))
    changes = {
        "window": 9,
        "alpha": 1e-6,
        "size": 128,
        "seed": 3,
        "layout": "curved",
        "texture_1": "water",
    }
    for name, value in changes.items():
        picture = live.panels.children[2].children[1]
        before, live.controls[name].value = picture.value, value
        assert picture.value != before, name
    live.controls["texture_2"].value = "missing.png"
    assert "missing.png" in live.notice.value
