"""The figures' widgets in a real JupyterLab, with a reader's mistakes: `make browser`."""

import numpy as np
import pytest
from PIL import Image
from test_browser import PICTURES, browser, run_notebook, server  # noqa: F401 (fixtures)

pytestmark = pytest.mark.browser


@pytest.fixture
def page(run_notebook):  # noqa: F811
    return run_notebook("fig1_flowers_tiles")


def control(page, name):
    return page.locator(".widget-inline-hbox", has=page.get_by_text(name, exact=True))


def redrawn(page, action):
    before = page.evaluate(PICTURES)
    action()
    page.wait_for_function(f"before => {PICTURES} != before", arg=before)


def step(page, name):
    handle = control(page, name).locator(".noUi-handle")
    redrawn(page, lambda: handle.press("ArrowRight"))


def enter(page, text):
    box = control(page, "texture 2").locator("input")
    box.fill(text)
    box.press("Enter")


def opacity(page):
    return page.locator("img.widget-image").last.evaluate(
        "image => +getComputedStyle(image.closest('.widget-hbox')).opacity"
    )


def test_scale_leads_from_working_to_failing_and_the_seed_always_counts(page):
    page.get_by_text("Variance 16×16: K = 2, 100% right").wait_for()
    for _ in range(6):
        step(page, "scale")
    page.get_by_text("Variance 16×16: K = 6").wait_for()
    for _ in range(3):
        step(page, "size")
    assert control(page, "size").locator(".widget-readout").inner_text() == "512"
    step(page, "seed")


def test_a_bad_path_then_a_good_one_then_a_replaced_file(page, server):  # noqa: F811
    folder, notice = server[0] / "notebooks", page.locator(".widget-html [role=alert]")
    enter(page, "<b>mine.png")
    assert f"There is no <b>mine.png in {folder}" in notice.inner_text()
    assert "stucco" in notice.inner_text()
    assert notice.bounding_box()["y"] < control(page, "scale").bounding_box()["y"]
    page.locator(".widget-hbox.texseg-stale").wait_for()
    assert opacity(page) < 0.5

    for contrast in (5, 40):
        pixels = np.random.default_rng(0).normal(128, contrast, (64, 64)).clip(0, 255)
        Image.fromarray(pixels.astype(np.uint8)).save(folder / "<b>mine.png")
        redrawn(page, page.get_by_role("button", name="Read again").click)
        notice.wait_for(state="detached")
        page.locator(".widget-hbox.texseg-stale").wait_for(state="detached")
        assert opacity(page) == 1

    (folder / "notes.png").write_text("no picture")
    for text, cause in [("notes.png", "notes.png is"), ("", "No picture"), (".", "is a folder")]:
        enter(page, text)
        notice.get_by_text(cause).wait_for()


def test_fig_5_follows_kx_and_explains_a_bad_path(run_notebook):  # noqa: F811
    page = run_notebook("fig5_portrait")
    step(page, "space")
    box = control(page, "image").locator("input")
    box.fill("nobody.jpg")
    box.press("Enter")
    page.locator(".widget-html [role=alert]").get_by_text("There is no nobody.jpg").wait_for()
    box.fill("chelsea")
    redrawn(page, lambda: box.press("Enter"))
    page.locator(".widget-hbox.texseg-stale").wait_for(state="detached")


def test_the_titles_are_whole_in_a_narrow_window(page):
    page.set_viewport_size({"width": 1024, "height": 900})
    title = page.get_by_text("Variance 16×16: K = 2, 100% right")
    title.wait_for()
    panel = "node.closest('.widget-vbox')"
    assert title.evaluate(
        f"node => Math.max(node.scrollWidth, node.clientWidth) <= {panel}.clientWidth"
    )
