"""The widgets in a real JupyterLab, and the SVG, in headless Chromium: `make browser`."""

import io
import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from functools import cache

import numpy as np
import pytest
import tifffile
from conftest import ROOT
from PIL import Image

import texseg
from replication import samples

pytestmark = pytest.mark.browser
BROWSERS = ["chromium", "chromium-browser", "google-chrome"]
WITH_SLIDERS = ["fig5_portrait", "table1_cost", "strokes", "textures"]  # without tests of their own
QUIET = ["--disable-quic", "--disable-background-networking"]
SESSION = "jupyterapp?.shell.currentWidget?.sessionContext"
PICTURES = "[...document.querySelectorAll('img.widget-image')].map(image => image.src).join()"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, BROWSERS)), None)
    assert path, f"Put one of {BROWSERS} on PATH, or its path in CHROMIUM."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """JupyterLab as `make lab` starts it, on a copy of the notebooks."""
    home = tmp_path_factory.mktemp("lab")
    left_out = shutil.ignore_patterns("output", "replication")  # the checkout's finds its data
    shutil.copytree(ROOT / "notebooks", home / "notebooks", ignore=left_out)
    folders = ["JUPYTER_RUNTIME_DIR", "JUPYTER_CONFIG_DIR", "JUPYTERLAB_WORKSPACES_DIR"]
    line = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"]
    line += [f"--config={ROOT}/tools/jupyter_server_config.json", "--expose-app-in-browser"]
    line += ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    line += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    environment = os.environ | dict.fromkeys(folders, str(home / "state"))
    with subprocess.Popen(line, cwd=home, env=environment) as process:
        try:
            for _ in range(600):
                if list(home.glob("state/jpserver-*-open.html")):
                    break
                time.sleep(0.1)
            yield home, json.loads(next(home.glob("state/jpserver-*.json")).read_text())
        finally:
            process.terminate()


def command(page, name):
    page.evaluate(f"jupyterapp.commands.execute('{name}').then(() => null)")


def run_all(page):
    """Run all cells, and scroll to the widget."""
    page.wait_for_function(f"window.{SESSION}?.kernelDisplayStatus == 'idle'")
    page.add_style_tag(content=".Toastify {display: none}")  # Jupyter's own pop-ups
    command(page, "notebook:run-all-cells")
    page.locator("img.widget-image, .texseg-pad canvas").last.scroll_into_view_if_needed()


@contextmanager
def running(browser, server, name):
    """Open a notebook and run it."""
    page = browser.new_page(viewport={"width": 1400, "height": 1300})
    page.set_default_timeout(180_000)
    url, token = server[1]["url"], server[1]["token"]
    page.goto(f"{url}lab/workspaces/{name}/tree/notebooks/{name}.ipynb?token={token}")
    run_all(page)
    yield page
    page.evaluate(f"{SESSION}.shutdown()")
    page.close()


@pytest.fixture
def run_notebook(browser, server):
    with ExitStack() as stack:
        yield lambda name: stack.enter_context(running(browser, server, name))


@pytest.fixture(scope="module")
def open_pages(browser, server):
    """Pages that several tests share, one after the other, as a user would keep them open."""
    with ExitStack() as stack:
        yield cache(lambda name: stack.enter_context(running(browser, server, name)))


def widget_page(page, output):
    """Give a shared page its full width again, and a folder of the test's own."""
    page.set_viewport_size({"width": 1400, "height": 1300})
    with answered(page):
        page.get_by_label("folder", exact=True).fill(str(output))
    return page


@pytest.fixture
def bench(open_pages, tmp_path):
    page = widget_page(open_pages("your_image"), tmp_path / "out")
    enter(page, "picture", "camera")
    for method in ("variance", "strokes"):
        choose(page, method)
    return page


def execute(page, code):
    request = f"code => {SESSION}.session.kernel.requestExecute({{code, silent: true}}).done"
    page.evaluate(request, code)


WATCH = """session => {
    const traffic = (window.traffic ??= {sent: 0, open: new Set()});
    traffic.isWatched ||= session.session.kernel.anyMessage.connect((_, {msg}) => {
        if (msg.header.msg_type == "comm_msg" && msg.channel == "shell") {
            traffic.sent += 1;
            traffic.open.add(msg.header.msg_id);
        }
        if (msg.content.execution_state == "idle") traffic.open.delete(msg.parent_header.msg_id);
    });
    return traffic.sent;
}"""


@contextmanager
def answered(page):
    """Wait until an action has reached the kernel, and the kernel has dealt with it."""
    before = page.evaluate(f"({WATCH})({SESSION})")
    yield
    for _ in range(2):  # a widget holds a change back until its last one is answered
        page.wait_for_function(f"traffic.sent > {before} && !traffic.open.size")
        execute(page, "")


def enter(page, what, path):
    box = page.get_by_label(what, exact=True)
    with answered(page):
        box.fill(str(path))
        box.press("Enter")


def upload(page, what, file):
    with page.expect_file_chooser() as chooser:
        page.locator(".widget-upload", has_text=what).click()
    with answered(page):
        chooser.value.set_files(file)


def choose(page, method):
    box = page.get_by_label("method", exact=True)
    if box.input_value() != method:
        with answered(page):
            box.select_option(method)


def button(page, text):
    return page.locator("button.widget-button", has_text=text)


def slider(page, name):
    return page.locator(".widget-slider", has_text=name)


def slide(page, name, value):
    """Move a slider up, until it shows a value."""
    while slider(page, name).locator(".widget-readout").inner_text() != value:
        with answered(page):
            slider(page, name).locator(".noUi-handle").press("ArrowRight")


def save(page):
    button(page, "Save").click()
    page.get_by_text(re.compile("^Saved ")).wait_for()


def shown(page, text):
    """Wait for a line of a widget, and return it."""
    return page.locator(".widget-html-content", has_text=text).inner_text()


def panel(page, number):
    """Return what a picture looks like on screen."""
    shot = page.locator("img.widget-image").nth(number).screenshot()
    return np.asarray(Image.open(io.BytesIO(shot)).convert("RGB"), int)


def move_slider(page):
    """Move the first slider a step, and wait for a new picture."""
    before = page.evaluate(PICTURES)
    page.locator(".noUi-handle:visible").first.press("ArrowRight")
    page.wait_for_function(f"before => {PICTURES} != before", arg=before)


@pytest.mark.parametrize("name", WITH_SLIDERS)
def test_a_slider_changes_the_picture_in_place(open_pages, name):
    page = open_pages(name)
    picture = page.locator("img.widget-image").last.element_handle()
    move_slider(page)
    assert picture.evaluate("image => image.isConnected")
    assert not page.locator(".widget-html [role=alert]").count()


@pytest.mark.parametrize("name", ["strokes", "textures"])
def test_transparent_pixels_are_left_out(open_pages, name, tmp_path, photo):
    cut_out = Image.fromarray(photo).convert("RGBA")
    cut_out.paste(0, (0, 0, 179, 70))
    cut_out.save(tmp_path / "cut.png")
    page = open_pages(name)
    enter(page, "image", tmp_path / "cut.png")
    for number in range(page.locator("img.widget-image").count()):
        top, _, bottom = np.array_split(panel(page, number), 3)
        assert top[2:, 2:-2].min() > 250 > bottom.mean()  # the page shows through


def test_upload_slide_and_save(bench, tmp_path, photo):
    image = np.tile(photo, (14, 12, 1))  # 13 MB as BMP: over Jupyter's usual limit
    Image.fromarray(image).save(tmp_path / "été <b>.bmp")
    upload(bench, "picture", tmp_path / "été <b>.bmp")
    shown(bench, "été <b>.bmp, 2148 × 2114")
    slide(bench, "n_segments", "2000")
    slide(bench, "effort", "3")
    save(bench)
    saved = texseg.read_image(tmp_path / "out/été <b>_bmp/labels.tif")
    assert np.array_equal(saved, texseg.segment_strokes(image, 2000, effort=3))


def test_half_a_jpeg_leaves_nothing_to_save(bench, tmp_path, photo):
    Image.fromarray(photo).save(tmp_path / "half.jpg")
    (tmp_path / "half.jpg").write_bytes((tmp_path / "half.jpg").read_bytes()[:3000])
    upload(bench, "picture", tmp_path / "half.jpg")
    assert shown(bench, "Not loaded").startswith("Not loaded: half.jpg is cut off")
    assert shown(bench, "Nothing to save") and button(bench, "Save").is_disabled()
    assert not bench.locator("img.widget-image").count()


def test_a_missing_file_is_named_with_the_folder_it_was_sought_in(bench, server):
    enter(bench, "picture", "mine.png")
    assert f"mine.png in {server[0].resolve() / 'notebooks'}" in shown(bench, "Not loaded")


def test_as_many_regions_are_saved_as_are_shown(bench, tmp_path):
    choose(bench, "textures")
    enter(bench, "picture", "rocket")
    save(bench)
    labels = texseg.read_image(tmp_path / "out/rocket/labels.tif")
    assert shown(bench, "rocket, 640 × 427").split()[-2] == str(labels.max())
    assert np.array_equal(labels, texseg.segment_textures(samples.picture("rocket")))


def test_the_same_file_can_be_uploaded_again(bench, tmp_path, photo):
    Image.fromarray(photo).save(tmp_path / "A.png")
    upload(bench, "picture", tmp_path / "A.png")
    enter(bench, "picture", "rocket")
    shown(bench, "rocket, 640 × 427")
    upload(bench, "picture", tmp_path / "A.png")
    shown(bench, "A.png, 179 × 151")
    save(bench)
    assert os.listdir(tmp_path / "out") == ["A_png"]


@pytest.mark.parametrize(("side", "is_possible"), [(150, True), (60, False)])
def test_screen_and_save_agree_on_a_small_cut_out(bench, tmp_path, photo, side, is_possible):
    sheet = Image.new("RGBA", (4000, 3000))
    sheet.paste(Image.fromarray(photo[:side, :side]), (2000, 1000))
    sheet.save(tmp_path / "cut.png", compress_level=1)
    slide(bench, "n_segments", "5000")
    upload(bench, "picture", tmp_path / "cut.png")
    if is_possible:
        shown(bench, "cut.png, 4000 × 3000: 5000 segments")
        save(bench)
        assert texseg.read_image(tmp_path / "out/cut_png/labels.tif").max() == 5000
    else:
        assert "n_segments=5000" in shown(bench, "Not segmented")
        assert button(bench, "Save").is_disabled()


SLOW_ONCE = """
import time, texseg
def slow(*_, usual=texseg.paint_svg, **__):
    texseg.paint_svg = usual
    time.sleep(50)
texseg.paint_svg = slow
"""


def test_an_interrupted_save_says_so_and_two_clicks_save_once(bench, tmp_path):
    execute(bench, SLOW_ONCE)
    button(bench, "Save").click()
    shown(bench, "Saving…")
    while not list(tmp_path.glob("out/.unfinished-*/camera/painting.png")):
        shown(bench, "Saving…")
    command(bench, "notebook:interrupt-kernel")
    shown(bench, "Not saved")
    assert not list(tmp_path.glob("out/*"))
    with answered(bench):
        button(bench, "Save").evaluate("button => { button.click(); button.click() }")
    assert os.listdir(tmp_path / "out") == ["camera"]


@pytest.mark.parametrize("count", [1, 13], ids=["grey", "bands"])
def test_a_dim_12_bit_tiff_is_readable_with_its_regions_in_colour(bench, tmp_path, count):
    grey = (100 + samples.picture("camera") * (380 / 255)).astype(np.uint16)
    layout = {"photometric": "minisblack", "planarconfig": "contig" if count > 1 else None}
    tifffile.imwrite(tmp_path / "dim.tif", np.dstack([grey] * count).squeeze(), **layout)
    choose(bench, "textures")
    upload(bench, "picture", tmp_path / "dim.tif")
    shown(bench, "dim.tif, 512 × 512")
    assert np.ptp(np.percentile(panel(bench, 0), [10, 90])) > 120
    assert np.median(np.ptp(panel(bench, 1), axis=2)) > 20
    assert panel(bench, 2).mean() > 80
    save(bench)
    assert texseg.read_image(tmp_path / "out/dim_tif/painting.tif").size == count * 512**2


def test_a_published_method_starts_from_its_defaults_and_says_what_its_controls_do(bench):
    slide(bench, "k1", "9")
    choose(bench, "directional")
    assert bench.locator(".widget-readout").all_inner_texts() == ["6", "0.9", "20"]
    assert bench.get_by_text("Higher stretches segments").is_visible()
    choose(bench, "variance")
    slide(bench, "n_textures", "3")
    assert slider(bench, "alpha").locator(".noUi-target").get_attribute("disabled") is not None


def test_the_save_button_stays_whole_in_a_narrow_window(bench):
    bench.set_viewport_size({"width": 800, "height": 900})
    save(bench)
    box = button(bench, "Save").bounding_box()
    assert box["width"] > 60 and box["x"] + box["width"] < 800
    assert button(bench, "Save").evaluate("button => button.scrollWidth <= button.clientWidth")


def test_no_title_is_cut_in_a_small_window(bench):
    bench.set_viewport_size({"width": 1024, "height": 900})
    long = "Variance 16×16: K = 2, 100% right, and a good many more words than fit"
    title = "Out[max(Out)].screen.panels.children[0].children[0]"
    execute(bench, f"{title}.say({long!r})")
    line = bench.locator(".widget-html-content", has_text=long)
    assert line.evaluate("line => line.scrollWidth <= line.parentNode.parentNode.clientWidth")
    tops = {image.bounding_box()["y"] for image in bench.locator("img.widget-image").all()}
    assert np.ptp(list(tops)) < 1


def test_a_folder_runs_in_the_lab_and_a_mistyped_one_is_a_line_of_text(browser, server, photo):
    home = server[0] / "notebooks"
    (home / "photos").mkdir()
    for name in ("a.png", "b.png"):
        Image.fromarray(photo).save(home / "photos" / name)
    shutil.copy(home / "your_image.ipynb", home / "mine.ipynb")
    cell = "jupyterapp.shell.currentWidget.content.widgets[1].model.sharedModel"
    with running(browser, server, "mine") as page:
        for folder in ("photos", "fotos"):
            lines = f"\nsource, output = {folder!r}, 'results'"
            page.evaluate(f"lines => {cell}.setSource({cell}.source + lines)", lines)
            command(page, "notebook:run-all-cells")
            outputs = page.evaluate(cell.replace("[1]", "[4]") + ".outputs")
            pictures = [output for output in outputs if "image/png" in output.get("data", {})]
            assert len(pictures) == 2 * (folder == "photos")  # the overview, and the first result
    (error,) = outputs
    assert error["traceback"] == [error["evalue"]] and "There is no fotos in" in error["evalue"]
    saved = sorted(os.listdir(home / "results"))
    assert saved == ["a_png", "b_png", "overview.png", "summary.csv"]


@pytest.mark.parametrize("zoom", [1, 0.73, 3.37])
def test_the_svg_shows_no_gaps(browser, photo, zoom):
    image = photo * np.uint8([1, 1, 0])  # no blue, but for the page behind
    labels = texseg.segment_strokes(image, 300)
    page = browser.new_page()
    style = f"body {{margin: 0; background: blue}} svg {{width: {179 * zoom}px; height: auto}}"
    page.set_content(f"<style>{style}</style>{texseg.paint_svg(image, labels)}")
    shot = np.asarray(Image.open(io.BytesIO(page.screenshot())).convert("RGB"))
    shot = shot[: int(151 * zoom), : int(179 * zoom)]
    assert not shot[..., 2].any()
    assert zoom != 1 or np.array_equal(shot, texseg.paint(image, labels))
