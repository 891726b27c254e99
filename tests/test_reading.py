import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from texseg import read_image

RNG = np.random.default_rng(0)
DEEP = RNG.integers(1, 65536, (30, 41, 4), np.uint16)


@pytest.mark.parametrize(
    ("name", "mode", "decoded", "options"),
    [
        ("a.png", "L", "L", {}),
        ("a.png", "1", "1", {}),
        ("a.png", "LA", "RGBA", {}),
        ("a.png", "P", "RGB", {}),
        ("a.png", "P", "RGBA", {"transparency": 3}),
        ("a.png", "L", "RGBA", {"transparency": 100}),
        ("été à la mer.PNG", "RGBA", "RGBA", {}),
        ("a.JPG", "RGB", "RGB", {"progressive": True}),
        ("a.jpg", "CMYK", "RGB", {}),
        ("misnamed.png", "RGB", "RGB", {"format": "jpeg"}),
        ("a.tif", "RGB", "RGB", {"compression": "tiff_lzw"}),
        ("a.tif", "RGB", "RGB", {"compression": "jpeg"}),
        ("a.tif", "YCbCr", "RGB", {"compression": "jpeg"}),
        ("a.tif", "1", "1", {"compression": "group4"}),
        ("a.tif", "P", "RGB", {}),
        ("a.tif", "LA", "RGBA", {}),
        ("a.TIFF", "CMYK", "RGB", {}),
        ("a.gif", "P", "RGB", {}),
        ("a.bmp", "RGB", "RGB", {}),
        ("a.webp", "RGB", "RGB", {}),
    ],
)
def test_ordinary_files(tmp_path, photo, name, mode, decoded, options):
    Image.fromarray(photo).convert(mode).save(tmp_path / name, **options)
    with Image.open(tmp_path / name) as picture:
        assert np.array_equal(read_image(tmp_path / name), picture.convert(decoded))


@pytest.mark.parametrize("channels", [0, slice(3), slice(4)])
def test_deep_files_keep_every_bit(tmp_path, channels):
    pixels = np.ascontiguousarray(DEEP[..., channels])
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(pixels))
    assert np.array_equal(read_image(tmp_path / "a.png"), pixels)
    for stored in (pixels, pixels.astype(np.float32) / 7, pixels - 3e4):
        kind = "rgb" if stored.ndim == 3 else "minisblack"
        tifffile.imwrite(
            tmp_path / "a.tif", stored, photometric=kind, compression="lzw", byteorder=">"
        )
        assert np.array_equal(read_image(tmp_path / "a.tif"), stored)


def test_planar_and_inverted_tiffs(tmp_path):
    planes = np.moveaxis(DEEP[..., :3], 2, 0)
    tifffile.imwrite(tmp_path / "a.tif", planes, photometric="rgb", planarconfig="separate")
    assert np.array_equal(read_image(tmp_path / "a.tif"), DEEP[..., :3])
    tifffile.imwrite(tmp_path / "a.tif", planes[0], photometric="miniswhite")
    assert np.array_equal(read_image(tmp_path / "a.tif"), 65535 - planes[0])


def test_premultiplied_alpha_is_undone(tmp_path):
    stored = np.full((5, 6, 4), [10, 20, 40, 51], np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", stored, extrasamples=["assocalpha"])
    assert read_image(tmp_path / "a.tif")[0, 0].tolist() == [50, 100, 200, 51]


def test_a_thumbnail_is_no_second_page(tmp_path, photo):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(photo)
        tiff.write(photo[::8, ::8], subfiletype=1)
    assert np.array_equal(read_image(tmp_path / "a.tif"), photo)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    ("ending", "mode"),
    [("jpg", "RGB"), ("png", "RGB"), ("webp", "RGB"), ("tif", "RGB"), ("tif", "CMYK")],
)
def test_pictures_come_upright(tmp_path, photo, orientation, ending, mode):
    exif, picture = Image.Exif(), Image.fromarray(photo).convert(mode)
    exif[274] = orientation
    picture.save(tmp_path / f"turned.{ending}", exif=exif)
    picture.save(tmp_path / f"plain.{ending}")
    expected = Image.fromarray(read_image(tmp_path / f"plain.{ending}"))
    expected.getexif()[274] = orientation
    assert np.array_equal(
        read_image(tmp_path / f"turned.{ending}"), ImageOps.exif_transpose(expected)
    )


@pytest.mark.parametrize("ending", ["tif", "gif", "webp", "png"])
def test_a_stack_is_refused(tmp_path, photo, ending):
    first, *others = (Image.fromarray(photo[..., channel]) for channel in range(3))
    first.save(tmp_path / f"a.{ending}", save_all=True, append_images=others)
    with pytest.raises(ValueError, match="stack of 3 pages"):
        read_image(tmp_path / f"a.{ending}")


@pytest.mark.parametrize("ending", ["png", "jpg", "tif", "gif", "bmp", "webp"])
@pytest.mark.parametrize("kept", [0, 0.001, 0.5, 0.95])
def test_a_cut_off_file_is_refused_by_name(tmp_path, photo, ending, kept):
    file = tmp_path / f"short.{ending}"
    Image.fromarray(photo).save(file)
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    with pytest.raises(ValueError, match=f"short.{ending} is cut off"):
        read_image(file)


@pytest.mark.parametrize(
    ("side", "message"), [(40_000, "limit of 500 megapixels"), (15_000, "cut off")]
)
def test_the_size_limit_is_ours_and_read_from_the_header(tmp_path, side, message):
    Image.new("1", (1, 1)).save(tmp_path / "a.png")
    data = bytearray((tmp_path / "a.png").read_bytes())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(ValueError, match=message):
        read_image(tmp_path / "a.png")
