"""Read image files: tifffile for TIFF, pillow-heif for HEIC, and Pillow for the rest."""

import os
import threading
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from texseg._core.checks import UnfitImageError, check_single, check_size
from texseg._core.image import Bands, Picture, as_array
from texseg.io.tiff import ORIENTATION, read_tiff, upright, whole

ENDINGS = frozenset(  # for choosing files from a folder; `read_image` goes by the content
    ".avif .bmp .btf .gif .heic .heif .j2k .jp2 .jpeg .jpg .pbm .pgm .png .pnm .ppm .svs .tif "
    ".tiff .webp".split()
)
HEIC_BRANDS = (b"ftypheic", b"ftypheix", b"ftypmif1")
PILLOW_LIMIT = threading.Lock()


def read_image(path: str | os.PathLike[str]) -> np.ndarray:
    """Read an image file, upright and at its full bit depth.

    Parameters
    ----------
    path : str or path
        A PNG, JPEG, TIFF, GeoTIFF, ImageJ or OME-TIFF, HEIC, AVIF, WebP, JPEG 2000, GIF, BMP or
        PNM file, whatever its ending.

    Returns
    -------
    (H, W) or (H, W, C) array
        A picture is grey, RGB or RGBA; colour profiles are ignored. RGBA, and channels that are
        data, come in a subclass of `numpy.ndarray` that tells texseg so. Where a file has
        pixels without data, the result is a masked array.

    Raises
    ------
    ValueError
        If the file is unsupported, is cut off, holds several pages, or has over 500 megapixels.
    """
    (image,) = frames_of(path, single=True)
    return image


def read_frames(path: str | os.PathLike[str]) -> Iterator[np.ndarray]:
    """Yield the times or slices of a TIFF in order, with only one in memory at a time.

    Parameters
    ----------
    path : str or path
        As in `read_image`. A file of one picture, in any format, yields that.

    Yields
    ------
    (H, W) or (H, W, C) array
        As from `read_image`.
    """
    return frames_of(path, single=False)


def frames_of(path: str | os.PathLike[str], single: bool) -> Iterator[np.ndarray]:
    """Yield a file's pictures, and name the file in any error."""
    file = Path(path).expanduser()
    with file.open("rb") as stream:
        start = stream.peek(12)
        read = read_heic if start[4:12] in HEIC_BRANDS else read_with_pillow
        try:
            frames = read_tiff(stream, single) if start[:2] in (b"II", b"MM") else [read(stream)]
            for pixels, orientation in frames:
                pixels = usual_channels(upright(as_array(pixels), orientation))
                yield np.require(pixels, pixels.dtype.newbyteorder("="), ["C", "A", "W"])
        except (UnfitImageError, ImportError) as error:
            raise ValueError(f"{file}: {error}") from None
        except (NotImplementedError, TypeError) as error:
            raise ValueError(f"{file} is unsupported ({error}); save it as PNG or TIFF.") from error
        except MemoryError:
            raise
        except Exception as error:  # each decoder has errors of its own
            cause = "no known format" if repr(stream) in str(error) else str(error).strip()
            raise ValueError(
                f"{file} is cut off or unsupported ({cause}); "
                "copy it again, or save it as PNG, JPEG or TIFF."
            ) from error


def usual_channels(pixels: np.ndarray) -> np.ndarray:
    """Return bands as they are, and a picture as (H, W), RGB or RGBA."""
    if pixels.ndim == 2 or isinstance(np.ma.getdata(pixels), Bands):
        return pixels
    if pixels.shape[2] in (1, 3):
        return pixels[..., 0] if pixels.shape[2] == 1 else pixels
    rgba = np.asarray(pixels if pixels.shape[2] == 4 else pixels[..., [0, 0, 0, 1]]).view(Picture)
    if np.ma.is_masked(pixels):
        return np.ma.MaskedArray(rgba, np.ma.getmaskarray(pixels)[..., [0, 0, 0, 0]])
    return rgba


def read_heic(stream: BinaryIO) -> tuple[np.ndarray, int]:
    """Return the primary picture, which libheif turns upright itself."""
    try:
        from pillow_heif import open_heif
    except ImportError:  # an extra, because its wheels hold code under the GPL
        raise ImportError("HEIC is unsupported until you `pip install pillow-heif`.") from None

    picture = open_heif(stream, convert_hdr_to_8bit=False)
    check_size(*picture.size[::-1])
    return np.array(picture), 1


def read_with_pillow(stream: BinaryIO) -> tuple[np.ndarray, int]:
    """Return the pixels and the orientation tag."""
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
        return at_full_depth(picture, stream), picture.getexif().get(ORIENTATION, 1)


def at_full_depth(picture: Any, stream: BinaryIO) -> np.ndarray:
    """Decode a picture that Pillow has opened. Pillow itself keeps only 8 bits of a colour."""
    from imagecodecs import avif_decode, jpeg2k_decode, png_decode

    if picture.format == "JPEG2000" and picture.mode not in ("P", "PA", "CMYK"):
        return jpeg2k_decode(whole(stream))
    if picture.format == "PNG" and ";16" in str(picture.tile[0].args):
        return png_decode(whole(stream))
    if picture.format == "AVIF" and (bits := avif_bits(whole(stream))) > 8:
        return avif_decode(whole(stream)) << 16 - bits
    if picture.format == "PPM" and picture.mode == "RGB" and picture.tile[0].codec_name != "raw":
        codec, _, offset, (_, white) = picture.tile[0]  # read it as grey, three times as wide
        header = f"P{5 if codec == 'ppm' else 2} {3 * picture.width} {picture.height} {white}\n"
        grey, _ = read_with_pillow(BytesIO(header.encode() + whole(stream)[offset:]))
        return grey.reshape(picture.height, picture.width, 3)
    pixels = as_array(picture)
    return pixels.astype(np.uint16) if (picture.format, picture.mode) == ("PPM", "I") else pixels


def avif_bits(content: bytes) -> int:
    """Return the bit depth, which is in two flags of the AV1 configuration box."""
    return {0b10: 10, 0b11: 12}.get(content[content.index(b"av1C") + 6] >> 5 & 0b11, 8)
