"""Scribbles as people save them."""

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageDraw, ImageFilter

from texseg.app import scribble_files

LINES = [[(10, 12), (80, 50), (30, 70)], [(100, 20), (160, 130)], [(20, 120), (90, 120)]]
PAINTS = ["#ff0000", "#00c000", "#2020ff"]  # in the order of hue


def drawn(inks, width=3, mode="L", zoom=1):
    sheet = Image.new(mode, (179 * zoom, 151 * zoom))
    for line, ink in zip(LINES, inks, strict=False):
        ImageDraw.Draw(sheet).line([(x * zoom, y * zoom) for x, y in line], ink, width * zoom)
    return sheet.reduce(zoom)


def read(file, image):
    return scribble_files.read([file], [image])[0][0]


@pytest.mark.parametrize("numbers", [[1, 2, 3], [9, 1, 255], [300, 2, 40_000]])
def test_saved_scribbles_come_back_exactly(tmp_path, photo, numbers):
    marks = np.array([0, *numbers])[np.asarray(drawn([1, 2, 3], width=1))]
    (tmp_path / "a.png").write_bytes(scribble_files.encode(marks))
    assert np.array_equal(read(tmp_path / "a.png", photo), marks)


@pytest.mark.parametrize(
    "name", ["L.png", "RGB.png", "RGBA.png", "P.png", "P.tif", "L.tif", "I.tif", "F.tif", "L.bmp"]
)
def test_numbers_stay_the_users(tmp_path, photo, name):
    marks = drawn([7, 2, 128])
    picture = marks.convert(name.split(".")[0])
    if picture.mode == "P":
        picture.putpalette(bytes(3) + np.random.default_rng(0).bytes(765))
    picture.save(tmp_path / name)
    assert np.array_equal(read(tmp_path / name, photo), marks)


def test_a_nearly_full_labelling_keeps_its_numbers(tmp_path, photo):
    marks = np.where(np.asarray(drawn([1, 1], 9)), 2, 4)
    marks[:10] = 0
    (tmp_path / "a.png").write_bytes(scribble_files.encode(marks))
    assert np.array_equal(read(tmp_path / "a.png", photo), marks)


@pytest.mark.parametrize("ground", ["clear", "black", "white", "picture", "palette"])
@pytest.mark.parametrize(
    ("width", "zoom"), [(1, 1), (4, 1), (6, 4)], ids=["pencil", "hard", "smooth"]
)
def test_painted_colours_become_classes(tmp_path, photo, ground, width, zoom):
    layer = drawn(PAINTS, width, "RGBA", zoom)
    colour = {"clear": (0, 0, 0, 0), "black": "black"}.get(ground, "white")
    under = Image.fromarray(photo) if ground == "picture" else Image.new("RGBA", layer.size, colour)
    painted = Image.alpha_composite(under.convert("RGBA"), layer)
    if ground == "palette":
        painted = painted.convert("RGB").quantize()
        painted = painted.remap_palette(np.roll(np.unique(painted), 1).tolist())
    painted.save(tmp_path / "a.png")
    marks, cover = read(tmp_path / "a.png", photo), np.asarray(layer)[..., 3]
    expected = 1 + np.asarray(layer)[..., :3].argmax(axis=2)
    assert np.array_equal(marks[cover == 255], expected[cover == 255])
    assert set(np.unique(marks)) == {0, 1, 2, 3} and not marks[cover == 0].any()


def test_saved_scribbles_keep_their_numbers_through_a_paint_program(tmp_path, photo):
    marks = np.asarray(drawn([2, 5]))
    (tmp_path / "a.png").write_bytes(scribble_files.encode(marks))
    edited = Image.open(tmp_path / "a.png").convert("RGBA")
    edited.paste("#804000", (0, 0, 5, 5))
    edited.save(tmp_path / "a.png")
    found = read(tmp_path / "a.png", photo)
    assert np.array_equal(found[5:], marks[5:]) and (found[:5, :5] == 6).all()


def test_one_colour_is_one_class_in_all_files(tmp_path, photo):
    drawn(PAINTS[:2], mode="RGB").save(tmp_path / "a.png")
    drawn(PAINTS[:0:-1], mode="RGB").save(tmp_path / "b.png")
    marks, colours = scribble_files.read([tmp_path / "a.png", tmp_path / "b.png"], [photo] * 2)
    assert np.array_equal(marks, [drawn([1, 2]), drawn([3, 2])])
    assert colours == dict(enumerate(PAINTS, 1))
    drawn([1, 2]).save(tmp_path / "b.png")
    with pytest.raises(ValueError, match="cannot be matched"):
        scribble_files.read([tmp_path / "a.png", tmp_path / "b.png"], [photo] * 2)


def test_what_cannot_be_read_rightly_is_refused_with_its_cause(tmp_path, photo):
    painted = drawn(PAINTS, 5, "RGB")
    painted.save(tmp_path / "JPEG.jpg")
    painted.filter(ImageFilter.GaussianBlur(3)).save(tmp_path / "soft brush.png")
    painted.resize((90, 75)).save(tmp_path / "90 × 75 pixels.png")
    Image.fromarray(photo[::-1]).save(tmp_path / "is a picture.png")
    Image.fromarray(photo).save(tmp_path / "no scribbles.png")
    tifffile.imwrite(tmp_path / "whole numbers.tif", np.asarray(drawn([1, 2]), np.float32) / 2)
    for file in tmp_path.iterdir():
        with pytest.raises(ValueError, match=f"{file.name} .*{file.stem}"):
            read(file, photo)


def read_all(folder, image):
    files = sorted(folder.iterdir())
    return scribble_files.read(files, [image] * len(files))[0]


@pytest.mark.parametrize("blur", [0.5, 1, 2, 4])
@pytest.mark.parametrize("width", [3, 8, 20])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_soft_brush_gives_its_classes_or_is_refused(tmp_path, photo, mode, width, blur):
    soft = drawn(["#ff4040", "#80ff80"], width, mode).filter(ImageFilter.GaussianBlur(blur))
    soft.save(tmp_path / "a.png")
    try:
        assert len(np.unique(read(tmp_path / "a.png", photo))) == 3
    except ValueError as error:
        assert "a.png" in str(error) and "soft brush" in str(error)


def on_paper(layer, paper):
    return Image.alpha_composite(Image.new("RGBA", layer.size, paper), layer).convert("RGB")


def with_palette(indices, colours, entries=256):
    picture = Image.fromarray(np.asarray(indices, np.uint8))
    picture.putpalette(bytes.fromhex("".join(colours).replace("#", "")).ljust(3 * entries, b"\0"))
    return picture


def blobs(commonest):
    """Return a full mask of 0, 1 and 2."""
    mask = np.full((151, 179), commonest)
    mask[20:60, 20:60], mask[90:130, 100:150] = (commonest + 1) % 3, (commonest + 2) % 3
    return mask


@pytest.mark.parametrize("ending", ["gif", "png"])
@pytest.mark.parametrize("paper", ["#000000", "#ffffff"])
def test_palettes_that_were_cut_down_go_by_their_colours(tmp_path, photo, ending, paper):
    with_palette(drawn([1, 2, 3]), [paper, *PAINTS], 4).save(tmp_path / f"a.{ending}")
    with_palette(drawn([1, 2]), [paper, *PAINTS[1:]], 3).save(tmp_path / f"b.{ending}")
    assert np.array_equal(read_all(tmp_path, photo), [drawn([1, 2, 3]), drawn([2, 3])])


def test_a_cut_down_palette_is_not_matched_with_numbers(tmp_path, photo):
    (tmp_path / "a.png").write_bytes(scribble_files.encode(np.asarray(drawn([1, 2]))))
    with_palette(drawn([1, 2]), ["#ffffff", "#0000ff", "#ff0000"], 3).save(tmp_path / "b.gif")
    with pytest.raises(ValueError, match="b.gif .* cannot be matched"):
        read_all(tmp_path, photo)
    with_palette(drawn([1, 2]), ["#ffffff", "#1f6fff", "#e8202a"], 3).save(tmp_path / "b.gif")
    assert np.array_equal(read_all(tmp_path, photo), [drawn([1, 2]), drawn([2, 1])])


def test_label_images_of_several_programs_keep_their_numbers_together(tmp_path, photo):
    outlined = np.asarray(drawn([4, 4], 9)).copy()
    outlined[np.asarray(drawn([1, 1], 7)) > 0] = 1  # a thin class round another, as QuPath draws
    qupath = ["#ffffff", "#c80000", "#96c896", "#a05aa0", "#323232"]
    marks = [outlined, *(np.asarray(drawn(inks)) for inks in ([3, 2], [2, 5], [1, 3], [6]))]
    with_palette(marks[0], qupath).save(tmp_path / "a.png")
    with_palette(marks[1], qupath).save(tmp_path / "b.tif")
    tifffile.imwrite(tmp_path / "c napari.tif", marks[2].astype(np.int64), compression="zlib")
    tifffile.imwrite(tmp_path / "d ilastik.tif", marks[3][..., None])
    (tmp_path / "e.png").write_bytes(scribble_files.encode(marks[4]))
    assert np.array_equal(read_all(tmp_path, photo), marks)


@pytest.mark.parametrize("width", [3, 4, 6, 15])
@pytest.mark.parametrize("zoom", [2, 4, 8])
@pytest.mark.parametrize("name", ["grey.png", "grey.gif", "colour.gif"])
def test_anti_aliasing_makes_no_classes(tmp_path, photo, name, zoom, width):
    inks, mode = ([128, 255], "L") if "grey" in name else (PAINTS[:2], "RGB")
    drawn(inks, width, mode, zoom).save(tmp_path / name)
    marks, numbers = read(tmp_path / name, photo), inks if "grey" in name else [1, 2]
    assert np.unique(marks).tolist() == [0, *numbers]
    for number, alone in zip(numbers, ([255, 0], [0, 255]), strict=True):
        assert np.array_equal(marks == number, np.asarray(drawn(alone, width, zoom=zoom)) == 255)


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
def test_a_smooth_line_with_no_flat_core_gives_its_classes_or_is_refused(tmp_path, photo, mode):
    for width in (1, 2):
        drawn(["#808080", "#ffffff"], width, mode, 4).save(tmp_path / "a.png")
        try:
            assert len(np.unique(read(tmp_path / "a.png", photo))) == 3
        except ValueError as error:
            assert "a.png" in str(error) and "thin smooth" in str(error)


@pytest.mark.parametrize("count", [2, 6])
@pytest.mark.parametrize("on", [np.uint8(1), np.uint8(255), np.float32(1)])
def test_each_binary_channel_is_a_class(tmp_path, photo, count, on):
    marks = np.zeros((151, 179), int)
    marks[20:130, 10 : 10 + 20 * count : 20] = range(1, count + 1)
    channels = (marks == np.arange(1, count + 1)[:, None, None]) * on
    tifffile.imwrite(tmp_path / "a.tif", channels, imagej=True, metadata={"axes": "CYX"})
    assert np.array_equal(read(tmp_path / "a.tif", photo), marks)
    channels[:, 0] = on
    tifffile.imwrite(tmp_path / "a.tif", channels, imagej=True, metadata={"axes": "CYX"})
    with pytest.raises(ValueError, match="a.tif has bands"):
        read(tmp_path / "a.tif", photo)


@pytest.mark.parametrize("commonest", [0, 1, 2])
def test_a_full_mask_keeps_every_class_whichever_is_commonest(tmp_path, photo, commonest):
    mask = blobs(commonest)
    for name in ("a.png", "a.gif"):
        Image.fromarray(np.uint8(85 * mask + 85)).save(tmp_path / name)
        assert np.array_equal(read(tmp_path / name, photo), 85 * mask + 85)
    with_palette(mask, PAINTS).save(tmp_path / "a.png")
    assert np.array_equal(read(tmp_path / "a.png", photo), mask + 1)


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB"])
@pytest.mark.parametrize("commonest", [0, 1])
def test_black_and_white_are_two_classes(tmp_path, photo, mode, commonest):
    white = blobs(commonest) == 1
    Image.fromarray(white).convert("L").convert(mode).save(tmp_path / "a.png")
    Image.new(mode, (179, 151)).save(tmp_path / "b.png")
    assert np.array_equal(read_all(tmp_path, photo), [1 + white, np.ones_like(white)])


@pytest.mark.parametrize("number", [1, 255])
def test_one_saved_class_stays_one(tmp_path, photo, number):
    (tmp_path / "a.png").write_bytes(scribble_files.encode(np.asarray(drawn([number]))))
    assert np.array_equal(read(tmp_path / "a.png", photo), drawn([number]))


def test_an_inverting_table_changes_no_number(tmp_path, photo):
    marks, falling = np.asarray(drawn([1, 2, 3])), np.arange(255, -1, -1)
    tifffile.imwrite(tmp_path / "a.tif", marks, imagej=True, photometric="miniswhite")
    tifffile.imwrite(tmp_path / "b.tif", marks, photometric="miniswhite")
    colormap = np.tile(257 * falling, (3, 1)).astype(np.uint16)
    tifffile.imwrite(tmp_path / "c.tif", marks, imagej=True, colormap=colormap)
    with_palette(marks, [f"{shade:02x}" * 3 for shade in falling]).save(tmp_path / "d.png")
    assert np.array_equal(read_all(tmp_path, photo), [marks] * 4)


@pytest.mark.parametrize(("width", "zoom"), [(1, 1), (6, 4)], ids=["pencil", "smooth"])
@pytest.mark.parametrize("grey", [False, True])
def test_paint_is_found_on_another_decoders_picture(tmp_path, photo, width, zoom, grey):
    image = photo[..., [1, 1, 1]] if grey else photo
    moved = (image + np.random.default_rng(0).integers(-3, 4, image.shape)).clip(0, 255)
    layer = drawn(PAINTS, width, "RGBA", zoom)
    under = Image.fromarray(np.uint8(moved)).convert("RGBA")
    Image.alpha_composite(under, layer).convert("RGB").save(tmp_path / "a.png")
    marks, cover = read(tmp_path / "a.png", image), np.asarray(layer)[..., 3]
    expected = 1 + np.asarray(layer)[..., :3].argmax(axis=2)
    assert np.array_equal(marks[cover == 255], expected[cover == 255])
    assert not marks[cover == 0].any()


@pytest.mark.parametrize(
    ("paper", "inks"),
    [("white", ["black", "blue"]), ("black", ["white", "blue"]), ("white", ["black", "grey"])],
)
def test_a_black_or_white_pen_is_told_from_the_paper_by_the_corners(tmp_path, photo, paper, inks):
    on_paper(drawn(inks, mode="RGBA"), paper).save(tmp_path / "a.png")
    assert np.array_equal(read(tmp_path / "a.png", photo), drawn([1, 2]))


def test_black_and_white_in_the_corners_are_refused(tmp_path, photo):
    sheet = on_paper(drawn(PAINTS, mode="RGBA"), "white")
    sheet.paste("black", (0, 0, 9, 9))
    sheet.save(tmp_path / "a.png")
    with pytest.raises(ValueError, match="a.png .* black paper from white"):
        read(tmp_path / "a.png", photo)
