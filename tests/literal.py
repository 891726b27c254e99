"""The papers' methods in plain NumPy: the cells tagged `method` in Figs 1 and 5."""

from types import ModuleType

import nbformat
from conftest import ROOT


def method_cells(name):
    module = ModuleType(name)
    for cell in nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", 4).cells:
        if "method" in cell.metadata.get("tags", []):
            exec(cell.source, vars(module))
    return module


fig1, fig5 = method_cells("fig1_flowers_tiles"), method_cells("fig5_portrait")


def characteristics(lab, bins, inside, k1, k2):
    """X, Y, L, A, B, Da, Dd and Dc of the pixels `inside`."""
    row = fig5.characteristics(fig5.pixels_of(lab, bins)[inside], fig5.setting(k1=k1, k2=k2))
    return row[:2] + row[3:]
