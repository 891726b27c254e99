"""Find the black and white of each band, and turn its values into tones, sRGB or CIELAB."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy import float32
from numpy.typing import ArrayLike

from texseg._core.compiled import in_parallel, inline, kernel
from texseg._core.image import (
    PART,
    WHITES,
    Picture,
    Raster,
    complete_colour,
    kernel_input,
    row_parts,
    take_apart,
)

STEPS = 255 * 16  # codes between black and white; a multiple of 255 keeps 8-bit images exact
# Where an image is sampled: the R2 sequence, which covers a square evenly without a grid.
SPOTS = np.outer([0.7548776662466927, 0.5698402909980532], np.arange(1, 1025)) % 1
LEAST_SAMPLE = 256  # values, besides the flat ground
TAIL = 0.002  # share of the values below black, and above white
FENCE = 3  # a value this many spreads outside the middle of the values has no say in the range
SHOULDER = 1 / 3  # tones gained beyond black or white for each factor of e; less drowns in noise
HEADROOM = 3  # tones beyond black or white, which the shoulder reaches 2,700 ranges out
OVERSHOOT = 0.25  # of the range: how far resampling takes floats beyond black and white
Range = tuple[float, float]  # black and white
SRGB_TO_XYZ = [
    [0.412453, 0.357580, 0.180423],
    [0.212671, 0.715160, 0.072169],
    [0.019334, 0.119193, 0.950227],
]
TO_WHITE_SHARES = (SRGB_TO_XYZ / np.array([[0.95047], [1.0], [1.08883]])).astype(float32)
FINE_STEPS = 255 * 36  # rounds deep images by under 0.03 ΔE


class Quantised(NamedTuple):
    """An image as small integers: `tones[c, codes[..., c]]` is 0 at black and 1 at white."""

    codes: np.ndarray  # (H, W, C) C-contiguous uint8 or uint16; arbitrary where not valid
    tones: np.ndarray  # (C, number of codes) float64, up to `HEADROOM` beyond 0 and 1
    valid: np.ndarray | None  # (H, W) C-contiguous bool; None if every pixel counts
    is_rgb: bool


def bulk_range(sample: np.ndarray) -> Range:
    """For segmenting: the ends of the bulk of the values.

    The fences are set by the distinct values, among which a nodata marker or a flat frame is
    only one, however many pixels it fills.
    """
    values, counts = np.unique(sample.astype(np.float64), return_counts=True)
    if len(values) < 2:
        return (values[0], values[0]) if len(values) else (0.0, 0.0)
    outer = max(len(values) // 10, 1) if len(values) > 3 else 0
    low, high = values[[outer, -1 - outer]].tolist()
    inside = (values >= low - FENCE * (high - low)) & (values <= high + FENCE * (high - low))
    values, counts = values[inside], counts[inside]
    counts = np.minimum(counts, counts.sum() - counts.max())  # a flat ground weighs at most half
    ordered = values.repeat(counts)
    tail = int(TAIL * len(ordered))
    return ordered[tail], ordered[-1 - tail]


def picture_range(sample: np.ndarray, stretch: bool = True) -> Range:
    """For the eye: 0 to the first white that holds the bulk, or the bulk's ends if it is faint.

    An 8-bit picture keeps its colours, in whatever type.
    """
    (low, high), is_float = bulk_range(sample), sample.dtype.kind == "f"
    overshoot = OVERSHOOT if is_float else 0.01
    whites = WHITES[sample.dtype.kind in "ui" :]  # integers do not end at 1
    fitting = [(0, w) for w in whites if -overshoot * high <= low and high <= (1 + overshoot) * w]
    for ends in fitting if is_float or sample.itemsize > 2 else [type_range(sample.dtype)]:
        shades = np.interp(sample.astype(np.float64), ends, (0, 255))
        if shades.round().any() and np.allclose(shades, shades.round(), atol=1e-3, rtol=0):
            return ends
    if not fitting:
        return low, high
    is_faint = low < high and (high < fitting[0][1] / 4 or high - low < fitting[0][1] / 16)
    return (low, high) if stretch and is_faint else fitting[0]


def type_range(dtype: np.dtype) -> Range:
    """Return the black and white that a type states. Wide integers are taken to hold bytes."""
    if dtype.kind not in "ui":
        return 0, 1
    return (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype.itemsize <= 2 else (0, 255)


def value_ranges(raster: Raster, rule: Callable[[np.ndarray], Range] = bulk_range) -> np.ndarray:
    """Return the black and white of each band, (C, 2). The channels of RGB share one pair."""
    bands, valid, is_rgb = raster
    if is_rgb:
        return np.array([rule(sample_of(bands, valid))] * 3, float)
    return np.array([rule(sample_of(band, valid)) for band in np.moveaxis(bands, 2, 0)], float)


def sample_of(band: np.ndarray, valid: np.ndarray | None) -> np.ndarray:
    """Return some hundreds of valid values, even if most of the band is flat or left out."""
    y, x = (SPOTS * np.array(band.shape[:2])[:, None]).astype(np.intp)
    sample = band[y, x] if valid is None else band[y, x][valid[y, x]]
    sample = np.sort(sample, axis=None, kind="stable" if sample.itemsize == 1 else None)  # radix
    ground = sample[len(sample) // 2 :][:1]  # the median, which is the flat value if there is one
    if len(sample) and np.count_nonzero(sample != ground) >= LEAST_SAMPLE:
        return sample
    parts = (band[rows] if valid is None else band[rows][valid[rows]] for rows in row_parts(band))
    rest = np.concatenate([part[part != ground] if len(ground) else part.ravel() for part in parts])
    if len(rest) > SPOTS.shape[1]:
        rest = rest[(SPOTS[0] * len(rest)).astype(np.intp)]
    return np.concatenate([rest, ground.repeat(len(rest) + 1)])


def quantise(raster: Raster, ranges: ArrayLike | None = None, *, steps: int = STEPS) -> Quantised:
    """Return the `Quantised` of a `Raster`: tones in `steps` (at most 9362), alike for all types.

    `ranges` is (C, 2), by default `value_ranges(raster)`. Given it, a pixel's tone depends on no
    other pixel. Tones are linear from black to white and logarithmic beyond, so that outliers
    cannot flatten the rest and yet stay apart.
    """
    bands, valid, is_rgb = raster
    black, white = np.asarray(value_ranges(raster) if ranges is None else ranges, np.float64).T
    with np.errstate(all="ignore"):
        gain = np.nan_to_num(1 / (white - black), posinf=0)
    if bands.dtype == np.uint8 or (bands.dtype == np.uint16 and bands[..., 0].size > PART):
        # The values are their own codes, which saves a pass over the pixels.
        codes = tone_codes(np.arange(256**bands.itemsize), black[:, None], gain[:, None], steps)
        return Quantised(kernel_input(bands), codes / steps - HEADROOM, valid, is_rgb)
    codes = np.empty(bands.shape, np.uint16)
    # Whole rows of factors make NumPy's inner loops long.
    blacks, gains = np.tile(black, (bands.shape[1], 1)), np.tile(gain, (bands.shape[1], 1))

    def fill(top: int, bottom: int) -> None:
        codes[top:bottom] = tone_codes(bands[top:bottom], blacks, gains, steps)

    in_parallel(fill, len(bands), PART // 16 // bands[0].size)
    tones = np.tile(np.arange((2 * HEADROOM + 1) * steps + 1) / steps - HEADROOM, (len(black), 1))
    return Quantised(codes, tones, valid, is_rgb)


def tone_codes(values: np.ndarray, black: np.ndarray, gain: np.ndarray, steps: int) -> np.ndarray:
    """Return the codes of some values: the steps above a tone of -`HEADROOM`."""
    with np.errstate(over="ignore", invalid="ignore"):
        tones = np.subtract(values, black, dtype=np.float64, order="C")
        tones *= gain
        beyond = np.flatnonzero((tones < 0) | (tones > 1))
        end = tones.flat[beyond].clip(0, 1)
        excess = tones.flat[beyond] - end
        shoulder = np.minimum(SHOULDER * np.log1p(np.abs(excess) / SHOULDER), HEADROOM)
        tones.flat[beyond] = end + np.copysign(shoulder, excess)
        tones *= steps
        tones += HEADROOM * steps + 0.501  # at the half, float32 and integer copies round apart
        return np.fmax(tones, 0, out=tones).astype(np.uint16)  # NaN becomes 0


@register_jitable(forceinline=True)
def opponent_colours(red: Any, green: Any, blue: Any) -> tuple:
    """Return brightness, red-green and yellow-blue, of arrays or inside a kernel."""
    return red + green + blue, red - green, red + green - blue - blue


def as_srgb(bands: np.ndarray, ranges: np.ndarray) -> np.ndarray:
    """Return (H, W, 3) from 0 to 255: the mean shade of the first, middle and last third of bands.

    So one band is grey, three are themselves, and a difference in any band shows.
    """
    if bands.dtype == np.uint8 and len(ranges) in (1, 3) and (ranges == (0, 255)).all():
        return np.broadcast_to(bands, (*bands.shape[:2], 3))
    thirds = np.repeat(range(len(ranges)), 3).reshape(3, -1)  # a band may lie in two of them
    srgb = np.zeros((3, *bands.shape[:2]), np.float32)
    for rows in row_parts(bands):
        for band, ends in enumerate(ranges):
            shade = np.interp(bands[rows, :, band].astype(np.float64), ends, (0, 255))
            shares = (thirds == band).mean(axis=1)
            for channel in np.flatnonzero(shares):
                srgb[channel, rows] += shares[channel] * shade
    return np.moveaxis(np.nan_to_num(srgb, copy=False), 0, 2)


def as_bytes(image: ArrayLike, channel_axis: int | None = None, ranges: Any = None) -> np.ndarray:
    """Return the image as 8-bit RGBA for display; pixels that do not count are transparent."""
    raster, alpha = take_apart(image, None, channel_axis)
    ranges = value_ranges(raster, picture_range) if ranges is None else ranges
    rgba = np.full((*raster.bands.shape[:2], 4), 255, np.uint8)
    for rows in row_parts(rgba):
        rgba[rows, :, :3] = as_srgb(raster.bands[rows], ranges).round()
    if alpha is not None:
        opaque = picture_range(sample_of(alpha, raster.valid), stretch=False)
        rgba[..., 3] = as_srgb(alpha[..., None], np.array([opaque]))[..., 0].round()
    if raster.valid is not None:
        rgba[~raster.valid] = 0
    return rgba.view(Picture)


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
