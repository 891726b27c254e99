"""The paper's one variance per window, widened to named blocks of features.

A window of level i is 2**i pixels wide. `measure` filters the image once, and `window_features`
pools that over windows of any level from there up. A feature depends on no pixel further away
than 12 times the side of the coarsest octave's pixels, so parts of an image agree with the whole.
"""

from typing import NamedTuple

import numpy as np

from texseg._core.filters import BINOMIAL_3, blur, shrink
from texseg.textures.octaves import POWERS, gabor_ring, octave_means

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


Features = dict[Block, np.ndarray]  # each (planes, h, w) float32


class Measures(NamedTuple):
    """Means over small windows, which larger windows only need to average."""

    level: int
    tones: np.ndarray  # each plane, then its square
    octaves: dict[int, np.ndarray]  # `octave_means` by level; one above `level` is on its own grid
    coverage: np.ndarray | None  # share of usable pixels


def measure(planes: np.ndarray, usable: np.ndarray | None, level: int, octaves: range) -> Measures:
    """Filter one of `plane_groups` at the levels in `octaves`, which starts at or below `level`."""
    if octaves.start:
        planes = shrink(planes, 2**octaves.start)
        usable = None if usable is None else shrink(usable, 2**octaves.start)
    side = 2 ** (level - octaves.start)
    tones = np.concatenate([shrink(planes, side), shrink(planes, side, squared=True)])
    measures = Measures(level, tones, {}, None if usable is None else shrink(usable, side))
    plane, bank = planes[0], np.concatenate([FINEST_RING, RING])
    for octave in octaves:
        measures.octaves[octave] = octave_means(plane, usable, bank, 2 ** max(level - octave, 0))
        plane, bank = shrink(blur(plane, BINOMIAL_3), 2), RING
        usable = None if usable is None else shrink(usable, 2)
    return measures


def window_features(measures: Measures, level: int) -> Features:
    """Return the features of the windows of a level, from the octaves that fit inside them."""

    def pooled(means: np.ndarray, own_level: int = measures.level) -> np.ndarray:
        return shrink(means, 2 ** (level - own_level)) if level > own_level else means

    both = pooled(measures.tones)
    tones, squares = both[: len(both) // 2], both[len(both) // 2 :]
    features = {Block("brightness"): COLOUR_GAIN * tones[:1]}
    if len(tones) > 1:
        features[Block("colour")] = COLOUR_GAIN * tones[1:]
    variances = np.maximum(squares - tones**2, 0)
    features[Block("contrast")] = np.log(variances + (3 * FAINT) ** 2) / 2
    for octave, means in measures.octaves.items():
        if octave > level:
            break
        means = pooled(means, max(octave, measures.level))
        if measures.coverage is not None:
            means = means / np.maximum(pooled(measures.coverage), 1e-9)
        finest, ring = means[: -POWERS - len(RING)], means[-POWERS - len(RING) : -POWERS]
        signed, square = means[-POWERS:]
        for wavelength, amplitudes in [(2 << octave, finest), (4 << octave, ring)]:
            if len(amplitudes):
                mean = amplitudes.mean(axis=0, keepdims=True)
                leaning = amplitudes - mean
                mean += FAINT  # in place, as fresh memory costs more than the arithmetic
                leaning /= mean
                features[Block("energy", wavelength)] = np.log(mean, out=mean)
                features[Block("direction", wavelength)] = leaning
        if octave < level:  # one pixel has no skew
            features[Block("skew", 4 << octave)] = (signed / (square + FAINT**2))[None]
    return features
