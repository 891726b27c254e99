"""The characteristic table (§2.3 and step 3): from pixels to sums, and from sums to the table.

Segments are numbered from 0 here, and -1 is no segment.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import float32, uint64

from texseg._core.checks import check_number
from texseg._core.compiled import in_parallel, kernel
from texseg.papers.directional import equations
from texseg.papers.directional.equations import NO_DIRECTION, UNIT_X, UNIT_Y

# Columns of `sums`, one row a segment: position, colour, the pixel count N, then N0..N16.
X, Y, L, A, B, AREA, BINS = range(7)
SUMS = BINS + NO_DIRECTION + 1
# Rows of `table`, one column a segment: X..B, the texture factors, and the unit vector of Da.
DA, DD, DC, COS, SIN, ENTRIES = range(5, 11)


class Weights(NamedTuple):
    """The constants of eq. 5, 7 and 17."""

    k1: float
    k2: float
    space: float  # kx = ky; the colour weights are 1
    plain_share: float  # a direction must outnumber this share of N16


def checked_weights(k1: float, k2: float, space: float, plain_share: float = 0.1) -> Weights:
    """Return the weights, if the user's k1 and k2 are in range."""
    k1, k2 = check_number("k1", k1, 0, 100), check_number("k2", k2, 0, 1)
    return Weights(k1, k2, float(space), float(plain_share))


def direction_bins(
    lightness: np.ndarray, *, weak_edge: int = 1, log_base: float = math.e
) -> np.ndarray:
    """Return each pixel's direction da (eq. 1–4). The image's edge is repeated outwards.

    Parameters
    ----------
    lightness : (H, W) array
        L*, the first plane of `cielab`.
    weak_edge : int
        A pixel with db up to this has no direction.
    log_base : float
        The base of the logarithm in eq. 2.

    Returns
    -------
    (H, W) uint8 array
        0 (vertical) to 15, anticlockwise; 16 for no direction, or if a neighbour is NaN.
    """
    padded = np.pad(np.ascontiguousarray(lightness, float32), 1, "edge")
    bins = np.empty(np.shape(lightness), np.uint8)
    arguments = padded, float(weak_edge), float(log_base), bins
    in_parallel(fill_bins, len(bins), (1 << 17) // padded.shape[1], *arguments)
    return bins


@kernel
def fill_bins(
    top: int, bottom: int, padded: np.ndarray, weak_edge: float, log_base: float, bins: np.ndarray
) -> None:
    for y in range(top, bottom):
        above, row, below, out = padded[y], padded[y + 1], padded[y + 2], bins[y]
        for x in range(len(out)):
            cc, ll = equations.mask_responses(above, row, below, x)
            da = equations.edge_direction(cc, ll)
            out[x] = da if equations.edge_exceeds(cc, ll, weak_edge, log_base) else NO_DIRECTION


def segment_sums(lab: np.ndarray, bins: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """Return the sums from which the characteristics of segments 0..count - 1 follow."""
    sums, step = np.zeros((count, SUMS)), max((1 << 18) // labels.shape[1], 1)
    for top in range(0, len(labels), step):
        strip = labels[top : top + step]
        move_pixels(lab, bins, top, np.full(strip.shape, -1, np.int32), strip, sums)
    return sums


@kernel
def move_pixels(
    lab: np.ndarray, bins: np.ndarray, top: int, old: np.ndarray, new: np.ndarray, sums: np.ndarray
) -> None:
    """Set the labels `old`, which begin at row `top`, to `new`, and correct the sums."""
    for row in range(len(old)):
        y = uint64(top + row)  # unsigned indices spare numba's test for negative ones
        for x in range(old.shape[1]):
            if old[row, x] == new[row, x]:
                continue
            for segment, sign in ((old[row, x], -1.0), (new[row, x], 1.0)):
                if segment >= 0:
                    j = uint64(segment)
                    sums[j, X] += sign * x
                    sums[j, Y] += sign * y
                    for plane in range(3):
                        sums[j, L + plane] += sign * lab[plane, y, x]
                    sums[j, AREA] += sign
                    sums[j, uint64(BINS) + bins[y, x]] += sign
            old[row, x] = new[row, x]


def characteristics(sums: np.ndarray, weights: Weights) -> np.ndarray:
    """Return the characteristic table, (ENTRIES, segments) in float32."""
    table = np.empty((ENTRIES, len(sums)), float32)
    record(sums, weights, table)
    return table


@kernel
def record(sums: np.ndarray, weights: Weights, table: np.ndarray) -> None:
    """Step 3: write every segment into the table. An empty one gets NaN, so it never wins again."""
    for j in range(len(sums)):
        n, area = sums[j, BINS:], sums[j, AREA] if sums[j, AREA] > 0 else np.nan
        for column in range(AREA):
            table[column, j] = sums[j, column] / area
        da = equations.texture_direction(n, weights.plain_share)
        table[DA, j], table[COS, j], table[SIN, j] = da, UNIT_X[da], UNIT_Y[da]
        table[DD, j] = equations.directionality(n, da, weights.k2)
        table[DC, j] = equations.texture_strength(n, area, weights.k1)
