"""What each group of terms gains the merging rule, and how the rule carries to a new field.

Usage: python -m benchmarks.ablate_merging DATA
"""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks import texture_sets as sets
from benchmarks.fit_merging import Pairs, example, examples, fit_rule, pairs_met, resampled
from benchmarks.texture_scores import adjusted_rand, covering
from benchmarks.timing import print_table
from texseg.regions.merging import Rule, fitted_rule, merge_rounds

GROUPS = ("size", "contact", "separation", "sharpness", "context", "sort", "gap", "relative gap")
SIZE = 40_000  # pairs in each fit; a third of the shipped rule's, to save time


def losses(met: Sequence[Pairs], without: str) -> np.ndarray:
    """Fit on each fold, and return the cross-entropy on the other's mosaics and real images."""
    results = []
    for fold in sets.FITTED:
        rule = fit_rule([pairs for pairs in met if pairs.fold != fold], without, SIZE)
        for real in (False, True):
            unseen = [p for p in met if p.fold == fold and (p.set in sets.REAL) == real]
            table, targets = resampled(unseen, list(rule.weights), SIZE)
            odds = rule.log_odds(dict(zip(rule.weights, table.T, strict=True)))
            results.append(np.mean(np.logaddexp(0, odds) - targets * odds))
    return np.reshape(results, (-1, 2)).mean(axis=0)


def term_rows(met: Sequence[Pairs]) -> Iterator[list[str]]:
    whole = losses(met, "-")
    yield ["nothing", *(f"{loss:.3f}" for loss in whole)]
    for group in GROUPS:
        yield [group, *(f"{change:+.1%}" for change in losses(met, group) / whole - 1)]


def field_score(data: Path, name: str, fold: int, rule: Rule) -> list[float]:
    """Score each image with K found, on the windows."""
    scores = []
    for case in sets.cases(data, name, fold):
        _, _, scene, truths = example(name, fold, case)
        labels = [*merge_rounds(scene, None, rule)][-1].labels.repeat(2, 0).repeat(2, 1)
        many = len(truths) > 1
        scores.append(covering(labels, truths) if many else adjusted_rand(labels, truths[0]))
    return scores


def field_rows(data: Path, met: Sequence[Pairs]) -> Iterator[list[str]]:
    seen = {f: fit_rule([p for p in met if p.fold != f], size=SIZE) for f in sets.FITTED}
    for name in sets.REAL:
        rule = fit_rule([pairs for pairs in met if pairs.set != name], size=SIZE)
        inside = [score for f in sets.FITTED for score in field_score(data, name, f, seen[f])]
        outside = [score for f in sets.FITTED for score in field_score(data, name, f, rule)]
        yield [name, f"{np.mean(inside):.2f}", f"{np.mean(outside):.2f}"]


if __name__ == "__main__":
    folder, rng = Path(sys.argv[1]), np.random.default_rng(0)
    run = [pairs for case in examples(folder, rng) for pairs in pairs_met(case, fitted_rule(), rng)]
    print_table(["left out", "loss on mosaics", "loss on real images"], term_rows(run))
    print_table(["field", "its other fold fitted", "none of it fitted"], field_rows(folder, run))
