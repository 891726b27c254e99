"""What all five segmenters promise about their input."""

from functools import partial

import numpy as np
import pytest
from PIL import Image

import texseg
from replication import samples
from replication.scores import accuracy
from texseg import papers
from texseg._core.image import Picture

PRACTICAL = [texseg.segment_textures, texseg.segment_strokes]
PUBLISHED = [
    papers.variance_kmeans,
    partial(papers.gmrf_kmeans, n_textures=3),
    papers.directional_kmeans,
]
every_segmenter = pytest.mark.parametrize("segment", PRACTICAL + PUBLISHED)


def with_alpha(image, alpha=255):
    return np.dstack([image, np.broadcast_to(alpha, image.shape[:2]).astype(image.dtype)])


def forms(image, folder):
    """The same pixels, stored in other ways."""
    frozen = image.copy()
    frozen.flags.writeable = False
    np.save(folder / "a.npy", image)
    yield from [image.astype(np.uint16) * 257, image / 255, image.astype(np.float32) / 255]
    yield from [
        (image.astype(np.uint16) * 257).astype(">u2"),
        image.astype(int),
        image.astype(float),
    ]
    yield from [np.asfortranarray(image), image[::-1].copy()[::-1], image.repeat(2, 1)[:, ::2]]
    yield from [frozen, np.load(folder / "a.npy", mmap_mode="r"), Image.fromarray(image)]
    yield with_alpha(np.dstack([image] * 3) if image.ndim == 2 else image)
    if image.ndim == 2:
        yield Image.fromarray(with_alpha(image))
        yield from [image[..., None], np.dstack([image] * 3), Image.fromarray(image).convert("P")]


@every_segmenter
@pytest.mark.parametrize("channels", [1, slice(None)])
def test_storage_does_not_matter(segment, photo, channels, tmp_path):
    image = photo[..., channels].copy()
    expected = segment(image)
    assert np.array_equal(image, photo[..., channels])
    for number, form in enumerate(forms(image, tmp_path)):
        assert np.array_equal(segment(form), expected), number


@every_segmenter
def test_bool_is_black_and_white(segment, photo):
    image = photo[..., 0] > 150
    assert np.array_equal(segment(image), segment(image.astype(np.uint8) * 255))


@every_segmenter
@pytest.mark.parametrize("value", [0.0, 0.3, np.uint8(255)])
def test_a_flat_image_works(segment, value):
    labels = segment(np.full((50, 60), value))
    assert labels.min() == 1
    assert labels.max() == 1 or segment in (texseg.segment_strokes, papers.directional_kmeans)


@pytest.mark.parametrize("segment", PRACTICAL)
def test_scientific_ranges(segment):
    image = samples.mosaic(["sand", "rocks"], "curved")[0].astype(np.uint8)
    expected, wide = segment(image), image.astype(np.uint16) * 16
    assert expected.max() > 1
    for form in (
        wide,
        wide.astype(np.int16) - 3000,
        1e9 + image / 64,
        image * 1e-20,
        wide + 60_000,
    ):
        assert np.array_equal(segment(form), expected)
    wide[0, 0] = 65535  # a hot pixel
    assert accuracy(segment(wide), expected) > 0.95


@pytest.mark.parametrize("segment", PRACTICAL)
def test_excluded_pixels_get_0_and_disturb_nothing(segment, photo):
    y, x = np.indices(photo.shape[:2])
    mask = (np.hypot(y - 70, x - 90) > 30) & (x > 9)
    expected, inside = segment(photo, mask=mask), mask[..., None]
    assert np.array_equal(expected > 0, mask)
    assert np.array_equal(segment(np.where(inside, photo / 255, np.nan)), expected)
    assert np.array_equal(segment(with_alpha(photo * inside, 255 * mask)), expected)
    assert np.array_equal(segment(np.where(inside, photo, np.inf), mask=mask), expected)
    assert np.array_equal(segment(np.ma.array(photo, mask=np.dstack([~mask] * 3))), expected)


@pytest.mark.parametrize("segment", PUBLISHED)
def test_published_methods_refuse_nan(segment):
    with pytest.raises(ValueError, match="NaN"):
        segment(np.where(np.eye(64), np.nan, 0))


@every_segmenter
@pytest.mark.parametrize(
    ("image", "message"),
    [
        (np.zeros((3, 64, 64)), "channels first"),
        (np.zeros((9, 64, 64)), "stack of pages"),
        (np.zeros((10, 64, 64)), "slice by slice"),
        (np.zeros((2, 64, 64, 3)), "stack of pages"),
        (np.zeros((0, 64)), "empty"),
        (np.zeros(64), "no image"),
        (np.where(np.eye(64, k=2), np.inf, 0), "infinite value at row 0, column 2"),
        (np.zeros((64, 64), complex), "complex"),
        (np.broadcast_to(0.0, (30_000, 30_000)), "500 megapixels"),
        ("a.png", "read_image"),
    ],
)
def test_errors_name_the_cause(segment, image, message):
    with pytest.raises((ValueError, TypeError), match=message):
        segment(image)


@pytest.mark.parametrize("seed", range(60))
def test_random_shapes_types_and_parameters(seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.choice([1, 2, 3, 5, 8, 17, 33, 64, 70, 141, 300], 2).tolist())
    channels = [(), (1,), (3,), (4,)][rng.integers(4)]
    image = rng.random(shape + channels) ** rng.choice([0, 1, 30]) * rng.choice([1, 100])
    image = image.astype(rng.choice(["u1", "u2", "i4", "f2", "f4", "f8", "?"]))
    if channels == (4,):
        image[..., 3] = rng.random(shape) < 0.9
        image = image.view(Picture)  # as from a file, which may be wholly transparent
    mask = rng.random(shape) < rng.choice([0.02, 0.6, 0.97, 1])
    k1, k2, window = rng.choice([0, 6, 100]), rng.choice([0, 0.9, 1]), rng.integers(2, 20)
    results = [
        texseg.segment_strokes(image, k1=k1, k2=k2, mask=mask),
        texseg.segment_textures(image, mask=mask),
        papers.directional_kmeans(image, k1=k1, k2=k2, max_deviation=rng.choice([8, 20, np.inf])),
    ]
    if window <= min(shape):
        k = min(3, (shape[0] // window) * (shape[1] // window))
        results.append(papers.variance_kmeans(image, window, alpha=rng.uniform(0.001, 0.5)))
        results.append(papers.variance_kmeans(image, window, n_textures=k))
        results.append(papers.gmrf_kmeans(image, window, n_textures=k))
    for labels in results:
        assert (type(labels), labels.shape, labels.dtype) == (np.ndarray, shape, np.int32)
        assert np.array_equal(np.unique(labels[labels != 0]), np.arange(1, labels.max() + 1))
    counted = mask & (image[..., 3] > 0) if channels == (4,) else mask
    assert all(np.array_equal(labels > 0, counted) for labels in results[:2])
    assert all(labels.all() for labels in results[2:])
    assert texseg.paint(image, results[0]).shape == image.shape
    table = texseg.stroke_table(image, results[0], value_range=(0, 100))
    assert table["area"].sum() == np.count_nonzero(results[0])


def test_no_kernel_reads_or_writes_out_of_bounds(python, tmp_path):
    chosen = "random_shapes or count_is_exact or literal"
    environment = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    result = python("-m", "pytest", "-qx", "-p", "no:cacheprovider", "-k", chosen, **environment)
    assert result.returncode == 0, result.stdout
