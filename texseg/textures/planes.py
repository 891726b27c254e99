"""An image as float32 planes of tones, without gaps, for the filters to read."""

from collections.abc import Iterator

import numpy as np
from numpy import float32

from texseg._core.compiled import in_parallel, kernel
from texseg._core.filters import BINOMIAL_3, FILTERED_AT_ONCE, blur, enlarge, shrink
from texseg._core.tones import Quantised

LOW_PASS = np.array([0, 0, -1, 4, 10, 4, -1, 0, 0], float32) / 16
PINHOLE = 0.35  # a pixel left out is a pinhole if this share of those around it count
MENDING_PASSES = 6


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
    tones, step = image.tones.astype(float32), FILTERED_AT_ONCE // width
    for band in range(1 if image.is_rgb else bands):
        planes = np.empty((3 if image.is_rgb else 1, height, width), float32)
        in_parallel(tone_rows, height, step, image.codes, tones, band, planes)
        if image.valid is not None and usable is not None:
            left_out = ~image.valid
            np.copyto(planes, 0, where=left_out)
            fill_gaps(planes, image.valid.astype(float32))
            mend_pinholes(planes, left_out & (usable > 0))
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


def mend_pinholes(planes: np.ndarray, holes: np.ndarray) -> None:
    """Interpolate the holes in place, as flat ones would look like fine texture."""
    for plane in planes if holes.any() else []:
        for _ in range(MENDING_PASSES):
            np.copyto(plane, blur(plane, LOW_PASS), where=holes)


@kernel
def tone_rows(
    top: int, bottom: int, codes: np.ndarray, tones: np.ndarray, band: int, planes: np.ndarray
) -> None:
    for y in range(top, bottom):
        if len(planes) == 1:
            for x in range(codes.shape[1]):
                planes[0, y, x] = tones[band, codes[y, x, band]]
            continue
        for x in range(codes.shape[1]):
            red, green = tones[0, codes[y, x, 0]], tones[1, codes[y, x, 1]]
            blue = tones[2, codes[y, x, 2]]
            planes[0, y, x] = (red + green + blue) * float32(1 / 3)
            planes[1, y, x] = (red - green) * float32(0.5)
            planes[2, y, x] = (red + green - blue - blue) * float32(0.25)
