"""Merge patches into textures, and find how many there are.

In each round the borders move, and a fitted rule gives the odds that two regions are different
textures. Pairs that are more likely the same than not merge, the likeliest first. When none is
left, the regions are the textures.
"""

import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from texseg._core.filters import product
from texseg._core.labels import renumber
from texseg.regions.borders import at_border, keep_every_label, relabel
from texseg.regions.evidence import Evidence, Scene, pair_evidence
from texseg.regions.patches import first_patches
from texseg.regions.windows import from_nearest

RULE_FILE = Path(__file__).with_name("rule.json")  # written by benchmarks/fit_merging.py
PATCH_SIZE = 1.9  # in squares as wide as the smallest region wanted
MOST_PATCHES = 2048
SPECK = 0.3  # of such a square: a smaller region merges whatever the odds
SLIVER = 0.8  # so does one with this share of its windows on a border
MERGED_SHARE = 0.42  # of the regions, at most, in one round
FORCED_SHARE = 0.125  # the same, once only `n_textures` asks for more merges
MINOR = 0.1  # a region that takes in less than this share of its size is hardly changed


class Rule(NamedTuple):
    """A network of one hidden layer, from the evidence to the log odds that two regions differ."""

    weights: dict[str, np.ndarray]  # of each term, on each hidden unit and last on the output
    offsets: np.ndarray
    output: np.ndarray  # weight of each hidden unit

    def log_odds(self, evidence: Evidence) -> np.ndarray:
        terms = np.array([evidence[name] for name in self.weights])
        sums = product(np.array(list(self.weights.values())).T, terms) + self.offsets[:, None]
        return self.output @ np.tanh(sums[:-1]) + sums[-1]


class Stage(NamedTuple):
    """The regions before some merge, and what is known of their pairs."""

    labels: np.ndarray  # (h, w), from 0
    pairs: np.ndarray
    evidence: Evidence


@cache
def fitted_rule() -> Rule:
    stored = json.loads(RULE_FILE.read_text())
    weights = {name: np.array(row) for name, row in stored["weights"].items()}
    return Rule(weights, np.array(stored["offsets"]), np.array(stored["output"]))


def merge_rounds(scene: Scene, n_textures: int | None, rule: Rule) -> Iterator[Stage]:
    """Yield each round. The last holds the textures: `n_textures` of them, if that is given."""
    valid, fewest = scene.valid, n_textures or 1
    patches = min(int(valid.sum() / scene.unit / PATCH_SIZE), MOST_PATCHES)
    labels = without_gaps(first_patches(scene.axes, valid, max(patches, 2 * fewest)), valid)
    while True:
        moved = relabel(scene.axes, labels, valid)
        if np.count_nonzero(np.bincount(moved[valid])) < fewest:
            moved = keep_every_label(moved, labels, valid)
        labels = without_gaps(moved, valid)
        count = labels.max() + 1
        if count <= fewest:
            yield Stage(labels, np.empty((2, 0), int), {})
            return
        pairs, evidence = pair_evidence(scene, labels)
        yield Stage(labels, pairs, evidence)
        odds, areas = rule.log_odds(evidence), np.bincount(labels[valid])
        due = (odds < 0) | too_small(scene, labels, areas)[pairs].any(axis=0)
        if due.any():
            queue, share = pairs.T[due][odds[due].argsort(kind="stable")], MERGED_SHARE
        elif n_textures:  # merge where the least area is put wrong
            queue, share = pairs.T[(odds * areas[pairs[0]]).argsort(kind="stable")], FORCED_SHARE
        else:
            return
        merges = min(max(int(count * share), 1), count - fewest)
        labels = without_gaps(names_after(queue, areas, merges)[labels], valid)


def too_small(scene: Scene, labels: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """Tell the specks, and the slivers of mixed windows that form along a stark border."""
    rims = np.bincount(labels[at_border(labels) & scene.valid], minlength=len(areas))
    return (areas < SPECK * scene.unit) | (rims > SLIVER * areas)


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
    return renumber(from_nearest(labels, valid)).astype(np.intp) - 1
