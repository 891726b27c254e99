"""The paper's one variance per window, widened to named blocks of features.

A window of level i is 2**i pixels wide. `find_features` filters the image once, and `window_blocks`
pools that over windows of any level from there up. A feature depends on no pixel further away
than 12 times the side of the coarsest octave's pixels, so parts of an image agree with the whole.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy import float32

from texseg._core.compiled import in_parallel, kernel
from texseg._core.filters import (
    BINOMIAL_3,
    BINOMIAL_5,
    FILTERED_AT_ONCE,
    OFFSETS,
    RADIUS,
    blur,
    enlarge,
    filter_down,
    flush_sums,
    gaussian,
    half_of,
    nine_from,
    nine_taps,
    shrink,
)
from texseg._core.tones import Quantised, opponent_colours

LOW_PASS = np.array([0, 0, -1, 4, 10, 4, -1, 0, 0], float32) / 16
PINHOLE = 0.35  # a pixel left out is a pinhole if this share of those around it count
MENDING_PASSES = 6
OPPONENT_GAINS = 1 / 3, 1 / 2, 1 / 4  # give each of the `opponent_colours` a range of 1
IN_CACHE = 1 << 16  # pixels that NumPy works on at once


def usable_pixels(valid: np.ndarray | None) -> np.ndarray | None:
    """Return 1 where `plane_groups` gives texture: in valid pixels and pinholes amid them."""
    if valid is None:
        return None
    around = blur(valid.astype(float32), BINOMIAL_3)
    return np.logical_or(valid, around > PINHOLE, out=around)


def plane_groups(image: Quantised, usable: np.ndarray | None) -> Iterator[np.ndarray]:
    """Yield (3, H, W) brightness, red-green and yellow-blue for RGB, or else each band, (1, H, W).

    Pixels that are left out take the tones around them.
    """
    height, width, bands = image.codes.shape
    size = 3 if image.is_rgb else 1
    for band in range(0, bands, size):
        codes, tones = image.codes[..., band : band + size], image.tones[band : band + size]
        planes = np.empty((size, height, width), float32)
        in_parallel(tone_rows, height, IN_CACHE // width, codes, tones.astype(float32), planes)
        if image.valid is not None and usable is not None:
            left_out = ~image.valid
            np.copyto(planes, 0, where=left_out)
            fill_gaps(planes, image.valid.astype(float32))
            holes = left_out & (usable > 0)  # flat ones would look like fine texture
            for _ in range(MENDING_PASSES if holes.any() else 0):
                np.copyto(planes, blur(planes, LOW_PASS), where=holes)
        yield planes


def fill_gaps(planes: np.ndarray, shares: np.ndarray) -> None:
    """Turn planes weighted by `shares` into means, in place; a gap takes the mean around it."""
    gaps = shares == 0
    if gaps.any() and gaps.size > 1:
        halves = shrink(planes, 2)
        fill_gaps(halves, shrink(shares, 2))
        for plane, half in zip(planes, halves, strict=True):
            np.copyto(plane, enlarge(half, 2, plane.shape), where=gaps)
    np.divide(planes, shares, out=planes, where=~gaps)


def tone_rows(
    top: int, bottom: int, codes: np.ndarray, tones: np.ndarray, planes: np.ndarray
) -> None:
    """Fill some rows of the planes from one band, or from red, green and blue."""
    bands = [table.take(codes[top:bottom, :, band]) for band, table in enumerate(tones)]
    if len(bands) == 1:
        planes[0, top:bottom] = bands[0]
        return
    for plane, colour, gain in zip(planes, opponent_colours(*bands), OPPONENT_GAINS, strict=True):
        np.multiply(colour, gain, out=plane[top:bottom])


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
    in_parallel(limit_rows, len(plane), max(IN_CACHE // plane.shape[1], 4 * RADIUS), plane, detail)
    return detail


def limit_rows(top: int, bottom: int, plane: np.ndarray, detail: np.ndarray) -> None:
    """Turn the blurred plane in `detail` into the limited difference from the plane."""
    down = plane.take(np.arange(top - RADIUS, bottom + RADIUS), axis=0, mode="clip")
    across = np.pad(plane[top:bottom], [(0, 0), (RADIUS, RADIUS)], "edge")
    most = np.abs(wiggle(down) + wiggle(across.T).T) / 4
    detail[top:bottom] = np.maximum(np.minimum(plane[top:bottom] - detail[top:bottom], most), -most)


def wiggle(lines: np.ndarray) -> np.ndarray:
    """Return by how much the sizes of eight steps down the lines exceed their net change."""
    sizes = np.abs(lines[1:] - lines[:-1])
    for span in (1, 2, 4):
        sizes = sizes[span:] + sizes[:-span]
    return sizes - np.abs(lines[8:] - lines[:-8])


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


FINEST_RING = gabor_ring(0.45, 1.3, 4)  # cycles per pixel, width and number of directions
RING = gabor_ring(0.27, 1.8, 6)  # applied to every octave
FAINT = 0.002  # of the range from black to white: amplitudes below this are all alike
COLOUR_GAIN = 4  # brings tones to about the scale of the logarithms


class Block(NamedTuple):
    """The name of some features.

    | kind | planes | what it is |
    | brightness, colour | 1, 2 | mean tone; mean red-green and yellow-blue |
    | contrast | 1 or 3 | log standard deviation of those within the window |
    | energy | 1 | log amplitude at the wavelength, over all directions |
    | direction | 4 or 6 | each direction's amplitude against that, clockwise from upright stripes |
    | skew | 1 | positive for bright specks on dark, negative for dark on bright |
    """

    kind: str
    wavelength: int = 0  # in pixels; 0 for the kinds that have none


class Features(NamedTuple):
    """Means over small windows, which larger windows only need to average."""

    level: int
    tones: np.ndarray  # each plane, then its square
    octaves: dict[int, np.ndarray]  # `octave_means` by level; one above `level` is on its own grid
    coverage: np.ndarray | None  # share of usable pixels


def find_features(
    planes: np.ndarray, usable: np.ndarray | None, level: int, octaves: range
) -> Features:
    """Filter one of `plane_groups` at the levels in `octaves`, which starts at or below `level`."""
    if octaves.start:
        planes = shrink(planes, 2**octaves.start)
        usable = None if usable is None else shrink(usable, 2**octaves.start)
    side = 2 ** (level - octaves.start)
    tones = np.concatenate([shrink(planes, side), shrink(planes, side, squared=True)])
    features = Features(level, tones, {}, None if usable is None else shrink(usable, side))
    plane, bank = planes[0], np.concatenate([FINEST_RING, RING])
    for octave in octaves:
        features.octaves[octave] = octave_means(plane, usable, bank, 2 ** max(level - octave, 0))
        plane, bank = shrink(blur(plane, BINOMIAL_3), 2), RING
        usable = None if usable is None else shrink(usable, 2)
    return features


def window_blocks(features: Features, level: int) -> dict[Block, np.ndarray]:
    """Return the features of the windows of a level, from the octaves that fit inside them."""

    def pooled(means: np.ndarray, own_level: int = features.level) -> np.ndarray:
        return shrink(means, 2 ** (level - own_level)) if level > own_level else means

    both = pooled(features.tones)
    tones, squares = both[: len(both) // 2], both[len(both) // 2 :]
    blocks = {Block("brightness"): COLOUR_GAIN * tones[:1]}
    if len(tones) > 1:
        blocks[Block("colour")] = COLOUR_GAIN * tones[1:]
    variances = np.maximum(squares - tones**2, 0)
    blocks[Block("contrast")] = np.log(variances + (3 * FAINT) ** 2) / 2
    for octave, means in features.octaves.items():
        if octave > level:
            break
        means = pooled(means, max(octave, features.level))
        if features.coverage is not None:
            means = means / np.maximum(pooled(features.coverage), 1e-9)
        finest, ring = means[: -POWERS - len(RING)], means[-POWERS - len(RING) : -POWERS]
        signed, square = means[-POWERS:]
        for wavelength, amplitudes in [(2 << octave, finest), (4 << octave, ring)]:
            if len(amplitudes):
                mean = amplitudes.mean(axis=0, keepdims=True)
                leaning = amplitudes - mean
                mean += FAINT  # in place, as fresh memory costs more than the arithmetic
                leaning /= mean
                blocks[Block("energy", wavelength)] = np.log(mean, out=mean)
                blocks[Block("direction", wavelength)] = leaning
        if octave < level:  # one pixel has no skew
            blocks[Block("skew", 4 << octave)] = (signed / (square + FAINT**2))[None]
    return blocks
