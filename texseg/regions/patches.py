"""A first cut of the windows into small patches, each of which holds one texture."""

import numpy as np

from texseg._core.filters import blur, gaussian, product, shrink
from texseg._core.labels import merge_pieces
from texseg.features import FAINT
from texseg.regions.windows import Windows

AXES = 16
LAG = 3  # windows this far apart share few pixels, yet mostly share their texture
NOISE_FLOOR = 0.01  # least spread of a feature within a texture
SMOOTHING = gaussian(1.0)
REWEIGHTINGS = 3
FLAT = 1.1 * FAINT  # an energy's least is FAINT
WIDE = 4  # variation over the image is taken between squares of this many windows
PLACE_WEIGHT = 1.0  # squared distance in features that one window's distance in space counts as


def textured(windows: Windows) -> np.ndarray:
    """Tell the windows that are not flat; against flat ones, any texture would seem all borders."""
    finest = min(length for kind, length in windows.blocks if kind == "energy")
    fine = [kind == "energy" and length <= 2 * finest for kind, length in windows.blocks]
    lively = (windows.features[fine] > np.log(FLAT)).any(axis=0)
    return windows.valid & (blur(lively.astype(np.float32), SMOOTHING) > 0.75)


def neighbour_steps(smooth: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Return a sample, (D, N), of the changes from a valid window to one `LAG` away."""
    every = max(int(np.sqrt(valid.sum() / len(smooth) / 8)), 1)
    steps = [np.zeros((len(smooth), 1), np.float32)]
    for planes, known in ((smooth, valid), (smooth.swapaxes(1, 2), valid.T)):
        change = planes[:, LAG::every, ::every] - planes[:, :-LAG:every, ::every]
        known = known[LAG::every, ::every] & known[:-LAG:every, ::every]
        steps.append(change[:, known])
    return np.concatenate(steps, axis=1)


def telling_axes(windows: Windows) -> np.ndarray:
    """Return the mixtures of features that vary most over the image and least between neighbours.

    This is discriminant analysis without labels: differences between neighbours stand for the
    spread within a texture, and the large ones, which cross a border, are weighed down.
    """
    smooth = blur(windows.features, SMOOTHING)
    floor = NOISE_FLOOR**2 * np.eye(len(smooth))
    steps = neighbour_steps(smooth, textured(windows))
    weights = np.ones(steps.shape[1], np.float32)
    for _ in range(REWEIGHTINGS):
        noise = product(steps * weights, steps.T) / (2 * weights.sum()) + floor
        whitener = np.linalg.inv(np.linalg.cholesky(noise))
        lengths = (product(whitener, steps) ** 2).sum(axis=0) + 1e-6
        weights = np.minimum(np.median(lengths) / lengths, 1) ** 2
    counts = shrink(windows.valid.astype(np.float32), WIDE) > 0
    wide = product(whitener, shrink(smooth, WIDE)[:, counts]).astype(float)
    wide -= wide.mean(axis=1, keepdims=True)
    vectors = np.linalg.eigh(np.einsum("in,jn->ij", wide, wide))[1]
    return vectors[:, ::-1][:, :AXES].T @ whitener


def first_patches(features: np.ndarray, valid: np.ndarray, count: int) -> np.ndarray:
    """Join neighbouring windows by Ward's rule into `count` patches, labelled from 0."""
    index = np.arange(valid.size).reshape(valid.shape)
    pairs = np.r_[
        np.c_[index[1:].ravel(), index[:-1].ravel()],
        np.c_[index[:, 1:].ravel(), index[:, :-1].ravel()],
    ]
    places = np.indices(valid.shape) * np.sqrt(PLACE_WEIGHT)
    means = np.concatenate([features, places]).reshape(-1, valid.size).T
    return merge_pieces(means, valid.ravel(), pairs, count)[0].reshape(valid.shape)
