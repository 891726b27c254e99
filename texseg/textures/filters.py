"""Separable filters of nine taps, with the image mirrored at its edges."""

import numpy as np

from texseg.compiled import in_parallel, inline, kernel
from texseg.pixels import PART

RADIUS = 4
OFFSETS = np.arange(-RADIUS, RADIUS + 1)


def gaussian(sigma: float) -> np.ndarray:
    """Return Gaussian taps that sum to 1."""
    taps = np.exp(-0.5 * (OFFSETS / sigma) ** 2)
    return (taps / taps.sum()).astype(np.float32)


def gabor_ring(frequency: float, sigma: float, directions: int) -> np.ndarray:
    """Return Gabor taps of shape (direction, along y or x, cosine or sine, tap)."""
    angles = np.arange(directions) * np.pi / directions
    phases = 2 * np.pi * frequency * np.c_[np.sin(angles), np.cos(angles)][..., None] * OFFSETS
    return (np.stack([np.cos(phases), np.sin(phases)], 2) * gaussian(sigma)).astype(np.float32)


@inline
def mirrored(index: int, size: int) -> int:
    return max(min(max(index, -1 - index), 2 * size - 1 - index, size - 1), 0)


@kernel
def filter_down(plane: np.ndarray, y: int, taps: np.ndarray, line: np.ndarray) -> None:
    """Filter the columns at row y into `line`, which has RADIUS mirrored values at each end."""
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
    """Write rows top..bottom of the blurred plane."""
    width, half = plane.shape[1], half_of(taps)
    line = np.empty(width + 2 * RADIUS, np.float32)
    for y in range(top, bottom):
        filter_down(plane, y, taps, line)
        for x in range(width):
            out[y, x] = even(line, x, half)


@kernel
def add_amplitudes(plane: np.ndarray, rows: np.ndarray, bank: np.ndarray, sums: np.ndarray) -> None:
    """Add, for each of `rows` (y, row of sums): each band's amplitude, then |v|, v·|v| and v²."""
    width, bands = plane.shape[1], len(bank)
    real = np.empty(width + 2 * RADIUS, np.float32)
    imaginary = np.empty(width + 2 * RADIUS, np.float32)
    for i in range(len(rows)):
        y, row = rows[i, 0], rows[i, 1]
        for band in range(bands):
            filter_down(plane, y, bank[band, 0, 0], real)
            filter_down(plane, y, bank[band, 0, 1], imaginary)
            cosine, sine = half_of(bank[band, 1, 0]), half_of(bank[band, 1, 1])
            out = sums[band, row]
            for x in range(width):
                u = even(real, x, cosine) - odd(imaginary, x, sine)
                v = odd(real, x, sine) + even(imaginary, x, cosine)
                out[x] += np.sqrt(u * u + v * v)
        for x in range(width):
            value = plane[y, x]
            sums[bands, row, x] += abs(value)
            sums[bands + 1, row, x] += value * abs(value)
            sums[bands + 2, row, x] += value * value


def blur(plane: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """Return a float32 plane filtered by symmetric `taps` along both axes."""
    out = np.empty_like(plane)
    in_parallel(blur_rows, len(plane), PART // plane.shape[1], plane, taps, out)
    return out
