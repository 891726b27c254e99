"""Run notebooks through papermill, in place, and write their figures to figures/.

Usage: python tools/run_notebooks.py [NAME ...]

A cell tagged `figure:NAME` gives figures/NAME.png. Only this script writes there, so running a
notebook with other parameters leaves the committed figures alone.
"""

import base64
import os
import sys
import tempfile
import time
from pathlib import Path

import nbformat
import papermill
from tqdm import tqdm
from traitlets.config import Config

ROOT = Path(__file__).resolve().parents[1]
KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}


def strip_what_varies(notebook: nbformat.NotebookNode) -> None:
    """Drop timings, versions and widget state, so that a rerun gives the same bytes."""
    notebook.metadata = {"kernelspec": KERNEL, "language_info": {"name": "python"}}
    for number, cell in enumerate(notebook.cells):
        tags = cell.metadata.get("tags")
        cell.id, cell.metadata = f"cell-{number}", {"tags": tags} if tags else {}
        outputs: list[nbformat.NotebookNode] = []
        for output in cell.get("outputs", []):
            output.get("data", {}).pop("application/vnd.jupyter.widget-view+json", None)
            if outputs and "name" in output and outputs[-1].get("name") == output.name:
                outputs[-1].text += output.text  # a stream arrives in chunks, by the clock
            else:
                outputs.append(output)
        if outputs:
            cell.outputs = outputs


def write_figures(notebook: nbformat.NotebookNode) -> None:
    for cell in notebook.cells:
        for tag in cell.metadata.get("tags", []):
            if tag.startswith("figure:"):
                (png,) = (
                    o.data["image/png"] for o in cell.outputs if "image/png" in o.get("data", {})
                )
                path = ROOT / "figures" / f"{tag.removeprefix('figure:')}.png"
                path.write_bytes(base64.b64decode(png))


def main(names: list[str]) -> None:
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"
    folder = ROOT / "notebooks"
    paths = [folder / f"{name}.ipynb" for name in names] or sorted(folder.glob("*.ipynb"))
    (ROOT / "figures").mkdir(exist_ok=True)
    for path in (progress := tqdm(paths, unit="notebook")):
        progress.set_description(path.name)
        start = time.perf_counter()
        with tempfile.TemporaryDirectory() as sockets:  # the kernel needs no network port
            ipc = {"KernelManager": {"transport": "ipc", "ip": f"{sockets}/kernel"}}
            notebook = papermill.execute_notebook(
                path,
                None,
                cwd=folder,
                progress_bar=False,
                config=Config(ipc if os.name == "posix" else {}),
                shutdown_kernel="immediate",
            )
        strip_what_varies(notebook)
        write_figures(notebook)
        nbformat.write(nbformat.from_dict(notebook), path)
        progress.write(f"{path.name}: {time.perf_counter() - start:.0f} s")


if __name__ == "__main__":
    main(sys.argv[1:])
