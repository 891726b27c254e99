"""The widget of your_image.ipynb: load a picture, try a method, save what is on screen."""

from functools import partial
from pathlib import Path
from typing import Any

import ipywidgets as ui
import numpy as np

from texseg.app import batch, samples, saving, widgets
from texseg.app.choosing import LABEL, MISHAPS, ROW, Chooser, Saver
from texseg.app.results import Result, Source, as_source
from texseg.app.widgets import AUTO

METHOD_HINTS = {
    batch.TAUGHT: "The classes of the example, under the same numbers in every picture.",
    "strokes": "Superpixels along the grain.",
    "textures": "Regions of like texture.",
    "directional": "Kasao and Nakajima's segments, as published.",
    "variance": "Bayoumi et al.'s regions, as published.",
    "gmrf": "The baseline of Bayoumi et al., as published.",
}
COUNTS = [10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000, 20_000, 50_000, 100_000]
OPTIONS: dict[str, tuple[Any, str]] = {  # a slider's stops, and what it does
    "n_segments": (COUNTS, "How many strokes; auto suits the picture's size."),
    "n_textures": (range(1, 17), "How many textures; auto finds their number."),
    "effort": ([1, 2, 3], "Higher paints closer, and takes longer."),
    "scale": (
        2 ** np.arange(3, 11),
        "The smallest region's width in pixels; auto is a tenth of the side.",
    ),
    "k1": (np.arange(25) / 2, "Higher lets the texture count for more, beside colour."),
    "k2": (np.arange(21) / 20, "Higher stretches segments further along the grain."),
    "max_deviation": (range(10, 61, 2), "Lower gives more segments, closer in colour (ΔE)."),
    "window": (range(4, 65, 2), "The side of the squares that get one label each, in pixels."),
    "alpha": (widgets.ALPHAS, "Higher finds more textures. It acts when n_textures is auto."),
}
GMRF_TEXTURES = 2  # to start from, as that method has no default


class Workbench(ui.VBox):
    """Try the methods on a picture: a path, a sample's name or an image.

    Each result is computed at full size, and Save writes that very result under `output`.
    `value_range` is black and white for the saved table and SVG.
    """

    def __init__(
        self,
        picture: Any = "coffee",
        recipe: batch.Recipe | None = None,
        output: str | Path = "output",
        value_range: Any = None,
    ) -> None:
        self.value_range, self.start = value_range, (recipe := recipe or batch.Recipe())
        result = picture if isinstance(picture, Result) else recipe.apply(as_source(picture))
        self.source: Source | None = result.source
        self.screen = widgets.Live(lambda: (result.panels(), result.caption()))
        self.chooser = Chooser("picture", self.load, self.unload, samples.PHOTOGRAPHS)
        self.saver = Saver(
            str(output), "Write the result on screen, at full size, into a new folder"
        )
        methods = [*batch.METHODS, *[batch.TAUGHT] * bool(recipe.model)]
        self.method = ui.Dropdown(options=methods, value=recipe.method, description="method")
        self.method.observe(self.take_method, "value")
        self.knobs = ui.VBox()
        self.lay_out(recipe.options)
        self.saver.offer(partial(save, result, self.value_range))
        super().__init__([self.chooser, self.knobs, self.saver, self.screen])

    def __repr__(self) -> str:
        return repr(self.screen)

    def lay_out(self, options: dict[str, Any]) -> None:
        """Show a slider for each of the method's options, at its default if not in `options`."""
        method = self.method.value
        defaults = {} if method == batch.TAUGHT else batch.defaults(method)
        if method == "gmrf":
            defaults["n_textures"] = GMRF_TEXTURES
        self.sliders = {}
        for name in (name for name in defaults if name in OPTIONS):
            default, stops = defaults[name], np.asarray(OPTIONS[name][0]).tolist()
            control = widgets.steps(options.get(name, default), [*stops, default], default is None)
            control.description, self.sliders[name] = name, control
            control.observe(self.segment, "value")
        self.knobs.children = [
            explained(self.method, METHOD_HINTS[method]),
            *(explained(control, OPTIONS[name][1]) for name, control in self.sliders.items()),
        ]
        self.disable_idle()

    def recipe(self) -> batch.Recipe:
        """Return the method and the options that the controls show."""
        options = {name: knob.value for name, knob in self.sliders.items() if knob.value != AUTO}
        return batch.Recipe(self.method.value, options, self.start.model, self.start.mask)

    def disable_idle(self) -> None:
        """Disable the controls that would change nothing."""
        options = self.recipe().options
        idle = {"alpha": "n_textures" in options, "k2": options.get("k1") == 0}
        self.method.disabled = self.source is None
        for name, control in self.sliders.items():
            control.disabled = self.source is None or idle.get(name, False)

    def take_method(self, _change: object) -> None:
        """Start the chosen method from its own defaults."""
        self.lay_out({})
        self.segment()

    def load(self, file: str | Path) -> None:
        """Switch to another picture."""
        self.saver.offer(None)
        self.source = Source(file)
        self.segment()

    def unload(self, message: str) -> None:
        """Drop the last picture, lest it be taken for the one that did not load."""
        self.source = None
        self.disable_idle()
        self.screen.show({}, "")
        self.screen.fail(message)

    def segment(self, _change: object = None) -> None:
        """Compute the result, show it, and hand it to the Save button."""
        self.disable_idle()
        if self.source is None:
            return
        try:
            self.saver.offer(None)
            self.screen.caption.say(f"Segmenting {self.source.name}…")
            result = self.recipe().apply(self.source)
            self.screen.show(result.panels(), result.caption())
            self.saver.offer(partial(save, result, self.value_range))
        except MISHAPS as error:
            self.screen.show({"Original": self.source.view}, self.source.name)
            self.screen.fail(f"Not segmented. {batch.reason(error)}")


def save(result: Result, value_range: Any, output: str) -> str:
    """Save a result, and say where."""
    return f"{result.summary()} in {saving.save(result, output, value_range)}"


def explained(control: ui.ValueWidget, hint: str) -> ui.Box:
    """Return a control beside the sentence that says what it does."""
    control.style, control.layout.width = LABEL, "26em"
    return ui.Box([control, widgets.Line(hint)], layout=ROW)
