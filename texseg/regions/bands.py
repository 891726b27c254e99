"""Read an image of many bands as a brightness and a few colours.

The band that tells most gives every feature. Its differences from the next two are colours, which
give their mean and their contrast. So is any band that shows a pattern which those before it lack.
"""

import numpy as np

from texseg._core.filters import blur, shrink
from texseg._core.tones import Quantised
from texseg.features import find_features, plane_groups
from texseg.regions.patches import LAG, NOISE_FLOOR, SMOOTHING, WIDE
from texseg.regions.windows import windows_of

RUNNERS_UP = 2
MOST_PATTERNED = 6  # bands that are taken for patterns of their own
PATTERNS = 8  # of a chosen band; the same patterns in other bands then count for nothing
CHANCE = 2  # the variance of a band's maps stays below this if the band is one even texture
AS_COLOUR = 0.5  # the gain of red-green


def telling_planes(image: Quantised, usable: np.ndarray | None, level: int) -> np.ndarray:
    """Return the brightness and the colours, (C, H, W), for windows of a level."""
    if image.is_rgb or image.codes.shape[2] == 1:
        return next(plane_groups(image, usable))
    maps = np.array([band_maps(p, usable, image.valid, level) for p in plane_groups(image, usable)])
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


def band_maps(
    plane: np.ndarray, usable: np.ndarray | None, valid: np.ndarray | None, level: int
) -> np.ndarray:
    """Return how each feature varies over the image, in units of its change between neighbours."""
    windows = windows_of(find_features(plane, usable, level, range(level + 1)), level, valid)
    smooth = blur(windows.features, SMOOTHING)
    steps = np.abs(smooth - np.roll(smooth, (LAG, LAG), axis=(1, 2)))[:, windows.valid]
    noise = np.median(steps, axis=1, keepdims=True) + NOISE_FLOOR
    maps = shrink(smooth, WIDE)[:, shrink(windows.valid.astype(np.float32), WIDE) > 0] / noise
    return maps - maps.mean(axis=1, keepdims=True, dtype=np.float64)
