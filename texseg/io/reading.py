"""Read image files."""

import os
import threading
from pathlib import Path
from typing import BinaryIO

import numpy as np

from texseg._core.checks import UnfitImageError, check_size
from texseg._core.image import as_array, kernel_input

# How to turn a picture upright, by its orientation tag: transpose, then these row and column steps.
TURNS = {
    2: (0, 1, -1),
    3: (0, -1, -1),
    4: (0, -1, 1),
    5: (1, 1, 1),
    6: (1, 1, -1),
    7: (1, -1, -1),
    8: (1, -1, 1),
}
ORIENTATION = 274
PILLOW_LIMIT = threading.Lock()


def read_image(path: str | os.PathLike[str]) -> np.ndarray:
    """Read a PNG, JPEG, TIFF, GIF, BMP or WebP file, upright and at its full bit depth.

    Returns
    -------
    (H, W), (H, W, 3) or (H, W, 4) array
        Palettes and CMYK become RGB; grey with alpha becomes RGBA. Colour profiles are ignored.

    Raises
    ------
    ValueError
        If the file is no image, is cut off, holds several pages, or has over 500 megapixels.
    """
    file = Path(path).expanduser()
    with file.open("rb") as stream:
        read = read_tiff if stream.peek(2)[:2] in (b"II", b"MM") else read_with_pillow
        try:
            pixels, orientation = read(stream)
            pixels = as_array(pixels)
        except UnfitImageError as error:
            raise ValueError(f"{file}: {error}") from None
        except Exception as error:  # each decoder has errors of its own
            cause = "no known format" if repr(stream) in str(error) else error
            raise ValueError(
                f"{file} is cut off, damaged or not an image ({cause}); "
                "copy it again, or save it as PNG, JPEG or TIFF."
            ) from error
    transpose, down, across = TURNS.get(orientation, (0, 1, 1))
    pixels = (pixels.swapaxes(0, 1) if transpose else pixels)[::down, ::across]
    if pixels.shape[2:] == (2,):
        pixels = pixels[..., [0, 0, 0, 1]]
    return kernel_input(pixels, pixels.dtype.newbyteorder("="))


def check_single(pages: int) -> None:
    if pages > 1:
        raise UnfitImageError(f"This is a stack of {pages} pages or frames; save one on its own.")


def read_with_pillow(stream: BinaryIO) -> tuple[np.ndarray, int]:
    """Return the pixels and the orientation tag."""
    from imagecodecs import png_decode
    from PIL import Image

    with PILLOW_LIMIT:  # Pillow's own limit would refuse what large cameras make
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            picture = Image.open(stream)
        finally:
            Image.MAX_IMAGE_PIXELS = limit
    with picture:
        check_size(picture.height, picture.width)
        if picture.format != "MPO":  # a camera's JPEG, whose further frames are previews
            check_single(getattr(picture, "n_frames", 1))
        deep = picture.format == "PNG" and ";16" in str(picture.tile[0].args)  # Pillow cuts these
        stream.seek(0)
        pixels = png_decode(stream.read()) if deep else as_array(picture)
        return pixels, picture.getexif().get(ORIENTATION, 1)


def read_tiff(stream: BinaryIO) -> tuple[np.ndarray, int]:
    """Return the pixels and the orientation tag."""
    from tifffile import EXTRASAMPLE, PHOTOMETRIC, TiffFile

    with TiffFile(stream) as tiff:
        page = tiff.pages.first
        check_size(page.imagelength, page.imagewidth)
        check_single(
            sum(not other.aspage().subfiletype & 0b101 for other in tiff.pages) * page.imagedepth
        )
        if max(np.add(page.dataoffsets, page.databytecounts)) > tiff.filehandle.size:
            raise EOFError("its pixels end early")
        plain = page.photometric in (
            PHOTOMETRIC.MINISWHITE,
            PHOTOMETRIC.MINISBLACK,
            PHOTOMETRIC.RGB,
        )
        premultiplied = EXTRASAMPLE.ASSOCALPHA in page.extrasamples
        if not plain or (premultiplied and page.bitspersample == 8):  # Pillow gives the colours
            return read_with_pillow(stream)
        pixels = page.asarray()
        if page.axes[0] == "S":
            pixels = np.moveaxis(pixels, 0, -1)
        if page.photometric == PHOTOMETRIC.MINISWHITE:
            white = 2**page.bitspersample - 1 if pixels.dtype.kind == "u" else 1
            pixels = ~pixels if pixels.dtype == bool else white - pixels
        if page.samplesperpixel in (2, 4) and page.extrasamples[-1:] == (EXTRASAMPLE.UNSPECIFIED,):
            raise UnfitImageError(
                f"It has {page.samplesperpixel} channels, and the last is not marked as alpha; "
                "save one channel, or three."
            )
        return pixels, int(page.tags.valueof(ORIENTATION, 1))
