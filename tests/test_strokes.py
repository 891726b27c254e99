import numpy as np
import pytest
import skimage.data
from skimage.measure import label
from skimage.segmentation import slic

import texseg
from texseg import segment_strokes
from texseg.strokes import borders, pieces, pyramid
from texseg.study import scores


def assert_exact(labels, count, valid=True):
    assert np.array_equal(np.unique(labels[labels > 0]), np.arange(1, count + 1))
    assert scores.pieces(labels) == count
    assert ((labels > 0) == valid).all()


@pytest.mark.parametrize("shape", [(1, 1), (4, 4), (1, 300), (300, 1), (2, 97), (67, 130, 3)])
@pytest.mark.parametrize("spread", [0, 1])
def test_count_is_exact_on_noise_and_flat_images(shape, spread):
    image, size = spread * np.random.default_rng(0).random(shape), shape[0] * shape[1]
    for count in {1, 2, 7, size // 20, size // 3, size - 1, size} & set(range(1, size + 1)):
        assert_exact(segment_strokes(image, count), count)


@pytest.mark.parametrize("count", [100, 100_000])
def test_count_is_exact_on_a_photograph(count):
    assert_exact(segment_strokes(skimage.data.astronaut(), count), count)


@pytest.mark.parametrize("seed", range(40))
def test_count_is_exact_under_any_mask(photo, seed):
    rng = np.random.default_rng(seed)
    cell = rng.choice([1, 3, 20])
    mask = (rng.random(photo.shape[:2]) < rng.uniform(0.05, 1)).repeat(cell, 0).repeat(cell, 1)
    mask = mask[:151, :179] ^ (rng.random(photo.shape[:2]) < rng.choice([0, 0.001]))
    islands = scores.pieces(mask)
    count = min(islands + rng.choice([0, 1, 50, 2000]), mask.sum())
    assert_exact(segment_strokes(photo, count, mask=mask), count, mask)
    chosen = segment_strokes(photo, mask=mask)
    assert_exact(chosen, chosen.max(), mask)


def test_every_mask_whose_islands_halving_joins_is_noticed():
    rng = np.random.default_rng(0)
    for _ in range(3000):
        mask = rng.random(rng.integers(2, 6, 2)) < rng.random()
        sizes = pyramid.halvings(mask.astype(np.int32) - 1, 2)[:2]
        if scores.pieces(mask) != scores.pieces(sizes[-1] >= 0):
            assert pyramid.hides_gaps(sizes)
    disc = np.hypot(*np.indices((99, 99)) - 45) < 40
    assert not pyramid.hides_gaps(pyramid.halvings(disc.astype(np.int32) - 1, 50))


@pytest.mark.parametrize("count", [2, 202])
def test_an_impossible_count_names_the_range(photo, count):
    mask = np.zeros(photo.shape[:2], bool)
    mask[:10, :10] = mask[:10, 11:21] = mask[99, 99] = True
    with pytest.raises(ValueError, match=f"n_segments={count}.*from 3 .* to 201 "):
        segment_strokes(photo, count, mask=mask)


def test_an_empty_mask_gives_no_segments(photo):
    assert not segment_strokes(photo, mask=np.zeros(photo.shape[:2], bool)).any()


@pytest.mark.parametrize("name", ["coffee", "camera"])
def test_paints_closer_than_slic(name):
    image = getattr(skimage.data, name)()
    options = {"compactness": 20} if image.ndim == 3 else {"compactness": 0.2, "channel_axis": None}
    theirs = label(slic(image, 400, min_size_factor=0.1, **options), connectivity=1)
    ours = segment_strokes(image, theirs.max())
    first, second = (scores.psnr(image, texseg.paint(image, x)) for x in (ours, theirs))
    assert first > second + 1


def test_k2_turns_strokes_along_the_grain():
    image = skimage.data.chelsea()
    field = scores.grain_field(image)
    blind = scores.axis_error(segment_strokes(image, 1200, k2=0), field)
    assert scores.axis_error(segment_strokes(image, 1200), field) < 0.8 * blind


def test_pieces_and_their_neighbours_equal_scikit_images(monkeypatch):
    monkeypatch.setattr(pieces, "PART", 200)
    labels = np.random.default_rng(0).integers(-1, 3, (40, 50), np.int32)
    expected, found = label(labels + 1, connectivity=1) - 1, pieces.find_pieces(labels)
    pieces.name_runs(labels, found, found.owners)
    assert np.array_equal(labels, expected)
    assert np.array_equal(found.areas, np.bincount(expected[expected >= 0]))
    sides = [(expected[1:], expected[:-1]), (expected[:, 1:], expected[:, :-1])]
    pairs = np.sort(np.concatenate([np.c_[a.ravel(), b.ravel()] for a, b in sides]))
    assert set(map(tuple, found.pairs)) == {(p, q) for p, q in pairs if 0 <= p < q}


def test_merging_follows_wards_rule():
    traits = np.zeros((5, pieces.TRAITS), np.float32)
    traits[:, pieces.L], traits[:, pieces.AREA] = [0, 1, 10, 13, 40], [1, 3, 1, 1, 1]
    chain = np.array([(0, 1), (1, 2), (2, 3), (3, 4)], np.int32)
    names, merged = pieces.merge(traits, chain, 3)
    assert names.tolist() == [0, 0, 1, 1, 2]
    assert merged[:, pieces.L].tolist() == [0.75, 11.5, 40]


def test_tiles_leave_no_trace(photo, monkeypatch):
    whole = segment_strokes(photo, 60)
    monkeypatch.setattr(borders, "TILE_HEIGHT", 13)
    monkeypatch.setattr(borders, "TILE_WIDTH", 17)
    assert np.array_equal(segment_strokes(photo, 60), whole)


def test_halving_averages_the_valid_pixels():
    pixels = pyramid.packed_colours(np.random.default_rng(0).uniform(0, 400, (63, 3))).reshape(7, 9)
    pixels[0, 0] = pixels[2, 3] = -1
    planes = np.where(pixels < 0, np.nan, pyramid.colour_planes(pixels))
    cells = np.pad(planes, [(0, 0), (0, 1), (0, 1)], mode="edge").reshape(3, 4, 2, 5, 2)
    half = pyramid.colour_planes(pyramid.halvings(pixels, 10)[1])
    np.testing.assert_allclose(half, np.nanmean(cells, axis=(2, 4)), atol=0.51 * pyramid.TO_LAB)
