"""The widget of your_image.ipynb: load a picture, try a method, save the results."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import ipywidgets as ui
import numpy as np

import texseg
from texseg.study import batch, samples, widgets
from texseg.study.pictures import outlined

SIDE = 512  # a preview has at most SIDE² pixels


class Picture:
    """A loaded image, with the small copies that previews use."""

    def __init__(self, source: str | Path) -> None:
        self.name, self.image = Path(source).name, samples.picture(source)
        self.reduced = samples.reduced(self.image, SIDE)
        top, left = (max(side - SIDE, 0) // 2 for side in self.image.shape[:2])
        middle = self.image[top : top + SIDE, left : left + SIDE]
        self.middle = self.image if self.reduced is self.image else middle

    def preview(self, method: str, options: Mapping[str, Any]) -> widgets.Drawing:
        """Segment a small copy. The published methods count in pixels, so they get a crop."""
        scales = method in ("strokes", "textures")
        part = self.reduced if scales else self.middle
        if part is not self.image and "n_segments" in options:  # the copy holds fewer
            options = {
                **options,
                "n_segments": min(options["n_segments"], part.shape[0] * part.shape[1] // 4),
            }
        labels = batch.METHODS[method](part, **options)
        caption = (
            f"{self.name}, {self.image.shape[1]} × {self.image.shape[0]}: {labels.max()} segments"
        )
        if part is not self.image:
            caption += (
                f" in {'a reduced copy' if scales else 'the middle'}. Saving works at full size."
            )
        painting = texseg.paint(part, labels)
        return {"Original": part, "Borders": outlined(part, labels), "Painting": painting}, caption


def first_preview(
    files: Sequence[str | Path], method: str, options: Mapping[str, Any]
) -> tuple[str | Path, widgets.Drawing]:
    """Return the first file that the method can segment, and its preview."""
    for file in files[:-1]:
        try:
            return file, Picture(file).preview(method, options)
        except (ValueError, OSError):
            continue
    return files[-1], Picture(files[-1]).preview(method, options)


class Workbench(widgets.Live):
    """Controls for every method, of which the chosen one's show."""

    def __init__(
        self, source: str | Path, method: str, options: Mapping[str, Any], output: str = "output"
    ) -> None:
        self.picture = Picture(source)
        most = max(self.picture.reduced.shape[0] * self.picture.reduced.shape[1] // 16, 1)
        counts = [10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000, 20_000, 50_000, 100_000]
        k = options.get("n_textures", "find")
        super().__init__(
            lambda method, **_: self.picture.preview(method, self.options()),
            method=ui.Dropdown(options=list(batch.METHODS), value=method),
            n_segments=widgets.steps(options.get("n_segments", min(1000, most)), counts),
            n_textures=ui.SelectionSlider(
                options=list(dict.fromkeys(["find", *range(1, 17), k])),
                value=k,
                continuous_update=False,
            ),
            k1=widgets.slider(
                options.get("k1", 6.0 if method == "directional" else 4.0), 0, 12, 0.5
            ),
            k2=widgets.slider(options.get("k2", 0.9), 0, 1, 0.05),
            max_deviation=widgets.slider(options.get("max_deviation", 20.0), 10, 60, 1.0),
            window=widgets.slider(options.get("window", 16), 4, 64),
            alpha=widgets.steps(options.get("alpha", 0.05), widgets.ALPHAS),
        )
        self.path = widgets.source(str(source), samples.PHOTOGRAPHS)
        self.path.description = "or a path"
        self.upload = ui.FileUpload(accept=",".join(sorted(samples.ENDINGS)))
        self.output, self.button = (
            ui.Text(output, description="folder"),
            ui.Button(description="Save"),
        )
        self.status = widgets.Line()
        self.path.observe(lambda change: self.load(change.new) if change.new else None, "value")
        self.upload.observe(self.take_upload, "value")
        self.button.on_click(self.save)
        saving = ui.HBox([self.output, self.button, self.status])
        self.children = [
            ui.HBox([self.upload, self.path]),
            self.knobs,
            self.panels,
            self.caption,
            saving,
        ]

    def options(self) -> dict[str, Any]:
        """Show the chosen method's controls, and return their values."""
        values = self.values()
        names = batch.option_names(values["method"])
        for name, control in self.controls.items():
            control.layout.display = None if name in ("method", *names) else "none"
        chosen = {name: values[name] for name in names if values.get(name, "find") != "find"}
        return batch.checked_options(values["method"], **chosen)

    def load(self, source: str | Path) -> None:
        """Switch to another picture, or say why not."""
        try:
            self.picture = Picture(source)
        except (ValueError, OSError) as error:
            self.caption.say(f"Not loaded: {error}")
        else:
            self.status.say("")
            self.redraw()

    def take_upload(self, _change: object) -> None:
        """Load the uploaded file."""
        for upload in self.upload.value:
            self.path.value = ""
            with tempfile.TemporaryDirectory() as folder:
                file = Path(folder) / Path(upload["name"]).name
                file.write_bytes(upload["content"])
                self.load(file)

    def save(self, _button: object = None) -> None:
        """Segment at full size, and save."""
        self.button.disabled = True
        self.status.say("Saving at full size…")
        image = self.picture.image
        try:
            labels: np.ndarray = batch.METHODS[self.values()["method"]](image, **self.options())
            folder = batch.save(image, labels, self.output.value, self.picture.name)
            self.status.say(f"Saved {labels.max()} segments in {folder.resolve()}")
        except (ValueError, OSError, MemoryError) as error:
            self.status.say(f"Not saved: {error}")
        finally:
            self.button.disabled = False
