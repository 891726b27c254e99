"""Each benchmark still runs, on tiny input. No time is checked."""

import importlib
import inspect
import re

import pytest
from conftest import ROOT

import texseg
from benchmarks import sizes

SCRIPTS = sorted(
    file.stem for file in (ROOT / "benchmarks").glob("*.py") if "def main(" in file.read_text()
)


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_quick_run_prints_whole_tables(name, capsys):
    importlib.import_module(f"benchmarks.{name}").main(None, quick=True)
    tables = re.findall(r"(?:^\|.*\n)+", capsys.readouterr().out, re.MULTILINE)
    assert tables
    for table in tables:
        header, _rule, *rows = table.splitlines()
        assert rows and {row.count("|") for row in rows} == {header.count("|")}, table


def test_make_bench_names_scripts_that_are_tested_here():
    (names,) = re.findall(r"for name in (.*); do", (ROOT / "Makefile").read_text())
    assert set(names.split()) <= set(SCRIPTS)


def test_every_function_that_takes_an_image_is_timed():
    functions = {name for name in texseg.__all__ if inspect.isfunction(getattr(texseg, name))}
    assert functions - {"set_threads"} <= sizes.CALLS.keys()
