"""Turn an image's bands into planes whose squared differences add up to a fair distance.

What the bands share, such as the shading of a scene, is capped, so that it cannot drown
what only one band shows. It goes in the first plane, from which the grain is read.
"""

import numpy as np
from numpy import int16, uint64

from texseg._core.compiled import in_parallel, kernel
from texseg._core.tones import Quantised

WHITE = 1000  # a plane's units from black to white
SHARED_PLANES = 3  # the most patterns that bands other than RGB are taken to share
SHARED_WEIGHT = 2  # each of them counts as at most so many bands
SAMPLE = 4096  # pixels from which those patterns are found
VALUES_PER_TASK = 1 << 18  # so many stay in the processor's cache


def planes_of(image: Quantised, valid: np.ndarray) -> np.ndarray:
    """Return int16 planes of the framed shape of `valid`, which are 0 where it is false."""
    height, width, bands = image.codes.shape
    shared = 0 if image.is_rgb else min(bands // 2, SHARED_PLANES)
    planes = np.zeros((shared + bands, *valid.shape), int16)
    tones = np.rint(image.tones * (WHITE / 3 if image.is_rgb else WHITE)).astype(int16)

    def fill(top: int, bottom: int) -> None:
        look_up(top, bottom, image.codes, tones, image.is_rgb, planes[shared:])
        rows = slice(top + 1, bottom + 1)
        if image.valid is not None:
            planes[:, rows] *= valid[rows]

    in_parallel(fill, height, VALUES_PER_TASK // (bands * width))
    if shared:
        split_off_shared(planes.reshape(len(planes), -1), valid.ravel(), shared)
    return planes


@kernel
def look_up(
    top: int, bottom: int, codes: np.ndarray, tones: np.ndarray, is_rgb: bool, planes: np.ndarray
) -> None:
    for y in range(uint64(top), uint64(bottom)):
        row = y + uint64(1)
        if is_rgb:  # lightness and two opponent colours, in which objects' borders show better
            for x in range(codes.shape[1]):
                red, green = tones[0, codes[y, x, 0]], tones[0, codes[y, x, 1]]
                blue = tones[0, codes[y, x, 2]]
                planes[0, row, x + 1] = red + green + blue
                planes[1, row, x + 1] = 2 * (red - green)
                planes[2, row, x + 1] = 2 * (red + green - 2 * blue)
        else:
            for band in range(len(planes)):
                for x in range(codes.shape[1]):
                    planes[band, row, x + 1] = tones[band, codes[y, x, band]]


def split_off_shared(planes: np.ndarray, valid: np.ndarray, shared: int) -> None:
    """Move the bands' main components into the first `shared` of the flat planes.

    Each is scaled to vary no more than SHARED_WEIGHT bands do. The bands keep all the rest.
    """
    axes, scales = main_components(planes[shared:], valid, shared)

    def split(start: int, stop: int) -> None:
        bands = planes[shared:, start:stop]
        components = axes @ bands
        planes[:shared, start:stop] = np.rint(scales[:, None] * components)
        bands[:] = np.rint(bands - axes.T @ components)

    in_parallel(split, len(valid), VALUES_PER_TASK // 4 // len(planes))


def main_components(
    bands: np.ndarray, valid: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the leading axes, (count, C), and the scale of each.

    The covariance is taken between neighbouring pixels, so noise has no part in it.
    """
    left = np.flatnonzero(valid[:-1] & valid[1:])
    left = left[:: len(left) // SAMPLE + 1]
    centre = np.rint(bands[:, left].sum(axis=1, keepdims=True) / max(len(left), 1))
    products = (bands[:, left] - centre) @ (bands[:, left + 1] - centre).T
    variances, axes = np.linalg.eigh(products + products.T)
    cap = SHARED_WEIGHT * max(2 * products.diagonal().max(), 1)
    scales = np.sqrt(cap / np.maximum(variances[::-1][:count], cap))
    # On a binary grid the products with whole numbers are exact, and so alike on any processor.
    return np.rint(axes.T[::-1][:count] * 4096) / 4096, np.rint(scales * 4096) / 4096
