"""Scores of regions against a truth whose classes run from 1, and where 0 is unlabelled."""

import numpy as np
from sklearn.metrics import adjusted_rand_score


def counts(labels: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Return how many pixels each label, from 0, shares with each class."""
    classes = int(truth.max()) + 1
    both = labels.astype(np.intp) * classes + truth
    table = np.bincount(both.ravel(), minlength=(int(labels.max()) + 1) * classes)
    return table.reshape(-1, classes)[:, 1:].astype(float)


def adjusted_rand(labels: np.ndarray, truth: np.ndarray) -> float:
    return adjusted_rand_score(truth[truth > 0], labels[truth > 0])


def best_overlaps(labels: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Return each class's greatest intersection over union with a label."""
    table = counts(labels, truth)
    unions = table.sum(axis=1, keepdims=True) + table.sum(axis=0) - table
    return (table / np.maximum(unions, 1)).max(axis=0)


def covering(labels: np.ndarray, truths: list[np.ndarray]) -> float:
    """Return the covering of each person's regions by the labels, averaged over the people."""
    each = [np.average(best_overlaps(labels, t), weights=counts(labels, t).sum(0)) for t in truths]
    return float(np.mean(each))
