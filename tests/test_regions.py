"""The steps on regions that the segmenters share."""

import numpy as np
import pytest
from skimage.measure import label
from skimage.segmentation import relabel_sequential
from sklearn.cluster import AgglomerativeClustering
from sklearn.feature_extraction.image import grid_to_graph
from sklearn.metrics import adjusted_rand_score

from texseg._core.labels import find_pieces, label_sums, merge_pieces, merge_table, renumber

CHAIN = np.array([(0, 1), (1, 2), (2, 3), (3, 4)])


def test_renumbering_equals_scikit_images():
    labels = np.random.default_rng(0).integers(0, 90, (7, 9))
    assert np.array_equal(renumber(labels), relabel_sequential(labels + 1)[0])
    valid = labels % 3 > 0
    assert np.array_equal(renumber(labels, valid), relabel_sequential(labels * valid)[0])


@pytest.mark.parametrize("dtype", ["u1", ">u2", "f4", "f8", "?"])
@pytest.mark.parametrize("columns", [3, 20])
def test_sums_by_label_equal_numpys(dtype, columns):
    rng = np.random.default_rng(0)
    rows, labels = rng.integers(0, 200, (columns, 90)).astype(dtype).T, rng.integers(0, 5, 90)
    for weights in (None, rng.random(90)):
        expected = [
            np.bincount(labels, c * (1.0 if weights is None else weights), 7) for c in rows.T
        ]
        np.testing.assert_allclose(label_sums(rows, labels, 7, weights).T, expected)


def literal_pairs(labels):
    sides = [(labels[1:], labels[:-1]), (labels[:, 1:], labels[:, :-1])]
    pairs = np.sort(np.concatenate([np.c_[a.ravel(), b.ravel()] for a, b in sides]))
    return {(p, q) for p, q in pairs if 0 < p < q}


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (50, 1), (90, 110)])
@pytest.mark.parametrize("values", [1, 2, 4, 5000])
def test_pieces_equal_scikit_images_and_all_neighbours_are_found(shape, values):
    labels = np.pad(np.random.default_rng(0).integers(0, values, shape), 1)
    expected, pieces = label(labels, connectivity=1), find_pieces(labels)
    assert np.array_equal(pieces.image, expected)
    assert np.array_equal(pieces.labels[expected], labels)
    assert set(map(tuple, pieces.pairs)) == literal_pairs(expected)


def test_merging_weighs_by_area():
    regions, means = merge_pieces(np.c_[[0, 1, 10, 13, 40]], np.array([1, 3, 1, 1, 1]), CHAIN, 3)
    assert regions.tolist() == [0, 0, 1, 1, 2]
    assert means.ravel().tolist() == [0.75, 11.5, 40]


def test_merging_agrees_with_scikit_learns_ward():
    rng, graph = np.random.default_rng(0), grid_to_graph(24, 24)
    blocks = rng.normal(size=(4, 4, 16)).repeat(6, 0).repeat(6, 1)
    means = rng.normal(blocks, 0.7).reshape(-1, 16)
    regions, _ = merge_pieces(means, np.ones(len(means)), np.c_[graph.row, graph.col], 16)
    expected = AgglomerativeClustering(16, connectivity=graph).fit_predict(means)
    assert adjusted_rand_score(regions, expected) > 0.97


@pytest.mark.parametrize(("weights", "expected"), [((1, 9), [0, 0, 1]), ((9, 1), [0, 1, 0])])
def test_merging_weighs_each_direction(weights, expected):
    table = np.array([(1, x, y, *weights, 0) for x, y in [(0, 0), (1, 0), (0, 1)]], np.float32)
    regions, _ = merge_table(table, np.array([(0, 1), (0, 2)]), 2)
    assert regions.tolist() == expected


def test_pieces_without_area_merge_first_and_islands_never():
    values, areas = np.c_[[0, 99, 50, 1, 2]], np.array([1, 0, 0, 1, 1])
    assert merge_pieces(values, areas, CHAIN, 3)[1].ravel().tolist() == [0, 1, 2]
    assert merge_pieces(values, areas, CHAIN[:2], 1)[0].tolist() == [0, 0, 0, 1, 2]
