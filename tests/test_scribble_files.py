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
        picture.putpalette(np.random.default_rng(0).bytes(768))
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
