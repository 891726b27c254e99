"""The paper's one variance per window, widened to bands of scale and direction."""

from typing import NamedTuple

import numpy as np

from texseg.compiled import in_parallel
from texseg.textures.filters import add_amplitudes, blur, gabor_ring
from texseg.textures.pyramid import Pyramid, shrink, spread

RING = gabor_ring(0.27, 1.8, 6)  # one octave, in six directions
FINEST_RING = gabor_ring(0.45, 1.3, 4)
BINOMIAL_3 = np.array([0, 0, 0, 1, 2, 1, 0, 0, 0], np.float32) / 4
BINOMIAL_5 = np.array([0, 0, 1, 4, 6, 4, 1, 0, 0], np.float32) / 16
FAINT = 0.002  # of the range from black to white: amplitudes below this are all alike
LEAK = 0.3  # each direction gets this share of its ring's mean, so that empty ones stay steady

# Differences that one texture may show from place to place. The first two are in log units.
BAND_TOLERANCE = 0.2
OCTAVE_GROWTH = 1.5  # of that tolerance, for each octave nearer to the window's size
CONTRAST_TOLERANCE = 0.05
SKEW_TOLERANCE = 0.2
COLOUR_TOLERANCE = (0.075, 0.025, 0.025)
COLOUR_GAIN = 4  # brings colours to about the scale of the logarithms
SAMPLED_ROWS = 2
FINE_LEVELS = 0


class Windows(NamedTuple):
    """Features on a grid of square windows."""

    features: np.ndarray  # (D, h, w) float32
    tolerance: np.ndarray  # (D,) the difference in each feature that does not make a new texture
    direction: np.ndarray  # (B, h, w) each band's log amplitude less the mean of its ring
    valid: np.ndarray  # (h, w) bool; the others copy the features of the nearest valid window
    level: int  # a window is 2**level pixels wide


def band_variances(pyramid: Pyramid) -> tuple[Windows, Windows]:
    """Return features on the coarse windows that find textures, and on fine ones for borders."""
    coarse = len(pyramid.colours) - 1
    fine = min(max(coarse - 2, pyramid.grain + 1), coarse)
    plane, octaves = pyramid.colours[pyramid.grain][0], []
    for level in range(pyramid.grain, coarse + 1):
        coverage = pyramid.coverage[level] if pyramid.coverage else None
        bank = np.concatenate([FINEST_RING, RING]) if level == pyramid.grain else RING
        octaves.append(octave_means(plane, coverage, bank, 2 ** max(fine - level, 0)))
        plane = shrink(blur(plane, BINOMIAL_3)[None], 2)[0]
    squares = shrink(pyramid.colours[pyramid.grain], 2 ** (fine - pyramid.grain), squared=True)
    pooled = [
        shrink(means, 2 ** (coarse - max(level, fine)))
        for level, means in enumerate(octaves, pyramid.grain)
    ]
    return (
        windows_of(pyramid, coarse, pooled, shrink(squares, 2 ** (coarse - fine))),
        windows_of(pyramid, fine, octaves[: fine - pyramid.grain + 1], squares, True),
    )


def octave_means(
    plane: np.ndarray, coverage: np.ndarray | None, bank: np.ndarray, side: int
) -> np.ndarray:
    """Return the means of `add_amplitudes`' terms of a plane's finest detail, over squares."""
    height, width = plane.shape
    detail = blur(plane, BINOMIAL_5)
    np.subtract(plane, detail, out=detail)
    if coverage is not None:
        detail *= coverage
    stride = max(side // 4, 1) if coverage is None else 1  # four rows stand for a large square
    means = np.empty((len(bank) + 3, -(-height // side), -(-width // side)), np.float32)

    def fill(top: int, bottom: int) -> None:
        y = np.minimum(np.arange(top * side + stride // 2, bottom * side, stride), height - 1)
        sums = np.zeros((len(means), bottom - top, width), np.float32)
        add_amplitudes(detail, np.stack([y, y // side - top], 1), bank, sums)
        means[:, top:bottom] = shrink_rows(sums, side) * np.float32(stride / side)

    in_parallel(fill, means.shape[1], (1 << 14) // width)
    return means


def shrink_rows(planes: np.ndarray, side: int) -> np.ndarray:
    """Return the means over runs of `side` pixels along each row."""
    return shrink(planes.reshape(-1, 1, planes.shape[2]), side).reshape(*planes.shape[:2], -1)


def windows_of(
    pyramid: Pyramid, level: int, octaves: list[np.ndarray], squares: np.ndarray, fine: bool = False
) -> Windows:
    """Turn mean amplitudes and colours into features whose spread hardly depends on their size."""
    colour = pyramid.colours[level]
    coverage = pyramid.coverage[level] if pyramid.coverage else None
    variance = np.maximum(squares - colour**2, 0) + (3 * FAINT) ** 2
    groups = [
        (COLOUR_GAIN * colour, COLOUR_GAIN * np.array(COLOUR_TOLERANCE[: len(colour)])),
        (0.5 * np.log(variance), CONTRAST_TOLERANCE),
    ]
    direction = []
    for octave, means in enumerate(octaves):
        if coverage is not None:
            means = means / np.maximum(coverage, 1e-6)
        growth = OCTAVE_GROWTH ** max(octave - max(len(octaves) - 5, 0), 0)
        for ring in np.split(means[:-3], [] if octave else [len(FINEST_RING)]):
            bands = np.log(ring + (LEAK * ring.mean(axis=0) + FAINT))
            groups.append((bands, BAND_TOLERANCE * growth))
            if not fine and octave < 3:
                direction.append(bands - bands.mean(axis=0))
        if fine:
            continue
        groups.append((np.log(means[-3:-2] + FAINT), BAND_TOLERANCE))
        if octave + 1 < len(octaves):
            groups.append((means[-2:-1] / (means[-1] + FAINT**2), SKEW_TOLERANCE))
    features = np.concatenate([planes for planes, _ in groups])
    tolerance = np.concatenate([np.full(len(planes), value) for planes, value in groups])
    valid = np.ones(colour.shape[1:], bool)
    if coverage is not None:
        valid = coverage > 0.6 * blur(coverage, BINOMIAL_3)
        features = spread(features, valid)
    return Windows(features, tolerance, np.concatenate(direction or [features[:0]]), valid, level)
