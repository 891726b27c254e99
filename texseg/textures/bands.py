"""Choose a few bands of many: those that tell most, and repeat each other least."""

import numpy as np

from texseg._core.filters import blur, shrink
from texseg._core.tones import Quantised
from texseg.textures.features import measure
from texseg.textures.patches import LAG, NOISE_FLOOR, SMOOTHING, WIDE
from texseg.textures.planes import plane_groups
from texseg.textures.windows import Windows, windows_of

MOST_BANDS = 4
PATTERNS = 8  # of a chosen band; the same patterns in other bands then count for nothing


def telling_bands(image: Quantised, usable: np.ndarray | None, level: int) -> Quantised:
    """Return the image with at most `MOST_BANDS` bands."""
    if image.codes.shape[2] <= MOST_BANDS:
        return image
    each = (
        measure(planes, usable, level, range(level + 1)) for planes in plane_groups(image, usable)
    )
    maps = np.array([band_maps(windows_of([band], level, image.valid)) for band in each])
    chosen: list[int] = []
    for _ in range(MOST_BANDS):
        strengths = np.einsum("bdn,bdn->bd", maps, maps).max(axis=1)
        strengths[chosen] = -1
        chosen.append(int(strengths.argmax()))
        patterns = np.linalg.svd(maps[chosen[-1]], full_matrices=False)[2][:PATTERNS]
        maps -= maps @ patterns.T @ patterns
    return image._replace(codes=image.codes.take(chosen, axis=2), tones=image.tones[chosen])


def band_maps(windows: Windows) -> np.ndarray:
    """Return how each feature varies over the image, in units of its change between neighbours."""
    smooth = blur(windows.features, SMOOTHING)
    steps = np.abs(smooth - np.roll(smooth, (LAG, LAG), axis=(1, 2)))[:, windows.valid]
    noise = np.median(steps, axis=1, keepdims=True) + NOISE_FLOOR
    maps = shrink(smooth, WIDE)[:, shrink(windows.valid.astype(np.float32), WIDE) > 0] / noise
    return maps - maps.mean(axis=1, keepdims=True, dtype=np.float64)
