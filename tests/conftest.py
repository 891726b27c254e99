import os
import subprocess
import sys
from pathlib import Path

import pytest
import skimage.data

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def photo():
    """The astronaut's face and hair, with sides that no block or window divides."""
    return skimage.data.astronaut()[20:171, 130:309].copy()


@pytest.fixture
def python():
    """Run Python in a new process, and return the result."""

    def run(*arguments, cwd=ROOT, **environment):
        command, env = [sys.executable, *map(str, arguments)], os.environ | environment
        return subprocess.run(
            command, cwd=cwd, env=env, capture_output=True, text=True, timeout=900
        )

    return run
