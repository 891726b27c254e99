"""Widgets that redraw in place."""

import html
import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import ipywidgets as ui
import numpy as np
from PIL import Image

from texseg._core.tones import as_bytes
from texseg.app.pictures import enlarged

Drawing = tuple[Mapping[str, np.ndarray], str]  # titled pictures, and a caption
ALPHAS = (1e-12, 1e-6, 0.001, 0.005, 0.01, 0.025, 0.05, 0.1)
STALE = "texseg-stale"  # a CSS class
AUTO = "auto"  # stands for None, which a slider takes for no choice at all


class Line(ui.HTML):
    """A line of plain text. Unlike a Label it wraps, and takes no `$` for mathematics."""

    def say(self, text: str) -> None:
        """Replace the text."""
        self.value = html.escape(text).replace("\n", "<br>")


class Notice(Line):
    """A line in the theme's colour for errors. It also carries the style that dims stale parts."""

    def say(self, text: str) -> None:
        """Replace the text; an empty one hides the line."""
        self.value = text and (
            f"<style>.{STALE} {{opacity: 0.25}}</style>"
            '<div role="alert" style="color: var(--jp-error-color1, #d32f2f); line-height: 1.4">'
            f"{html.escape(text)}</div>"
        )


class Live(ui.VBox):
    """Controls above pictures. `draw` gets the controls' values by name and returns a `Drawing`.

    Pictures stay on screen until their new bytes arrive, so nothing flickers. If they cannot be
    redrawn, `notice` says why, above the controls, and the old ones are dimmed.
    """

    def __init__(self, draw: Callable[..., Drawing], **controls: ui.ValueWidget) -> None:
        self.draw, self.controls = draw, controls
        self.notice, self.panels, self.caption = Notice(), ui.HBox(), Line()
        self.show(*draw(**self.values()))  # a fault at the start stops the notebook
        for name, control in controls.items():
            control.description = control.description or name.replace("_", " ")
            control.style.description_width = "8em"
            control.observe(self.redraw, "value")
        self.knobs = ui.Box(list(controls.values()), layout={"flex_flow": "row wrap"})
        if any(isinstance(control, ui.Combobox) for control in controls.values()):
            reread = ui.Button(description="Read again", tooltip="After a file has changed")
            reread.on_click(self.redraw)
            self.knobs.children += (reread,)
        super().__init__([self.notice, self.knobs, self.panels, self.caption])

    def __repr__(self) -> str:
        return "Run this notebook (`make lab`) to use the widget."

    def values(self) -> dict[str, Any]:
        """Return the controls' values by name."""
        return {name: control.value for name, control in self.controls.items()}

    def redraw(self, _change: object = None) -> None:
        """Draw again; say so if the values are not possible, which Jupyter would not."""
        try:
            self.show(*self.draw(**self.values()))
        except Exception as error:
            self.fail(f"Not redrawn: {str(error) or type(error).__name__}")
            if not isinstance(error, ValueError | OSError | MemoryError):
                raise  # a fault in the code: its traceback belongs in Jupyter's log

    def fail(self, message: str) -> None:
        """Put a message at the top, and dim the pictures and the caption until the next `show`."""
        self.notice.say(message)
        for part in (self.panels, self.caption):
            part.add_class(STALE)

    def show(self, pictures: Mapping[str, np.ndarray], caption: str) -> None:
        """Put the pictures and the caption on screen."""
        if len(self.panels.children) != len(pictures):
            look = {"width": "100%", "max_height": "600px", "object_fit": "contain", "margin": "0"}
            cell = {"flex": "1 1 0", "max_width": "900px", "margin": "2px", "overflow": "hidden"}
            cell["justify_content"] = "space-between"  # pictures stay level if a title wraps
            self.panels.children = [
                ui.VBox([Line(), ui.Image(layout=look)], layout=cell) for _ in pictures
            ]
        for panel, (text, picture) in zip(self.panels.children, pictures.items(), strict=True):
            panel.children[0].say(text)
            panel.children[1].value = png_bytes(enlarged(as_bytes(picture), 400))
        self.caption.say(caption)
        self.notice.say("")
        for part in (self.panels, self.caption):
            part.remove_class(STALE)


def png_bytes(picture: np.ndarray) -> bytes:
    """Encode an 8-bit picture quickly."""
    stream = io.BytesIO()
    Image.fromarray(picture).save(stream, "png", compress_level=1)
    return stream.getvalue()


def slider(value: float, low: float, high: float, step: float = 1) -> ui.ValueWidget:
    """Return a slider that reports on release, and whose range takes in `value`."""
    options = {"min": min(low, value), "max": max(high, value), "step": step}
    if isinstance(step, int) and isinstance(value, int):
        return ui.IntSlider(value, continuous_update=False, **options)
    return ui.FloatSlider(value, continuous_update=False, **options)


def steps(value: Any, options: Iterable[Any], auto: bool = False) -> ui.ValueWidget:
    """Return a slider over `options` and `value`. With `auto`, its first stop stands for None."""
    stops = [AUTO] * auto + sorted({*options, value} - {None})
    named = [(f"{stop:g}" if isinstance(stop, float) else str(stop), stop) for stop in stops]
    value = AUTO if value is None else value
    return ui.SelectionSlider(options=named, value=value, continuous_update=False)


def source(value: str, names: Sequence[str], **look: Any) -> ui.ValueWidget:
    """Return a box that offers `names`, and takes the path of a file too."""
    hint = f"A relative path starts from {Path.cwd()}"
    return ui.Combobox(
        value=str(value), options=list(names), continuous_update=False, tooltip=hint, **look
    )
