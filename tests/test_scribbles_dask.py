"""A fitted model on Dask arrays."""

import numpy as np
import pytest

from benchmarks.scribbles import mosaic_cases
from texseg import fit_textures

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")


@pytest.fixture(scope="module")
def case():
    """Return a model, and a colour image of several tiles, one of them blank."""
    grey, marks, _ = mosaic_cases(3, 160)[2]
    example = np.dstack([grey, grey, grey // 2])
    image = np.tile(example, (17, 17, 1))[37:, 11:]
    image[1500:, 1500:] = 255
    return fit_textures(example, marks), image


@pytest.mark.parametrize("chunks", [(512, 512, 3), (297, 333, 1), -1])
def test_any_chunking_gives_the_whole_images_labels_without_a_seam(case, chunks):
    model, image = case
    lazy = da.from_array(image, chunks)
    labels = model.predict(lazy)
    assert labels.chunks == lazy.chunks[:2] and labels.dtype == np.int32
    same = labels.compute() == model.predict(image)
    assert same.mean() > 0.999
    assert min(same.mean(axis=0).min(), same.mean(axis=1).min()) > 0.99


def test_nothing_is_computed_until_asked_and_other_bands_are_refused_at_once(case):
    def refuse(*_, **__):
        raise AssertionError("computed")

    with dask.config.set(scheduler=refuse):
        for dtype in np.uint8, float:
            slide = da.zeros((50_000, 40_000, 3), dtype=dtype, chunks=(10_000, 10_000, 3))
            assert case[0].predict(slide, mask=slide[..., 0] > 0).shape == (50_000, 40_000)
        with pytest.raises(ValueError, match="1 band"):
            case[0].predict(slide[..., 0])
        with pytest.raises(ValueError, match="mask has shape"):
            case[0].predict(slide, mask=np.ones((5, 5), bool))


def test_masks_confidence_and_another_bit_depth_agree_between_tiles(case):
    model, image = case
    mask = np.add(*np.indices(image.shape[:2])) < 4500
    image = np.where(image == 255, 0, image)  # a dark tile alone would suggest other units
    lazy = model.predict(
        da.from_array(image * np.uint16(257), 400), mask=mask, return_confidence=True
    )
    labels, confidence = dask.compute(*lazy)
    whole, whole_confidence = model.predict(image, mask=mask, return_confidence=True)
    assert np.array_equal(labels > 0, mask) and (labels == whole).mean() > 0.999
    assert np.abs(confidence - whole_confidence).mean() < 0.001


def test_all_tiles_share_one_exposure_and_the_shares_and_novelty_are_the_whole_images(case):
    model, image = case
    image = (0.6 * image[:300]).astype(np.uint8)
    lazy, mask = da.from_array(image, 400), np.indices(image.shape[:2])[1] % 160 > 9
    shares = model.predict_proba(lazy, mask=mask)
    assert isinstance(shares, da.Array) and shares.dtype == np.float32
    assert np.abs(shares.compute() - model.predict_proba(image, mask=mask)).mean() < 0.001
    assert model.novelty(lazy) == model.novelty(image) < 2
    with pytest.warns(UserWarning, match="unlike the examples"):
        model.predict(0 * lazy).compute()


def test_a_wholly_transparent_tile_is_left_out(case):
    model, image = case
    rgba = np.dstack([image[:64], np.full((64, image.shape[1]), 255, np.uint8)])
    rgba[:, 1400:, 3] = 0
    assert np.array_equal(model.predict(da.from_array(rgba)).compute() > 0, rgba[..., 3] > 0)


@pytest.mark.parametrize("shape", [(2700, 150), (5, 150, 2700), (20, 30)])
def test_one_band_or_many_that_come_first(shape):
    image = np.random.default_rng(0).normal(size=shape) * (1 + np.arange(shape[-1]) // 10 % 8 // 4)
    model = fit_textures(
        image[..., :128, :128], n_textures=2, channel_axis=0 if shape[2:] else None
    )
    assert (
        model.predict(da.from_array(image, 200)).compute() == model.predict(image)
    ).mean() > 0.999


def test_two_worker_processes_take_a_zarr_image_to_a_zarr_of_labels(case, tmp_path):
    distributed, zarr = pytest.importorskip("distributed"), pytest.importorskip("zarr")
    model, image = case
    da.from_array(image, (512, 512, 3)).to_zarr(tmp_path / "image.zarr")
    whole = model.predict(image)
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, **options) as cluster, distributed.Client(cluster):
        model.predict(da.from_zarr(tmp_path / "image.zarr")).to_zarr(tmp_path / "labels.zarr")
    assert (zarr.open_array(tmp_path / "labels.zarr")[:] == whole).mean() > 0.999
