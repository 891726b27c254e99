"""Controls that the workbench and the sketchpad share: choosing a file, and saving."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import ipywidgets as ui

from texseg.app import batch, widgets
from texseg.io import ENDINGS

ROW = {"flex_flow": "row wrap", "align_items": "center"}
WHOLE = {"flex": "0 0 auto", "width": "auto"}  # a button that a narrow window cannot squeeze
LABEL = {"description_width": "7.5em"}
MISHAPS = (Exception, KeyboardInterrupt)  # Jupyter would show none of a widget's errors


class Chooser(ui.Box):
    """An upload button and a box for a path. Each choice goes to `load`, and a fault to `fail`."""

    def __init__(
        self,
        what: str,
        load: Callable[[str | Path], None],
        fail: Callable[[str], None],
        names: Sequence[str] = (),
    ) -> None:
        self.load, self.fail = load, fail
        hint = f"a path{', or a name such as ' + names[0] if names else ''}; then Enter"
        self.path = widgets.source("", names, description=what, placeholder=hint, style=LABEL)
        self.path.layout.width = "32em"
        self.upload = ui.FileUpload(
            description=f"Upload {what}",
            tooltip=f"Choose the {what} on your computer",
            accept=",".join(sorted(ENDINGS)),
            layout=WHOLE,
        )
        self.path.observe(self.take_path, "value")
        self.upload.observe(self.take_upload, "value")
        super().__init__([self.path, self.upload], layout=ROW)

    def take_path(self, _change: object) -> None:
        """Load the typed path. The box is emptied, so that the same path can be entered again."""
        typed = self.path.value.strip().strip('"')  # file managers copy paths in quotes
        if typed:
            self.path.value = ""
            try:
                self.load(typed)
            except MISHAPS as error:
                self.fail(f"Not loaded: {batch.reason(error)}")

    def take_upload(self, _change: object) -> None:
        """Load the uploaded file. It is forgotten, so that the same file can be chosen again."""
        for upload in self.upload.value:
            self.upload.value = ()
            with tempfile.TemporaryDirectory() as folder:
                file = Path(folder) / Path(upload["name"]).name
                try:
                    file.write_bytes(upload["content"])
                    self.load(file)
                except MISHAPS as error:
                    self.fail(f"Not loaded: {batch.reason(error).replace(str(file), file.name)}")


class Saver(ui.Box):
    """A folder and a Save button, which works once for each result and folder."""

    def __init__(self, output: str, hint: str) -> None:
        self.write: Callable[[str], str] | None = None
        self.folder = ui.Text(
            output,
            description="folder",
            tooltip=f"Where to save. A relative path starts from {Path.cwd()}",
            style=LABEL,
        )
        self.button = ui.Button(
            description="Save", tooltip=hint, button_style="primary", layout={"flex": "0 0 auto"}
        )
        self.status = widgets.Line(layout={"flex": "1 1 40em"})
        self.folder.observe(lambda _: self.offer(self.write), "value")
        self.button.on_click(self.save)
        super().__init__([self.folder, self.button, self.status], layout=ROW)

    def offer(self, write: Callable[[str], str] | None) -> None:
        """Set what the button does: `write` takes the folder, and says what it saved."""
        self.write = write
        obstacle = "" if self.folder.value.strip() else "Name a folder."
        self.status.say(obstacle if write else "Nothing to save.")
        self.button.disabled = bool(self.status.value)

    def save(self, _button: object = None) -> None:
        """Save, unless this click was already on its way when the button was disabled."""
        if self.button.disabled or self.write is None:
            return
        try:
            self.button.disabled = True
            self.status.say("Saving…")
            self.status.say(f"Saved {self.write(self.folder.value.strip())}")
        except MISHAPS as error:
            self.status.say(f"Not saved. {batch.reason(error)}")
            self.button.disabled = False
