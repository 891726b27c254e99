"""Time rivals side by side, and print the results."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
from PIL import Image


def best_times(calls: Mapping[str, Callable[[], object]], repeats: int = 5) -> dict[str, float]:
    """Return each call's shortest time in seconds. The calls take turns, so load hits all alike."""
    best = dict.fromkeys(calls, float("inf"))
    for _ in range(repeats):
        for name, call in calls.items():
            start = time.perf_counter()
            call()
            best[name] = min(best[name], time.perf_counter() - start)
    return best


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is ready."""
    print("\n| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def resized(photo: np.ndarray, height: int, width: int) -> np.ndarray:
    """Return an 8-bit photograph at the size to be timed."""
    return np.array(Image.fromarray(photo).resize((width, height)))
