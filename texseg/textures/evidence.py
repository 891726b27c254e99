"""What speaks for and against a border, for each pair of regions that might merge.

The paper's test takes pixels as independent, and so finds every difference significant. Here a
gap between two regions is set against the spread that is measured within them.
"""

from typing import NamedTuple

import numpy as np

from texseg._core.products import product
from texseg.textures.gaussians import interior_weights, region_gaussians
from texseg.textures.patches import telling_axes
from texseg.textures.sums import border_sums, power_sums, wide_means
from texseg.textures.windows import Windows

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
LOOKALIKES = 2  # regions that each one is compared with, besides those it touches
SHRINKAGE = 150  # a region's covariance leans on the pooled one as if on this many windows
ELONGATED = 25  # a region of more units than this is judged by its thickness, however long it is
LEAST_UNIT = 16  # windows
SLIGHT = 0.003  # a squared gap or variance of a feature that is as good as none
LARGEST = 100  # ratios count up to this; beyond it the rule has seen too few

Evidence = dict[str, np.ndarray]  # one number for each pair, by name


class Scene(NamedTuple):
    """What stays the same while the regions change."""

    axes: np.ndarray  # (A, h, w): the windows along the `telling_axes`
    axis_rows: np.ndarray  # (h w, A): the same, laid out for sums over regions
    feature_rows: np.ndarray  # (h w, D)
    valid: np.ndarray  # (h, w)
    kinds: np.ndarray  # (D, kinds): weights that average the features of each kind
    tolerated: np.ndarray  # (A, A): the `TOLERANCES` as a covariance along the axes
    unit: float  # windows in a square as wide as the smallest region wanted


def scene_of(windows: Windows, scale: float) -> Scene:
    half = max(2**windows.level // 2, 4)
    names = [f"wide {k}" if k != "skew" and length > half else k for k, length in windows.blocks]
    kinds = np.array([[name == kind for kind in TOLERANCES] for name in names])
    matrix, tolerances = telling_axes(windows), np.array([TOLERANCES[name] for name in names])
    axes = product(matrix, windows.features)
    return Scene(
        axes,
        axes.reshape(len(axes), -1).T.copy(),
        windows.features.reshape(len(names), -1).T.copy(),
        windows.valid,
        kinds / np.maximum(kinds.sum(axis=0), 1),
        matrix * tolerances**2 @ matrix.T,
        max((scale / 2**windows.level) ** 2, LEAST_UNIT),
    )


def pair_evidence(scene: Scene, labels: np.ndarray) -> tuple[np.ndarray, Evidence]:
    """Return the pairs, (2, M) with the smaller region first, and the evidence on them."""
    areas, weights = np.bincount(labels[scene.valid]), interior_weights(labels, scene.valid)
    step = 2 if areas.sum() > 1024 else 1  # neighbouring means are nearly the same
    sample = labels[::step, ::step], weights[::step, ::step] * step**2
    wide = wide_means(scene.axis_rows, labels, weights, step)
    spreads = region_gaussians(wide, *sample, len(areas), SHRINKAGE)[1]
    inner, centres, variances = power_sums(scene.axis_rows, labels, weights)
    touching, lengths, jumps = border_sums(scene.axis_rows, labels, scene.valid)
    small, large = pairs = compared_pairs(touching, centres, areas)

    border = touching[small, large]
    length, jump, gap = lengths[border], jumps[border], centres[small] - centres[large]
    distance = (gap**2).sum(axis=1)
    share = inner[small] / inner[pairs].sum(axis=0)
    joint = spreads[large] + share[:, None, None] * (spreads[small] - spreads[large])
    separation = log_mahalanobis(gap, joint + scene.tolerated, 3 * LARGEST)
    usual = np.average(separation, weights=length * areas[small] + SLIGHT)
    roughness = np.log(variances + 0.3)
    span = np.maximum(np.sqrt(areas[small]), areas[small] / np.sqrt(ELONGATED * scene.unit))
    sizes = np.log(np.minimum(areas / scene.unit, LARGEST))
    return pairs, {
        "size of smaller": sizes[small],
        "size of larger": sizes[large],
        "size inside smaller": np.log(inner / areas)[small],
        "contact": np.sign(length),
        "contact length": np.log1p(length / span),
        "separation": separation,
        "separation by neighbours": np.log1p(np.minimum(distance, 30 * LARGEST)),
        "separation if strict": log_mahalanobis(gap, joint + scene.tolerated / 10, 30 * LARGEST),
        "separation of variances": np.log(
            ((roughness[small] - roughness[large]) ** 2).mean(axis=1) + 3 / LARGEST
        ),
        "sharpness": np.clip((jump * gap).sum(axis=1) / (distance + SLIGHT), 0, 1.5),
        "sharpness of step": np.log1p(np.minimum((jump**2).sum(axis=1), 30 * LARGEST)),
        "context of borders": np.full(len(small), usual),
        "context of sizes": np.full(len(small), np.average(sizes, weights=areas)),
        **feature_evidence(scene, labels, weights, pairs),
    }


def log_mahalanobis(gaps: np.ndarray, covariances: np.ndarray, most: float) -> np.ndarray:
    squares = (np.linalg.solve(covariances, gaps[..., None])[..., 0] * gaps).sum(axis=1)
    return np.log1p(np.minimum(squares, most))


def compared_pairs(touching: np.ndarray, centres: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """Pair each region with those that it touches, and with the others most like it."""
    compared, squares = touching >= 0, (centres**2).sum(axis=1)
    distances = squares - 2 * centres @ centres.T
    distances[compared | np.eye(len(areas), dtype=bool)] = np.inf
    for _ in range(LOOKALIKES):
        nearest = np.arange(len(areas)), distances.argmin(axis=1)
        compared[nearest], distances[nearest] = True, np.inf
    a, b = np.nonzero(np.triu(compared | compared.T, 1))
    return np.where(areas[a] < areas[b], [a, b], [b, a])


def feature_evidence(
    scene: Scene, labels: np.ndarray, weights: np.ndarray, pairs: np.ndarray
) -> Evidence:
    """Tell what sort of textures the two are, and in which kinds of feature they differ."""

    def by_kind(values: np.ndarray) -> Evidence:
        return dict(zip(TOLERANCES, (values @ scene.kinds).T, strict=True))

    _, means, variances = power_sums(scene.feature_rows, labels, weights)
    small, large = means[pairs]
    squares = (small - large) ** 2
    relative = by_kind(squares / (variances[pairs].sum(axis=0) + SLIGHT))
    contrast, shared = by_kind(means)["contrast"], by_kind(small * large)["direction"]
    leaning = np.log(by_kind(means**2)["direction"] + SLIGHT)
    return {
        "sort by least contrast": contrast[pairs].min(axis=0),
        "sort by most contrast": contrast[pairs].max(axis=0),
        "sort by least leaning": leaning[pairs].min(axis=0),
        "sort by most leaning": leaning[pairs].max(axis=0),
        "sort by shared leaning": np.log1p(np.maximum(shared, 0) / (10 * SLIGHT)),
        **{f"gap in {kind}": np.log1p(gap / SLIGHT) for kind, gap in by_kind(squares).items()},
        **{
            f"relative gap in {kind}": np.log(np.minimum(gap, LARGEST) + 3 / LARGEST)
            for kind, gap in relative.items()
        },
    }
