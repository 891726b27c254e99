"""A fitted model of some textures, and how it labels an array or a Dask array."""

import warnings
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from texseg._core.checks import check_plane
from texseg._core.compiled import in_parallel
from texseg._core.image import Raster, as_array, is_grey, take_apart
from texseg._core.tones import quantise
from texseg.models.cues import Cues, best_ranges, find_cues, lattice, novelty, probe, weighted_sums
from texseg.models.pooling import contiguous, label_pixels, pool, squared_steps

NOVEL = 2  # the novelty above which an image is unlike the examples
HALO = 512  # pixels around a tile: as far as cues and pooling matter
TILE = 2048  # pixels a side; both are multiples of the widest window
PARTS = 2  # clusters in each class, which may hold unlike things
LEAST_LOG_ODDS = -20  # keeps shares from becoming subnormal numbers, which are slow


class Discriminant(NamedTuple):
    """Weighted sums of cues, which are the log odds of each class's parts."""

    weights: np.ndarray  # (classes × PARTS, cues)
    offsets: np.ndarray
    slopes: np.ndarray  # (classes, tones) how a share changes with the tones within a cell

    def shares(self, cues: Cues) -> np.ndarray:
        """Return each class's probability in each cell, (classes, h, w)."""
        odds = np.empty((len(self.slopes), *cues.inside.shape), np.float32)

        def fill(own: int, _: int) -> None:  # class by class, which bounds the memory
            parts = np.s_[own * PARTS : (own + 1) * PARTS]
            weighted_sums(cues, self.weights[parts], self.offsets[parts]).max(axis=0, out=odds[own])

        in_parallel(fill, len(odds), 1)
        odds -= odds.max(axis=0)
        np.exp(np.maximum(odds, LEAST_LOG_ODDS, out=odds), out=odds)
        return np.divide(odds, odds.sum(axis=0), out=odds)


@dataclass(frozen=True, eq=False)
class TextureModel:
    """What `fit_textures` learned. `classes` holds the numbers that `predict` gives out."""

    classes: np.ndarray
    discriminant: Discriminant = field(repr=False)
    edge: float = field(repr=False)
    rounds: int  # of pooling: few for thin phases, more for broad regions
    top: int = field(repr=False)  # the level of the widest windows
    ranges: np.ndarray = field(repr=False)  # (C, 2) black and white
    known: np.ndarray = field(repr=False)  # the looks of the examples
    takes_rgb: bool = field(repr=False)
    channel_axis: int | None = field(repr=False)
    adapt: bool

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
        labels, shares, unlike = classify(self, image, mask, every=False, warn=not return_novelty)
        extras = [shares[..., 0]] * return_confidence + [unlike] * return_novelty
        return (labels, *extras) if extras else labels

    def predict_proba(self, image: ArrayLike, *, mask: ArrayLike | None = None) -> Any:
        """Return each class's share of the evidence around each pixel; lazily for a Dask array.

        The result is (H, W, K) float32, in the order of `classes`. A pixel's shares sum to 1, or
        are 0 if it is left out. The largest is that of the class that `predict` gives.
        """
        return classify(self, image, mask, every=True, warn=True)[1]

    def novelty(self, image: ArrayLike, *, mask: ArrayLike | None = None) -> float:
        """Return about 1 for an image like the examples, and over 2 for an unlike one."""
        unlike = classify(self, image, mask, False, False)[2] if is_lazy(image) else None
        return float(
            read(self, raster_of(self, image, mask), False)[1] if unlike is None else unlike
        )


def is_lazy(image: Any) -> bool:
    return hasattr(image, "map_overlap")


def raster_of(model: TextureModel, image: Any, mask: Any = None) -> Raster:
    """Take an image apart as the examples were."""
    array, count = as_array(image), len(model.ranges)
    axis = model.channel_axis if array.ndim == 3 else None
    if axis is None and array.shape[2:] == (count,):  # a fourth band is then no alpha
        axis = -1
    return with_bands(take_apart(array, mask, axis)[0], count, model.takes_rgb)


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


def read(model: TextureModel, raster: Raster, warn: bool) -> tuple[np.ndarray, float]:
    """Return the black and white to read an image with, and its novelty then."""
    if raster.valid is not None and not raster.valid.any():
        return model.ranges, 0.0
    probes = probe(raster)
    ranges = best_ranges(probes, model.ranges, model.known) if model.adapt else model.ranges
    unlike = novelty(probes, ranges, model.known)
    if warn and unlike > NOVEL:
        warnings.warn(
            f"The image is unlike the examples (novelty {unlike:.1f}), so its labels may be wrong; "
            "add an example of its kind.",
            stacklevel=4,
        )
    return ranges, unlike


def classify(model: TextureModel, image: Any, mask: Any, every: bool, warn: bool) -> tuple:
    """Return the labels, the shares of `every` class or of the leading one, and the novelty."""
    if is_lazy(image):
        return classify_lazily(model, image, mask, every, warn)
    raster = raster_of(model, image, mask)
    ranges, unlike = read(model, raster, warn)
    return *classify_raster(model, raster, ranges, unlike, every), unlike


def classify_raster(
    model: TextureModel, raster: Raster, ranges: np.ndarray, unlike: float, every: bool
) -> tuple:
    cues = find_cues(quantise(raster, ranges), model.top)
    fitted = model.classes, model.discriminant, model.edge, model.rounds
    labels, shares = label_cues(*fitted, cues, squared_steps(cues), every)
    if unlike > NOVEL:
        shares += (1 - (NOVEL / unlike) ** 2) * (1 / len(model.classes) - shares)
    if raster.valid is not None:
        shares *= raster.valid[..., None]
    return labels, shares


def label_cues(
    classes: np.ndarray,
    discriminant: Discriminant,
    edge: float,
    rounds: int,
    cues: Cues,
    steps: list[np.ndarray],
    every: bool = False,
) -> tuple:
    """Return the labels and the shares. Short rounds come last, to wipe out the others' streaks."""
    shares = contiguous(pool(discriminant.shares(cues), steps, edge, range(rounds)[::-1]))
    return label_pixels(cues, shares, discriminant.slopes, classes, every)


def classify_lazily(model: TextureModel, image: Any, mask: Any, every: bool, warn: bool) -> tuple:
    """Return the same as Dask arrays, from tiles that start on the grid of the widest windows."""
    import dask.array as da
    from dask import delayed

    if model.channel_axis is not None and image.ndim == 3:
        image, model = da.moveaxis(image, model.channel_axis, -1), replace(model, channel_axis=-1)
    blank = np.broadcast_to(False, (*np.minimum(image.shape[:2], TILE), *image.shape[2:]))
    raster_of(model, blank)  # refuses other bands now, and not in a worker
    shape, chunks, planes = image.shape[:2], image.chunks[:2], [image]
    if mask is not None:
        check_plane("mask", np.broadcast_to(0, np.shape(mask)), shape)
        planes.append(da.asanyarray(mask))
    found = delayed(lambda *small: read(model, raster_of(model, *small), warn))
    reading = found(*map(lattice, planes))  # all tiles share it
    depth = len(model.classes) if every else 1
    result = np.dtype([("label", np.int32), ("shares", np.float32, (depth,))])

    def label_tile(tile: np.ndarray, mask: Any = None, *, reading: tuple) -> np.ndarray:
        raster = raster_of(model, tile, None if mask is None else mask[..., 0])
        ranges, unlike = reading
        return np.rec.fromarrays(classify_raster(model, raster, ranges, unlike, every), result)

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
    unlike = da.from_delayed(delayed(np.float64)(reading[1]), (), float)
    return results["label"].rechunk(chunks), results["shares"].rechunk((*chunks, -1)), unlike


def tile_sizes(length: int) -> tuple[int, ...]:
    count = max((length - HALO) // TILE, 0)  # Dask would recut a last tile shorter than the halo
    return (TILE,) * count + (length - count * TILE,)
