"""Check a notebook's parameters, and show a mistake in them as its message alone."""

import ast
import os
import sys
import traceback
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any

from IPython.core.getipython import get_ipython

INJECTED = "# Parameters\n"  # how papermill starts the cell that it adds
OWN_PACKAGES = ("texseg.", "replication.")


def check() -> None:
    """Refuse unknown parameters, and keep later refusals short. Call it in the cell after them."""
    shell: Any = get_ipython()
    if shell is None:  # the notebook was exported as a script
        return
    shell.set_custom_exc((ValueError, OSError), show_error)
    cells = shell.user_ns["In"]
    if len(cells) < 3 or not cells[-2].startswith(INJECTED):
        return
    known = assigned_names(cells[-3])
    for name in assigned_names(cells[-2]):
        if name not in known and not name.startswith("PAPERMILL_"):
            guess = "".join(f"Did you mean {n}? " for n in get_close_matches(name, known, 1))
            raise ValueError(f"There is no parameter {name}. {guess}The parameters are {known}.")


def show_error(shell: Any, _kind: type, error: Any, trace: Any, **_: Any) -> None:
    """Show what texseg refuses as its message alone, and any other error as usual."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(trace))
    if any(name.startswith(OWN_PACKAGES) for name in modules):
        error._render_traceback_ = lambda: [str(error)]  # IPython's hook
        if any(cell.startswith(INJECTED) for cell in shell.user_ns["In"]):
            print(f"\n{error}\n", file=sys.__stderr__, flush=True)  # before papermill's own trace
    shell.showtraceback()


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
