"""texseg inside other programs: threads, forks, signals and a bare installation."""

import multiprocessing
import re
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import skimage.data
from conftest import ROOT
from PIL import Image

import texseg
from texseg._core.compiled import in_parallel
from texseg.app.batch import METHODS


def all_labels(_=None):
    image = np.tile(skimage.data.coffee(), (2, 1, 1))
    return [
        f(image, **({"n_textures": 3} if name == "gmrf" else {})) for name, f in METHODS.items()
    ]


@pytest.fixture(scope="module")
def expected():
    return all_labels()


@pytest.mark.parametrize("threads", [1, 3, 8])
def test_labels_do_not_depend_on_the_threads(expected, threads):
    previous = texseg.set_threads(threads)
    try:
        np.testing.assert_array_equal(all_labels(), expected)
    finally:
        texseg.set_threads(previous)


def test_several_threads_at_once(expected):
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(all_labels, range(4))), [expected] * 4)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forked_workers(expected):
    with multiprocessing.get_context("fork").Pool(2) as pool:
        np.testing.assert_array_equal(pool.map_async(all_labels, range(2)).get(120), [expected] * 2)


def test_ctrl_c_drops_the_remaining_parts():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    done = []

    def task(start, _):
        done.append(start)
        if start == 10:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        in_parallel(task, 10**7, 1)
    assert len(done) < 10**7


def test_the_readme_example_runs_from_a_wheel_without_extras_or_cache(python, tmp_path, photo):
    install = "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--no-compile"
    result = python(*install, "--target", tmp_path / "site", ROOT)
    assert result.returncode == 0, result.stderr
    for package in (tmp_path / "site").rglob("__init__.py"):
        (package.parent / "__pycache__").touch()  # a file: not even root can cache there
    Image.fromarray(photo).save(tmp_path / "photo.jpg")
    example = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[0]
    extras = ["IPython", "ipywidgets", "matplotlib", "pandas", "skimage", "sklearn"]
    script = f"import sys; sys.modules.update(dict.fromkeys({extras}))\n{example}\n"
    script += "print(texseg.__file__, painting.shape)"
    homeless = dict.fromkeys(
        ["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(tmp_path / "photo.jpg")
    )
    result = python("-c", script, cwd=tmp_path, PYTHONPATH=str(tmp_path / "site"), **homeless)
    assert f"{tmp_path}/site/texseg/__init__.py {photo.shape}" in result.stdout, result.stderr


def test_a_thread_may_outlive_the_main_one(python):
    script = """
import threading, numpy, texseg
texseg.set_threads(2)
def late():
    threading.main_thread().join()
    print(texseg.papers.variance_kmeans(numpy.zeros((1024, 1024))).max())
threading.Thread(target=late).start()
"""
    result = python("-c", script)
    assert result.stdout == "1\n", result.stderr


def test_the_default_threads_keep_to_the_quota(python):
    script = "import texseg; print(texseg.set_threads(2))"
    assert python("-c", script, LOKY_MAX_CPU_COUNT="1").stdout == "1\n"  # joblib's own quota


def test_an_edit_in_another_file_outdates_a_cached_kernel(python, tmp_path):
    shutil.copytree(ROOT / "texseg", tmp_path / "texseg", ignore=shutil.ignore_patterns("*.nb?"))
    header = "from texseg._core.compiled import inline, kernel\n"
    outer = "from texseg.inner import inner\n@kernel\ndef outer():\n    return inner()\n"
    (tmp_path / "texseg/outer.py").write_text(header + outer)
    script = "from texseg.outer import outer; print(outer(), len(outer.stats.cache_hits))"
    for value, hits in [(1, 0), (1, 1), (22, 0)]:
        inner = f"@inline\ndef inner():\n    return {value}\n"
        (tmp_path / "texseg/inner.py").write_text(header + inner)
        result = python("-c", script, cwd=tmp_path, PYTHONPATH=str(tmp_path))
        assert result.stdout == f"{value} {hits}\n", result.stderr


@pytest.mark.parametrize("missing", ["_cache_file", "_source_stamp"])
def test_texseg_works_without_numbas_private_cache_attributes(python, missing):
    script = f"""
import numba.core.caching as caching, numpy
owner = caching.Cache if {missing!r} == "_cache_file" else caching.IndexDataCacheFile
def init(self, *arguments, original=owner.__init__, **options):
    original(self, *arguments, **options)
    del self.{missing}
owner.__init__ = init
import texseg
print(texseg.papers.direction_bins(numpy.tile([0, 0, 50], (3, 1)))[1, 1])
"""
    result = python("-c", script)
    assert result.stdout == "0\n", result.stderr
