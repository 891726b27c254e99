"""A fitted model of some textures, and how it labels an array or a Dask array."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from texseg._core.checks import check_plane
from texseg._core.image import WHITES, Raster, as_array, as_raster
from texseg._core.tones import quantise, value_ranges
from texseg.models.cues import Cues, find_cues
from texseg.models.discriminant import Discriminant
from texseg.models.pooling import contiguous, label_pixels, pool, squared_steps

HALO = 512  # pixels around a tile: as far as cues and pooling matter
TILE = 2048  # pixels a side; both are multiples of the widest window
RESULT = np.dtype([("label", np.int32), ("confidence", np.float32)])


class Reading(NamedTuple):
    """How the examples were read, and so how every other image is."""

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

    def gain(self, raster: Raster) -> float:
        """Return the change of bit depth that best explains an image of another type."""
        if raster.bands.dtype == self.dtype:
            return 1.0
        white, seen = (np.abs(ranges).max() or 1 for ranges in (self.ranges, value_ranges(raster)))
        gains = np.divide(WHITES, next((w for w in WHITES if white <= 1.25 * w), WHITES[-1]))
        return gains[np.abs(np.log(gains * white / seen)).argmin()]

    def cues(self, raster: Raster, gain: float | None = None) -> Cues:
        return find_cues(quantise(raster, self.ranges * (gain or self.gain(raster))), self.top)


@dataclass(frozen=True, eq=False)
class TextureModel:
    """What `fit_textures` learned. `classes` holds the numbers that `predict` gives out."""

    classes: np.ndarray
    reading: Reading = field(repr=False)
    discriminant: Discriminant = field(repr=False)
    edge: float = field(repr=False)
    rounds: int  # of pooling: few for thin phases, more for broad regions

    def predict(
        self, image: ArrayLike, *, mask: ArrayLike | None = None, return_confidence: bool = False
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

        Returns
        -------
        labels : (H, W) int32 array
            One of `classes`, or 0 for a pixel left out.
        confidence : (H, W) float32 array, with `return_confidence`
            From 1 / K, a tie, to 1; 0 for a pixel left out.
        """
        if hasattr(image, "map_overlap"):
            results = label_lazily(self, image, mask)
        else:
            cues = self.reading.cues(self.reading.raster(image, mask))
            results = label_cues(self, cues, squared_steps(cues))
        return results if return_confidence else results[0]


def label_cues(model: TextureModel, cues: Cues, steps: list[np.ndarray]) -> tuple:
    """Return the labels and the confidence."""
    rounds = range(model.rounds)[::-1]  # the short rounds wipe out the streaks of the long ones
    shares = contiguous(pool(model.discriminant.shares(cues), steps, model.edge, rounds))
    return label_pixels(cues, shares, model.discriminant.slopes, model.classes)


def label_lazily(model: TextureModel, image: Any, mask: Any) -> tuple:
    """Return the same as Dask arrays, from tiles that start on the grid of the widest windows."""
    import dask.array as da
    from dask import delayed

    reading, gain = model.reading._replace(channel_axis=None), 1.0
    if model.reading.channel_axis is not None and image.ndim == 3:
        image = da.moveaxis(image, model.reading.channel_axis, -1)
    blank = np.broadcast_to(False, (*np.minimum(image.shape[:2], TILE), *image.shape[2:]))
    reading.raster(blank)  # refuses other bands now, and not in a worker
    shape, chunks, planes = image.shape[:2], image.chunks[:2], [image]
    if mask is not None:
        check_plane("mask", np.broadcast_to(0, np.shape(mask)), shape)
        planes.append(da.asanyarray(mask))
    if image.dtype != reading.dtype:  # all tiles must agree on the bit depth
        sample = [plane[:: shape[0] // 256 + 1, :: shape[1] // 256 + 1] for plane in planes]
        gain = delayed(Reading.gain)(reading, delayed(Reading.raster)(reading, *sample))

    def label_tile(tile: np.ndarray, mask: Any = None, *, gain: float) -> np.ndarray:
        cues = reading.cues(reading.raster(tile, None if mask is None else mask[..., 0]), gain)
        return np.rec.fromarrays(label_cues(model, cues, squared_steps(cues)), RESULT)

    tiles = [tile_sizes(length) for length in shape]
    results = da.map_overlap(
        label_tile,
        *(da.atleast_3d(plane).rechunk((*tiles, -1)) for plane in planes),
        depth={axis: HALO if len(tiles[axis]) > 1 else 0 for axis in (0, 1)},
        boundary="none",
        drop_axis=2,
        meta=np.empty((0, 0), RESULT),
        gain=gain,
    )
    return results["label"].rechunk(chunks), results["confidence"].rechunk(chunks)


def tile_sizes(length: int) -> tuple[int, ...]:
    count = max((length - HALO) // TILE, 0)  # Dask would recut a last tile shorter than the halo
    return (TILE,) * count + (length - count * TILE,)
