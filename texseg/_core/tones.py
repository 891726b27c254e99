"""Find the black and white of each band, whatever its units, and quantise it between them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from texseg._core.compiled import in_parallel
from texseg._core.image import (
    PART,
    Raster,
    as_array,
    as_raster,
    colour_and_validity,
    kernel_input,
    row_parts,
)

STEPS = 255 * 16  # codes between black and white; a multiple of 255 keeps 8-bit images exact
# Where an image is sampled: the R2 sequence, which covers a square evenly without a grid.
SPOTS = np.outer([0.7548776662466927, 0.5698402909980532], np.arange(1, 1025)) % 1
LEAST_SAMPLE = 256  # values, besides the flat ground
TAIL = 0.002  # share of the values below black, and above white
FENCE = 3  # a value this many spreads outside the middle of the values has no say in the range
SHOULDER = 0.1  # tones gained beyond black or white for each factor of e; 2 is 2,200 ranges out


class Quantised(NamedTuple):
    """An image as small integers: `tones[c, codes[..., c]]` is 0 at black and 1 at white."""

    codes: np.ndarray  # (H, W, C) C-contiguous uint8 or uint16; arbitrary where not valid
    tones: np.ndarray  # (C, number of codes) float64, from -1 to 2
    valid: np.ndarray | None  # (H, W) C-contiguous bool; None if every pixel counts
    is_rgb: bool


def value_ranges(raster: Raster) -> np.ndarray:
    """Return the black and white of each band, (C, 2). The channels of RGB share one pair."""
    bands, valid, is_rgb = raster
    if is_rgb:
        return np.array([bulk_range(sample_of(bands, valid))] * 3)
    return np.array([bulk_range(sample_of(band, valid)) for band in np.moveaxis(bands, 2, 0)])


def sample_of(band: np.ndarray, valid: np.ndarray | None) -> np.ndarray:
    """Return some hundreds of valid values, even if most of the band is flat or left out."""
    y, x = (SPOTS * np.array(band.shape[:2])[:, None]).astype(np.intp)
    sample = np.sort(band[y, x] if valid is None else band[y, x][valid[y, x]], axis=None)
    ground = sample[len(sample) // 2 :][:1]  # the median, which is the flat value if there is one
    if len(sample) and np.count_nonzero(sample != ground) >= LEAST_SAMPLE:
        return sample
    parts = (band[rows] if valid is None else band[rows][valid[rows]] for rows in row_parts(band))
    rest = np.concatenate([part[part != ground] if len(ground) else part.ravel() for part in parts])
    if len(rest) > SPOTS.shape[1]:
        rest = rest[(SPOTS[0] * len(rest)).astype(np.intp)]
    return np.concatenate([rest, ground.repeat(len(rest) + 1)])


def bulk_range(sample: np.ndarray) -> tuple[float, float]:
    """Return the ends of the bulk of the values.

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


def extremes(colour: np.ndarray, valid: np.ndarray | None) -> tuple[float, float]:
    """Return the least and the greatest valid value."""
    parts = (colour[r] if valid is None else colour[r][valid[r]] for r in row_parts(colour))
    ends = [float(end) for part in parts if part.size for end in (part.min(), part.max())]
    return min(ends, default=0.0), max(ends, default=0.0)


def nominal_range(colour: np.ndarray, valid: np.ndarray | None) -> tuple[float, float]:
    """Return black and white for reading an image as sRGB.

    Black is 0, and white the first of 1 (not for integers), 255, 4095 and 65535 that holds the
    values. Measurements that fit none of these scales run from their least to their greatest.
    """
    if colour.dtype == np.uint8:
        return 0.0, 255.0
    low, high = extremes(colour, valid)
    if colour.dtype.kind in "fb" and low >= -0.25 and high <= 1.25:  # resampling overshoots
        return 0.0, 1.0
    for white in (255.0, 4095.0, 65535.0):
        if colour.dtype.kind != "f":
            if low >= 0 and high <= white:
                return 0.0, white
        elif low >= -white / 4 and high <= 1.25 * white and high - low > white / 8:
            return 0.0, white
    return low, high


def quantise(raster: Any, ranges: Any = None, *old: Any, steps: int = STEPS) -> Any:
    """Return the `Quantised` of a `Raster`: tones in `steps` (at most 21845), alike for all types.

    `ranges` is (C, 2), by default `value_ranges(raster)`. Given it, a pixel's tone depends on no
    other pixel. Tones are linear from black to white and logarithmic beyond, so that outliers
    cannot flatten the rest and yet stay apart. Grey with the ranges of RGB becomes RGB.
    """
    if old:
        codes, tones, valid, _ = quantise(
            Raster(raster, ranges, False), [old[:2]] * raster.shape[2], steps=(*old, STEPS)[2]
        )
        return Levels(codes, tones[0], valid)
    bands, valid, is_rgb = raster
    black, white = np.asarray(value_ranges(raster) if ranges is None else ranges, np.float64).T
    if bands.shape[2] == 1 and len(black) == 3:  # such as an empty tile of a colour slide
        bands, is_rgb = bands.repeat(3, axis=2), True
    with np.errstate(all="ignore"):
        gain = np.nan_to_num(1 / (white - black), posinf=0)
    if bands.dtype == np.uint8:  # the bytes are their own codes
        codes = tone_codes(np.arange(256), black[:, None], gain[:, None], steps)
        return Quantised(kernel_input(bands), codes / steps - 1, valid, is_rgb)
    codes = np.empty(bands.shape, np.uint16)
    blacks, gains = np.tile(black, (bands.shape[1], 1)), np.tile(gain, (bands.shape[1], 1))

    def fill(
        top: int, bottom: int
    ) -> None:  # whole rows of factors, so that NumPy's loops are long
        codes[top:bottom] = tone_codes(bands[top:bottom], blacks, gains, steps)

    in_parallel(fill, len(bands), PART // 16 // bands[0].size)
    tones = np.tile(np.arange(3 * steps + 1) / steps - 1, (len(black), 1))
    return Quantised(codes, tones, valid, is_rgb)


def tone_codes(values: np.ndarray, black: np.ndarray, gain: np.ndarray, steps: int) -> np.ndarray:
    """Return the codes of some values: 0 for a tone of -1, up to 3 × `steps` for a tone of 2."""
    with np.errstate(over="ignore", invalid="ignore"):
        tones = np.subtract(values, black, dtype=np.float64, order="C")
        tones *= gain
        beyond = np.flatnonzero((tones < 0) | (tones > 1))
        end = tones.flat[beyond].clip(0, 1)
        excess = tones.flat[beyond] - end
        shoulder = np.minimum(SHOULDER * np.log1p(np.abs(excess) / SHOULDER), 1)
        tones.flat[beyond] = end + np.copysign(shoulder, excess)
        tones *= steps
        tones += steps + 0.501  # off the half, where float32 and integer copies would round apart
        return np.fmax(tones, 0, out=tones).astype(np.uint16)  # NaN becomes 0


class Levels(NamedTuple):
    """Superseded by `Quantised`."""

    codes: np.ndarray
    tones: np.ndarray
    valid: np.ndarray | None


def value_range(colour: np.ndarray, valid: np.ndarray | None) -> tuple[float, float]:
    """Superseded by `value_ranges`."""
    return bulk_range(sample_of(colour, valid))


def stretched_levels(image: ArrayLike, mask: ArrayLike | None = None) -> Levels:
    """Superseded by `quantise`."""
    colour, valid, _ = as_raster(image, mask)
    return quantise(colour, valid, *value_range(colour, valid))


def as_bytes(image: ArrayLike) -> np.ndarray:
    """Return the image as 8-bit RGBA for display; pixels that do not count are transparent."""
    array = np.atleast_3d(as_array(image))
    colour, valid = colour_and_validity(image)
    codes, tones, _ = quantise(colour, valid, *nominal_range(colour, valid))
    shades = np.rint(255 * np.clip(tones, 0, 1)).astype(np.uint8)
    rgba = np.full((*array.shape[:2], 4), 255, np.uint8)
    for rows in row_parts(array):
        rgba[rows, :, :3] = codes[rows] if codes.dtype == np.uint8 else shades[codes[rows]]
    if array.shape[2] in (2, 4):
        alpha = np.nan_to_num(array[..., -1])
        rgba[..., 3] = np.rint(
            np.clip(alpha * (255 / (nominal_range(alpha, None)[1] or 1)), 0, 255)
        )
    if valid is not None:
        rgba[~valid] = 0
    return rgba
