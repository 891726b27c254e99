"""sRGB to CIELAB (D65)."""

from functools import partial

import numpy as np
from numpy import float32
from numpy.typing import ArrayLike

from texseg._core.compiled import in_parallel, inline, kernel
from texseg._core.image import Raster, complete_colour
from texseg._core.tones import as_srgb, picture_range, quantise, value_ranges

SRGB_TO_XYZ = [
    [0.412453, 0.357580, 0.180423],
    [0.212671, 0.715160, 0.072169],
    [0.019334, 0.119193, 0.950227],
]
TO_WHITE_SHARES = (SRGB_TO_XYZ / np.array([[0.95047], [1.0], [1.08883]])).astype(float32)
FINE_STEPS = 255 * 36  # rounds deep images by under 0.03 ΔE


def cielab(image: ArrayLike) -> np.ndarray:
    """Convert an image to CIELAB.

    Parameters
    ----------
    image : (H, W) or (H, W, 3) array
        Grey or sRGB. White is the first of 1, 255, 4095 and 65535 that holds the values.

    Returns
    -------
    (3, H, W) float32 array
        L*, a* and b*.
    """
    colour = complete_colour(image)
    raster = Raster(colour, None, colour.shape[2] == 3)
    return lab_planes(raster, value_ranges(raster, partial(picture_range, stretch=False)))


def lab_planes(raster: Raster, ranges: np.ndarray) -> np.ndarray:
    """Convert any bands, given their black and white; L* is NaN where a pixel is not valid."""
    if len(ranges) not in (1, 3):
        raster = raster._replace(bands=as_srgb(raster.bands, ranges))
        ranges = np.tile([0, 255], (3, 1))
    codes, tones, valid, _ = quantise(raster, ranges, steps=FINE_STEPS)
    lab, pixels = np.empty((3, *codes.shape[:2]), float32), codes.reshape(-1, codes.shape[2])
    in_parallel(convert, len(pixels), 1 << 16, pixels, linear_light(tones), lab.reshape(3, -1))
    if valid is not None:
        lab[0, ~valid] = np.nan
    return lab


def linear_light(tones: np.ndarray) -> np.ndarray:
    """Undo sRGB's gamma."""
    curve = ((np.maximum(tones, 0) + 0.055) / 1.055) ** 2.4
    return np.where(tones > 0.04045, curve, tones / 12.92).astype(float32)


@inline
def lightness_curve(share: float32) -> float32:
    """CIELAB's f(t). Newton steps for t^(-1/3) vectorise, unlike the library's cube root."""
    t = max(share, float32(0.008856))
    third_of_bits = np.int32(float32(float32(t).view(np.int32)) * float32(1 / 3))
    root = np.int32(0x54A2FA8C - third_of_bits).view(float32)
    for _ in range(3):
        root *= float32(4 / 3) - float32(1 / 3) * t * root * root * root
    return t * root * root if share == t else float32(7.787) * share + float32(16 / 116)


@kernel
def convert(start: int, stop: int, pixels: np.ndarray, light: np.ndarray, lab: np.ndarray) -> None:
    m = TO_WHITE_SHARES
    first, second, third = lab[0, start:stop], lab[1, start:stop], lab[2, start:stop]
    part = pixels[start:stop]
    step = np.uint64(pixels.shape[1] // 3)  # from red to green; grey is read three times
    reds, greens, blues = light[0], light[step], light[step + step]
    for i in range(len(part)):
        first[i] = reds[part[i, 0]]
        second[i] = greens[part[i, step]]
        third[i] = blues[part[i, step + step]]
    for i in range(len(part)):
        r, g, b = first[i], second[i], third[i]
        fx = lightness_curve(m[0, 0] * r + m[0, 1] * g + m[0, 2] * b)
        fy = lightness_curve(m[1, 0] * r + m[1, 1] * g + m[1, 2] * b)
        fz = lightness_curve(m[2, 0] * r + m[2, 1] * g + m[2, 2] * b)
        first[i] = float32(116) * fy - float32(16)
        second[i] = float32(500) * (fx - fy)
        third[i] = float32(200) * (fy - fz)
