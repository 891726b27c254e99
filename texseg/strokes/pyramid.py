"""The image at halving sizes, each pixel's colour packed into one integer.

A pixel is three 10-bit fields: lightness and two opponent colours, linear in the stored values,
so that a segment's mean is also its best paint. An excluded pixel is -1.
"""

import numpy as np
from numpy import float32, int32, uint64

from texseg._core.compiled import in_parallel, inline, kernel
from texseg._core.tones import Levels

WHITE = 255  # field units from black to white
CHROMA = 2.0  # weight of the opponent colours; borders between objects show more in them
OPPONENT = np.array(
    [[1 / 3, 1 / 3, 1 / 3], [6**-0.5, -(6**-0.5), 0], [18**-0.5, 18**-0.5, -2 * 18**-0.5]]
)
FIELDS = np.array([1, 1 << 10, 1 << 20])
MIDDLE = 512
TO_LAB = 100 / WHITE  # field units to the scale of CIELAB


def packed_pixels(levels: Levels) -> np.ndarray:
    """Return the full-size image, (H, W) int32."""
    codes, tones, valid = levels
    mix = OPPONENT * [[1], [CHROMA], [CHROMA]]
    if codes.shape[2] == 1:
        mix = mix.sum(axis=1, keepdims=True)
    shares = np.rint(mix[..., None] * (WHITE * (np.clip(tones, -0.5, 1.5) - 0.5))).astype(np.int64)
    tables = (FIELDS[:, None, None] * shares).sum(axis=0)
    tables[0] += MIDDLE * FIELDS.sum()
    pixels = np.empty(codes.shape[:2], int32)
    keep = np.ones(0, bool) if valid is None else valid.ravel()
    arguments = codes.ravel(), tables.astype(int32), keep, pixels.reshape(-1)
    in_parallel(pack, pixels.size, 1 << 17, *arguments)
    return pixels


@kernel
def pack(
    start: int, stop: int, codes: np.ndarray, tables: np.ndarray, valid: np.ndarray, out: np.ndarray
) -> None:
    keep = valid[start:stop]
    source, target = codes[start * len(tables) :], out[start:stop]
    if len(tables) == 1:
        for i in range(len(target)):
            target[i] = tables[0, source[i]]
    else:
        for i in range(len(target)):
            red, green, blue = source[3 * i], source[3 * i + 1], source[3 * i + 2]
            target[i] = tables[0, red] + tables[1, green] + tables[2, blue]
    for i in range(len(keep)):
        target[i] = target[i] | int32(keep[i] - 1)


def halvings(pixels: np.ndarray, least: int) -> list[np.ndarray]:
    """Return the image and its halvings by 2 × 2 means, while `least` pixels stay valid."""
    sizes = [pixels]
    while True:
        half = np.empty([(side + 1) // 2 for side in sizes[-1].shape], int32)
        if half.size >= least:
            in_parallel(halve, len(half), (1 << 17) // half.shape[1], sizes[-1], half)
        if half.size < least or np.count_nonzero(half >= 0) < least:
            return sizes
        sizes.append(half)


@inline
def mean_of_four(p: int32, q: int32, r: int32, s: int32) -> int32:
    count = int32(int32(p >= 0) + int32(q >= 0) + int32(r >= 0) + int32(s >= 0))
    p, q, r, s = max(p, int32(0)), max(q, int32(0)), max(r, int32(0)), max(s, int32(0))
    share, mean = float32(1) / float32(max(count, int32(1))), int32(0)
    for shift in (0, 10, 20):
        total = int32(
            (p >> shift & 1023) + (q >> shift & 1023) + (r >> shift & 1023) + (s >> shift & 1023)
        )
        mean = int32(mean | int32(np.rint(float32(total) * share)) << shift)
    return mean if count > 0 else int32(-1)


@kernel
def halve(top: int, bottom: int, pixels: np.ndarray, half: np.ndarray) -> None:
    for y in range(top, bottom):
        upper, lower, out = pixels[2 * y], pixels[min(2 * y + 1, len(pixels) - 1)], half[y]
        for x in range(len(upper) // 2):
            out[x] = mean_of_four(upper[2 * x], upper[2 * x + 1], lower[2 * x], lower[2 * x + 1])
        if len(upper) % 2:
            out[-1] = mean_of_four(upper[-1], upper[-1], lower[-1], lower[-1])


def hides_gaps(sizes: list[np.ndarray]) -> bool:
    """Tell whether halving joins valid pixels that excluded ones keep apart."""
    gaps = np.zeros(1, bool)
    for pixels in sizes[:-1]:
        in_parallel(find_gaps, (len(pixels) + 1) // 2, (1 << 18) // pixels.shape[1], pixels, gaps)
    return bool(gaps[0])


@kernel
def find_gaps(top: int, bottom: int, pixels: np.ndarray, gaps: np.ndarray) -> None:
    """Look for a cell whose valid pixels touch only at a corner, or miss the next cell's."""
    height, width = pixels.shape
    rows = np.zeros((4, width // 2 * 2 + 4), np.uint8)  # of this cell and the one below; 1 is valid
    pairs = rows.view(np.uint16)  # a cell's left and right pixel, one in each byte
    for y in range(top, bottom):
        if gaps[0]:
            return
        for k in range(4):
            source, row = pixels[min(2 * y + k, height - 1)], rows[k]
            for x in range(width):
                row[x] = source[x] >= 0
        found = False
        for x in range((width + 1) // 2):
            upper, lower, under = pairs[0, x], pairs[1, x], pairs[2, x]
            upper_next, lower_next = pairs[0, x + 1], pairs[1, x + 1]
            corner = (upper != 0) & (lower != 0) & (upper & lower == 0)
            beside = (upper_next | lower_next != 0) & (
                (upper >> 8 & upper_next) | (lower >> 8 & lower_next) == 0
            )
            below = (under | pairs[3, x] != 0) & (lower & under == 0)
            found |= corner | ((upper | lower != 0) & (beside | below))
        if found:
            gaps[0] = True


def colour_planes(pixels: np.ndarray) -> np.ndarray:
    """Return float32 planes, (3, H, W), on the scale of CIELAB; lightness is NaN where excluded."""
    planes = np.empty((3, *pixels.shape), float32)
    in_parallel(unpack, pixels.size, 1 << 18, pixels.reshape(-1), planes.reshape(3, -1))
    return planes


@kernel
def unpack(start: int, stop: int, pixels: np.ndarray, planes: np.ndarray) -> None:
    for i in range(uint64(start), uint64(stop)):
        light = float32(int32(pixels[i] & 1023)) * float32(TO_LAB)
        planes[0, i] = light if pixels[i] >= 0 else float32(np.nan)
        planes[1, i] = float32(int32(pixels[i] >> 10 & 1023)) * float32(TO_LAB)
        planes[2, i] = float32(int32(pixels[i] >> 20 & 1023)) * float32(TO_LAB)


def packed_colours(colours: np.ndarray) -> np.ndarray:
    """Pack colours on the scale of `colour_planes`, (count, 3)."""
    return (np.rint(colours / TO_LAB).astype(np.int64) @ FIELDS).astype(int32)
