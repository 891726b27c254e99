"""The paper's one variance per window, widened to bands of scale and direction."""

from typing import NamedTuple

import numpy as np

from texseg._core.compiled import in_parallel
from texseg._core.image import PART
from texseg.textures.filters import (
    BINOMIAL_3,
    amplitude_rows,
    blur,
    finest_detail,
    gabor_ring,
    shrink,
)
from texseg.textures.pyramid import Pyramid, spread

FINEST_RING = gabor_ring(0.45, 1.3, 4)  # cycles per pixel, width and number of directions
RING = gabor_ring(0.27, 1.8, 6)  # applied to every octave
FAINT = 0.002  # of the range from black to white: amplitudes below this are all alike
LEAK = 0.2  # each direction gets this share of its ring's mean, so that empty ones stay steady
COLOUR_GAIN = 4  # brings colours to about the scale of the logarithms

# How much a feature may differ from place to place in one texture, beyond what is measured.
TOLERANCE = 0.06
COLOUR_TOLERANCE = (0.1, 0.025, 0.025)
WIDE_BAND_TOLERANCE = 0.2  # times OCTAVE_GROWTH for each octave nearer to the window's size
OCTAVE_GROWTH = 1.4


class Windows(NamedTuple):
    """Features on a grid of square windows."""

    features: np.ndarray  # (D, h, w) float32: colours, their log deviations, then the bands
    valid: np.ndarray  # (h, w) bool; the others copy the features of the nearest valid window
    level: int  # a window is 2**level pixels wide
    rings: list[slice]  # the features that differ only in direction, finest first
    tolerance: np.ndarray  # (D,)


def band_variances(pyramid: Pyramid) -> tuple[Windows, Windows]:
    """Return features on the coarse windows that find textures, and on fine ones for borders.

    The fine windows take only the octaves that fit inside them.
    """
    grain, coarse = pyramid.grain, len(pyramid.colours) - 1
    fine = min(max(coarse - 2, grain + 1), coarse)
    colour = pyramid.colours[fine]
    start = 2 * len(colour)
    count = start + len(FINEST_RING) + len(RING) * (fine - grain + 1)
    means = np.empty((count, *colour.shape[1:]), np.float32)
    means[:start] = np.r_[colour, shrink(pyramid.colours[grain], 2 ** (fine - grain), True)]
    pooled, powers = [shrink(means[:start], 2 ** (coarse - fine))], []
    plane = pyramid.colours[grain][0]
    for level in range(grain, coarse + 1):
        bank = np.concatenate([FINEST_RING, RING]) if level == grain else RING
        bands = means[start : start + len(bank)]
        if level > fine:
            bands = np.empty((len(bank), *plane.shape), np.float32)
        coverage = pyramid.coverage[level] if pyramid.coverage else None
        power = octave_means(plane, coverage, bank, 2 ** max(fine - level, 0), bands)
        pooled.append(shrink(bands, 2 ** (coarse - max(level, fine))))
        powers.append(shrink(power, 2 ** (coarse - max(level, fine))))
        plane, start = shrink(blur(plane, BINOMIAL_3), 2), start + len(bank)
    by_power = np.stack(powers, axis=1).reshape(-1, *pooled[0].shape[1:])
    return (
        windows_of(np.concatenate([*pooled, by_power]), pyramid, coarse, len(powers)),
        windows_of(means, pyramid, fine, fine - grain + 1),
    )


def octave_means(
    plane: np.ndarray, coverage: np.ndarray | None, bank: np.ndarray, side: int, bands: np.ndarray
) -> np.ndarray:
    """Fill `bands` from a plane's finest detail v, and return the means of |v|, v·|v| and v²."""
    detail, stride = finest_detail(plane), max(min(side, 2), side // 4)
    if coverage is not None:
        detail *= coverage
        stride = 1  # the excluded rows could be just those that are taken
    powers = np.empty((3, *bands.shape[1:]), np.float32)
    step = PART // 8 // (side * plane.shape[1])
    in_parallel(amplitude_rows, bands.shape[1], step, detail, bank, side, stride, bands, powers)
    return powers


def windows_of(means: np.ndarray, pyramid: Pyramid, level: int, octaves: int) -> Windows:
    """Turn means, in place, into features whose spread hardly depends on their size.

    The rows are colours, their squares, the rings of bands and, if any follow, each octave's
    |v|, each one's v·|v| and each one's v². The last two become one feature, the skew.
    """
    channels, valid = len(pyramid.colours[0]), pyramid.valid[level]
    colour, squares = means[:channels], means[channels : 2 * channels]
    squares[:] = 0.5 * np.log(np.maximum(squares - colour**2, 0) + (3 * FAINT) ** 2)
    colour *= COLOUR_GAIN
    if pyramid.coverage:
        coverage = pyramid.coverage[level]
        means[2 * channels :] /= np.maximum(coverage, 1e-9)
        valid = valid & (coverage > 0.6 * blur(coverage, BINOMIAL_3))
    tolerance = np.full(len(means), TOLERANCE)
    tolerance[:channels] = COLOUR_TOLERANCE[:channels]
    ends = np.cumsum([2 * channels, len(FINEST_RING), *[len(RING)] * octaves])
    rings = [slice(*pair) for pair in zip(ends[:-1], ends[1:], strict=True)]
    for ring in rings:
        means[ring] += LEAK * means[ring].mean(axis=0) + FAINT
        np.log(means[ring], out=means[ring])
    for octave, ring in enumerate(rings[2:][-4:], start=1):
        tolerance[ring] = WIDE_BAND_TOLERANCE * OCTAVE_GROWTH**octave
    if len(means) > ends[-1]:
        sizes, signed, squares = np.split(means[ends[-1] :], 3)
        sizes[:] = np.log(sizes + FAINT)
        signed /= squares + FAINT**2
        means = means[: -octaves - 1]  # one pixel, as in the last octave, has no skew
    return Windows(spread(means, valid), valid, level, rings, tolerance[: len(means)])
