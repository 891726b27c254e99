"""Compile kernels with numba and spread them over threads.

Kernels release the GIL and run in a plain thread pool, because numba's own `parallel=True`
does not survive both Python threads and forks.
"""

import hashlib
import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba

from texseg._core.checks import check_count

# No fast-math, so that results do not vary with the processor.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
HELPER: dict[str, Any] = OPTIONS | {"no_cpython_wrapper": True}
PACKAGE = Path(__file__).parents[1]

chosen_threads: int | None = None


@cache
def source_digest() -> str:
    """Return a digest of the library's source. No kernel depends on `app`."""
    files = set(PACKAGE.rglob("*.py")) - set(PACKAGE.glob("app/**/*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, and keep the result on disk until any file of the library changes.

    numba's own cache sees only the kernel's file. Where its private parts differ from those used
    here, or no folder is writable, each process compiles for itself.
    """
    with suppress(AttributeError, RuntimeError):
        cached: Any = numba.njit(nogil=True, cache=True, **OPTIONS)(function)
        index = cached._cache._cache_file
        index._source_stamp = index._source_stamp, source_digest()
        return cached
    return numba.njit(nogil=True, **OPTIONS)(function)


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call, which takes less time than a kernel."""
    return numba.njit(**HELPER)(function)


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a small helper into the kernels that call it, so that their loops vectorise."""
    return numba.njit(forceinline=True, **HELPER)(function)


def set_threads(count: int) -> int:
    """Set the number of threads that a call uses. Labels do not depend on it.

    Parameters
    ----------
    count : int, at least 1
        The default is every core that the process may use, within a container's CPU quota
        and `NUMBA_NUM_THREADS`.

    Returns
    -------
    int
        The previous number.
    """
    global chosen_threads
    previous, chosen_threads = thread_count(), check_count("count", count)
    return previous


def thread_count() -> int:
    """Return the number of threads that a call uses."""
    return chosen_threads or default_threads()


@cache
def default_threads() -> int:
    from joblib import cpu_count  # slow to import; unlike os.cpu_count, it knows of quotas

    return min(cpu_count(), numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


@cache
def thread_pool(workers: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(workers, thread_name_prefix="texseg")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=thread_pool.cache_clear)


def in_parallel(task: Callable[..., Any], count: int, step: int, *arguments: Any) -> list:
    """Return `task(start, stop, *arguments)` for consecutive parts of `range(count)`.

    The parts depend on `step` alone, never on the threads. Ctrl-C takes effect between parts.
    """
    step = max(step, 1)
    starts, results = iter(range(0, count, step)), {}

    def work() -> None:
        try:
            for start in starts:
                results[start] = task(start, min(start + step, count), *arguments)
        finally:
            deque(starts, maxlen=0)  # after an error, leave nothing for the other threads

    futures: list[Future] = []
    with suppress(RuntimeError):  # pools close with the main thread; this one then works alone
        for _ in range(min(thread_count(), -(-count // step)) - 1):
            futures.append(thread_pool(thread_count() - 1).submit(work))
    work()
    for future in futures:
        if not future.cancel():
            future.result()
    return [results[start] for start in sorted(results)]
