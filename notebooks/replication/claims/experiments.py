"""Small experiments on Gaussian noise that explain the variance method's failures."""

import numpy as np
from scipy.ndimage import gaussian_filter

from replication.claims.findings import Estimate, mean
from replication.mosaics import layout
from replication.variance_experiment import METHODS, excess_spread, score_methods
from texseg import papers

SIZE, WINDOW, SEEDS = 256, 16, range(20)


def noise(blur: float, seed: int) -> np.ndarray:
    """Return Gaussian noise of unit variance, blurred with σ = `blur` pixels."""
    white = np.random.default_rng(seed).standard_normal((SIZE, SIZE))
    field = gaussian_filter(white, blur, mode="wrap")
    return field / field.std()


def one_texture(blur: float) -> dict[str, Estimate]:
    """Return how widely one texture's log variances spread, and the K found in it."""
    fields = [noise(blur, seed) for seed in SEEDS]
    variances = [papers.window_variances(field, WINDOW) for field in fields]
    return {
        "spread over the assumed": mean([excess_spread(v, WINDOW) for v in variances]),
        "K found": mean([papers.variance_kmeans(field, WINDOW).max() for field in fields]),
    }


def two_textures(blurs: tuple[float, float], ratio: float) -> dict[str, Estimate]:
    """Return the accuracies on two halves of the given blurs and ratio of variances."""
    truth, results = layout("straight", SIZE, 2), []
    for seed in SEEDS:
        left, right = noise(blurs[0], 2 * seed), np.sqrt(ratio) * noise(blurs[1], 2 * seed + 1)
        image = np.where(truth == 1, left, right)
        results.append(score_methods(image, truth, WINDOW))
    return {name: mean([result[key] for result in results]) for key, name in METHODS.items()}
