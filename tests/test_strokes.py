import numpy as np
import pytest
import skimage.data
from skimage.measure import label
from skimage.segmentation import slic

import texseg
from texseg import segment_strokes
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
