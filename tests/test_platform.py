import platform
import runpy

import pytest
from conftest import ROOT

import texseg


@pytest.mark.parametrize(
    ("python", "system", "machine", "release", "is_served"),
    [
        ("3.11.0", "Linux", "x86_64", "2.28", True),
        ("3.14.2", "Linux", "aarch64", "2.41", True),
        ("3.13.1", "Darwin", "arm64", "12.0", True),
        ("3.10.9", "Linux", "x86_64", "2.36", False),
        ("3.15.0", "Linux", "x86_64", "2.36", False),
        ("3.12.0", "Linux", "x86_64", "2.17", False),
        ("3.12.0", "Darwin", "x86_64", "14.5", False),
        ("3.12.0", "Windows", "AMD64", "", False),
    ],
)
def test_setup_points_other_platforms_to_conda(
    monkeypatch, python, system, machine, release, is_served
):
    answers = {
        "python_version": python,
        "system": system,
        "machine": machine,
        "libc_ver": ("glibc", release) if system == "Linux" else ("", ""),
        "mac_ver": (release, "", ""),
        "platform": system,
    }
    for question, answer in answers.items():
        monkeypatch.setattr(platform, question, lambda answer=answer: answer)
    script = str(ROOT / "tools" / "check_platform.py")
    assert runpy.run_path(script)["has_wheels"]() == is_served
    if not is_served:
        with pytest.raises(SystemExit, match="conda env create"):
            runpy.run_path(script, run_name="__main__")


def test_the_citation_names_this_version():
    assert f"\nversion: {texseg.__version__}\n" in (ROOT / "CITATION.cff").read_text()
