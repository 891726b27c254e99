"""Fit the rule by which `segment_textures` merges regions, and write it into the package.

Usage: python -m benchmarks.fit_merging DATA

The rule is fitted on the pairs that its own runs meet, so runs and fits take turns.
"""

import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from tqdm import tqdm

from benchmarks import texture_sets as sets
from benchmarks.texture_scenes import KINDS, scene, varied
from benchmarks.texture_scores import counts
from replication import samples
from texseg._core.image import as_raster
from texseg.regions import survey
from texseg.regions.evidence import Scene, scene_of
from texseg.regions.merging import RULE_FILE, Rule, merge_rounds

# Each set's weight in the loss, and how much worse it is to lose a border than to keep a false one.
SETS = {
    "mosaic": (0.22, 0.55),
    "alike": (0.13, 1.7),
    "one": (0.07, 1),
    "discs": (0.09, 4.5),
    "one difference": (0.04, 1.5),
    "made up": (0.03, 1),
    "stark": (0.03, 1),
    "outex": (0.05, 0.4),
    "randen": (0.04, 2),
    "prague": (0.03, 0.7),
    "pairs": (0.17, 1),
    "bsds500": (0.13, 2.5),
    "steel": (0.03, 1),
    "coating": (0.04, 1.5),
    "fray": (0.03, 2),
}
COPIES, TURNS = 60, 3  # copies of a fold's images in all
PAIRS_PER_ROUND, PAIRS_PER_FIT = 60, 120_000
NETWORKS, HIDDEN_UNITS, DECAY, ITERATIONS = 5, 20, 2.5e-4, 200
FIRST_RULE = Rule(  # a plain start: large, well separated regions with a short border differ
    {"separation": np.r_[1.5], "size of smaller": np.r_[1.0], "contact length": np.r_[-1.0]},
    np.r_[-6.0],
    np.empty(0),
)


class Example(NamedTuple):
    """An image as the merging sees it, with its truths at 2 × 2 places in each window."""

    set: str
    fold: int
    scene: Scene
    truths: list[np.ndarray]


class Pairs(NamedTuple):
    """Some pairs of one round."""

    set: str
    fold: int
    evidence: dict[str, np.ndarray]
    differ: np.ndarray  # from 0 to 1, as regions are mixed and people disagree
    weights: np.ndarray


def example(name: str, fold: int, case: sets.Case) -> Example:
    _, _, windows, scale = survey(as_raster(case.image))
    rows, columns = (
        np.minimum((np.arange(2 * count) + 0.5) * 2**windows.level / 2, size - 1).astype(int)
        for count, size in zip(windows.valid.shape, case.image.shape, strict=False)
    )
    truths = [truth[rows][:, columns].astype(np.uint8) for truth in case.truths]
    return Example(name, fold, scene_of(windows, scale), truths)


def examples(data: Path, rng: np.random.Generator) -> Iterator[Example]:
    """Yield the real images and the mosaics, varied copies of them, and composed scenes."""
    colours = [texture for fold in sets.FITTED for texture in sets.colour_textures(data, fold)]
    greys = [plate for fold in sets.FITTED for plate in sets.plates(data, fold)]
    greys += [*map(sets.grey, sorted(data.glob("sipi/*"))), *map(sets.grey, samples.SWATCHES)]
    for fold in sets.FITTED:
        for name in (*sets.REAL, *sets.PUBLISHED_MOSAICS):
            cases = sets.cases(data, name, fold)
            for case in cases:
                copies = [varied(case, rng) for _ in range(min(COPIES // len(cases), 6))]
                yield from (example(name, fold, copy) for copy in (case, *copies))
        for kind, count in KINDS.items():
            for number in range(count):
                yield example(kind, fold, scene(kind, greys if number % 6 else colours, rng))


def pairs_met(case: Example, rule: Rule, rng: np.random.Generator) -> Iterator[Pairs]:
    """Run the rule one merge past the truth, or to four regions, and label the pairs on the way."""
    classes = len(set(np.unique(case.truths[0])) - {0})
    stop = min(classes, 4) if case.set == "bsds500" else max(classes - 1, 1)
    for labels, pairs, evidence in merge_rounds(case.scene, stop, rule):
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


def resampled(met: Sequence[Pairs], terms: Sequence[str], size: int) -> tuple:
    """Return evidence, (size, terms), and targets that weigh alike; each set gets its share."""
    tables, targets = [], []
    for name, (share, dearness) in SETS.items():
        if own := [pairs for pairs in met if pairs.set == name]:
            differ = np.concatenate([pairs.differ for pairs in own])
            stakes = dearness * differ + 1 - differ
            sums = np.cumsum(np.concatenate([pairs.weights for pairs in own]) * stakes)
            taken = np.searchsorted(sums, np.linspace(0, sums[-1], int(share * size)))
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


def fit_rule(met: Sequence[Pairs], without: str = "-", size: int = PAIRS_PER_FIT) -> Rule:
    """Return the mean of a few networks, on the terms whose names do not start with `without`."""
    terms = [name for name in met[0].evidence if not name.startswith(without)]
    table, targets = resampled(met, terms, size)
    mean, deviation = table.mean(axis=0), table.std(axis=0) + 1e-6
    inputs = np.c_[(table - mean) / deviation, np.ones_like(targets)]
    firsts, seconds = zip(*(fit_network(inputs, targets, n) for n in range(NETWORKS)), strict=True)
    first = np.column_stack([*(f[:, :-1] for f in firsts), np.mean(firsts, axis=0)[:, -1]])
    weights = first[:-1] / deviation[:, None]
    named = dict(zip(terms, weights, strict=True))
    return Rule(named, first[-1] - mean @ weights, np.concatenate(seconds) / NETWORKS)


def fit_in_turns(cases: Sequence[Example], rng: np.random.Generator) -> tuple[Rule, list[Pairs]]:
    """Return the rule, and the pairs that it was fitted on: those of the last two turns."""
    rule, turns = FIRST_RULE, []
    for _ in range(TURNS):
        turns.append([p for case in tqdm(cases, "runs") for p in pairs_met(case, rule, rng)])
        met = [pairs for turn in turns[-2:] for pairs in turn]
        rule = fit_rule(met)
    return rule, met


def write_rule(rule: Rule) -> None:
    def line(name: str, values: np.ndarray) -> str:
        return f'"{name}": {json.dumps(values.round(4).tolist())}'

    weights = ",\n".join(line(name, row) for name, row in rule.weights.items())
    layers = line("offsets", rule.offsets), line("output", rule.output)
    RULE_FILE.write_text(f'{{"weights": {{\n{weights}\n}},\n{layers[0]},\n{layers[1]}\n}}\n')


if __name__ == "__main__":
    generator = np.random.default_rng(0)
    fitted_on = list(tqdm(examples(Path(sys.argv[1]), generator), "images"))
    write_rule(fit_in_turns(fitted_on, generator)[0])
