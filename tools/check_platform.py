"""Refuse a Python for which requirements.lock has no wheels, before pip starts to build them.

Any Python 3 must be able to run this file.
"""

import platform
import sys
import sysconfig

SUPPORTED = (
    "CPython 3.11 to 3.14, on Linux (x86-64 or ARM64, glibc 2.28 or later) "
    "or macOS 12 or later on Apple silicon"
)


def at_least(version: str, *least: int) -> bool:
    """Tell whether a version such as 2.28 is at least (2, 28)."""
    return tuple(int(part) for part in version.split(".")[:2] if part.isdigit()) >= least


def has_wheels() -> bool:
    """Tell whether this Python is one of `SUPPORTED`."""
    python, (library, version) = platform.python_version(), platform.libc_ver()
    if platform.python_implementation() != "CPython" or sysconfig.get_config_var("Py_GIL_DISABLED"):
        return False
    if not at_least(python, 3, 11) or at_least(python, 3, 15):
        return False
    if platform.system() == "Darwin":
        return platform.machine() == "arm64" and at_least(platform.mac_ver()[0], 12)
    is_new_linux = library == "glibc" and at_least(version, 2, 28)
    return is_new_linux and platform.machine() in ("x86_64", "aarch64")


if __name__ == "__main__" and not has_wheels():
    sys.exit(
        f"This is Python {platform.python_version()} on {platform.platform()}.\n"
        f"The locked versions need {SUPPORTED}.\n"
        "Name another Python, as in `make PYTHON=python3.13`, or use conda:\n"
        "    conda env create -f environment.yml && conda activate texseg && make setup"
    )
