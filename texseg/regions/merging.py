"""Merge patches into textures, and find how many there are.

In each round the borders move, and a fitted rule gives the odds that two regions are different
textures. Pairs that are more likely the same than not merge. When none is left, the regions are
the textures. The paper's test takes pixels as independent, and so finds every difference
significant; here a gap between two regions is set against the spread measured within them.
"""

import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from texseg._core.filters import blur, gaussian, product
from texseg._core.labels import label_sums, merge_pieces, renumber
from texseg.regions import borders
from texseg.regions.windows import MAIN_AXES, TOLERANCES, Windows, from_nearest, neighbours

RULE_FILE = Path(__file__).with_name("rule.json")  # written by benchmarks/fit_merging.py
MOST_PATCHES = 2048
SPECK = 0.3  # of a unit: a smaller region merges whatever the odds
SLIVER = 0.65  # so does one with this share of its windows on its rim
PLAIN = 15  # a squared gap in some feature, in spreads of single windows, that anybody sees
REGULAR = 5  # with K found, so much will do for broad regions whose wide directions all differ
PLAIN_ODDS = 4  # least log odds for each factor of e beyond those
THICK = 0.2  # a region's area over its rim, in `scale`; a disc as wide as that has 0.28
MERGED_SHARE = 0.42  # of the regions, at most, in one round
FORCED_SHARE = 0.125  # the same, once only `n_textures` asks for more merges
MINOR = 0.1  # a region that takes in less than this share of its size is hardly changed

Evidence = dict[str, np.ndarray]  # one number for each pair of regions, by name


class Rule(NamedTuple):
    """A network of one hidden layer, from the evidence to the log odds that two regions differ."""

    terms: list[str]
    weights: np.ndarray  # of each term, on each hidden unit and last on the output
    offsets: np.ndarray
    output: np.ndarray  # weight of each hidden unit

    def log_odds(self, evidence: Evidence) -> np.ndarray:
        terms = np.array([evidence[name] for name in self.terms])
        sums = product(self.weights.T, terms) + self.offsets[:, None]
        return self.output @ np.tanh(sums[:-1]) + sums[-1]


@cache
def fitted_rule(file: Path = RULE_FILE) -> Rule:
    terms, *layers = json.loads(file.read_text())
    return Rule(terms, *(np.array(layer, np.float32) for layer in layers))


def merge_rounds(
    windows: Windows, patch: float, n_textures: int | None, rule: Rule
) -> Iterator[tuple[np.ndarray, np.ndarray, Evidence]]:
    """Yield each round's labels, pairs and evidence, from patches of `patch` units to textures."""
    valid, fewest = windows.valid, n_textures or 1
    patches = min(int(valid.sum() / windows.unit / patch), MOST_PATCHES)
    labels = without_gaps(first_patches(windows.points, valid, max(patches, 2 * fewest)), valid)
    while True:
        moved = borders.coarse_borders(windows, labels)
        if n_textures and np.count_nonzero(np.bincount(moved[valid])) < n_textures:
            moved = borders.keep_every_label(moved, labels, valid)
        labels = without_gaps(moved, valid)
        areas, rims = areas_and_rims(labels, valid)
        if len(areas) <= fewest:
            yield labels, np.empty((2, 0), int), {}
            return
        pairs, evidence = pair_evidence(windows, labels, areas, rims)
        yield labels, pairs, evidence
        odds = held_to_sense(rule.log_odds(evidence), evidence, is_free=not n_textures)
        touch = evidence["contact"] > 0
        # A speck must join a region that it touches, unless a mask parts it from all.
        joinable = touch | (np.bincount(pairs[:, touch].ravel(), minlength=len(areas)) == 0)[pairs]
        due = (odds < 0) | (too_small(areas, rims, windows.unit)[pairs] & joinable).any(axis=0)
        if due.any():
            queue, share = pairs.T[due][odds[due].argsort(kind="stable")], MERGED_SHARE
        elif n_textures:  # merge where the least area is put wrong
            queue, share = pairs.T[(odds * areas[pairs[0]]).argsort(kind="stable")], FORCED_SHARE
        else:
            return
        merges = min(max(int(len(areas) * share), 1), len(areas) - fewest)
        labels = without_gaps(names_after(queue, areas, merges).take(labels), valid)


def held_to_sense(odds: np.ndarray, evidence: Evidence, is_free: bool) -> np.ndarray:
    """Keep plainly unlike regions apart whatever the rule says, but for a thin one on a border."""
    is_regular = evidence["relative gap in wide direction"] > np.log(REGULAR)
    is_regular &= is_free & (evidence["thickness"] > 3 * THICK)
    plainness = evidence["plainness"] - np.log(np.where(is_regular, REGULAR, PLAIN))
    is_held = (plainness > 0) & ((evidence["thickness"] > THICK) | (evidence["contact"] == 0))
    return np.where(is_held, np.maximum(odds, PLAIN_ODDS * plainness), odds)


def first_patches(points: np.ndarray, valid: np.ndarray, count: int) -> np.ndarray:
    """Join neighbouring windows by Ward's rule into `count` patches, labelled from 0."""
    pairs = np.transpose(neighbours(np.arange(valid.size).reshape(valid.shape)))
    means = np.concatenate([points, np.indices(valid.shape, np.float32)]).reshape(-1, valid.size).T
    return merge_pieces(means, valid.ravel(), pairs, count)[0].reshape(valid.shape)


def areas_and_rims(labels: np.ndarray, valid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return how many windows each region has, and how many of them lie on a border or an edge."""
    areas = np.bincount(labels[valid])
    rim = borders.at_border(labels)
    rim[0] = rim[-1] = rim[:, 0] = rim[:, -1] = True
    return areas, np.bincount(labels[rim & valid], minlength=len(areas))


def too_small(areas: np.ndarray, rims: np.ndarray, unit: float) -> np.ndarray:
    """Tell the specks, and the slivers of mixed windows that form along a stark border."""
    return (areas < SPECK * unit) | (rims > SLIVER * areas)


def names_after(queue: np.ndarray, areas: np.ndarray, merges: int) -> np.ndarray:
    """Return new names after some merges. A region that has changed waits for new evidence."""
    names, changed = np.arange(len(areas)), set()
    for small, large in queue.tolist():
        if merges and small not in changed and large not in changed:
            names[names == small] = large
            changed |= {small} if areas[small] < MINOR * areas[large] else {small, large}
            merges -= 1
    return names


def without_gaps(labels: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Number the labels of valid windows from 0; the others take the nearest label."""
    return renumber(from_nearest(labels, valid)).astype(np.int16) - 1


LOOKALIKES = 2  # regions that each one is compared with, besides those it touches
SHRINKAGE = 150  # a region's covariance leans on the pooled one as if on this many windows
LEAST_RIM = 2.5  # in `scale`, so that no speck counts as thick
ELONGATED = 25  # a region of more units than this is judged by its thickness, however long it is
# Most terms are logarithms. Floors make what is as good as nothing alike, and ceilings keep the
# rule within what it was fitted on.
SLIGHT, SLIGHT_RATIO = 0.003, 0.03  # of a square, and of a ratio
LARGEST, FARTHEST = 100, 3000  # of a ratio, and of a squared distance
WIDE_MEAN = gaussian(1.4)  # averages about 5 × 5 windows


def pair_evidence(
    windows: Windows, labels: np.ndarray, areas: np.ndarray, rims: np.ndarray
) -> tuple[np.ndarray, Evidence]:
    """Return the pairs, (2, M) with the smaller region first, and the evidence on them."""
    weights, unit = borders.interior_weights(labels, windows.valid), windows.unit
    interiors = np.bincount(labels.ravel(), weights.ravel())
    sums = label_sums(windows.powers, labels, len(areas), weights) / interiors[:, None]
    means, squares = sums.reshape(len(areas), 2, -1).swapaxes(0, 1)
    centres, variances = means @ windows.axes.T, np.maximum(squares - means**2, 0)
    sums = border_sums(windows, labels, len(areas))
    small, large = pairs = compared_pairs(sums[0] > 0, centres, areas)
    gap, (length, *edges) = centres[small] - centres[large], sums[:, small, large]
    sizes = np.log(np.minimum(areas / unit, LARGEST))
    width = np.maximum(np.sqrt(areas), areas / np.sqrt(ELONGATED * unit))
    thickness = np.minimum(areas / np.maximum(rims, LEAST_RIM * unit**0.5) / unit**0.5, 1)
    of_small, of_large = wide_spreads(windows, labels, weights, centres)[pairs]
    share = interiors[small] / (interiors[small] + interiors[large])
    spread = of_large + share[:, None, None] * (of_small - of_large)
    solved = np.linalg.solve(spread + windows.tolerated, gap[:, :MAIN_AXES, None])[..., 0]
    separation = np.log1p(np.minimum((solved * gap[:, :MAIN_AXES]).sum(axis=1), FARTHEST))
    stakes = length * areas[small] + SLIGHT
    return pairs, {
        # Small regions with long borders are often the parts of one coarse texture.
        "size of smaller": sizes[small],
        "size of larger": sizes[large],
        "size inside smaller": np.log(interiors / areas)[small],
        "thickness": thickness[pairs].min(axis=0),
        "contact": np.sign(length),
        "contact length": np.log1p(length / width[small]),
        # A true border is an edge, and a border drawn across shading is none.
        "edge along axes": edges[0] / np.maximum(length, 1),
        "edge in tones": edges[1] / np.maximum(length, 1),
        "separation": separation,
        "separation by neighbours": np.log1p((gap**2).sum(axis=1).clip(max=FARTHEST)),
        "context of sizes": np.full(len(small), sizes @ areas / areas.sum()),
        "context of separation": np.full(len(small), separation @ stakes / stakes.sum()),
        **feature_evidence(means[pairs], variances[pairs], windows.kinds),
    }


def border_sums(windows: Windows, labels: np.ndarray, count: int) -> np.ndarray:
    """Return the sums of `windows.edges` along the border between each two regions, (3, K, K)."""
    own, size = np.where(windows.valid, labels, np.intp(count)), count + 1
    first, second = neighbours(own)
    border = np.flatnonzero(first != second)
    keys = first[border] * size + second[border]
    sums = np.array([np.bincount(keys, edge[border], size**2) for edge in windows.edges])
    sums = sums.reshape(-1, size, size)[:, :-1, :-1]
    return sums + sums.swapaxes(1, 2)


def compared_pairs(touching: np.ndarray, centres: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """Pair each region with those that it touches, and with the others most like it."""
    compared = touching | np.eye(len(areas), dtype=bool)
    distances = np.where(compared, np.inf, (centres**2).sum(axis=1) - 2 * centres @ centres.T)
    for _ in range(LOOKALIKES):
        nearest = np.arange(len(areas)), distances.argmin(axis=1)
        compared[nearest], distances[nearest] = True, np.inf
    a, b = np.nonzero(compared | compared.T)
    return np.array([a, b])[:, (areas[a] < areas[b]) | (areas[a] == areas[b]) & (a > b)]


def wide_spreads(
    windows: Windows, labels: np.ndarray, weights: np.ndarray, centres: np.ndarray
) -> np.ndarray:
    """Return how means over several windows spread in each region, as covariances."""
    every = 2 if weights.sum() > 512 else 1  # neighbouring means are nearly the same
    gaps = windows.points[:MAIN_AXES] - np.float32(centres.T[:MAIN_AXES]).take(labels, axis=1)
    both = np.concatenate([gaps, np.ones_like(gaps[:1])]) * weights.astype(np.float32)
    sums = blur(both, WIDE_MEAN)[:, ::every, ::every]
    sample = labels[::every, ::every], weights[::every, ::every] * every**2
    return borders.region_gaussians(
        sums[:-1] / (sums[-1] + 1e-9), *sample, len(centres), SHRINKAGE
    )[1]


def feature_evidence(means: np.ndarray, variances: np.ndarray, kinds: np.ndarray) -> Evidence:
    """Tell from (2, M, D) moments what sort of textures two are, and in what they differ.

    A texture that leans in one direction changes much with a slight turn, so its gaps say less.
    """
    squares, averages = (means[0] - means[1]) ** 2, kinds / np.maximum(kinds.sum(axis=0), 1)
    of_kind = dict(zip(TOLERANCES, averages.T, strict=True))
    contrast = np.sort(means @ of_kind["contrast"], axis=0)
    leaning = np.sort(np.log(means**2 @ of_kind["direction"] + SLIGHT), axis=0)
    shared = np.maximum(means[0] * means[1] @ of_kind["direction"], 0)
    spreads = np.sqrt(variances + 2 * (kinds @ list(TOLERANCES.values())) ** 2)
    plainness = (squares / (2 * spreads[0] * spreads[1])).max(axis=1)
    gaps = np.log1p(squares @ averages / SLIGHT)
    relative = (squares / (variances[0] + variances[1] + SLIGHT)) @ averages
    relative = np.log(np.minimum(relative, LARGEST) + SLIGHT_RATIO)
    return {
        "sort by least contrast": contrast[0],
        "sort by most contrast": contrast[1],
        "sort by least leaning": leaning[0],
        "sort by most leaning": leaning[1],
        "sort by shared leaning": np.log1p(shared / SLIGHT_RATIO),
        "plainness": np.log(np.minimum(plainness, LARGEST) + SLIGHT_RATIO),
        **{f"gap in {kind}": gaps[:, n] for n, kind in enumerate(TOLERANCES)},
        **{f"relative gap in {kind}": relative[:, n] for n, kind in enumerate(TOLERANCES)},
    }
