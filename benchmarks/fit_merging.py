"""Fit the rule by which `segment_textures` merges regions, and write it into the package.

Usage: python -m benchmarks.fit_merging DATA

The rule is fitted on the pairs that its own runs meet, so runs and fits take turns. For fair
scores, rules are also fitted without each fold of the data, and without the small fields.
"""

import json
import sys
from collections.abc import Iterator, Sequence
from itertools import chain, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from tqdm import tqdm

from benchmarks import texture_sets as sets
from benchmarks.texture_scenes import scene, varied
from benchmarks.texture_scores import counts
from replication import samples
from texseg._core.image import as_raster
from texseg.features import Features
from texseg.regions import RUNS
from texseg.regions.merging import RULE_FILE, Rule, merge_rounds
from texseg.regions.windows import default_scale, filtered, pooled, window_level, windows_of

# Each set's weight in the loss, how much worse it is to lose a border than to keep a false one,
# and how many scenes or varied copies each fold has.
SETS = {
    "mosaic": (0.22, 0.7, 120),
    "alike": (0.13, 1.7, 60),
    "one": (0.08, 1, 70),
    "discs": (0.07, 3.5, 60),
    "one difference": (0.04, 1.5, 50),
    "made up": (0.03, 1, 40),
    "plain": (0.06, 1, 80),
    "objects": (0.04, 2, 50),
    "outex": (0.05, 0.4, 30),
    "randen": (0.05, 2.5, 12),
    "prague": (0.03, 0.7, 10),
    "pairs": (0.22, 0.9, 88),
    "bsds500": (0.12, 1.6, 34),
    "steel": (0.04, 1, 24),
    "coating": (0.07, 2, 28),
    "fray": (0.05, 2.5, 36),
    "weeds": (0.03, 2, 15),
}
LEFT_OUT = Path(__file__).with_name("rules_without")
TURNS = 3
PAIRS_PER_ROUND, PAIRS_PER_FIT = 60, 90_000
NETWORKS, HIDDEN_UNITS, DECAY, ITERATIONS = 5, 20, 2.5e-4, 200
FIRST_RULE = Rule(  # a plain start: large, well separated regions with a short border differ
    ["separation", "size of smaller", "contact length"],
    np.c_[[1.5, 1.0, -1.0]],
    np.r_[-6.0],
    np.empty(0),
)


class Example(NamedTuple):
    """An image as the merging sees it, with its truths at 2 × 2 places in each window."""

    set: str
    fold: int
    features: Features
    scale: float
    truths: list[np.ndarray]


class Pairs(NamedTuple):
    """Some pairs of one round."""

    set: str
    fold: int
    evidence: dict[str, np.ndarray]
    differ: np.ndarray  # from 0 to 1, as regions are mixed and people disagree
    weights: np.ndarray


def example(name: str, fold: int, case: sets.Case, rng: np.random.Generator) -> Example:
    raster, shape = as_raster(case.image), case.image.shape[:2]
    scale, shift = default_scale(shape, raster.valid), rng.integers(2, size=2).tolist()
    level = window_level(shape, scale)
    features = pooled(pooled(filtered(raster, level)[1], level - 1), level, shift)
    rows, columns = (
        ((np.arange(2 * count) + 0.5 - by) * 2**level / 2).clip(0, size - 1).astype(int)
        for count, size, by in zip(features.tones.shape[1:], shape, shift, strict=True)
    )
    truths = [truth[rows][:, columns].astype(np.uint8) for truth in case.truths]
    return Example(name, fold, features, scale, truths)


def examples(data: Path, name: str, fold: int) -> Iterator[Example]:
    """Yield a fold's images and varied copies of them, or scenes composed of its textures."""
    rng, count = np.random.default_rng([fold, *name.encode()]), SETS[name][2]
    if name in (*sets.REAL, *sets.PUBLISHED_MOSAICS):
        cases = sets.cases(data, name, fold)
        made = chain(cases, (varied(cases[n % len(cases)], rng) for n in range(count)))
    else:
        colours, others = sets.colour_textures(data, fold), sorted(map(str, data.glob("sipi/*")))
        greys = [*sets.plates(data, fold), *map(sets.grey, [*others, *samples.SWATCHES])]
        made = chain(scene(name, greys if n % 6 else colours, rng) for n in range(count))
    return (example(name, fold, case, rng) for case in made)


def pairs_met(case: Example, rule: Rule, rng: np.random.Generator) -> Iterator[Pairs]:
    """Run the rule one merge past the truth, or to four regions, and label the pairs on the way."""
    classes = len(set(np.unique(case.truths[0])) - {0})
    stop = min(classes, 4) if case.set == "bsds500" else max(classes - 1, 1)
    windows, (_, patch) = windows_of(case.features, case.scale), RUNS[rng.integers(len(RUNS))]
    for labels, pairs, evidence in merge_rounds(windows, patch, stop, rule):
        if not evidence:
            return
        taken = rng.permutation(pairs.shape[1])[:PAIRS_PER_ROUND]
        a, b, places = *pairs[:, taken], labels.repeat(2, 0).repeat(2, 1)
        tables = [counts(places, truth) for truth in case.truths]
        labelled = tables[0].sum(axis=1) / np.bincount(places.ravel())
        leads = [table**2 for table in tables]  # a mixed region mostly is its largest class
        mixes = [lead / np.linalg.norm(lead, axis=1, keepdims=True).clip(1) for lead in leads]
        same = np.mean([(mix[a] * mix[b]).sum(axis=1) for mix in mixes], axis=0)
        evidence = {name: values[taken].astype(np.float32) for name, values in evidence.items()}
        area = np.exp(evidence["size of smaller"]) * (labels.max() + 1)  # against the usual area
        weights = labelled[a] * labelled[b] * np.sqrt(area) / len(taken)
        if case.set == "bsds500":  # its truth parts things, also where their texture is the same
            weights[evidence["contact"] == 0] /= 2
        yield Pairs(case.set, case.fold, evidence, 1 - same, weights)


def resampled(met: Sequence[Pairs], terms: Sequence[str]) -> tuple:
    """Return evidence, (N, terms), and targets that weigh alike; each set gets its share."""
    tables, targets = [], []
    for name, (share, dearness, _) in SETS.items():
        if own := [pairs for pairs in met if pairs.set == name]:
            differ = np.concatenate([pairs.differ for pairs in own])
            stakes = dearness * differ + 1 - differ
            sums = np.cumsum(np.concatenate([pairs.weights for pairs in own]) * stakes)
            taken = np.searchsorted(sums, np.linspace(0, sums[-1], int(share * PAIRS_PER_FIT)))
            tables.append([np.concatenate([p.evidence[t] for p in own])[taken] for t in terms])
            targets.append((dearness * differ / stakes)[taken])
    return np.concatenate(tables, axis=1).T, np.concatenate(targets).astype(np.float32)


def fit_network(inputs: np.ndarray, targets: np.ndarray, seed: int) -> tuple:
    """Minimise the cross-entropy with weight decay; return the weights of the two layers."""

    def layers(weights: np.ndarray) -> tuple:
        return weights[HIDDEN_UNITS:].reshape(-1, HIDDEN_UNITS + 1), weights[:HIDDEN_UNITS]

    def loss_and_gradient(weights: np.ndarray) -> tuple:
        first, second = layers(weights.astype(np.float32))
        sums = inputs @ first
        hidden = np.tanh(sums[:, :-1])
        odds = hidden @ second + sums[:, -1]
        errors = (expit(odds) - targets) / len(targets)
        back = errors[:, None] * np.c_[second * (1 - hidden**2), np.ones_like(errors)]
        loss = np.mean(np.logaddexp(0, odds) - targets * odds, dtype=float)
        gradient = np.r_[errors @ hidden, (inputs.T @ back).ravel()]
        return loss + DECAY * weights @ weights / 2, gradient + DECAY * weights

    size = HIDDEN_UNITS + inputs.shape[1] * (HIDDEN_UNITS + 1)
    start, options = np.random.default_rng(seed).normal(0, 0.15, size), {"maxiter": ITERATIONS}
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options)
    return layers(best.x)


def fit_rule(met: Sequence[Pairs]) -> Rule:
    """Return the mean of a few networks."""
    terms = list(met[0].evidence)
    table, targets = resampled(met, terms)
    mean, deviation = table.mean(axis=0), table.std(axis=0) + 1e-6
    inputs = np.c_[(table - mean) / deviation, np.ones_like(targets)]
    firsts, seconds = zip(*(fit_network(inputs, targets, n) for n in range(NETWORKS)), strict=True)
    first = np.column_stack([*(f[:, :-1] for f in firsts), np.mean(firsts, axis=0)[:, -1]])
    weights = first[:-1] / deviation[:, None]
    return Rule(terms, weights, first[-1] - mean @ weights, np.concatenate(seconds) / NETWORKS)


def write_rule(rule: Rule, file: Path) -> None:
    layers = [layer.round(4).tolist() for layer in rule[1:]]
    file.write_text(json.dumps([rule.terms, *layers]).replace("], ", "],\n") + "\n")


def fit_all(data: Path) -> None:
    parts = tqdm(list(product(SETS, sets.FOLDS)), "images")
    cases = [case for name, fold in parts for case in examples(data, name, fold)]
    rule, turns, rng = FIRST_RULE, [], np.random.default_rng(0)
    for _ in range(TURNS):
        turns.append([p for case in tqdm(cases, "runs") for p in pairs_met(case, rule, rng)])
        met = [pairs for turn in turns[-2:] for pairs in turn]
        rule = fit_rule(met)
    write_rule(rule, RULE_FILE)
    for fold in sets.FOLDS:
        write_rule(fit_rule([p for p in met if p.fold != fold]), LEFT_OUT / f"{fold}.json")
    write_rule(fit_rule([p for p in met if p.set not in sets.FIELDS]), LEFT_OUT / "fields.json")


if __name__ == "__main__":
    fit_all(Path(sys.argv[1]))
