"""The widgets in a real JupyterLab, and the SVG, in headless Chromium: `make browser`."""

import io
import json
import os
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
from conftest import ROOT
from PIL import Image

import texseg

pytestmark = pytest.mark.browser
BROWSERS = ["chromium", "chromium-browser", "google-chrome"]
WITH_WIDGETS = sorted(p.stem for p in (ROOT / "notebooks").glob("*.ipynb") if p.stem != "claims")
PICTURES = "[...document.querySelectorAll('img.widget-image')].map(image => image.src).join()"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, BROWSERS)), None)
    assert path, f"Put one of {BROWSERS} on PATH, or its path in CHROMIUM."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """JupyterLab as `make lab` starts it, on a copy of the notebooks."""
    home = tmp_path_factory.mktemp("lab")
    shutil.copytree(ROOT / "notebooks", home / "notebooks", ignore=shutil.ignore_patterns("output"))
    folders = ["JUPYTER_RUNTIME_DIR", "JUPYTER_CONFIG_DIR", "JUPYTERLAB_WORKSPACES_DIR"]
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"]
    command += [f"--config={ROOT}/tools/jupyter_server_config.json", "--expose-app-in-browser"]
    command += ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    environment = os.environ | dict.fromkeys(folders, str(home / "state"))
    with subprocess.Popen(command, cwd=home, env=environment) as process:
        try:
            for _ in range(600):
                if list(home.glob("state/jpserver-*-open.html")):
                    break
                time.sleep(0.1)
            yield home, json.loads(next(home.glob("state/jpserver-*.json")).read_text())
        finally:
            process.terminate()


@pytest.fixture
def run_notebook(browser, server):
    page = browser.new_page(viewport={"width": 1400, "height": 1100})
    page.set_default_timeout(120_000)

    def run(name):
        url, token = server[1]["url"], server[1]["token"]
        page.goto(f"{url}lab/workspaces/{name}/tree/notebooks/{name}.ipynb?token={token}")
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'"
        )
        page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells').then(() => null)")
        page.locator("img.widget-image").last.scroll_into_view_if_needed()
        return page

    yield run
    page.close()


def move_slider(page):
    """Move the first slider a step, and wait for a new picture."""
    before = page.evaluate(PICTURES)
    page.locator(".noUi-handle:visible").first.press("ArrowRight")
    page.wait_for_function(f"before => {PICTURES} != before", arg=before)


@pytest.mark.parametrize("name", WITH_WIDGETS)
def test_a_slider_changes_the_picture_in_place(run_notebook, name):
    page = run_notebook(name)
    picture = page.locator("img.widget-image").last.element_handle()
    move_slider(page)
    assert picture.evaluate("image => image.isConnected")
    assert not page.get_by_text("Not redrawn").count()


def test_upload_slide_and_save(run_notebook, server, photo):
    image = np.tile(photo, (14, 12, 1))  # 13 MB as BMP: over Jupyter's usual limit
    file = server[0] / "été <b>.bmp"
    Image.fromarray(image).save(file)
    page = run_notebook("your_image")
    with page.expect_file_chooser() as chooser:
        page.locator(".widget-upload").click()
    chooser.value.set_files(file)
    page.get_by_text("été <b>.bmp, 2148 × 2114: 1000 segments").wait_for()
    move_slider(page)
    page.locator("button.widget-button", has_text="Save").click()
    page.get_by_text("Saved 2000 segments").wait_for()
    saved = texseg.read_image(server[0] / "notebooks/output/été <b>_bmp/labels.tif")
    assert np.array_equal(saved, texseg.segment_strokes(image, 2000))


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
