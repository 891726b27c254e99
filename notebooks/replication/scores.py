"""Scores of a segmentation against a truth or against the image."""

import numpy as np
from scipy.ndimage import find_objects, maximum_filter
from scipy.optimize import linear_sum_assignment
from skimage.color import gray2rgb, rgb2lab
from skimage.feature import structure_tensor
from skimage.measure import label
from skimage.metrics import peak_signal_noise_ratio

from texseg.app.pictures import borders


def overlaps(labels: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Count the pixels that each label (row) shares with each true region (column)."""
    columns = int(truth.max()) + 1
    pairs = labels.astype(np.int64).ravel() * columns + truth.ravel()
    return np.bincount(pairs, minlength=(int(labels.max()) + 1) * columns).reshape(-1, columns)


def matching(labels: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Rename the labels after their best one-to-one partners; the others follow the truth's."""
    table = overlaps(labels, truth)
    ours, theirs = np.flatnonzero(table.any(axis=1)), np.flatnonzero(table.any(axis=0))
    rows, columns = linear_sum_assignment(table[np.ix_(ours, theirs)], maximize=True)
    names = np.zeros(len(table), int)
    names[ours[rows]] = theirs[columns]
    spare = np.delete(ours, rows)
    names[spare] = table.shape[1] + np.arange(len(spare))
    return names[labels]


def accuracy(labels: np.ndarray, truth: np.ndarray) -> float:
    """Return the share of pixels right under the best one-to-one matching of labels."""
    return float(np.mean(matching(labels, truth) == truth))


def grain_size(texture: np.ndarray) -> float:
    """Return the width in pixels of the autocorrelation's peak at half its height.

    It is 1 for independent pixels. Rows and columns count alike. A peak that the texture is too
    small to hold counts as twice its side.
    """
    centred, before = texture - texture.mean(), 1.0
    energy = np.mean(centred**2)
    for lag in range(1, min(texture.shape) if energy else 0):
        down, across = centred[lag:] * centred[:-lag], centred[:, lag:] * centred[:, :-lag]
        correlation = (down.mean() + across.mean()) / (2 * energy)
        if correlation < 0.5:
            return float(2 * (lag - (0.5 - correlation) / (before - correlation)))
        before = correlation
    return 2.0 * min(texture.shape)


def pieces(labels: np.ndarray, connectivity: int = 1) -> int:
    """Count the connected pieces: 4-connected, or 8-connected with `connectivity=2`."""
    return int(label(labels, connectivity=connectivity).max())


def psnr(image: np.ndarray, painting: np.ndarray) -> float:
    """Return the peak signal-to-noise ratio in dB."""
    with np.errstate(divide="ignore"):
        return float(peak_signal_noise_ratio(image, painting))


def boundary_recall(labels: np.ndarray, truth: np.ndarray, reach: int = 2) -> float:
    """Return the share of the truth's border within `reach` rows and columns of a found one."""
    near = maximum_filter(borders(labels), 2 * reach + 1)
    return float(near[borders(truth)].mean())


def undersegmentation(labels: np.ndarray, truth: np.ndarray) -> float:
    """Return Neubert and Protzel's error: the lesser part of each segment that a region cuts."""
    inside = overlaps(labels, truth)
    return float(np.minimum(inside, inside.sum(axis=1, keepdims=True) - inside).sum() / labels.size)


def roundness(labels: np.ndarray) -> np.ndarray:
    """Return 4π · area / perimeter² of each label from 0, with the perimeter in pixel sides."""
    framed, areas = np.pad(labels, 1, constant_values=-1), np.bincount(labels.ravel())
    sides = framed[:-2, 1:-1], framed[2:, 1:-1], framed[1:-1, :-2], framed[1:-1, 2:]
    perimeters = np.bincount(labels.ravel(), np.sum([side != labels for side in sides], 0).ravel())
    return 4 * np.pi * areas / np.maximum(perimeters, 1) ** 2


def compactness(labels: np.ndarray) -> float:
    """Return Schick's compactness: the segments' roundness, weighted by area."""
    return float(roundness(labels)[labels].mean())


def in_rectangles(labels: np.ndarray) -> np.ndarray:
    """Mark the pixels of the segments that fill 90% of their upright box. A disc fills 79%."""
    boxes = [labels[box].size for box in find_objects(labels)]
    return (np.bincount(labels.ravel())[1:] >= 0.9 * np.array(boxes))[labels - 1]


def label_means(labels: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the mean of `values` over each label from 0; 0 for an unused one."""
    return np.bincount(labels.ravel(), values.ravel()) / np.maximum(np.bincount(labels.ravel()), 1)


def shape_axes(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each label's long axis, as a unit complex number at twice its angle, and aspect."""
    rows, columns = np.mgrid[: labels.shape[0], : labels.shape[1]]
    y, x = (axis - label_means(labels, axis)[labels] for axis in (rows, columns))
    xx, yy, xy = (label_means(labels, moment) for moment in (x * x, y * y, x * y))
    axis, size = xx - yy + 2j * xy, xx + yy + 1 / 6  # a pixel is a square, not a point
    return np.exp(1j * np.angle(axis)), np.sqrt((size + abs(axis)) / (size - abs(axis)))


def grain_field(image: np.ndarray, sigma: float = 4.0) -> tuple[np.ndarray, np.ndarray]:
    """Return the grain by scikit-image's structure tensor, which shares nothing with eq. 1.

    First the coherence, at twice the grain's angle; then the RMS slope in L* a pixel.
    """
    lightness = rgb2lab(image if image.ndim == 3 else gray2rgb(image))[..., 0]
    yy, xy, xx = structure_tensor(lightness, sigma, mode="nearest", order="rc")
    return (yy - xx - 2j * xy) / (xx + yy + 1e-9), np.sqrt(xx + yy) / 8


def axis_gap(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the degrees between axes that are given at twice their angle; 45 is chance."""
    return np.degrees(abs(np.angle(first * second.conj()))) / 2


def segment_grain(
    labels: np.ndarray, field: tuple[np.ndarray, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Return each label's mean grain, and whether that is coherent.

    It is with 8 pixels or more, a mean coherence of ½ and a slope of 1 L* a pixel.
    """
    along = label_means(labels, field[0].real) + 1j * label_means(labels, field[0].imag)
    coherent = (abs(along) >= 0.5) & (label_means(labels, field[1]) >= 1)
    return along, coherent & (np.bincount(labels.ravel()) >= 8)


def mean_where(values: np.ndarray, chosen: np.ndarray) -> float:
    """Return the mean of the chosen values, or NaN if there are none."""
    return float(values[chosen].mean()) if chosen.any() else float("nan")


def axis_error(labels: np.ndarray, field: tuple[np.ndarray, np.ndarray]) -> float:
    """Return the mean degrees between the segments' axes and the grain, where that is coherent."""
    along, coherent = segment_grain(labels, field)
    return mean_where(axis_gap(shape_axes(labels)[0], along), coherent)
