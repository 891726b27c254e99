"""The sketchpad in a real JupyterLab, with a mouse and with fingers: `make browser`."""

import base64
import io
import re

import numpy as np
import pytest
from PIL import Image
from test_browser import (  # noqa: F401 (fixtures)
    answered,
    browser,
    command,
    execute,
    open_pages,
    run_all,
    server,
    shown,
)

import texseg
from replication import samples
from texseg.app import pictures

pytestmark = pytest.mark.browser
RED, BLUE, YELLOW = pictures.CLASSES[:3]
HOLD = """
import pathlib, time, texseg
def held(*image, usual=texseg.segment_textures, **options):
    with open({0!r} + "/calls", "a") as calls:
        calls.write(str(len(set(options["scribbles"].ravel()[::7].tolist())) - 1))
    while not pathlib.Path({0!r}, "go").exists():
        time.sleep(0.05)
    return usual(*image, **options)
texseg.segment_textures = held
"""


class Pad:
    """What a user does and sees. Points are (x, y) in the image's pixels."""

    def __init__(self, page, folder):
        self.page, self.folder = page, folder
        self.canvas, self.sign = page.locator(".texseg-pad canvas"), page.locator(".sheet [role]")

    def click(self, name):
        self.page.locator(".texseg-pad").get_by_role("button", name=name, exact=True).click()

    def enter(self, what, path):
        box = self.page.get_by_label(what, exact=True)
        box.fill(str(path))
        box.press("Enter")

    def load(self, image):
        """Load a picture under a name of the test's own."""
        self.file = self.folder / f"{self.folder.name}.png"
        Image.fromarray(image).save(self.file, compress_level=1)
        self.enter("picture", self.file)
        self.page.locator(f".texseg-pad canvas[data-picture^='{self.file.name}']").wait_for()
        self.rest()

    def rest(self):
        self.sign.wait_for(state="hidden")

    def brush(self, width):
        self.page.get_by_label("brush").press("Home")
        for _ in range([1, 2, 3, 5, 8, 12, 20, 30, 50].index(width)):
            self.page.get_by_label("brush").press("ArrowRight")
        assert self.page.locator("[data-part=width]").inner_text() == f"{width} px"

    def on_canvas(self, point):
        corner = np.array(self.canvas.get_attribute("data-corner").split(","), float)
        return (np.add(point, 0.5) - corner) * float(self.canvas.get_attribute("data-zoom"))

    def on_page(self, point):
        box = self.canvas.bounding_box()
        return (self.on_canvas(point) + (box["x"], box["y"])).tolist()

    def draw(self, pen, *points, button="left"):
        self.click(pen)
        self.canvas.scroll_into_view_if_needed()
        spots = [self.on_page(point) for point in points]
        self.page.mouse.move(*spots[0])
        self.page.mouse.down(button=button)
        for spot in spots[1:]:
            self.page.mouse.move(*spot, steps=5)
        self.page.mouse.up(button=button)

    def pixels(self):
        url = self.canvas.evaluate("canvas => canvas.toDataURL()")
        return np.asarray(Image.open(io.BytesIO(base64.b64decode(url.split(",")[1]))))[..., :3]

    def colour(self, point):
        x, y = self.on_canvas(point).astype(int)
        return self.pixels()[y, x]

    def has_ink(self, point, ink):
        """Tell whether a pen's own colour lies within a screen pixel of a point."""
        x, y = self.on_canvas(point).astype(int)
        return (self.pixels()[y - 1 : y + 2, x - 1 : x + 2] == ink).all(axis=2).any()

    def save(self):
        """Return the scribbles of the file that the parameters name."""
        self.rest()
        with answered(self.page):
            self.page.get_by_label("folder", exact=True).fill(str(self.folder / "out"))
        self.page.locator("button.widget-button", has_text="Save").click()
        said = shown(self.page, re.compile(f"^Saved .*{self.folder.name}"))
        return np.asarray(Image.open(re.search("scribbles = '(.*)'", said)[1]))


def halves(height=800, width=1200):
    tiles = (np.tile(samples.picture(name)[:200, :200], (15, 10)) for name in ("water", "rocks"))
    return np.hstack([tile[:height, : width // 2] for tile in tiles])


@pytest.fixture
def pad(open_pages, tmp_path):  # noqa: F811
    page = open_pages("scribbles")
    page.set_viewport_size({"width": 1400, "height": 1300})
    pad = Pad(page, tmp_path)
    pad.load(halves())
    pad.click("class 1")
    pad.brush(5)
    yield pad
    (tmp_path / "go").touch()


def mark_both(pad):
    pad.draw("class 1", (240, 160), (360, 640))
    pad.draw("class 3", (840, 160), (1080, 640))
    pad.rest()


@pytest.mark.parametrize("window", [1400, 800], ids=["wide", "narrow"])
def test_regions_follow_the_mouse_and_the_scribbles_come_back(pad, tmp_path, window):
    pad.page.set_viewport_size({"width": window, "height": 1300})
    pad.page.wait_for_function(
        "narrow => (document.querySelector('.texseg-pad canvas').width < 600) == narrow",
        arg=window == 800,
    )
    mark_both(pad)
    caption, regions = shown(pad.page, "1200 × 800"), pad.pixels().astype(int)
    assert (regions[..., 0] - regions[..., 2]).mean() > 40  # tinted red and yellow
    pad.draw("class 2", (120, 720), (480, 720))
    shown(pad.page, "class 2:")
    pad.click("Undo")
    marks = pad.save()
    assert shown(pad.page, "1200 × 800") == caption
    assert np.unique(marks).tolist() == [0, 1, 3]
    assert marks[[160, 400, 640], [240, 300, 360]].tolist() == [1, 1, 1]
    assert marks[[160, 400, 640], [840, 960, 1080]].tolist() == [3, 3, 3]
    labels = texseg.read_image(*tmp_path.glob("out/*/labels.tif"))
    assert np.mean(labels == np.where(np.arange(1200) < 600, 1, 3)) > 0.97
    pad.click("Clear")
    shown(pad.page, "draw on two classes")
    with pad.page.expect_file_chooser() as chooser:
        pad.page.locator(".widget-upload", has_text="scribbles").click()
    chooser.value.set_files(*tmp_path.glob("out/*_scribbles.png"))
    assert shown(pad.page, "1200 × 800") == caption
    pad.rest()
    assert np.abs(pad.pixels() - regions).mean() < 1


def test_a_crack_of_three_pixels_is_traced_on_12_megapixels(pad):
    image = np.random.default_rng(0).integers(120, 200, (3000, 4000), np.uint8)
    image[1499:1502] //= 4
    pad.folder = pad.folder / "large"
    pad.folder.mkdir()
    pad.load(image)
    pad.click("1:1")
    for _ in range(3):
        pad.click("Zoom in")
    pad.draw("move", (2030, 1510), (2000, 1500))
    pad.page.mouse.move(0, 0)
    pad.rest()
    x, y = (pad.on_canvas((2020, 1490)) - 4).astype(int)
    enlarged = image[1490:1510, 2020:2040].repeat(8, 0).repeat(8, 1)
    assert np.array_equal(pad.pixels()[y : y + 160, x : x + 160, 0], enlarged)
    pad.brush(1)
    pad.draw("class 1", (2000, 1500), (2060, 1500))
    assert np.argwhere(pad.save()).tolist() == [[1500, x] for x in range(2000, 2061)]
    pad.click("Fit")
    pad.page.mouse.move(0, 0)
    pad.rest()
    assert pad.has_ink((2030, 1500), RED)


def test_what_was_drawn_can_be_told_from_what_was_found(pad):
    mark_both(pad)
    pad.page.mouse.move(0, 0)
    assert pad.has_ink((300, 400), RED)
    box = pad.page.get_by_label("show scribbles")
    box.uncheck()
    pad.rest()
    assert not (np.abs(pad.pixels() - RED.astype(int)).max(axis=2) < 25).any()
    box.check()


def test_quick_strokes_show_at_once_and_share_a_result(pad, tmp_path):
    pad.folder = pad.folder / "quick"
    pad.folder.mkdir()
    pad.load(halves(3000, 4000))
    pad.brush(20)
    pad.draw("class 4", (500, 500), (500, 2500))
    pad.rest()
    execute(pad.page, HOLD.format(str(tmp_path)))
    for number, ink in enumerate([RED, BLUE, YELLOW], start=1):
        pad.draw(f"class {number}", (1100 * number, 500), (1100 * number, 2500))
        assert pad.has_ink((1100 * number, 1500), ink)
    assert pad.sign.is_visible() and "working" in pad.sign.inner_text().lower()
    (tmp_path / "go").touch()
    pad.rest()
    assert all(f"class {number}:" in shown(pad.page, "4000 × 3000") for number in (1, 2, 3))
    calls = (tmp_path / "calls").read_text()  # how many classes each call had
    assert calls.endswith("4") and len(calls) <= 2  # a slow hand lets the first stroke start one


def test_a_right_click_marks_nothing_and_the_wheel_scrolls_or_zooms(pad):
    pad.draw("class 1", (100, 100))
    pad.draw("class 2", (600, 400), (650, 400), button="right")
    assert not pad.page.locator(".lm-Menu").count()
    top, zoom = pad.canvas.bounding_box()["y"], pad.canvas.get_attribute("data-zoom")
    pad.page.mouse.wheel(0, -100)
    pad.page.wait_for_function(
        "top => document.querySelector('.texseg-pad canvas').getBoundingClientRect().y > top + 50",
        arg=top,
    )
    pad.page.mouse.move(*pad.on_page((300, 200)))
    spot = pad.on_canvas((300, 200))
    pad.page.keyboard.down("Control")
    pad.page.mouse.wheel(0, -100)
    pad.page.keyboard.up("Control")
    pad.page.locator(f".texseg-pad canvas:not([data-zoom='{zoom}'])").wait_for()
    assert np.unique(pad.save()).tolist() == [0, 1]
    assert pad.on_canvas((300, 200))[0] == pytest.approx(spot[0], abs=2)


def test_a_stroke_may_leave_the_picture_and_come_back(pad):
    pad.draw("class 2", (1100, 300), (1230, 300), (1230, 500), (1100, 500))
    pad.page.mouse.move(*pad.on_page((50, 50)), steps=5)
    marks = pad.save()
    assert marks[[300, 500], 1100:].all() and not marks[310:490].any() and not marks[:290].any()


def test_a_second_finger_or_a_cancelled_touch_loses_and_adds_nothing(pad):
    pad.canvas.scroll_into_view_if_needed()
    fingers = pad.page.context.new_cdp_session(pad.page)

    def touch(kind, *points):
        spots = [dict(zip("xy", pad.on_page(p), strict=True), id=n) for n, p in enumerate(points)]
        fingers.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": spots})

    touch("Start", (100, 100))
    touch("Move", (200, 100))
    touch("Start", (200, 100), (600, 700))
    touch("Move", (300, 100), (700, 700))
    touch("End")
    touch("Start", (100, 300))
    touch("Move", (300, 300))
    touch("Cancel")
    pad.page.mouse.move(*pad.on_page((500, 500)))
    pad.page.mouse.move(*pad.on_page((900, 500)), steps=5)
    marks = pad.save()
    assert marks[[100, 300], 100:300].all() and not marks[310:].any() and not marks[110:290].any()


def test_the_eraser_has_an_outline_and_ctrl_z_undoes(pad):
    cells = pad.page.locator(".jp-Cell").count()
    mark_both(pad)
    pad.click("eraser")
    pad.brush(50)
    before = pad.pixels()
    pad.page.mouse.move(*pad.on_page((600, 400)))
    y, x = np.nonzero((pad.pixels() != before).any(axis=2))
    radii = np.hypot(*(np.c_[x, y] - pad.on_canvas((600, 400))).T)
    assert len(x) > 100 and np.ptp(radii) < 6
    assert radii.mean() == pytest.approx(25 * float(pad.canvas.get_attribute("data-zoom")), abs=1)
    pad.draw("eraser", (240, 160), (360, 640))
    shown(pad.page, "draw on two classes")
    pad.page.keyboard.press("Control+z")
    shown(pad.page, "1200 × 800")
    pad.page.keyboard.press("Control+z")
    assert np.unique(pad.save()).tolist() == [0, 1]
    assert pad.page.locator(".jp-Cell").count() == cells


def test_the_picture_stays_where_it_is_when_a_message_appears(pad):
    def offset():
        above = pad.page.get_by_label("picture", exact=True).bounding_box()
        return pad.canvas.bounding_box()["y"] - above["y"]

    before = offset()
    pad.enter("scribbles", "no such " * 25 + "file.png")
    shown(pad.page, "Not loaded: There is no no such")
    assert offset() == before
    mark_both(pad)
    pad.save()
    assert offset() == before


def test_a_reloaded_page_has_the_strokes_and_takes_more(pad):
    pad.draw("class 1", (240, 160), (360, 640))
    pad.rest()
    command(pad.page, "docmanager:save")
    pad.page.reload()
    pad.page.locator(".jp-Cell").first.wait_for()
    command(pad.page, "notebook:select-last-run-cell")
    pad.page.locator(".jp-WindowedPanel-outer").evaluate("panel => panel.scrollTo(0, 1e6)")
    pad.canvas.scroll_into_view_if_needed()
    pad.rest()
    assert pad.has_ink((300, 400), RED)
    pad.draw("class 3", (840, 160), (1080, 640))
    assert pad.has_ink((960, 400), YELLOW)
    assert np.unique(pad.save()).tolist() == [0, 1, 3]


def test_unsaved_strokes_outlast_a_restart_and_a_second_run(pad):
    mark_both(pad)
    pad.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    run_all(pad.page)
    shown(pad.page, re.compile(f"Strokes on .*{pad.file.name}.* are not saved"))
    pad.enter("picture", pad.file)
    shown(pad.page, "Your unsaved strokes are back")
    assert np.unique(pad.save()).tolist() == [0, 1, 3]
