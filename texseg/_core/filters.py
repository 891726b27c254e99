"""Filters of nine taps, with the image mirrored at its edges, and changes of size.

Planes are C-contiguous float32. Taps are symmetric, or antisymmetric with 0 in the middle.
"""

import numpy as np
from numpy import float32

from texseg._core.compiled import helper, in_parallel, inline, kernel

RADIUS = 4
OFFSETS = np.arange(-RADIUS, RADIUS + 1)
BINOMIAL_3 = np.array([0, 0, 0, 1, 2, 1, 0, 0, 0], float32) / 4
BINOMIAL_5 = np.array([0, 0, 1, 4, 6, 4, 1, 0, 0], float32) / 16
FILTERED_AT_ONCE = 1 << 19  # pixels in one thread's turn


def gaussian(sigma: float) -> np.ndarray:
    """Return Gaussian taps that sum to 1."""
    taps = np.exp(-0.5 * (OFFSETS / sigma) ** 2)
    return (taps / taps.sum()).astype(float32)


def blur(planes: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """Filter (..., H, W) planes along both axes by symmetric taps."""
    stack = planes.reshape(-1, *planes.shape[-2:])
    out = np.empty(stack.shape, float32)
    in_parallel(blur_rows, stack.shape[1], FILTERED_AT_ONCE // stack[:, 0].size, stack, taps, out)
    return out.reshape(planes.shape)


def shrink(planes: np.ndarray, side: int, squared: bool = False) -> np.ndarray:
    """Return the means of (..., H, W) planes, or of their squares, over squares of `side`."""
    *count, height, width = planes.shape
    stack = planes.reshape(-1, height, width)
    means = np.empty((len(stack), -(-height // side), -(-width // side)), float32)
    step = FILTERED_AT_ONCE // (side * stack[:, 0].size)
    in_parallel(shrink_rows, means.shape[1], step, stack, side, squared, means)
    return means.reshape(*count, *means.shape[1:])


def enlarge(planes: np.ndarray, side: int, shape: tuple[int, ...]) -> np.ndarray:
    """Repeat each value over a square of `side` pixels; the last go on to the end of `shape`."""
    rows, columns = (np.arange(length) // side for length in shape[-2:])
    return planes.take(columns, -1, mode="clip").take(rows, -2, mode="clip")


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return left @ right in float32; `right` may be planes. BLAS would round by its threads."""
    return np.einsum("ij,j...->i...", left.astype(float32), np.ascontiguousarray(right, float32))


@inline
def mirrored(index: int, size: int) -> int:
    return max(min(max(index, -1 - index), 2 * size - 1 - index, size - 1), 0)


@inline
def half_of(taps: np.ndarray) -> tuple:
    """Return the middle tap and those after it as a tuple, which stays in registers."""
    return taps[4], taps[5], taps[6], taps[7], taps[8]


@inline
def nine_taps(t: tuple, sign: float32, v: tuple) -> float32:
    """Weigh nine values by `half_of` the taps; `sign` is -1 if those are antisymmetric."""
    near = t[0] * v[4] + t[1] * (v[5] + sign * v[3]) + t[2] * (v[6] + sign * v[2])
    return near + (t[3] * (v[7] + sign * v[1]) + t[4] * (v[8] + sign * v[0]))


@inline
def nine_from(line: np.ndarray, x: int) -> tuple:
    a, b, c, d, e = line[x], line[x + 1], line[x + 2], line[x + 3], line[x + 4]
    return a, b, c, d, e, line[x + 5], line[x + 6], line[x + 7], line[x + 8]


@helper
def filter_down(plane: np.ndarray, y: int, taps: np.ndarray, line: np.ndarray) -> None:
    """Filter the columns at row y into `line`, which gets RADIUS mirrored values at each end."""
    height, width = plane.shape
    a, b, c = mirrored(y - 4, height), mirrored(y - 3, height), mirrored(y - 2, height)
    d, f, g = mirrored(y - 1, height), mirrored(y + 1, height), mirrored(y + 2, height)
    h, i = mirrored(y + 3, height), mirrored(y + 4, height)
    half, sign = half_of(taps), float32(1 if taps[RADIUS] else -1)
    for x in range(width):
        above = plane[a, x], plane[b, x], plane[c, x], plane[d, x]
        below = plane[f, x], plane[g, x], plane[h, x], plane[i, x]
        line[x + RADIUS] = nine_taps(half, sign, above + (plane[y, x],) + below)
    for x in range(RADIUS):
        line[x] = line[RADIUS + mirrored(x - RADIUS, width)]
        line[RADIUS + width + x] = line[RADIUS + mirrored(width + x, width)]


@kernel
def blur_rows(top: int, bottom: int, planes: np.ndarray, taps: np.ndarray, out: np.ndarray) -> None:
    width, half = planes.shape[2], half_of(taps)
    line = np.empty(width + 2 * RADIUS, float32)
    for plane in range(len(planes)):
        for y in range(top, bottom):
            filter_down(planes[plane], y, taps, line)
            for x in range(width):
                out[plane, y, x] = nine_taps(half, float32(1), nine_from(line, x))


@kernel
def shrink_rows(
    top: int, bottom: int, planes: np.ndarray, side: int, squared: bool, means: np.ndarray
) -> None:
    count, height, width = planes.shape
    sums = np.zeros(width, float32)
    for plane in range(count):
        for row in range(top, bottom):
            first, last = row * side, min(row * side + side, height)
            for y in range(first, last):
                for x in range(width):
                    value = planes[plane, y, x]
                    sums[x] += value * value if squared else value
            flush_sums(sums, side, last - first, means[plane, row])


@helper
def flush_sums(sums: np.ndarray, side: int, rows: int, means: np.ndarray) -> None:
    """Turn sums down `rows` rows into means over runs of `side` columns, and clear them."""
    whole = len(sums) // side if side in (1, 2, 4) else 0  # written out, these vectorise
    share = float32(1 / (rows * side))
    if side == 1:
        for x in range(whole):
            means[x] = sums[x] * share
    elif side == 2:
        for x in range(whole):
            means[x] = (sums[2 * x] + sums[2 * x + 1]) * share
    else:
        for x in range(whole):
            means[x] = (sums[4 * x] + sums[4 * x + 1] + sums[4 * x + 2] + sums[4 * x + 3]) * share
    for column in range(whole, len(means)):
        first, last, total = column * side, min(column * side + side, len(sums)), float32(0)
        for x in range(np.uint64(first), np.uint64(last)):
            total += sums[x]
        means[column] = total / float32(rows * (last - first))
    for x in range(len(sums)):
        sums[x] = 0
