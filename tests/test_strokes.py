import tracemalloc

import numpy as np
import pytest
import skimage.data
from scipy.ndimage import distance_transform_edt
from skimage.measure import label
from skimage.segmentation import slic

import texseg
from replication import scores
from texseg import segment_strokes
from texseg._core.labels import AREA, FEATURES
from texseg.strokes.borders import STIFFNESS, refine_borders

EFFORTS = pytest.mark.parametrize("effort", [1, 2, 3])
Y, X = np.indices((160, 160)) - 77
FLOWER = (np.hypot(Y, X) < 45 + 10 * np.sin(5 * np.arctan2(Y, X))).astype(int)


def assert_exact(labels, count, valid=True):
    assert labels.dtype == np.int32
    assert np.array_equal(np.unique(labels[labels > 0]), np.arange(1, count + 1))
    assert scores.pieces(labels) == count
    assert ((labels > 0) == valid).all()


def psnr(image, labels, where=...):
    return scores.psnr(image[where], texseg.paint(image, labels)[where])


@EFFORTS
@pytest.mark.parametrize("shape", [(1, 1), (4, 4), (1, 300), (300, 1), (2, 97, 5), (67, 130, 3)])
@pytest.mark.parametrize("contrast", [0, 1])
def test_count_is_exact_on_noise_and_flat_images(shape, contrast, effort):
    image, size = contrast * np.random.default_rng(0).random(shape), shape[0] * shape[1]
    options = {"effort": effort, "channel_axis": 2 if shape[2:] == (5,) else None}
    for count in {1, 2, 7, size // 20, size // 3, size - 1, size} & set(range(1, size + 1)):
        assert_exact(segment_strokes(image, count, **options), count)


@pytest.mark.parametrize(("count", "effort"), [(100, 1), (65_535, 1), (65_536, 1), (40_000, 3)])
def test_count_is_exact_on_a_photograph(count, effort):
    assert_exact(segment_strokes(skimage.data.astronaut(), count, effort=effort), count)


@pytest.mark.parametrize("seed", range(45))
def test_count_is_exact_under_any_mask(photo, seed):
    rng, effort = np.random.default_rng(seed), seed % 3 + 1
    cell = rng.choice([1, 3, 20])
    mask = (rng.random(photo.shape[:2]) < rng.uniform(0.05, 1)).repeat(cell, 0).repeat(cell, 1)
    mask = mask[:151, :179] ^ (rng.random(photo.shape[:2]) < rng.choice([0, 0.001]))
    count = min(scores.pieces(mask) + rng.choice([0, 1, 50, 2000]), mask.sum())
    assert_exact(segment_strokes(photo, count, mask=mask, effort=effort), count, mask)
    chosen = segment_strokes(photo, mask=mask, effort=effort)
    assert_exact(chosen, chosen.max(), mask)


@pytest.mark.parametrize("count", [2, 202])
def test_an_impossible_count_names_the_range(photo, count):
    mask = np.zeros(photo.shape[:2], bool)
    mask[:10, :10] = mask[:10, 11:21] = mask[99, 99] = True
    with pytest.raises(ValueError, match=f"n_segments={count}.*from 3 .* to 201 "):
        segment_strokes(photo, count, mask=mask)


@pytest.mark.parametrize("effort", [0, 4, 1.5, True, "3"])
def test_an_impossible_effort_names_the_range(photo, effort):
    with pytest.raises(ValueError, match="effort=.*from 1 to 3"):
        segment_strokes(photo, effort=effort)


def test_an_empty_mask_gives_no_strokes(photo):
    nothing = np.zeros(photo.shape[:2], bool)
    assert not segment_strokes(photo, mask=nothing).any()
    with pytest.raises(ValueError, match="no pixel is valid"):
        segment_strokes(photo, 5, mask=nothing)


@pytest.mark.parametrize("name", ["coffee", "camera"])
def test_paints_closer_than_slic(name):
    image = getattr(skimage.data, name)()
    options = {"compactness": 20} if image.ndim == 3 else {"compactness": 0.2, "channel_axis": None}
    theirs = label(slic(image, 400, min_size_factor=0.1, **options), connectivity=1)
    assert psnr(image, segment_strokes(image, theirs.max())) > psnr(image, theirs) + 1


@pytest.mark.parametrize("name", ["astronaut", "coffee", "camera"])
def test_effort_paints_closer_and_keeps_strokes_compact(name):
    image = getattr(skimage.data, name)()
    results = [segment_strokes(image, 800, effort=effort) for effort in (1, 2, 3)]
    first, second, third = (psnr(image, labels) for labels in results)
    assert second > first + 0.6
    assert third > max(first + 1.2, second + 0.2)
    assert scores.compactness(results[2]) > 0.27


def test_k2_turns_strokes_along_the_grain():
    image = skimage.data.chelsea()
    field = scores.grain_field(image)
    blind = scores.axis_error(segment_strokes(image, 1200, k2=0), field)
    assert scores.axis_error(segment_strokes(image, 1200), field) < 0.8 * blind


def literal_sweep(labels, planes, table, stiffness):
    """Visit each pixel, turning the picture so that the stroke it may join is always above."""
    for turns in (0, -1, 2, 1):
        new, colours = np.rot90(labels, turns), np.rot90(planes, turns, (1, 2))
        old = new.copy()
        for y, x in np.argwhere(old > 0):
            around, own, rival = old[y - 1 : y + 2, x - 1 : x + 2], old[y, x], old[y - 1, x]
            joined = around[2, 1] == own and all(around[2, around[1] == own] == own)
            if joined and rival not in (0, own):
                votes = np.sum(
                    [[1, 0, 1], [2, 0, 2], [1, 0, 1]] * (1 * (around == rival) - (around == own))
                )
                errors = np.sum((colours[:, y, x] - table[[own, rival], FEATURES:]) ** 2, axis=1)
                if errors[0] - errors[1] + votes * stiffness * table[[own, rival], AREA].sum() > 0:
                    new[y, x] = rival


@pytest.mark.parametrize("count", [1, 3, 7])
def test_borders_move_as_in_a_literal_sweep(photo, count):
    rng = np.random.default_rng(count)
    labels = np.pad(segment_strokes(photo[:45, :51], 30), 1) * (rng.random((47, 53)) > 0.02)
    planes = rng.integers(0, 200, (count, *labels.shape), np.int16)
    table = rng.integers(50, 150, (31, FEATURES + count)).astype(np.float32)
    expected, moved = labels.copy(), labels.astype(np.uint16)
    literal_sweep(expected, planes, table, STIFFNESS / (2 * table[1:, AREA].mean()))
    refine_borders(moved, planes, table, 30, rounds=1)
    assert np.array_equal(moved, expected)
    assert np.mean(moved != labels) > 0.03


@EFFORTS
def test_threads_change_nothing(effort):
    image, results = np.tile(skimage.data.chelsea(), (2, 2, 2))[..., :5], []
    for threads in (1, 5):
        previous = texseg.set_threads(threads)
        results.append(segment_strokes(image, effort=effort, channel_axis=-1))
        texseg.set_threads(previous)
    assert np.array_equal(*results)


def test_labels_are_the_same_without_the_compiler(python):
    script = """if True:
        import skimage.data, texseg
        image = skimage.data.astronaut()[100:140, 200:250]
        for options in {}, {"channel_axis": 2}, {"effort": 3, "mask": image[..., 0] % 5 > 0}:
            print(texseg.segment_strokes(image, **options).tolist())
    """
    plain, compiled = (python("-c", script, NUMBA_DISABLE_JIT=flag) for flag in "10")
    assert (plain.stderr, plain.stdout) == ("", compiled.stdout)


@pytest.mark.parametrize("count", [2, 3, 4, 13, 200])
@pytest.mark.parametrize("others", ["flat", "noise", "photograph"])
def test_a_difference_in_one_band_counts_whatever_its_units(others, count):
    rng = np.random.default_rng(count)
    image = rng.normal(size=(*FLOWER.shape, count)) * (others != "flat")
    if others == "photograph":
        mixes = rng.dirichlet([1, 1, 1], count).T
        image += skimage.data.astronaut()[:320:2, 100:420:2] @ mixes / 8
    image[..., rng.integers(count)] += FLOWER * (16 if others == "photograph" else 5)
    labels = segment_strokes(image * 10.0 ** rng.integers(-6, 6, count), 150, channel_axis=-1)
    assert scores.undersegmentation(labels, FLOWER) < 0.012  # about 0.09 if that band is ignored


def test_bands_may_lie_along_any_axis(photo):
    image = np.dstack([photo, photo[::-1, :, :2]])
    expected = segment_strokes(image, channel_axis=-1)
    for axis in (0, 1):
        moved = np.moveaxis(image, 2, axis).copy()
        assert np.array_equal(segment_strokes(moved, channel_axis=axis), expected)


def test_near_infrared_is_not_taken_for_alpha():
    image = np.random.default_rng(0).normal(900, 30, (*FLOWER.shape, 4))
    image[..., 3] += 200 * FLOWER
    assert scores.undersegmentation(segment_strokes(image.astype(np.uint16)), FLOWER) < 0.005


def test_a_hot_pixel_under_a_mask_changes_little():
    camera = skimage.data.camera()
    disc, image = np.hypot(*np.indices(camera.shape) - 256) < 129, camera.astype(np.uint16)
    clean = psnr(camera, segment_strokes(image, mask=disc), disc)
    image[256, 256] = 65535
    assert psnr(camera, segment_strokes(image, mask=disc), disc) > clean - 0.1 > 26.4


@pytest.mark.parametrize("seed", range(6))
def test_the_core_and_ring_of_a_sparse_cell_are_apart(seed):
    rng = np.random.default_rng(seed)
    radius = np.hypot(*np.indices((1024, 1024)) - rng.uniform(50, 970, (2, 1, 1)))
    truth = np.digitize(radius, [12, 22])
    image = rng.normal(np.choose(truth, [3100, 1100, 100]), 5).astype(np.uint16)
    overlaps = scores.overlaps(segment_strokes(image), truth)
    assert (overlaps.sum(axis=1) - overlaps.max(axis=1)).sum() < 0.04 * np.sum(truth < 2)


@pytest.mark.parametrize("effort", [1, 3])
@pytest.mark.parametrize("gaps", ["dark half", "scattered NaN"])
def test_small_islands_take_no_strokes_from_the_large(gaps, effort):
    image = skimage.data.astronaut() / 255
    grey, chance = image.mean(axis=2), np.random.default_rng(0).random((512, 512))
    valid = grey > np.median(grey) if gaps == "dark half" else chance > 0.26
    image[~valid] = np.nan
    labels, usual = segment_strokes(image, effort=effort), 2 * np.sqrt(valid.sum())
    small = np.sum(np.bincount(label(valid, connectivity=1)[valid])[1:] < valid.sum() / usual)
    assert labels.max() == pytest.approx(usual + small, rel=0.05)
    assert np.bincount(labels[valid]).max() < 0.02 * valid.sum()


def test_specks_leave_the_strokes_of_a_large_island_as_good():
    image, island = skimage.data.astronaut(), np.zeros((512, 512), bool)
    island[:256, :256] = True
    specks = np.zeros_like(island)
    specks[::8, ::8] = distance_transform_edt(~island)[::8, ::8] > 8
    alone, beside = (segment_strokes(image, mask=m, effort=3) for m in (island, island | specks))
    assert psnr(image, beside, island) > psnr(image, alone, island) - 0.3


@pytest.mark.parametrize(("effort", "left_out"), [(1, 0), (3, 0), (1, 0.26), (3, 0.26)])
def test_memory_stays_within_40_bytes_a_pixel(effort, left_out):
    image = np.tile(skimage.data.astronaut(), (2, 2, 1))
    mask = np.random.default_rng(0).random(image.shape[:2]) >= left_out
    segment_strokes(image[:99], mask=mask[:99], effort=effort)  # compiles
    tracemalloc.start()
    segment_strokes(image, mask=mask, effort=effort)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40 * mask.size
