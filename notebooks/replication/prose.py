"""Sentences that a notebook computes, so that they stay true under any parameters."""

from collections.abc import Iterable

from IPython.display import display


def say(*paragraphs: str) -> None:
    """Show paragraphs of Markdown."""
    text = "\n\n".join(filter(None, paragraphs))
    display({"text/markdown": text, "text/plain": text}, raw=True)


def quoted(name: str) -> str:
    """Set a user's file name as code, where Markdown and MathJax leave it alone."""
    return "`" + " ".join(name.replace("`", "'").split()) + "`"


def listed(items: Iterable[object]) -> str:
    """Join items as "a, b and c"."""
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, noun: str) -> str:
    """Return "1 texture" or "2 textures"."""
    return f"{count} {noun}{'' if count == 1 else 's'}"


def table(header: Iterable[object], rows: Iterable[Iterable[object]]) -> str:
    """Return a Markdown table."""
    first, *lines = ["| " + " | ".join(map(str, row)) + " |" for row in (header, *rows)]
    return "\n".join([first, "|---" * (first.count("|") - 1) + "|", *lines])
