"""Compile kernels with numba and spread them over threads.

Kernels release the GIL and run in a plain thread pool, because numba's own `parallel=True`
does not survive both Python threads and forks. numba's cache misses edits in other files,
so a kernel calls only kernels of its own file.
"""

import os
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numba

from texseg.checks import check_count

threads: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]

# No fast-math, so that results do not vary with the processor.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
HELPER: dict[str, Any] = OPTIONS | {"no_cpython_wrapper": True}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, and keep the result on disk."""
    compiled = numba.njit(nogil=True, **OPTIONS)(function)
    try:
        compiled.enable_caching()
    except RuntimeError:  # no writable cache folder: compile once per process
        pass
    return compiled


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call, which takes less time than a kernel."""
    return numba.njit(**HELPER)(function)


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a small helper into the kernels that call it, so that their loops vectorise."""
    return numba.njit(forceinline=True, **HELPER)(function)


def set_threads(count: int) -> int:
    """Set the number of threads that a call uses, and return the previous number.

    The default is every available core, or `NUMBA_NUM_THREADS`. Labels do not depend on it.
    """
    global threads
    previous, threads = threads, check_count("count", count)
    return previous


@cache
def pool(workers: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(workers, thread_name_prefix="texseg")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=pool.cache_clear)


def in_parallel(task: Callable[..., Any], count: int, step: int, *arguments: Any) -> None:
    """Call `task(start, stop, *arguments)` for consecutive parts of `range(count)`.

    The parts depend on `step` alone, never on the threads. Ctrl-C takes effect between parts.
    """
    step = max(step, 1)
    starts = iter(range(0, count, step))

    def work() -> None:
        try:
            for start in starts:
                task(start, min(start + step, count), *arguments)
        finally:
            deque(starts, maxlen=0)  # after an error, leave nothing for the other threads

    extra = min(threads, -(-count // step)) - 1
    helpers = [pool(threads - 1).submit(work) for _ in range(extra)]
    work()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
