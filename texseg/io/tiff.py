"""Find the one picture in a TIFF file, and what its samples mean. tifffile decodes them."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from typing import Any, BinaryIO

import numpy as np

from texseg._core.checks import check_single, check_size
from texseg._core.image import Bands, in_any_band, signs_of_alpha

ORIENTATION, NODATA = 274, 42113  # tags
LERC = 34887  # a compression
PREMULTIPLIED, STRAIGHT = 1, 2  # the extra samples that are alpha
COLOUR_SAMPLES = {"MINISBLACK": 1, "MINISWHITE": 1, "PALETTE": 1, "RGB": 3, "SEPARATED": 4}
FLOAT_END = 3.4e38  # as a nodata value, the end of float32 is often written with too few digits


def read_tiff(stream: BinaryIO, single: bool) -> Iterator[tuple[np.ndarray, Any]]:
    """Yield each frame's pixels, masked where there is no data, and its orientation tag."""
    from tifffile import TiffFile

    with quiet_about_nodata():
        tiff = TiffFile(stream)
        frames = [(series, at) for series in main_series(tiff) for at in frame_indices(series)]
    with tiff:
        page = frames[0][0].keyframe
        has_more = tiff.filehandle.size > page.dataoffsets[0] + 2 * page.nbytes
        if tiff.is_imagej and has_more and len(tiff.pages) == 1 and tiff.series[0].kind != "imagej":
            raise EOFError("its stack ends early")  # tifffile would take it for one picture
        check_single(len(frames) if single else 1)
        for series, at in frames:
            samples, model = decoded(series, at, stream)
            missing, page = missing_pixels(tiff, series.keyframe, samples), series.keyframe
            yield interpreted(samples, model, missing, page), page.tags.valueof(ORIENTATION)


@contextmanager
def quiet_about_nodata() -> Iterator[None]:
    """Hold back tifffile's warning of a nodata value that only we can parse."""
    logger, rule = logging.getLogger("tifffile"), lambda record: "NODATA" not in record.getMessage()
    logger.addFilter(rule)
    try:
        yield
    finally:
        logger.removeFilter(rule)


def interpreted(samples: np.ndarray, model: str, missing: np.ndarray, page: Any) -> np.ndarray:
    """Return the samples as grey or RGB, with any alpha, or else as bands."""
    colour, extra = np.split(samples, [COLOUR_SAMPLES[model]], axis=2)
    colour = grey_or_rgb(colour, model, page)
    kinds = page.extrasamples[: extra.shape[2]]
    if not kinds and model == "RGB" and extra.size and all(signs_of_alpha(extra[..., 0])):
        kinds = (STRAIGHT,)  # OpenCV leaves its alpha unmarked
    is_alpha = np.isin(np.resize(kinds, extra.shape[2]), [PREMULTIPLIED, STRAIGHT])
    alpha, more = extra[..., is_alpha][..., :1], extra[..., ~is_alpha]
    if PREMULTIPLIED in kinds:
        colour = scaled(colour, full_scale(page) / np.where(alpha > 0, alpha, np.inf), page)
    pixels = np.dstack([colour, more if more.size else alpha]) if extra.size else colour
    if more.size:  # no picture, but bands: an alpha beside them can only be a mask
        pixels, missing = pixels.view(Bands), missing | (alpha == 0).any(axis=2)
    if missing.any():
        pixels = np.ma.MaskedArray(pixels, missing[..., None].repeat(pixels.shape[2], axis=2))
    return pixels


def main_series(tiff: Any) -> list:
    """Return the pictures. Masks, overviews and thumbnails are no further pages."""
    pictures = [series for series in tiff.series if not series.keyframe.is_mask]
    pages = [series.keyframe for series in pictures]
    areas = np.array([page.imagelength * page.imagewidth for page in pages])
    is_main = (areas > areas.max() / 4) & [not page.is_reduced for page in pages]
    if sum(is_main) < 2 or any(page.is_svs or page.is_sis for page in pages):  # unmarked previews
        return [pictures[areas.argmax()]]
    return [pictures[number] for number in np.flatnonzero(is_main)]


def axes_of(series: Any) -> str:
    """Return the letters of the axes. `tifffile.imwrite` saves (H, W, C) as if it were a stack."""
    is_cube = series.axes == "QYX" and series.shape[2] <= min(series.shape[:2]) / 2
    return "YXS" if is_cube else series.axes


def frame_indices(series: Any) -> Iterator[tuple]:
    """Yield the index of each time or slice, with all its channels."""
    sizes = zip(axes_of(series), series.shape, strict=True)
    return product(*([np.s_[:]] if axis in "YXSC" else range(size) for axis, size in sizes))


def frame_samples(series: Any, at: tuple, stream: BinaryIO) -> np.ndarray:
    """Decode only the pages that hold one frame."""
    from imagecodecs import tiff_decode

    page, tiff = series.keyframe, series.parent
    if series.dataoffset is not None:  # in one piece, which may have a single directory
        dtype = series.dtype.newbyteorder(tiff.byteorder)
        return np.array(np.memmap(stream, dtype, "r", series.dataoffset, series.shape)[at])
    outer = min(n for n in range(series.ndim) if math.prod(series.shape[:n]) == len(series))
    numbers = np.arange(len(series)).reshape(series.shape[:outer])[at[:outer]]
    pages = numbers.ravel().tolist()
    if page.compression == LERC and page.dtype.kind == "f":  # only libtiff restores its NaN
        samples = tiff_decode(whole(stream), [series[number].index for number in pages])
    else:
        samples = tiff.asarray(pages, series=series)
    return samples.reshape(numbers.shape + series.shape[outer:])[..., *at[outer:]]


def decoded(series: Any, at: tuple, stream: BinaryIO) -> tuple[np.ndarray, str]:
    """Return the samples and channels of a frame as (H, W, C), and their colour model."""
    from imagecodecs import tiff_decode
    from tifffile import TIFF

    page, axes = series.keyframe, [axis for axis in axes_of(series) if axis in "YXSC"]
    check_size(page.imagelength, page.imagewidth)
    if max(np.add(page.dataoffsets, page.databytecounts)) > series.parent.filehandle.size:
        raise EOFError("its pixels end early")
    model, compression = (getattr(x, "name", str(x)) for x in (page.photometric, page.compression))
    is_colour_jpeg = compression == "JPEG" and page.axes == "YXS" and page.samplesperpixel == 3
    if is_colour_jpeg and model != "CIELAB":  # the JPEG decoder makes RGB, even of other bands
        model = "RGB" if model in ("RGB", "YCBCR") else f"{model} in three bands"
    elif model in ("YCBCR", "CIELAB") or compression == "OJPEG":  # only libtiff knows these
        rgba = tiff_decode(whole(stream), series[at[0] if series.ndim > 3 else 0].index, asrgb=True)
        return upright(rgba[..., :3], page.tags.valueof(ORIENTATION), turn=False), "RGB"  # mirrored
    if model not in COLOUR_SAMPLES or page.compression not in TIFF.DECOMPRESSORS:
        raise NotImplementedError(f"a TIFF of colour model {model} with compression {compression}")
    if NODATA in page.tags and page.dtype.kind == "f":
        page.nodata = np.nan  # for tiles that the file leaves out
    samples = np.moveaxis(frame_samples(series, at, stream), [*map(axes.index, "YX")], [0, 1])
    only_shown = series.parent.is_imagej and COLOUR_SAMPLES[model] == 1  # a LUT changes no value
    model = "MINISBLACK" if "C" in axes or only_shown else model
    return samples.reshape(*samples.shape[:2], -1), model


def orientation_code(tag: Any) -> Any:
    """Return the number in an orientation tag, which some programs store as a byte."""
    return tag[0] if isinstance(tag, bytes) else tag


def upright(pixels: np.ndarray, orientation: Any, turn: bool = True) -> np.ndarray:
    """Undo an EXIF orientation, 1 to 8."""
    code = orientation_code(orientation)
    if code in (5, 6, 7, 8):
        pixels, code = pixels.swapaxes(0, 1) if turn else pixels, code - 4
    return pixels[:: -1 if code in (3, 4) else 1, :: -1 if code in (2, 3) else 1]


def whole(stream: BinaryIO) -> bytes:
    """Return all the bytes of a file."""
    stream.seek(0)
    return stream.read()


def missing_pixels(tiff: Any, page: Any, samples: np.ndarray) -> np.ndarray:
    """Return where a GeoTIFF's mask or nodata value says that there is no data."""
    for mask in (series for series in tiff.series if series.keyframe.is_mask):
        if mask.shape == samples.shape[:2]:
            return mask.asarray() == 0
    if NODATA not in page.tags:
        return np.zeros(samples.shape[:2], bool)
    nodata = float(page.tags[NODATA].value.replace(",", "."))
    is_end = FLOAT_END <= abs(nodata) and samples.dtype.kind == "f"
    marked = np.abs(samples) >= FLOAT_END if is_end else samples == nodata
    also_ordinary = nodata == 0 or samples.itemsize == 1  # in one band, as in a pure colour
    return ~in_any_band(~marked) if also_ordinary else in_any_band(marked)


def grey_or_rgb(colour: np.ndarray, model: str, page: Any) -> np.ndarray:
    """Turn the samples of any colour model into grey or RGB, rising towards white."""
    white = full_scale(page)
    if model == "PALETTE":  # of 16 bits, but some scanners write 8
        palette = (page.colormap.T >> 8 * int(page.colormap.max() > 255)).astype(np.uint8)
        return palette[colour[..., 0].astype(np.uint8 if white < 256 else np.uint16, copy=False)]
    if model == "SEPARATED":
        return scaled(white - colour[..., :3], 1 - colour[..., 3:] / white, page)
    if model == "MINISWHITE":
        colour = ~colour if colour.dtype.kind in "bi" else white - colour
    return colour * (255 // white) if white in (3, 15) else colour


def full_scale(page: Any) -> int:
    """Return the value of white, and of opaque."""
    return 1 if page.dtype.kind == "f" else 2 ** int(np.max(page.bitspersample)) - 1


def scaled(colour: np.ndarray, factor: np.ndarray, page: Any) -> np.ndarray:
    """Return `colour * factor` in the type of `colour`."""
    product = colour * factor.astype(np.float32)
    if colour.dtype.kind != "f":
        product = np.rint(product, out=product).clip(max=full_scale(page))
    return product.astype(colour.dtype, copy=False)
