import logging
import pickle
import struct
import sys
import zlib

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageOps, features

import texseg
from texseg import read_image
from texseg._core.image import as_raster
from texseg.io import ENDINGS

RNG = np.random.default_rng(0)
DEEP = RNG.integers(1, 65536, (30, 41, 4), np.uint16)
with_avif = pytest.mark.skipif(not features.check("avif"), reason="Pillow was built without AVIF")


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
        ("a.jp2", "RGB", "RGB", {}),
        ("a.ppm", "RGB", "RGB", {}),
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


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    ("ending", "mode"),
    [
        ("jpg", "RGB"),
        ("png", "RGB"),
        ("webp", "RGB"),
        ("tif", "RGB"),
        ("tif", "CMYK"),
        ("tif", "YCbCr"),
        pytest.param("avif", "RGB", marks=with_avif),
    ],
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


def tiff(folder, *pages):
    """Write pages of (pixels, options) as any program might, with no description, and read them."""
    with tifffile.TiffWriter(folder / "a.tif") as file:
        for pixels, options in pages:
            file.write(pixels, **{"metadata": None} | options)
    return read_image(folder / "a.tif")


def nodata(value):
    return {"extratags": [(42113, "s", 0, str(value))]}


BANDS = {"photometric": "minisblack", "planarconfig": "contig"}


@pytest.mark.parametrize(
    ("dtype", "value", "written"),
    [
        ("u1", 0, "0"),
        ("u2", 65535, "65535"),
        ("i2", -9999, "-9999"),
        ("f4", -99.9, "-99,9"),
        ("f4", np.nan, "nan"),
        ("f4", -np.inf, "-inf"),
        ("f4", np.finfo("f4").min, "-3.40282e+38"),
        ("f8", np.finfo("f8").min, "-1.7976931348623157e+308"),
    ],
)
@pytest.mark.parametrize("count", [1, 3, 5])
def test_nodata_gets_label_0(tmp_path, photo, dtype, value, written, count, caplog):
    scene = (photo[..., np.arange(count) % 3] | 1).astype(dtype)
    scene[:20] = value
    image = tiff(
        tmp_path,
        (
            scene.squeeze(),
            nodata(written)
            | (BANDS if count == 5 else {"photometric": "rgb"} if count == 3 else {}),
        ),
    )
    labels = texseg.segment_strokes(image)
    assert not labels[:20].any() and labels[20:].all()
    assert np.array_equal(image[20:], scene[20:].squeeze())
    assert not caplog.records


def test_a_pure_colour_is_data_and_a_gap_in_one_band_is_not(tmp_path):
    pixels = np.uint8([[[255, 0, 0], [0, 0, 0]]])
    assert as_raster(tiff(tmp_path, (pixels, nodata(0)))).valid.tolist() == [[True, False]]
    scene = np.int16([[[5, -9999], [5, 6]]])
    assert as_raster(tiff(tmp_path, (scene, nodata(-9999) | BANDS))).valid.tolist() == [
        [False, True]
    ]


def test_tiles_that_a_file_leaves_out_have_no_data(tmp_path):
    layout = {"shape": (16, 32), "dtype": "f4", "tile": (16, 16)} | nodata(-3.4028234663852886e38)
    image = tiff(tmp_path, (iter([np.ones((16, 16), "f4"), None]), layout))
    assert as_raster(image).valid.tolist() == [[True] * 16 + [False] * 16] * 16


def test_lerc_keeps_its_gaps(tmp_path):
    scene = np.where(np.eye(30, 41), np.nan, DEEP[..., 0]).astype("f4")
    (tmp_path / "a.tif").write_bytes(imagecodecs.tiff_encode(scene, compression="lerc"))
    np.testing.assert_equal(read_image(tmp_path / "a.tif"), scene)


@pytest.mark.parametrize("compression", [None, "jpeg"])
def test_a_mask_and_overviews_are_one_picture(tmp_path, photo, compression):
    mask, layout = photo[..., 0] > 99, {"tile": (64, 64), "compression": compression}
    image = tiff(
        tmp_path,
        (photo, layout),
        (mask, {"subfiletype": 4, "photometric": "mask"}),
        (photo[::2, ::2], layout | {"subfiletype": 1}),
        (mask[::2, ::2], {"subfiletype": 5, "photometric": "mask"}),
    )
    assert abs(image.data - photo.astype(int)).mean() < 3
    assert np.array_equal(texseg.segment_strokes(image) > 0, mask)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("marked", [0, 1])
def test_a_thumbnail_is_no_second_page(tmp_path, photo, order, marked):
    pages = [(photo, {}), (photo[::7, ::7], {"subfiletype": marked})]
    assert np.array_equal(tiff(tmp_path, *pages[::order]), photo)


def test_pages_of_unlike_sizes_are_a_stack(tmp_path, photo):
    with pytest.raises(ValueError, match="stack of 2 pages"):
        tiff(tmp_path, (photo, {}), (photo[9:, :, 0], {}))


@pytest.mark.parametrize("count", [2, 3, 4, 13])
@pytest.mark.parametrize("kind", ["imagej", "ome", "planar", "interleaved"])
def test_channels_are_bands(tmp_path, kind, count):
    """The last one is on or off, as an alpha would be."""
    bands = np.dstack([DEEP[..., np.arange(count - 1) % 4], 65535 * np.eye(30, 41, dtype="u2")])
    options = {"planar": BANDS | {"planarconfig": "separate"}, "interleaved": BANDS}.get(
        kind, {kind: True, "metadata": {"axes": "CYX"}}
    )
    stored = bands if kind == "interleaved" else np.moveaxis(bands, 2, 0)
    tifffile.imwrite(tmp_path / "a.tif", stored, **options)
    image = read_image(tmp_path / "a.tif")
    for form in (
        image,
        image[:],
        image * 1,
        pickle.loads(pickle.dumps(image)),
        texseg.paint(image, np.zeros((30, 41), int)),
    ):
        raster = as_raster(form)
        assert np.array_equal(raster.bands, bands) and raster.valid is None and not raster.is_rgb
    assert np.isscalar(image.max())


def test_the_file_says_whether_a_fourth_channel_is_alpha(tmp_path):
    pixels = DEEP * (np.eye(30, 41, dtype="u2")[..., None] * np.uint16([0, 0, 0, 1]) == 0)
    alpha = as_raster(tiff(tmp_path, (pixels, {"photometric": "rgb", "extrasamples": [2]})))
    assert alpha.is_rgb and np.array_equal(alpha.valid, pixels[..., 3] > 0)
    data = as_raster(tiff(tmp_path, (pixels, {"photometric": "rgb", "extrasamples": [0]})))
    assert data.valid is None and np.array_equal(data.bands, pixels)
    both = as_raster(tiff(tmp_path, (pixels, BANDS | {"extrasamples": [0, 0, 2]})))
    assert np.array_equal(both.valid, alpha.valid) and np.array_equal(both.bands, pixels[..., :3])


def test_a_fourth_channel_that_the_file_does_not_describe_may_be_alpha(tmp_path, photo):
    """As OpenCV writes RGBA."""
    rgba = np.dstack([photo, np.uint8(255) * (photo[..., 0] > 99)])
    tifffile.imwrite(tmp_path / "a.tif", rgba, photometric="rgb", metadata=None)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as file:
        file.filehandle.seek(file.pages[0].tags["ExtraSamples"].offset)
        file.filehandle.write(struct.pack("<H", 65000))
    assert np.array_equal(as_raster(read_image(tmp_path / "a.tif")).valid, rgba[..., 3] > 0)


@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True, "metadata": {"axes": "ZYX"}},
        {"imagej": True, "metadata": {"axes": "TYX"}, "truncate": True},
        {"ome": True, "metadata": {"axes": "ZYX"}},
        {"volumetric": True, "tile": (16, 16), "photometric": "minisblack"},
        {"truncate": True, "photometric": "minisblack"},
    ],
)
def test_a_true_stack_is_refused_even_in_one_directory(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", np.moveaxis(DEEP, 2, 0), **options)
    with pytest.raises(ValueError, match="a.tif.* stack of 4 pages"):
        read_image(tmp_path / "a.tif")


def test_alpha_is_not_inverted_with_the_grey(tmp_path):
    image = tiff(tmp_path, (DEEP[..., :2], {"photometric": "miniswhite", "extrasamples": [2]}))
    assert np.array_equal(image, np.dstack([65535 - DEEP[..., 0]] * 3 + [DEEP[..., 1]]))


@pytest.mark.parametrize("factor", [np.uint8(1), np.uint16(257), np.float32(1 / 255)])
def test_premultiplied_alpha_is_undone(tmp_path, factor):
    stored = np.uint8([[[10, 20, 40, 51], [0, 0, 0, 0]]]) * factor
    image = tiff(tmp_path, (stored, {"photometric": "rgb", "extrasamples": ["assocalpha"]}))
    np.testing.assert_allclose(image / factor, [[[50, 100, 200, 51], [0, 0, 0, 0]]], rtol=1e-6)


def test_deep_planar_inks(tmp_path, photo):
    inks = np.dstack([255 - photo, photo[..., 0] // 3])
    planes = np.moveaxis(inks, 2, 0) * np.uint16(257)
    image = tiff(tmp_path, (planes, {"photometric": "separated", "planarconfig": "separate"}))
    assert (
        abs(image / 257 - Image.frombytes("CMYK", photo.shape[1::-1], inks).convert("RGB")).max()
        < 1
    )


@pytest.mark.parametrize("factor", [1, 257])
def test_a_palette_of_8_or_16_bits(tmp_path, photo, factor):
    palette = RNG.integers(0, 256, (3, 256), np.uint16)
    image = tiff(tmp_path, (photo[..., 0], {"colormap": palette * factor}))
    assert np.array_equal(image, palette.T[photo[..., 0]])


def test_a_palette_tiff_beyond_pillows_limit(tmp_path):
    tiles, palette = (
        (np.ones((512, 512), "u1") for _ in range(27 * 27)),
        np.full((3, 256), 1028, "u2"),
    )
    layout = {"shape": (13_500, 13_500), "dtype": "u1", "tile": (512, 512), "compression": "zstd"}
    image = tiff(tmp_path, (tiles, layout | {"colormap": palette}))
    assert (image.shape, image.min(), image.max()) == ((13_500, 13_500, 3), 4, 4)


def test_deep_ppm_and_jpeg_2000_keep_every_bit(tmp_path):
    rgb = np.ascontiguousarray(DEEP[..., :3])
    files = {
        "a.ppm": (rgb, b"P6 41 30 65535\n" + rgb.astype(">u2").tobytes()),
        "text.ppm": (rgb, b"P3 41 30 65535\n" + " ".join(map(str, rgb.ravel())).encode()),
        "a.pgm": (rgb[..., 0], b"P5 41 30 65535\n" + rgb[..., 0].astype(">u2").tobytes()),
        "a.jp2": (rgb, imagecodecs.jpeg2k_encode(rgb, level=0)),
        "a.j2k": (rgb[..., 0], imagecodecs.jpeg2k_encode(rgb[..., 0], level=0, codecformat="j2k")),
    }
    for name, (pixels, content) in files.items():
        (tmp_path / name).write_bytes(content)
        np.testing.assert_array_equal(read_image(tmp_path / name), pixels, strict=True)
        assert (tmp_path / name).suffix in ENDINGS


@with_avif
@pytest.mark.parametrize("bits", [8, 10, 12])
def test_avif_keeps_its_depth(tmp_path, bits):
    stored = (DEEP[..., :3] >> 16 - bits).astype("u1" if bits == 8 else "u2")
    (tmp_path / "a.avif").write_bytes(
        imagecodecs.avif_encode(stored, level=100, bitspersample=bits)
    )
    assert np.array_equal(read_image(tmp_path / "a.avif"), stored << (16 - bits) % 8)


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
@pytest.mark.parametrize("orientation", [1, 6])
def test_heic_comes_upright(tmp_path, photo, mode, orientation):
    picture = Image.fromarray(photo).convert(mode)
    picture.getexif()[274] = orientation
    heif = pillow_heif.from_bytes(mode, picture.size, picture.tobytes())
    heif.save(tmp_path / "a.heic", quality=-1, chroma=444, exif=picture.getexif().tobytes())
    expected = np.asarray(ImageOps.exif_transpose(picture), int)
    assert abs(read_image(tmp_path / "a.heic") - expected).max() <= 2


def test_deep_heic_keeps_its_depth(tmp_path):
    ramp = np.tile(np.arange(0, 65536, 64, np.uint16)[:, None], (16, 1, 3))
    pillow_heif.from_bytes("RGB;16", (1024, 16), ramp.tobytes()).save(
        tmp_path / "a.heic", quality=-1
    )
    assert abs(read_image(tmp_path / "a.heic") - ramp.astype(int)).max() <= 64


def test_heic_without_its_library_says_what_to_install(tmp_path, monkeypatch):
    pillow_heif.from_pillow(Image.new("RGB", (64, 64))).save(tmp_path / "a.heic")
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(ValueError, match="a.heic.*pip install pillow-heif"):
        read_image(tmp_path / "a.heic")


@pytest.mark.parametrize(
    ("tag", "value", "name"),
    [("Compression", 32809, "THUNDERSCAN"), ("PhotometricInterpretation", 32803, "CFA")],
)
def test_an_unsupported_tiff_is_named_and_not_called_damaged(tmp_path, tag, value, name):
    tiff(tmp_path, (DEEP[..., 0], {}))
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as file:
        file.pages[0].tags[tag].overwrite(value)
    with pytest.raises(ValueError, match=f"a.tif is unsupported .*{name}"):
        read_image(tmp_path / "a.tif")


def test_other_content_is_refused_by_name(tmp_path):
    (tmp_path / "a.png").write_text("No picture at all.")
    with pytest.raises(ValueError, match="a.png .*unsupported .no known format"):
        read_image(tmp_path / "a.png")
    with pytest.raises(ValueError, match="a.tif is unsupported .*complex"):
        tiff(tmp_path, (np.zeros((4, 4), complex), {}))


@pytest.mark.parametrize(
    ("bits", "runs", "indices"),
    [
        (8, "0201 00020200 0203 0000 0602 0001", [[2] * 6, [1, 1, 0, 0, 3, 3]]),  # with a jump
        (4, "0003 1230 0311 0000 0622 0001", [[2] * 6, [1, 2, 3, 1, 1, 1]]),  # with an odd run
    ],
)
def test_run_length_coded_bmp(tmp_path, bits, runs, indices):
    if bits == 4:
        pytest.importorskip("PIL", "13")  # earlier ones drop the run's last pixel
    palette, data = np.uint8([[0, 9, 0], [50, 0, 0], [0, 0, 99], [7, 8, 9]]), bytes.fromhex(runs)
    header = struct.pack("<2sI4xI", b"BM", 70 + len(data), 70)
    header += struct.pack("<IiiHHII8xI4x", 40, 6, 2, 1, bits, 1 if bits == 8 else 2, len(data), 4)
    entries = np.pad(palette[:, ::-1], [(0, 0), (0, 1)]).tobytes()
    (tmp_path / "a.bmp").write_bytes(header + entries + data)
    assert np.array_equal(read_image(tmp_path / "a.bmp"), palette[indices])


@pytest.mark.parametrize("lut", ["green", "inverting"])
def test_an_imagej_lut_changes_no_value(tmp_path, photo, lut):
    green = np.outer([0, 257, 0], range(256)).astype("u2")
    look = {"colormap": green} if lut == "green" else {"photometric": "miniswhite"}
    image = tiff(tmp_path, (photo[..., 0], look | {"description": "ImageJ=1.54f\n"}))
    assert np.array_equal(image, photo[..., 0])


@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (3, 2), (6, -1), (8, 1)])
def test_an_orientation_may_be_a_byte(tmp_path, photo, orientation, turns):
    image = tiff(tmp_path, (photo, {"extratags": [(274, "B", 1, orientation)]}))
    assert np.array_equal(image, np.rot90(photo, turns))


def test_reading_leaves_the_logging_alone(tmp_path):
    tiff(tmp_path, (np.ones((4, 4), "f4"), nodata("-3.40282e+38")))
    assert not logging.getLogger("tifffile").filters


def test_a_transparent_part_of_a_file_is_still_a_picture(tmp_path, photo):
    Image.fromarray(np.dstack([photo, np.uint8(255) * np.tri(151, 179, -50, "u1")])).save(
        tmp_path / "a.png"
    )
    assert not texseg.segment_strokes(read_image(tmp_path / "a.png")[:40]).any()


@pytest.mark.parametrize(
    ("axes", "options"),
    [
        ("TYX", {"imagej": True}),
        ("TYX", {"imagej": True, "truncate": True, "byteorder": ">"}),
        ("TZCYX", {"imagej": True}),
        ("TCYX", {"ome": True, "compression": "zlib"}),
        ("CZYX", {"ome": True, "compression": "zlib"}),
        ("TYXS", {"photometric": "rgb", "compression": "lzw"}),
        ("ZYX", {"volumetric": True, "tile": (16, 16), "photometric": "minisblack"}),
    ],
)
def test_frames_come_one_by_one(tmp_path, axes, options):
    sizes = {"T": 5, "Z": 6, "C": 2, "Y": 30, "X": 41, "S": 3}
    stack = RNG.integers(0, 65536, [sizes[axis] for axis in axes], np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", stack, metadata={"axes": axes}, **options)
    expected = np.moveaxis(stack, axes.index("C"), -1) if "C" in axes else stack
    frames = np.array(list(texseg.read_frames(tmp_path / "a.tif")))
    assert np.array_equal(frames, expected.reshape(-1, *frames.shape[1:]))
    assert frames.shape[1:3] == (30, 41)


def test_pages_that_were_appended_are_frames_and_a_picture_is_one(tmp_path, photo):
    for channel in range(3):
        tifffile.imwrite(tmp_path / "a.tif", photo[..., channel], append=True)
    assert np.array_equal(np.dstack(list(texseg.read_frames(tmp_path / "a.tif"))), photo)
    Image.fromarray(photo).save(tmp_path / "a.png")
    assert np.array_equal(list(texseg.read_frames(tmp_path / "a.png")), [photo])


@pytest.mark.parametrize("read", [read_image, lambda file: list(texseg.read_frames(file))])
def test_a_cut_off_stack_is_not_taken_for_one_picture(tmp_path, read):
    stack = np.zeros((9, 30, 41), "u2")
    tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, metadata={"axes": "TYX"})
    (tmp_path / "a.tif").write_bytes((tmp_path / "a.tif").read_bytes()[: stack.nbytes // 2])
    with pytest.raises(ValueError, match="a.tif is cut off"):
        read(tmp_path / "a.tif")


@pytest.mark.parametrize("count", [1, 2, 13])
@pytest.mark.parametrize("compression", [None, "zlib"])
def test_an_array_saved_by_tifffile_comes_back(tmp_path, count, compression):
    cube = DEEP[..., np.arange(count) % 4]
    tifffile.imwrite(tmp_path / "a.tif", cube, compression=compression)
    assert np.array_equal(read_image(tmp_path / "a.tif"), cube.squeeze())


def test_a_slice_that_kept_its_stacks_description_is_one_picture(tmp_path, photo):
    description = {"description": "ImageJ=1.54f\nimages=20\nslices=20\n"}
    assert np.array_equal(tiff(tmp_path, (photo[..., 0], description)), photo[..., 0])
