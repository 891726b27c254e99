"""Filters of nine taps, with the image mirrored at its edges, and means over squares."""

import numpy as np

from texseg._core.compiled import helper, in_parallel, inline, kernel
from texseg._core.image import PART

RADIUS = 4
OFFSETS = np.arange(-RADIUS, RADIUS + 1)
BINOMIAL_3 = np.array([0, 0, 0, 1, 2, 1, 0, 0, 0], np.float32) / 4
BINOMIAL_5 = np.array([0, 0, 1, 4, 6, 4, 1, 0, 0], np.float32) / 16


def gaussian(sigma: float) -> np.ndarray:
    """Return Gaussian taps that sum to 1."""
    taps = np.exp(-0.5 * (OFFSETS / sigma) ** 2)
    return (taps / taps.sum()).astype(np.float32)


def gabor_ring(frequency: float, sigma: float, directions: int) -> np.ndarray:
    """Return Gabor taps of shape (direction, along y or x, cosine or sine, tap)."""
    angles = np.arange(directions) * np.pi / directions
    phases = 2 * np.pi * frequency * np.c_[np.sin(angles), np.cos(angles)][..., None] * OFFSETS
    return (np.stack([np.cos(phases), np.sin(phases)], 2) * gaussian(sigma)).astype(np.float32)


def blur(plane: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """Return a float32 plane filtered by symmetric `taps` along both axes."""
    out = np.empty_like(plane)
    in_parallel(blur_rows, len(plane), PART // plane.shape[1], plane, taps, out)
    return out


def shrink(planes: np.ndarray, side: int, squared: bool = False) -> np.ndarray:
    """Return the means of float32 planes, or of their squares, over squares of `side` pixels."""
    *count, height, width = planes.shape
    stack = planes.reshape(-1, height, width)
    means = np.empty((len(stack), -(-height // side), -(-width // side)), np.float32)
    in_parallel(shrink_rows, means.shape[1], PART // (side * width), stack, side, squared, means)
    return means.reshape(*count, *means.shape[1:])


def enlarge(planes: np.ndarray, side: int, shape: tuple[int, ...]) -> np.ndarray:
    """Repeat each value over a square of `side` pixels, up to the height and width in `shape`."""
    return planes.repeat(side, axis=-1)[..., : shape[-1]].take(np.arange(shape[-2]) // side, -2)


def finest_detail(plane: np.ndarray) -> np.ndarray:
    """Return the plane less its blur, limited to what goes up and down.

    A step between two regions would otherwise show as a strip of strong texture. Around a step
    all changes have one sign, so their sizes add up to the net change, and the limit is 0.
    """
    detail = blur(plane, BINOMIAL_5)
    in_parallel(limit_rows, len(plane), PART // plane.shape[1], plane, detail)
    return detail


@inline
def mirrored(index: int, size: int) -> int:
    return max(min(max(index, -1 - index), 2 * size - 1 - index, size - 1), 0)


@helper
def filter_down(plane: np.ndarray, y: int, taps: np.ndarray, line: np.ndarray) -> None:
    """Filter the columns at row y into `line`, which has RADIUS mirrored values at each end.

    The taps are symmetric, or antisymmetric with 0 in the middle.
    """
    height, width = plane.shape
    a, b = plane[mirrored(y - 4, height)], plane[mirrored(y - 3, height)]
    c, d = plane[mirrored(y - 2, height)], plane[mirrored(y - 1, height)]
    f, g = plane[mirrored(y + 1, height)], plane[mirrored(y + 2, height)]
    h, i = plane[mirrored(y + 3, height)], plane[mirrored(y + 4, height)]
    e, middle, sign = plane[y], line[RADIUS:], np.float32(1 if taps[RADIUS] else -1)
    t0, t1, t2, t3, t4 = taps[4], taps[5], taps[6], taps[7], taps[8]
    for x in range(width):
        near = t0 * e[x] + t1 * (f[x] + sign * d[x]) + t2 * (g[x] + sign * c[x])
        middle[x] = near + (t3 * (h[x] + sign * b[x]) + t4 * (i[x] + sign * a[x]))
    for x in range(RADIUS):
        line[x] = middle[mirrored(x - RADIUS, width)]
        middle[width + x] = middle[mirrored(width + x, width)]


@inline
def half_of(taps: np.ndarray) -> tuple:
    """Return taps as a tuple, which stays in registers."""
    return taps[4], taps[5], taps[6], taps[7], taps[8]


@inline
def even(line: np.ndarray, x: int, t: tuple) -> float:
    """Apply symmetric taps to line[x : x + 9]."""
    near = t[0] * line[x + 4] + t[1] * (line[x + 5] + line[x + 3])
    far = t[3] * (line[x + 7] + line[x + 1]) + t[4] * (line[x + 8] + line[x])
    return near + t[2] * (line[x + 6] + line[x + 2]) + far


@inline
def odd(line: np.ndarray, x: int, t: tuple) -> float:
    """Apply antisymmetric taps to line[x : x + 9]."""
    near = t[1] * (line[x + 5] - line[x + 3]) + t[2] * (line[x + 6] - line[x + 2])
    return near + (t[3] * (line[x + 7] - line[x + 1]) + t[4] * (line[x + 8] - line[x]))


@kernel
def blur_rows(top: int, bottom: int, plane: np.ndarray, taps: np.ndarray, out: np.ndarray) -> None:
    width, half = plane.shape[1], half_of(taps)
    line = np.empty(width + 2 * RADIUS, np.float32)
    for y in range(top, bottom):
        filter_down(plane, y, taps, line)
        for x in range(width):
            out[y, x] = even(line, x, half)


@kernel
def limit_rows(top: int, bottom: int, plane: np.ndarray, detail: np.ndarray) -> None:
    """Turn the blurred plane in `detail` into the limited difference from the plane."""
    height, width = plane.shape
    limit, line = np.empty(width, np.float32), np.empty(width + 2 * RADIUS, np.float32)
    changes = np.empty(len(line), np.float32)
    for y in range(top, bottom):
        row, out, middle = plane[y], detail[y], line[RADIUS:]
        above, below = plane[max(y - RADIUS, 0)], plane[min(y + RADIUS, height - 1)]
        for x in range(width):
            middle[x], limit[x] = row[x], -abs(below[x] - above[x])
        for i in range(max(y - RADIUS, 0), min(y + RADIUS, height - 1)):
            above, below = plane[i], plane[i + 1]
            for x in range(width):
                limit[x] += abs(below[x] - above[x])
        for x in range(RADIUS):
            line[x], middle[width + x] = row[0], row[-1]
        for x in range(len(line) - 1):
            changes[x] = abs(line[x + 1] - line[x])
        for x in range(width):
            gross = changes[x] + changes[x + 1] + changes[x + 2] + changes[x + 3]
            gross += changes[x + 4] + changes[x + 5] + changes[x + 6] + changes[x + 7]
            limit[x] = abs(limit[x] + gross - abs(line[x + 8] - line[x])) * np.float32(0.25)
        for x in range(width):
            out[x] = min(max(row[x] - out[x], -limit[x]), limit[x])


@kernel
def amplitude_rows(
    top: int,
    bottom: int,
    plane: np.ndarray,
    bank: np.ndarray,
    side: int,
    stride: int,
    bands: np.ndarray,
    powers: np.ndarray,
) -> None:
    """Write the means, over squares, of each band's amplitude and of |v|, v·|v| and v².

    The bands are taken on every `stride`th row, and their amplitudes are smooth enough for that.
    """
    (height, width), count = plane.shape, len(bank)
    real = np.empty(width + 2 * RADIUS, np.float32)
    imaginary = np.empty(width + 2 * RADIUS, np.float32)
    sums = np.zeros((count + 3, width), np.float32)
    for row in range(top, bottom):
        first, last = row * side, min(row * side + side, height)
        taken = range(first + min(stride // 2, last - first - 1), last, stride)
        for y in taken:
            for band in range(count):
                filter_down(plane, y, bank[band, 0, 0], real)
                filter_down(plane, y, bank[band, 0, 1], imaginary)
                cosine, sine = half_of(bank[band, 1, 0]), half_of(bank[band, 1, 1])
                for x in range(width):
                    u = even(real, x, cosine) - odd(imaginary, x, sine)
                    v = odd(real, x, sine) + even(imaginary, x, cosine)
                    sums[band, x] += np.sqrt(u * u + v * v)
        sizes, signed, squares = sums[count], sums[count + 1], sums[count + 2]
        for y in range(first, last):
            for x in range(width):
                value = plane[y, x]
                sizes[x] += abs(value)
                signed[x] += value * abs(value)
                squares[x] += value * value
        for band in range(count):
            flush_line(sums[band], side, len(taken), bands[band, row])
        for power in range(3):
            flush_line(sums[count + power], side, last - first, powers[power, row])


@kernel
def shrink_rows(
    top: int, bottom: int, planes: np.ndarray, side: int, squared: bool, means: np.ndarray
) -> None:
    channels, height, width = planes.shape
    sums = np.zeros(width, np.float32)
    for channel in range(channels):
        for row in range(top, bottom):
            first, last = row * side, min(row * side + side, height)
            for y in range(first, last):
                line = planes[channel, y]
                for x in range(width):
                    sums[x] += line[x] * line[x] if squared else line[x]
            flush_line(sums, side, last - first, means[channel, row])


@helper
def flush_line(sums: np.ndarray, side: int, rows: int, means: np.ndarray) -> None:
    """Turn sums down `rows` rows into means over runs of `side` columns, and clear them."""
    whole = len(sums) // side if side in (1, 2, 4) else 0  # forms that vectorise
    share = np.float32(1 / (rows * side))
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
        run, total = sums[column * side : (column + 1) * side], np.float32(0)
        for x in range(len(run)):
            total += run[x]
        means[column] = total / np.float32(rows * len(run))
    for x in range(len(sums)):
        sums[x] = 0
