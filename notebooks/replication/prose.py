"""Markdown that a notebook computes, so that it stays true under any parameters."""

import math
from collections.abc import Iterable, Mapping

from IPython.display import display


def say(text: str) -> None:
    """Show Markdown."""
    display({"text/markdown": text, "text/plain": text}, raw=True)


def quoted(name: str) -> str:
    """Set a user's file name as code, where Markdown and MathJax leave it alone."""
    return "`" + " ".join(name.replace("`", "'").split()) + "`"


def table(rows: Iterable[Mapping[str, object]]) -> str:
    """Return a Markdown table. Each row maps the columns' headings to its cells."""
    rows = list(rows)
    lines = [rows[0].keys(), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    cells = ([str(cell).replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def show_table(rows: Iterable[Mapping[str, object]]) -> None:
    """Show `table(rows)`."""
    say(table(rows))


def number(value: float, style: str) -> str:
    """Format a number; NaN becomes a dash."""
    return "–" if math.isnan(value) else format(value, style)


def judged(agrees: bool) -> str:
    """Return the cell that sets a result against the paper."""
    return "agrees" if agrees else "**differs**"
