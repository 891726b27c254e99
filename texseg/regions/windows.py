"""Choose the windows and the bands, measure them, and find the axes that tell textures apart."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import distance_transform_edt

from texseg._core.filters import BINOMIAL_3, blur, enlarge, gaussian, shrink
from texseg._core.image import Raster
from texseg._core.tones import Quantised, quantise
from texseg.features import Features, find_features, plane_groups, usable_pixels, window_blocks

WINDOWS_ACROSS = 6.4  # the smallest region is this many windows wide, to within √2
MOST_WINDOWS = 1 << 18
SMALL_SCALE = 20  # pixels; texture hardly shows in less, so small images get fewer regions
EMPTY_OCTAVE = 0.35  # a level with less than this share of the next one's detail is enlargement
COVERED = 0.6  # a window counts if it is this well covered, against those around it
LEAST_UNIT = 16  # windows

# The kinds of feature, and by how much each may differ within one texture beyond what is measured.
# A wavelength is wide if it is longer than half a window, so that a region holds few waves.
TOLERANCES = {
    "brightness": 0.1,
    "colour": 0.025,
    "contrast": 0.06,
    "skew": 0.06,
    "energy": 0.06,
    "direction": 0.06,
    "wide energy": 0.3,
    "wide direction": 0.3,
}
STRICT = 0.1  # share of their squares that is added to the spread of means over several windows


class Windows(NamedTuple):
    """A grid of square windows, as the merging sees it."""

    valid: np.ndarray  # (h, w) bool: the window holds enough pixels that count
    unit: float  # windows in a square as wide as the smallest region wanted
    powers: np.ndarray  # (h w, 2 D): the features, then their squares
    kinds: np.ndarray  # (D, kinds) bool: which of the `TOLERANCES` each feature has
    axes: np.ndarray  # (A, D): the `telling_axes`
    points: np.ndarray  # (A, h, w): the features along those
    tolerated: np.ndarray  # the tolerances as a covariance along the main axes
    edges: np.ndarray  # for all `neighbours`: 1, and the log steps along the axes and in tones


def default_scale(shape: tuple[int, ...], valid: np.ndarray | None) -> float:
    """Return a tenth of the side of the area that counts, and at most a quarter of a strip."""
    side = np.sqrt(occupied(valid, shape, 3).mean() * shape[0] * shape[1])
    narrow = max(min(shape[:2]) / 4, side / 30)
    return float(min(np.clip(SMALL_SCALE, side / 10, side / 5), narrow))


def occupied(valid: np.ndarray | None, shape: tuple[int, ...], level: int) -> np.ndarray:
    """Tell which windows of a level hold a pixel that counts."""
    if valid is None:
        return np.ones([-(-n // 2**level) for n in shape[:2]], bool)
    return shrink(valid.astype(np.float32), 2**level) > 0 if level else valid


def window_level(shape: tuple[int, ...], scale: float) -> int:
    """Return the level of the windows that suit regions `scale` pixels wide."""
    least = np.ceil(np.log2(shape[0] * shape[1] / MOST_WINDOWS) / 2)
    return int(max(np.rint(np.log2(scale / WINDOWS_ACROSS)), least, 0))


def filtered(raster: Raster, level: int) -> tuple[np.ndarray, Features]:
    """Return the planes of tones, and their features on windows a quarter as wide as `level`'s."""
    usable = usable_pixels(raster.valid)
    planes = telling_planes(quantise(raster), usable, level)
    first = first_octave(planes[0], level)
    fine = max(level - 2, min(first + 1, level - 1), 0)
    return planes, find_features(planes, usable, fine, range(first, level + 1))


def first_octave(plane: np.ndarray, level: int) -> int:
    """Return how often a plane can be halved without loss: once if it was enlarged twice."""
    detail = []
    for _ in range(level - 1):
        even = plane[: len(plane) // 2 * 2, : plane.shape[1] // 2 * 2]
        step = 2 * (len(even) // 256 | 1)
        change = even[::step] - even[1::step]
        detail.append(np.abs(change[:, ::2] - change[:, 1::2]).mean() if even.size else 0.0)
        plane = shrink(plane, 2)
    jumps = [i for i in range(1, len(detail)) if max(detail[:i]) < EMPTY_OCTAVE * detail[i]]
    return max(jumps, default=0)


def pooled(features: Features, level: int, shift: Sequence[int] = (0, 0)) -> Features:
    """Return the features on the windows of a level, which begin `shift` of their own early."""

    def pool(means: np.ndarray, own_level: int = 0) -> np.ndarray:
        if own_level > level:
            return means
        if own_level > features.level:
            means = enlarge(means, 2 ** (own_level - features.level), features.tones.shape)
        return shifted_means(means, 2 ** (level - features.level), shift)

    octaves = {octave: pool(means, octave) for octave, means in features.octaves.items()}
    coverage = None if features.coverage is None else pool(features.coverage)
    return Features(level, pool(features.tones), octaves, coverage)


def shifted_means(planes: np.ndarray, side: int, shift: Sequence[int]) -> np.ndarray:
    """Return `shrink` of the planes, with their first row and column repeated `shift` times."""
    widths = [(0, 0)] * (planes.ndim - 2) + [(by, 0) for by in shift]
    return shrink(np.pad(planes, widths, "edge") if any(shift) else planes, side)


def stacked(features: Features, held: Any = True) -> tuple[np.ndarray, np.ndarray, list]:
    """Return (D, h, w) features, which `held` windows are valid, and each feature's `Block`."""
    named = window_blocks(features, features.level).items()
    stack = np.concatenate([planes for _, planes in named])
    valid = np.ones(stack.shape[1:], bool)
    if features.coverage is not None:
        coverage = features.coverage * held
        valid = coverage > COVERED * blur(coverage, BINOMIAL_3)
    return from_nearest(stack, valid), valid, [block for block, planes in named for _ in planes]


def windows_of(features: Features, scale: float, held: Any = True) -> Windows:
    """Lay the features out for the merging."""
    (stack, valid, blocks), side = stacked(features, held), 2**features.level
    longest = max(side / 2, 4)
    names = [f"wide {k}" if k != "skew" and length > longest else k for k, length in blocks]
    kinds = np.array([[name == kind for kind in TOLERANCES] for name in names])
    is_tone = np.isin(names, ["brightness", "colour"])
    axes = telling_axes(stack, valid, np.where(is_tone, TONE_FLOOR, TEXTURE_FLOOR))
    points, main = mixed(axes, stack), axes[:MAIN_AXES]
    tolerated = main * [STRICT * TOLERANCES[name] ** 2 for name in names] @ main.T
    steps, tone_steps = log_steps(points[: MAIN_AXES // 2]), log_steps(stack[is_tone] / TONE_STEP)
    usual = np.median(steps) if steps.size else 0
    edges = np.array([np.ones_like(steps), steps - usual, tone_steps])
    powers = np.concatenate([stack, stack**2]).reshape(-1, valid.size).T.copy()
    unit = max((scale / side) ** 2, LEAST_UNIT)
    return Windows(valid, unit, powers, kinds, axes, points, tolerated, edges)


def neighbours(plane: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the values on both sides of every line between two places, as two flat arrays."""
    return np.append(plane[1:], plane[:, 1:]), np.append(plane[:-1], plane[:, :-1])


def log_steps(planes: np.ndarray) -> np.ndarray:
    """Return log(1 + the squared distance) between all `neighbours` in the smoothed planes."""
    return np.log1p(sum(np.subtract(*neighbours(plane)) ** 2 for plane in blur(planes, SMOOTHING)))


def from_nearest(planes: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Give each place that is not `known` the values of the nearest one that is."""
    if known.all():
        return planes
    y, x = distance_transform_edt(~known, return_distances=False, return_indices=True)
    return np.ascontiguousarray(planes[..., y, x])


AXES, MAIN_AXES = 16, 12  # a region has a covariance along the main ones only
TONE_STEP = 0.032  # between smoothed neighbours; less is no edge
LAG = 3  # windows this far apart share few pixels, yet mostly share their texture
TONE_FLOOR, TEXTURE_FLOOR = 0.01, 0.04  # least spread of a feature within a texture
SMOOTHING = gaussian(1.0)
RIPPLE = 0.15  # this much of what the smoothing takes away counts as spread too
EDGE = 1.5  # a step is cut off at this many times the median one between adjacent windows
SMALL_PRODUCT = 64  # columns
WIDE = 4  # variation over the image is taken between squares of this many windows


def telling_axes(stack: np.ndarray, valid: np.ndarray, floors: np.ndarray) -> np.ndarray:
    """Return the mixtures of features that vary most over the image and least between neighbours.

    This is discriminant analysis without labels: steps between neighbours stand for the spread
    within a texture, and the large ones, which cross a border, are cut off. A pattern in step
    with the windows shows in no such step, but as a ripple from each window to the next.
    """
    smooth = blur(stack, SMOOTHING)
    adjacent = np.sort(np.abs(sampled_steps(stack, valid, 1)))
    limit = EDGE * adjacent[:, adjacent.shape[1] // 2, None]
    steps = sampled_steps(smooth, valid, LAG).clip(-limit, limit)
    ripple = (stack - smooth).reshape(len(stack), -1)
    noise = mean_square(steps) / 2 + RIPPLE**2 * mean_square(ripple) + np.diag(floors**2)
    whitener = np.linalg.inv(np.linalg.cholesky(noise))
    wide = mixed(whitener, shrink(smooth, WIDE))[:, shrink(valid.astype(np.float32), WIDE) > 0]
    vectors = np.linalg.eigh(mean_square(wide - wide.mean(axis=1, keepdims=True)))[1]
    return vectors[:, ::-1][:, :AXES].T @ whitener


def mean_square(columns: np.ndarray) -> np.ndarray:
    """Return the mean outer product of the columns with themselves, in double precision."""
    columns = columns.astype(float)
    return columns @ columns.T / columns.shape[1]


def mixed(matrix: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """Return matrix @ planes, in products so small that BLAS rounds alike on any threads."""
    out, matrix = np.empty((len(matrix), *planes.shape[1:]), np.float32), matrix.astype(np.float32)
    for left in range(0, planes.shape[2], SMALL_PRODUCT):
        part = np.s_[..., left : left + SMALL_PRODUCT]
        np.matmul(matrix, planes[part].swapaxes(0, 1), out=out[part].swapaxes(0, 1))
    return out


def sampled_steps(stack: np.ndarray, valid: np.ndarray, lag: int) -> np.ndarray:
    """Return a sample, (D, N), of the changes from a valid window to one `lag` away."""
    every = max(int(np.sqrt(valid.sum() / len(stack) / 8)), 1)
    steps = [np.zeros((len(stack), 1), np.float32)]
    for planes, known in ((stack, valid), (stack.swapaxes(1, 2), valid.T)):
        change = planes[:, lag::every, ::every] - planes[:, :-lag:every, ::every]
        known = known[lag::every, ::every] & known[:-lag:every, ::every]
        steps.append(change[:, known])
    return np.ascontiguousarray(np.concatenate(steps, axis=1))


RUNNERS_UP = 2
MOST_PATTERNED = 6  # bands that are taken for patterns of their own
PATTERNS = 8  # of a chosen band; the same patterns in other bands then count for nothing
CHANCE = 2  # the variance of a band's maps stays below this if the band is one even texture
AS_COLOUR = 0.5  # the gain of red-green


def telling_planes(image: Quantised, usable: np.ndarray | None, level: int) -> np.ndarray:
    """Return the brightness and the colours, (C, H, W), for windows of a level.

    Of many bands, the one that tells most is the brightness. Its differences from the next two
    are colours, and so is any band that shows a pattern which those before it lack.
    """
    if image.is_rgb or image.codes.shape[2] == 1:
        return next(plane_groups(image, usable))
    maps = np.array([band_maps(plane, usable, level) for plane in plane_groups(image, usable)])
    first, *others = np.argsort(-np.einsum("bdn,bdn->b", maps, maps), kind="stable").tolist()
    chosen = [first, *others[:RUNNERS_UP], *with_new_patterns(maps, first)]
    few = image._replace(codes=image.codes.take(chosen, axis=2), tones=image.tones[chosen])
    planes = np.concatenate(list(plane_groups(few, usable)))
    planes[1 : 1 + len(others[:RUNNERS_UP])] -= planes[0]
    planes[1:] *= AS_COLOUR
    return planes


def with_new_patterns(maps: np.ndarray, first: int) -> list[int]:
    """Return the bands that show what the first and each other do not; `maps` is overwritten."""
    chosen = [first]
    while len(chosen) < MOST_PATTERNED:
        patterns = np.linalg.svd(maps[chosen[-1]], full_matrices=False)[2][:PATTERNS]
        maps -= maps @ patterns.T @ patterns
        maps[chosen[-1]] = 0
        variances = np.einsum("bdn,bdn->bd", maps, maps).max(axis=1) / maps.shape[2]
        if variances.max() < CHANCE:
            break
        chosen.append(int(variances.argmax()))
    return chosen[1:]


def band_maps(plane: np.ndarray, usable: np.ndarray | None, level: int) -> np.ndarray:
    """Return how each feature varies over the image, in units of its change between neighbours."""
    stack, valid, _ = stacked(find_features(plane, usable, level, range(level + 1)))
    smooth = blur(stack, SMOOTHING)
    steps = np.abs(smooth - np.roll(smooth, (LAG, LAG), axis=(1, 2)))[:, valid]
    noise = np.median(steps, axis=1, keepdims=True) + TONE_FLOOR
    maps = shrink(smooth, WIDE)[:, shrink(valid.astype(np.float32), WIDE) > 0] / noise
    return maps - maps.mean(axis=1, keepdims=True, dtype=np.float64)
