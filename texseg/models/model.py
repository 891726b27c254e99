"""A fitted model: how it reads an image against its examples, and labels it, also on Dask."""

import warnings
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from texseg._core.checks import check_plane
from texseg._core.filters import shrink
from texseg._core.image import WHITES, Picture, Raster, as_array, is_grey, take_apart
from texseg._core.tones import OVERSHOOT, quantise
from texseg.features import COLOUR_GAIN, FAINT
from texseg.models.classifier import TINY, Classifier, label_pixels
from texseg.models.cues import find_cues, some

NOVEL = 2  # the novelty above which an image is unlike the examples
PATCH, LATTICE, PROBES = 16, 24, 128  # pixels a side; patches a side, at most; those probed
SPARSE = 0.02  # if less of the lattice counts, the patches are sought in the whole image
LEAST_SPREAD = 0.07  # of a trait among the examples' patches
LEAST_NOVELTY = 0.95  # no reading is better than another below this
# How many times less novel a reading must be to replace the plain one.
FOR_UNITS, FOR_GAIN, FOR_OFFSET = 1.5, 1.1, 1.6
HALO = 512  # pixels around a tile: as far as cues and pooling matter
TILE = 2048  # pixels a side; both are multiples of the widest window


@dataclass(frozen=True, eq=False)
class TextureModel:
    """What `fit_textures` learned. `classes` holds the numbers that `predict` gives out."""

    classes: np.ndarray
    adapt: bool
    classifier: Classifier = field(repr=False)
    top: int = field(repr=False)  # the level of the widest windows
    ranges: np.ndarray = field(repr=False)  # (C, 2) the examples' black and white
    probes: np.ndarray = field(repr=False)  # of the examples
    takes_rgb: bool = field(repr=False)
    channel_axis: int | None = field(repr=False)

    def predict(
        self,
        image: ArrayLike,
        *,
        mask: ArrayLike | None = None,
        return_confidence: bool = False,
        return_novelty: bool = False,
    ) -> Any:
        """Label an image with the model's classes.

        Parameters
        ----------
        image : array, Pillow image or Dask array
            Of any size, with the examples' bands, `channel_axis` and magnification. A Dask array
            gives Dask arrays, lazily.
        mask : (H, W) bool array, optional
            Pixels that are False are left out, as are NaN and fully transparent ones.
        return_confidence : bool
            Also return how much of the evidence around each pixel is for the leading class.
        return_novelty : bool
            Also return the image's `novelty`. Without this, one above 2 gives a warning.

        Returns
        -------
        labels : (H, W) int32 array
            One of `classes`, or 0 for a pixel left out.
        confidence : (H, W) float32 array, with `return_confidence`
            From 1 / K, a tie, to 1; 0 for a pixel left out. It falls with a novelty above 2.
        novelty : float, with `return_novelty`
        """
        depth = int(return_confidence)
        labels, shares, novelty = classify(self, image, mask, depth, warn=not return_novelty)
        extras = ([shares[..., 0]] if return_confidence else []) + [novelty] * return_novelty
        return (labels, *extras) if extras else labels

    def predict_proba(self, image: ArrayLike, *, mask: ArrayLike | None = None) -> Any:
        """Return each class's share of the evidence around each pixel; lazily for a Dask array.

        The result is (H, W, K) float32, in the order of `classes`. A pixel's shares sum to 1, or
        are 0 if it is left out. The largest is that of the class that `predict` gives.
        """
        return classify(self, image, mask, len(self.classes), warn=True)[1]

    def novelty(self, image: ArrayLike, *, mask: ArrayLike | None = None) -> float:
        """Return about 1 for an image like the examples, and over 2 for an unlike one."""
        if hasattr(image, "map_overlap"):
            return float(self.predict(image, mask=mask, return_novelty=True)[1])
        return read(self, raster_of(self, image, mask), warn=False)[1]


def raster_of(model: TextureModel, image: Any, mask: Any = None) -> Raster:
    """Take an image apart as the examples were. A channel that was a band is then no alpha."""
    array, count = as_array(image), len(model.ranges)
    axis = -1 if model.channel_axis is None and array.shape[2:] == (count,) else model.channel_axis
    raster = take_apart(array, mask, axis if array.ndim == 3 else None)[0]
    return with_bands(raster, count, model.takes_rgb)


def with_bands(raster: Raster, count: int, takes_rgb: bool) -> Raster:
    """Return a raster of `count` bands, or refuse it. Green stands for the grey of RGB."""
    bands, valid, is_rgb = raster
    if count == 1 and is_rgb and (takes_rgb or is_grey(bands, valid)):
        bands = bands[..., 1:2]
    if bands.shape[2] != count:
        raise ValueError(
            f"The image has {bands.shape[2]} band(s) and the model has {count}; "
            "give images with the same bands as the first example."
        )
    return Raster(bands, valid, takes_rgb and count == 3)


def lattice(image: Any, most: int = LATTICE) -> Any:
    """Return evenly spread rows and columns of patches as one small image; lazily for Dask."""
    rows, columns = (
        (some(np.arange(0, n, PATCH), most).clip(max=n - PATCH)[:, None] + range(PATCH)).ravel() % n
        for n in image.shape[:2]
    )
    return image[rows][:, columns]


def probe(raster: Raster) -> np.ndarray:
    """Return (N, C, 6): some patches' mean, their detail at four scales, and their lopsidedness.

    All are in the image's units, so any exposure can be tried on them by arithmetic.
    """
    bands, valid, _ = raster
    most = LATTICE if valid is None or lattice(valid).mean() > SPARSE else max(valid.shape)
    bands = lattice(bands, most)
    counts = np.ones(bands.shape[:2], bool) if valid is None else lattice(valid, most)
    grid = len(counts) // PATCH, PATCH, counts.shape[1] // PATCH, PATCH
    y, x = some(np.argwhere(counts.reshape(grid).any(axis=(1, 3))), PROBES).T
    counts = counts.reshape(grid)[y, :, x].astype(np.float32)
    values = np.where(counts, np.moveaxis(bands.reshape(*grid, -1)[y, :, x], 3, 0), np.float64(0))
    areas = counts.mean(axis=(1, 2))
    means = values.mean(axis=(2, 3)) / areas
    values -= means[..., None, None] * counts
    skews = np.cbrt((values * values * values).mean(axis=(2, 3)) / areas)
    unit = np.abs(values).max() or 1  # keeps the squares within float32
    values, powers = np.ascontiguousarray(values / unit, np.float32), []
    for _ in range(PATCH.bit_length()):
        powers.append((values**2 / (counts + TINY)).mean(axis=(2, 3)) / areas)
        values, counts = shrink(values, 2), shrink(counts, 2)
    return np.stack([means, *unit * np.sqrt(np.abs(np.diff(powers, axis=0))), skews]).T


def novelties(probes: np.ndarray, readings: list, known: np.ndarray, ranges: np.ndarray) -> list:
    """Return the probes' novelty under each black and white, given the examples' and their own.

    That is the usual squared distance to the examples' patches, over that among themselves.
    """

    def traits(probes: np.ndarray, ranges: np.ndarray) -> np.ndarray:
        span = np.where(np.diff(ranges) > 0, np.diff(ranges), np.inf)
        details = probes[..., 1:-1] / span + FAINT
        skews = probes[..., -1:] / span / np.linalg.norm(details, axis=2, keepdims=True)
        tones = COLOUR_GAIN * (probes[..., :1] - ranges[:, :1]) / span
        return np.dstack([tones, np.log(details), skews]).reshape(len(probes), -1)

    def distance(points: np.ndarray, rank: int) -> float:
        squares = cdist(points / spreads, usual / spreads, "sqeuclidean")
        return float(np.median(np.sort(squares)[:, min(rank, len(usual) - 1)]))

    from scipy.spatial.distance import cdist  # slow to import

    usual = traits(some(known, 2 * PROBES), ranges)
    spreads = np.hypot(usual.std(axis=0), LEAST_SPREAD)
    own = distance(some(usual, PROBES), 4) + LEAST_SPREAD
    return [distance(traits(probes, reading), 2) / own for reading in readings]


def best_units(probes: np.ndarray, known: np.ndarray, ranges: np.ndarray) -> float:
    """Return the change of bit depth that makes probes clearly more like the examples', or 1."""
    white = WHITES[np.searchsorted(WHITES[:-1], ranges.max() / (1 + OVERSHOOT))]
    gains = np.divide(WHITES, white)
    found = novelties(probes, [gain * ranges for gain in gains], known, ranges)
    return gains[np.argmin(np.where(gains == 1, 1, FOR_UNITS) * np.maximum(found, LEAST_NOVELTY))]


def read(model: TextureModel, raster: Raster, warn: bool) -> tuple[np.ndarray, float]:
    """Return the black and white that make an image most like the examples, and its novelty."""
    known, ranges = model.probes, model.ranges
    if raster.valid is not None and not raster.valid.any():
        return ranges, 0.0
    probes, readings = probe(raster), [ranges]
    if model.adapt:
        (mean, spread), (usual_mean, usual_spread) = moments(probes), moments(known)
        gain = np.hypot(mean, spread) / np.hypot(usual_mean, usual_spread)
        stretched = mean + (ranges - usual_mean) * spread / usual_spread
        readings = [best_units(probes, known, ranges) * ranges, gain * ranges, stretched]
    found = novelties(probes, readings, known, ranges)
    margins = np.power([1, FOR_GAIN, FOR_OFFSET], (PROBES / len(probes)) ** 0.5)  # few tell little
    best = np.argmin(np.maximum(found, LEAST_NOVELTY) * margins[: len(found)])
    if warn and found[best] > NOVEL:
        warnings.warn(
            f"The image is unlike the examples (novelty {found[best]:.1f}), so its labels may be "
            "wrong; add an example of its kind.",
            stacklevel=4,
        )
    return readings[best], found[best]


def moments(probes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each band's mean and standard deviation, (C, 1) each."""
    means, details = probes[..., :1], (probes[..., 1:-1] ** 2).sum(axis=2, keepdims=True)
    return means.mean(axis=0), np.sqrt(means.var(axis=0) + details.mean(axis=0)) + 1e-100


def classify(model: TextureModel, image: Any, mask: Any, depth: int, warn: bool) -> tuple:
    """Return the labels, `depth` shares as in `label_pixels`, and the novelty."""
    if hasattr(image, "map_overlap"):
        return classify_lazily(model, image, mask, depth, warn)
    raster = raster_of(model, image, mask)
    reading = read(model, raster, warn)
    return *label_raster(model, raster, reading, depth), reading[1]


def label_raster(model: TextureModel, raster: Raster, reading: tuple, depth: int) -> tuple:
    """Return the labels and the shares, which even out as the novelty rises above `NOVEL`."""
    ranges, novelty = reading
    cues = find_cues(quantise(raster, ranges), model.top)
    labels, shares = label_pixels(model.classifier, cues, depth)
    if novelty > NOVEL:
        shares += (1 - NOVEL / novelty) * (1 / len(model.classes) - shares)
    return labels, shares if raster.valid is None else shares * raster.valid[..., None]


def classify_lazily(model: TextureModel, image: Any, mask: Any, depth: int, warn: bool) -> tuple:
    """Return the same as Dask arrays, from tiles that start on the grid of the widest windows."""
    import dask.array as da
    from dask import delayed

    if model.channel_axis is not None and image.ndim == 3:
        image, model = da.moveaxis(image, model.channel_axis, -1), replace(model, channel_axis=-1)

    def part(array: np.ndarray, mask: Any = None) -> Raster:
        is_rgba = model.takes_rgb and array.shape[2:] == (4,)  # though a part may be all blank
        return raster_of(model, array.view(Picture) if is_rgba else array, mask)

    part(np.broadcast_to(False, (TILE, TILE, *image.shape[2:])))  # refuses other bands at once
    shape, chunks, planes = image.shape[:2], image.chunks[:2], [image]
    if mask is not None:
        check_plane("mask", mask, shape)
        planes.append(da.asanyarray(mask))
    small = delayed(part)(*map(lattice, planes))
    reading = delayed(lambda raster: read(model, raster, warn))(small)  # all tiles share it
    result = np.dtype([("label", np.int32), ("shares", np.float32, (depth or 1,))])

    def label_tile(tile: np.ndarray, mask: Any = None, *, reading: tuple) -> np.ndarray:
        raster = part(tile, None if mask is None else mask[..., 0])
        return np.rec.fromarrays(label_raster(model, raster, reading, depth or 1), result)

    tiles = [tile_sizes(length) for length in shape]
    results = da.map_overlap(
        label_tile,
        *(da.atleast_3d(plane).rechunk((*tiles, -1)) for plane in planes),
        depth={axis: HALO if len(tiles[axis]) > 1 else 0 for axis in (0, 1)},
        boundary="none",
        drop_axis=2,
        meta=np.empty((0, 0), result),
        reading=reading,
    )
    novelty = da.from_delayed(delayed(np.float64)(reading[1]), (), float)
    return results["label"].rechunk(chunks), results["shares"].rechunk((*chunks, -1)), novelty


def tile_sizes(length: int) -> tuple[int, ...]:
    count = max((length - HALO) // TILE, 0)  # Dask would recut a last tile shorter than the halo
    return (TILE,) * count + (length - count * TILE,)
