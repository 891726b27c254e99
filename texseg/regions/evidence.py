"""What speaks for and against a border, for each pair of regions that might merge.

The paper's test takes pixels as independent, and so finds every difference significant. Here a
gap between two regions is set against the spread that is measured within them.
"""

from typing import NamedTuple

import numpy as np

from texseg._core.filters import product
from texseg.regions.gaussians import interior_weights, region_gaussians
from texseg.regions.patches import telling_axes
from texseg.regions.sums import border_sums, power_sums, wide_means
from texseg.regions.windows import Windows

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
STRICT = 0.1  # share of the tolerances that a second, stricter separation allows
# Most terms are logarithms. Floors make what is as good as nothing alike, and ceilings keep the
# rule within what it was fitted on.
SLIGHT, SLIGHT_RATIO, EVEN_VARIANCE = 0.003, 0.03, 0.3  # of a square, a ratio, an axis's variance
LARGEST, FAR, FARTHEST = 100, 300, 3000  # of a ratio, and of two squared distances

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


class Regions(NamedTuple):
    """The regions of one round."""

    labels: np.ndarray  # (h, w)
    weights: np.ndarray  # (h, w): `interior_weights`
    areas: np.ndarray  # (K,) in windows
    interiors: np.ndarray  # (K,) sums of the weights
    centres: np.ndarray  # (K, A) means along the axes
    variances: np.ndarray  # (K, A) of single windows


def pair_evidence(scene: Scene, labels: np.ndarray) -> tuple[np.ndarray, Evidence]:
    """Return the pairs, (2, M) with the smaller region first, and the evidence on them."""
    areas, weights = np.bincount(labels[scene.valid]), interior_weights(labels, scene.valid)
    regions = Regions(labels, weights, areas, *power_sums(scene.axis_rows, labels, weights))
    borders, lengths, steps = border_sums(scene.axis_rows, labels, scene.valid)
    small, large = pairs = compared_pairs(borders, regions.centres, areas)
    length, step = lengths[borders[small, large]], steps[borders[small, large]]
    gap = regions.centres[small] - regions.centres[large]
    evidence = size_evidence(scene, regions, pairs, length)
    evidence |= separation_evidence(scene, regions, pairs, gap)
    evidence |= sharpness_evidence(gap, step)
    evidence |= feature_evidence(scene, regions, pairs)
    usual = np.average(evidence["separation"], weights=length * areas[small] + SLIGHT)
    return pairs, evidence | {"context of borders": np.full(len(small), usual)}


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


def size_evidence(
    scene: Scene, regions: Regions, pairs: np.ndarray, length: np.ndarray
) -> Evidence:
    """Small regions with long borders are the parts of one coarse texture more often than not."""
    (small, large), areas = pairs, regions.areas
    sizes = np.log(np.minimum(areas / scene.unit, LARGEST))
    width = np.maximum(np.sqrt(areas), areas / np.sqrt(ELONGATED * scene.unit))
    return {
        "size of smaller": sizes[small],
        "size of larger": sizes[large],
        "size inside smaller": np.log(regions.interiors / areas)[small],
        "contact": np.sign(length),
        "contact length": np.log1p(length / width[small]),
        "context of sizes": np.full(len(small), np.average(sizes, weights=areas)),
    }


def separation_evidence(
    scene: Scene, regions: Regions, pairs: np.ndarray, gap: np.ndarray
) -> Evidence:
    """Set the gap between two centres against how means over 5 × 5 windows spread in both."""
    labels, weights, areas, interiors, _, variances = regions
    every = 2 if areas.sum() > 1024 else 1  # neighbouring means are nearly the same
    means = wide_means(scene.axis_rows, labels, weights, every)
    sample = labels[::every, ::every], weights[::every, ::every] * every**2
    of_small, of_large = region_gaussians(means, *sample, len(areas), SHRINKAGE)[1][pairs]
    share = interiors[pairs[0]] / interiors[pairs].sum(axis=0)
    spread = of_large + share[:, None, None] * (of_small - of_large)
    tolerant, strict = spread + scene.tolerated, spread + STRICT * scene.tolerated
    log_ratios = np.subtract(*np.log(variances + EVEN_VARIANCE)[pairs])
    return {
        "separation": np.log1p(squared_mahalanobis(gap, tolerant).clip(max=FAR)),
        "separation if strict": np.log1p(squared_mahalanobis(gap, strict).clip(max=FARTHEST)),
        "separation by neighbours": np.log1p((gap**2).sum(axis=1).clip(max=FARTHEST)),
        "separation of variances": np.log((log_ratios**2).mean(axis=1) + SLIGHT_RATIO),
    }


def squared_mahalanobis(gaps: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    return (np.linalg.solve(covariances, gaps[..., None])[..., 0] * gaps).sum(axis=1)


def sharpness_evidence(gap: np.ndarray, step: np.ndarray) -> Evidence:
    """At a true border the step across it is the whole gap; under shading it is a small part."""
    part = (step * gap).sum(axis=1) / ((gap**2).sum(axis=1) + SLIGHT)
    return {
        "sharpness": part.clip(0, 1.5),
        "sharpness of step": np.log1p((step**2).sum(axis=1).clip(max=FARTHEST)),
    }


def feature_evidence(scene: Scene, regions: Regions, pairs: np.ndarray) -> Evidence:
    """Tell what sort of textures the two are, and in which kinds of feature they differ.

    A texture that leans in one direction changes much with a slight turn, so its gaps say less.
    """

    def by_kind(values: np.ndarray) -> Evidence:
        return dict(zip(TOLERANCES, (values @ scene.kinds).T, strict=True))

    _, means, variances = power_sums(scene.feature_rows, regions.labels, regions.weights)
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
        "sort by shared leaning": np.log1p(np.maximum(shared, 0) / SLIGHT_RATIO),
        **{f"gap in {kind}": np.log1p(gap / SLIGHT) for kind, gap in by_kind(squares).items()},
        **{
            f"relative gap in {kind}": np.log(gap.clip(max=LARGEST) + SLIGHT_RATIO)
            for kind, gap in relative.items()
        },
    }
