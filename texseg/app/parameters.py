"""Catch the two mistakes that papermill lets through: unknown names, and paths read as numbers."""

import ast
import difflib
import os
from collections.abc import Sequence

from IPython.core.getipython import get_ipython

INJECTED = "# Parameters\n"  # how papermill starts the cell that it adds


def check() -> None:
    """Refuse a parameter that the notebook does not have. Call it in the cell after them."""
    shell = get_ipython()
    cells = shell.user_ns["In"] if shell else []
    if len(cells) < 3 or not cells[-2].startswith(INJECTED):
        return
    known = assigned_names(cells[-3])
    for name in assigned_names(cells[-2]):
        if name not in known and not name.startswith("PAPERMILL_"):
            guesses = "".join(f"Did you mean {n}? " for n in difflib.get_close_matches(name, known))
            raise ValueError(f"There is no parameter {name}. {guesses}The parameters are {known}.")


def assigned_names(cell: str) -> list[str]:
    """Return the names that a cell sets."""
    names = [node for node in ast.walk(ast.parse(cell)) if isinstance(node, ast.Name)]
    return [name.id for name in names if isinstance(name.ctx, ast.Store)]


def path(name: str, value: object) -> str:
    """Return a path parameter as text, which is empty if it is not set."""
    if value is not None and not isinstance(value, str | os.PathLike):
        raise ValueError(
            f"{name}={value!r} is no path. papermill's -p reads 2024_01_15 or 007 as a number, "
            f"which changes its spelling; pass it with `-r {name} PATH`, or put it in quotes."
        )
    return os.fspath(value or "")


def paths(name: str, value: object) -> list[str]:
    """Return a parameter that takes one path or a list of them as a list."""
    listed = value if isinstance(value, Sequence) and not isinstance(value, str) else [value]
    return [text for item in listed if (text := path(name, item))]
