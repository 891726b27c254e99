"""The equations of Kasao and Nakajima, in their order and with their names.

Each is a plain function, which the kernels inline. They compute in float32, with y downwards.
Directions count sixteenths of a half turn, anticlockwise from the vertical (Fig. 2).
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable
from numpy import float32

equation = register_jitable(forceinline=True, error_model="numpy")
Values = Any  # a float32, or outside the kernels an array of them

NO_DIRECTION = 16
ANGLES = np.arange(NO_DIRECTION + 1) * np.pi / 16 - np.pi / 2  # of each Da, from the x axis
UNIT_X, UNIT_Y = np.cos(ANGLES).astype(float32), -np.sin(ANGLES).astype(float32)
# 4/π · arctan(t) / t on -1..1, by falling powers of t². The library's arctan does not vectorise.
ARCTAN = np.array(
    [0.00848338, -0.04222114, 0.10073858, -0.16814672, 0.25211183, -0.42420024, 1.2732343], float32
)


@equation
def lean(along: Values, across: Values) -> Values:
    """Return δ/4 - 1 to within 1e-6, where δ, from 0 to 8, is a vector's angle to an axis."""
    u, v = abs(along), abs(across)
    t = (v - u) / (v + u + float32(1e-30))  # the tangent of the angle to the diagonal
    series = ARCTAN[0]
    for k in range(1, len(ARCTAN)):
        series = series * (t * t) + ARCTAN[k]
    return t * series


@equation
def mask_responses(above: np.ndarray, row: np.ndarray, below: np.ndarray, x: int) -> tuple:
    """Eq. 3 and 4: CC and LL of the 3 × 3 pixels of L* from column x on."""
    cc = (below[x] - above[x]) + (below[x + 1] - above[x + 1]) + (below[x + 2] - above[x + 2])
    ll = (above[x + 2] + row[x + 2] + below[x + 2]) - (above[x] + row[x] + below[x])
    return cc, ll


@equation
def edge_direction(cc: float32, ll: float32) -> np.int32:
    """Eq. 1: da, to the nearest of 0..15."""
    delta = float32(4) * (lean(cc, ll) + float32(1))  # 16/π · arctan |LL / CC|
    return np.int32(float32(8.5) + (delta if cc * ll > 0 else -delta)) & 15


@equation
def edge_exceeds(cc: float32, ll: float32, weak_edge: float, log_base: float) -> np.bool:
    """Eq. 2: whether db, the whole part of log(LL² + CC² + 1), is above `weak_edge`."""
    return ll * ll + cc * cc + float32(1) >= float32(log_base ** (weak_edge + 1.0))  # saves a log


@equation
def texture_direction(n: np.ndarray, plain_share: float) -> int:
    """§2.3: Da, the fullest of N0..N15, or 16 unless that exceeds `plain_share` of N16."""
    da, fullest = NO_DIRECTION, n[NO_DIRECTION] * plain_share
    for k in range(16):
        da, fullest = (k, n[k]) if n[k] > fullest else (da, fullest)
    return da


@equation
def directionality(n: np.ndarray, da: int, k2: float) -> float:
    """Eq. 5 and 6: Dd, how far the pixels along Da outnumber those across it."""
    across = (n[(da + 7) & 15] + n[(da + 8) & 15] + n[(da + 9) & 15]) / 3
    return 0.0 if da == NO_DIRECTION else k2 * (n[da] - across) / (n[da] + across)


@equation
def texture_strength(n: np.ndarray, area: float, k1: float) -> float:
    """Eq. 7: Dc, from the share of the pixels that have a direction."""
    return k1 * (area - n[NO_DIRECTION]) / area


@equation
def shape_factor(dx: Values, dy: Values, da: int | np.integer, dd: float, dc: float) -> Values:
    """Return F of eq. 15 and 16, by which texture lengthens a step from a segment's centre.

    Parameters
    ----------
    dx, dy : float or array
        The step, with y downwards.
    da : int, 0 to 16
        The segment's direction Da: 0 is vertical and 8 horizontal.
    dd, dc : float
        Its directionality Dd (eq. 5) and its strength of texture Dc (eq. 7).

    Returns
    -------
    float32 or array
        1 + Dc (1 - Dd) along Da, rising to 1 + Dc (1 + Dd) across it.

    Examples
    --------
    >>> shape_factor([1, 1, 0], [0, 1, 1], da=8, dd=0.5, dc=6).round(2).tolist()
    [4.0, 7.0, 10.0]
    """
    x, y, cos, sin = float32(dx), float32(dy), UNIT_X[da], UNIT_Y[da]
    # F = 1 + Dc (1 + Dd (δ/4 - 1)), where δ is |…| in eq. 15, and 16 - |…| in eq. 16.
    return float32(1 + dc) + float32(dc * dd) * lean(x * cos + y * sin, y * cos - x * sin)


@equation
def distance(
    dx: Values, dy: Values, dl: Values, da: Values, db: Values, f: Values, kx: float32
) -> Values:
    """Eq. 13, 14 and 17: H, from the differences of eq. 8–12. The colour weights are 1."""
    return kx * (f * f) * (dx * dx + dy * dy) + (dl * dl + da * da + db * db)


@equation
def discrepancy(dx: Values, dy: Values, dl: Values, da: Values, db: Values, kx: float32) -> Values:
    """Eq. 23: H′, from the changes of eq. 18–22. Its weights are those of eq. 17."""
    return distance(dx, dy, dl, da, db, float32(1), kx)
