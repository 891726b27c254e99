"""A fitted model of some textures, and how it labels an array or a Dask array."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from texseg._core.checks import check_plane
from texseg._core.image import WHITES, Raster, as_array, as_raster
from texseg._core.tones import quantise, value_ranges
from texseg.textures.cues import Cues, find_cues
from texseg.textures.discriminant import Discriminant
from texseg.textures.pooling import cell_links, label_pixels, pool

HALO = 8  # widest windows around a tile: as far as cues and pooling matter
LARGEST_TILE = 4096  # pixels a side
RESULT = np.dtype([("label", np.int32), ("confidence", np.float32)])


@dataclass(frozen=True, eq=False)
class Reading:
    """How the first example was read, and so how every other image is."""

    ranges: np.ndarray  # (C, 2) black and white
    dtype: np.dtype
    is_rgb: bool
    channel_axis: int | None
    top: int  # the level of the widest windows

    def raster(self, image: Any, mask: Any = None) -> Raster:
        """Take an image apart, or refuse it if it has other bands."""
        array, fitted = as_array(image), len(self.ranges)
        axis = self.channel_axis if array.ndim == 3 else None
        if axis is None and array.shape[2:] == (fitted,):  # no guess at alpha or grey is needed
            axis = -1
        bands, valid, _ = as_raster(array, mask, axis)
        if self.is_rgb and array.shape[2:] == (4,) and bands.shape[2] == 1:  # RGBA, by chance grey
            bands = bands.repeat(3, axis=2)
        if bands.shape[2] != fitted:
            raise ValueError(
                f"The image has {bands.shape[2]} band(s) and the model has {fitted}; "
                "give images with the same bands as the first example."
            )
        return Raster(bands, valid, self.is_rgb)

    def in_units_of(self, raster: Raster) -> "Reading":
        """Move the ranges to the bit depth that suits an image of another type best."""
        if raster.bands.dtype == self.dtype:
            return self
        white, seen = (np.abs(ranges).max() or 1 for ranges in (self.ranges, value_ranges(raster)))
        factors = np.divide(WHITES, next((w for w in WHITES if white <= 1.25 * w), WHITES[-1]))
        factor = factors[np.abs(np.log(factors * white / seen)).argmin()]
        return replace(self, ranges=self.ranges * factor, dtype=raster.bands.dtype)

    def cues(self, raster: Raster) -> Cues:
        return find_cues(quantise(raster, self.in_units_of(raster).ranges), self.top)


@dataclass(frozen=True, eq=False, repr=False)
class TextureModel:
    """What `fit_textures` learned. `classes` holds the numbers that `predict` gives out."""

    classes: np.ndarray
    reading: Reading
    discriminant: Discriminant
    edge: float  # see `cell_links`
    rounds: int  # of pooling

    def __repr__(self) -> str:
        return f"TextureModel(classes={self.classes.tolist()}, bands={len(self.reading.ranges)})"

    def predict(
        self,
        image: ArrayLike,
        *,
        mask: ArrayLike | None = None,
        channel_axis: int | None = None,
        return_confidence: bool = False,
    ) -> Any:
        """Label an image with the model's classes.

        Parameters
        ----------
        image : array, Pillow image or Dask array
            Of any size, with the examples' bands and magnification. A Dask array gives Dask
            arrays, lazily. An image of the first example's type is taken to be in its units.
        mask : (H, W) bool array, optional
            Pixels that are False are left out, as are NaN and fully transparent ones.
        channel_axis : int, optional
            The axis of the bands, if it is not that of the examples.
        return_confidence : bool
            Also return how much of the evidence around each pixel is for its class.

        Returns
        -------
        labels : (H, W) int32 array
            One of `classes`, or 0 for a pixel left out.
        confidence : (H, W) float32 array, with `return_confidence`
            From 1 / K, a tie, to 1; 0 for a pixel left out.
        """
        reading = self.reading
        if channel_axis is not None:
            reading = replace(reading, channel_axis=channel_axis)
        label = label_lazily if hasattr(image, "map_overlap") else label_image
        labels, confidence = label(image, mask, self, reading)
        return (labels, confidence) if return_confidence else labels


def label_image(image: Any, mask: Any, model: TextureModel, reading: Reading) -> tuple:
    """Return the labels and the confidence of an image in memory."""
    cues = reading.cues(reading.raster(image, mask))
    shares = pool(
        model.discriminant.shares(cues), cell_links(cues, model.edge), range(model.rounds)
    )
    return label_pixels(cues, shares, model.classes)


def label_lazily(image: Any, mask: Any, model: TextureModel, reading: Reading) -> tuple:
    """Return the same as Dask arrays, from tiles that start on the grid of the widest windows."""
    import dask
    import dask.array as da

    if reading.channel_axis is not None and image.ndim == 3:
        image = da.moveaxis(image, reading.channel_axis, -1)
        reading = replace(reading, channel_axis=-1)
    shape, chunks, halo = image.shape[:2], image.chunks[:2], HALO << reading.top
    reading.raster(np.zeros((512, 512, *image.shape[2:]), image.dtype))  # refuse other bands now
    planes = [image]
    if mask is not None:
        check_plane("mask", np.broadcast_to(0, np.shape(mask)), shape)
        planes.append(da.asanyarray(mask))
    if image.dtype != reading.dtype:  # all tiles must agree on the bit depth
        sample = [plane[:: shape[0] // 256 + 1, :: shape[1] // 256 + 1] for plane in planes]
        reading = dask.delayed(reading.in_units_of)(dask.delayed(reading.raster)(*sample))
    tiles = [tile_sizes(sizes, halo) for sizes in chunks]
    results = da.map_overlap(
        label_tile,
        *(da.atleast_3d(plane).rechunk((*tiles, -1)) for plane in planes),
        depth={axis: halo if len(tiles[axis]) > 1 else 0 for axis in (0, 1)},
        boundary="none",
        drop_axis=2,
        meta=np.empty((0, 0), RESULT),
        model=model,
        reading=reading,
    )
    return results["label"].rechunk(chunks), results["confidence"].rechunk(chunks)


def tile_sizes(chunks: tuple[int, ...], halo: int) -> tuple[int, ...]:
    """Cut an axis at multiples of the halo, into tiles about as long as its chunks."""
    side = min(max(max(chunks) // halo, 2) * halo, LARGEST_TILE)
    count = max((sum(chunks) - halo) // side, 0)  # Dask would recut a last tile under the halo
    return (side,) * count + (sum(chunks) - count * side,)


def label_tile(tile: np.ndarray, mask: Any = None, *, model: TextureModel, reading: Reading) -> Any:
    results = label_image(tile, None if mask is None else mask[..., 0], model, reading)
    return np.rec.fromarrays(results, dtype=RESULT).view(RESULT, np.ndarray)
