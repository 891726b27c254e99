"""Scores of a segmentation against a truth or against the image."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from skimage.measure import label
from skimage.metrics import peak_signal_noise_ratio, structural_similarity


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


def pieces(labels: np.ndarray, connectivity: int = 1) -> int:
    """Count the connected pieces: 4-connected, or 8-connected with `connectivity=2`."""
    return int(label(labels, connectivity=connectivity).max())


def psnr(image: np.ndarray, painting: np.ndarray) -> float:
    """Return the peak signal-to-noise ratio in dB."""
    with np.errstate(divide="ignore"):
        return float(peak_signal_noise_ratio(image, painting))


def ssim(image: np.ndarray, painting: np.ndarray) -> float:
    """Return the structural similarity."""
    span = np.iinfo(image.dtype).max if image.dtype.kind in "ui" else 1.0
    axis = 2 if image.ndim == 3 else None
    return float(structural_similarity(image, painting, data_range=span, channel_axis=axis))
