"""The strength of a plane's finest octave in each direction, by Gabor filters."""

import numpy as np
from numpy import float32

from texseg._core.compiled import in_parallel, kernel
from texseg._core.filters import (
    BINOMIAL_5,
    FILTERED_AT_ONCE,
    OFFSETS,
    RADIUS,
    blur,
    filter_down,
    flush_sums,
    gaussian,
    half_of,
    nine_from,
    nine_taps,
)

POWERS = 2  # after a bank's amplitudes come the means of v·|v| and v² of the detail v


def gabor_ring(frequency: float, sigma: float, directions: int) -> np.ndarray:
    """Return Gabor taps of shape (direction, along y or x, cosine or sine, tap)."""
    angles = np.arange(directions) * np.pi / directions
    phases = 2 * np.pi * frequency * np.c_[np.sin(angles), np.cos(angles)][..., None] * OFFSETS
    return (np.stack([np.cos(phases), np.sin(phases)], 2) * gaussian(sigma)).astype(float32)


def octave_means(
    plane: np.ndarray, usable: np.ndarray | None, bank: np.ndarray, side: int
) -> np.ndarray:
    """Return each filter's amplitude and the `POWERS`, as means over squares of `side` pixels."""
    detail = finest_detail(plane)
    stride = max(min(side, 2), side // 4)  # amplitudes are smooth, so some rows will do
    if usable is not None:
        detail *= usable
        stride = 1  # those rows could be just the ones left out
    means = np.empty((len(bank) + POWERS, *(-(-n // side) for n in plane.shape)), float32)
    step = FILTERED_AT_ONCE // 2 // (side * plane.shape[1])
    in_parallel(amplitude_rows, means.shape[1], step, detail, bank, side, stride, means)
    return means


def finest_detail(plane: np.ndarray) -> np.ndarray:
    """Return the plane less its blur, limited to what goes up and down.

    A step between two regions would otherwise show as a strip of strong texture. Around a step
    all changes have one sign, so their sizes add up to the net change, and the limit is 0.
    """
    detail = blur(plane, BINOMIAL_5)
    in_parallel(limit_rows, len(plane), FILTERED_AT_ONCE // plane.shape[1], plane, detail)
    return detail


@kernel
def limit_rows(top: int, bottom: int, plane: np.ndarray, detail: np.ndarray) -> None:
    """Turn the blurred plane in `detail` into the limited difference from the plane."""
    height, width = plane.shape
    limit, line = np.empty(width, float32), np.empty(width + 2 * RADIUS, float32)
    for y in range(top, bottom):
        first, last = max(y - RADIUS, 0), min(y + RADIUS, height - 1)
        for x in range(width):
            line[x + RADIUS], limit[x] = plane[y, x], -abs(plane[last, x] - plane[first, x])
        for i in range(first, last):
            for x in range(width):
                limit[x] += abs(plane[i + 1, x] - plane[i, x])
        for x in range(RADIUS):
            line[x], line[RADIUS + width + x] = plane[y, 0], plane[y, width - 1]
        for x in range(width):
            wiggle = limit[x] - abs(line[x + 2 * RADIUS] - line[x])
            for i in range(2 * RADIUS):
                wiggle += abs(line[x + i + 1] - line[x + i])
            most = abs(wiggle) * float32(0.25)
            detail[y, x] = min(max(plane[y, x] - detail[y, x], -most), most)


@kernel
def amplitude_rows(
    top: int,
    bottom: int,
    detail: np.ndarray,
    bank: np.ndarray,
    side: int,
    stride: int,
    means: np.ndarray,
) -> None:
    (height, width), count = detail.shape, len(bank)
    real, imaginary = np.empty(width + 2 * RADIUS, float32), np.empty(width + 2 * RADIUS, float32)
    sums, even, odd = np.zeros((len(means), width), float32), float32(1), float32(-1)
    for row in range(top, bottom):
        first, last = row * side, min(row * side + side, height)
        taken = range(first + min(stride // 2, last - first - 1), last, stride)
        for y in taken:
            for k in range(count):
                filter_down(detail, y, bank[k, 0, 0], real)
                filter_down(detail, y, bank[k, 0, 1], imaginary)
                cosine, sine = half_of(bank[k, 1, 0]), half_of(bank[k, 1, 1])
                for x in range(width):
                    re, im = nine_from(real, x), nine_from(imaginary, x)
                    u = nine_taps(cosine, even, re) - nine_taps(sine, odd, im)
                    v = nine_taps(sine, odd, re) + nine_taps(cosine, even, im)
                    sums[k, x] += np.sqrt(u * u + v * v)
        for y in range(first, last):
            for x in range(width):
                value = detail[y, x]
                sums[count, x] += value * abs(value)
                sums[count + 1, x] += value * value
        for k in range(len(means)):
            flush_sums(sums[k], side, len(taken) if k < count else last - first, means[k, row])
