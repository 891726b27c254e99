"""Find the one picture in a TIFF file, and what its samples mean. tifffile decodes them."""

import logging
import math
from typing import Any, BinaryIO

import numpy as np

from texseg._core.checks import check_single, check_size
from texseg._core.image import Bands, in_any_band, looks_like_alpha

ORIENTATION, NODATA = 274, 42113  # tags
PREMULTIPLIED, STRAIGHT = 1, 2  # the extra samples that are alpha
COLOUR_SAMPLES = {"MINISBLACK": 1, "MINISWHITE": 1, "PALETTE": 1, "RGB": 3, "SEPARATED": 4}
FLOAT_END = 3.4e38  # as a nodata value, the end of float32 is often written with too few digits
# tifffile warns of such a value, which is ordinary and is read here.
logging.getLogger("tifffile").addFilter(lambda record: "GDAL_NODATA" not in record.getMessage())


def read_tiff(stream: BinaryIO) -> tuple[np.ndarray, int]:
    """Return the pixels, masked where there is no data, and the orientation tag."""
    from tifffile import TiffFile

    with TiffFile(stream) as tiff:
        series = main_series(tiff)
        page = series.keyframe
        samples, model = decoded(series, stream)
        missing = missing_pixels(tiff, page, samples)
        orientation = int(page.tags.valueof(ORIENTATION, 1))
        colour, extra = np.split(samples, [COLOUR_SAMPLES[model]], axis=2)
        colour = grey_or_rgb(colour, model, page)
    kinds = page.extrasamples[: extra.shape[2]]
    if not kinds and model == "RGB" and extra.size and looks_like_alpha(extra[..., 0]):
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
    return pixels, orientation


def main_series(tiff: Any) -> Any:
    """Return the largest picture. Masks, overviews and thumbnails are no further pages."""
    pictures = [series for series in tiff.series if not series.keyframe.is_mask]
    pages = [series.keyframe for series in pictures]
    areas = np.array([page.imagelength * page.imagewidth for page in pages])
    if not any(page.is_svs or page.is_sis for page in pages):  # these leave previews unmarked
        check_single(sum((areas > areas.max() / 4) & [not page.is_reduced for page in pages]))
    return pictures[np.argmax(areas)]


def decoded(series: Any, stream: BinaryIO) -> tuple[np.ndarray, str]:
    """Return the samples and channels of a series as (H, W, C), and their colour model."""
    from imagecodecs import tiff_decode
    from tifffile import TIFF

    page, axes, shape = series.keyframe, series.axes, series.shape
    if axes == "QYX" and shape[2] <= min(shape[:2]) / 2:  # how `tifffile.imwrite` saves (H, W, C)
        axes = "YXS"
    check_single(math.prod(n for n, axis in zip(shape, axes, strict=True) if axis not in "YXSC"))
    check_size(page.imagelength, page.imagewidth)
    if max(np.add(page.dataoffsets, page.databytecounts)) > series.parent.filehandle.size:
        raise EOFError("its pixels end early")
    model, compression = (getattr(x, "name", str(x)) for x in (page.photometric, page.compression))
    is_colour_jpeg = compression == "JPEG" and page.axes == "YXS" and page.samplesperpixel == 3
    if is_colour_jpeg and model != "CIELAB":  # the JPEG decoder makes RGB, even of other bands
        model = "RGB" if model in ("RGB", "YCBCR") else f"{model} in three bands"
    elif model in ("YCBCR", "CIELAB") or compression == "OJPEG":  # only libtiff knows these
        rgba = tiff_decode(whole(stream), page.index, asrgb=True)
        mirrored = (page.tags.valueof(ORIENTATION, 1) - 1) % 4 + 1  # it mirrors, but does not turn
        return upright(rgba[..., :3], mirrored), "RGB"
    if model not in COLOUR_SAMPLES or page.compression not in TIFF.DECOMPRESSORS:
        raise NotImplementedError(f"a TIFF of colour model {model} with compression {compression}")
    if NODATA in page.tags and page.dtype.kind == "f":
        page.nodata = np.nan  # for tiles that the file leaves out
    if compression == "LERC" and page.dtype.kind == "f":  # only libtiff restores its NaN
        samples = tiff_decode(whole(stream), [page.index for page in series.pages]).reshape(shape)
    else:
        samples = series.asarray()
    samples = np.moveaxis(samples, [axes.index("Y"), axes.index("X")], [0, 1])
    return samples.reshape(*samples.shape[:2], -1), "MINISBLACK" if "C" in axes else model


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Undo an EXIF orientation, 1 to 8."""
    down, across = (-1 if orientation in turns else 1 for turns in [(3, 4, 7, 8), (2, 3, 6, 7)])
    return (pixels.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else pixels)[::down, ::across]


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
