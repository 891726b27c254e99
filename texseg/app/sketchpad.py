"""The widget of scribbles.ipynb: draw on a picture, and see the regions follow."""

import io
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import anywidget
import ipywidgets as ui
import numpy as np
import traitlets
from PIL import Image

import texseg
from texseg._core.image import as_plane
from texseg.app import batch, pictures, samples, saving, scribble_files, widgets
from texseg.app.choosing import MISHAPS, Chooser, Saver
from texseg.app.results import Result, Source, as_source
from texseg.app.scribble_files import encode

DRAFTS = Path(".ipynb_checkpoints/texseg")  # keeps scribbles from each change until they are saved


class Canvas(anywidget.AnyWidget):
    """The tools and the picture. sketchpad.js sends whole strokes, and asks for what is in view."""

    _esm = (Path(__file__).parent / "sketchpad.js").read_text("utf-8")
    _css = (Path(__file__).parent / "sketchpad.css").read_text("utf-8")
    ground = traitlets.Bytes().tag(sync=True)  # the reduced picture, shown until a view arrives
    state: Any = traitlets.Dict().tag(sync=True)


class Sheet(NamedTuple):
    """A picture with its scribbles as PNGs, which take little room in the history."""

    source: Source
    key: str  # names the picture by its content, to the browser and among the drafts
    scribbles: bytes
    saved: bytes  # the scribbles as they were last loaded or saved


class Sketchpad(ui.VBox):
    """Draw classes on a picture: a path, a sample's name or an image.

    `scribbles` is a path or an integer image to go on from. Save writes under `output`, with
    `value_range` as black and white for the table and the SVG. `marks` holds the scribbles.
    """

    def __init__(
        self,
        picture: Any = "coffee",
        scribbles: Any = None,
        output: str | Path = "output",
        value_range: Any = None,
    ) -> None:
        self.value_range, self.drafts, self.version = value_range, DRAFTS.absolute(), 0
        self.history: list[Sheet] = []
        self.notice = widgets.Notice(layout={"height": "3em", "overflow": "auto"})
        self.canvas, self.caption = Canvas(), widgets.Line()
        self.canvas.on_msg(self.receive)
        self.chooser = Chooser("picture", self.load, self.notice.say, samples.PHOTOGRAPHS)
        self.importer = Chooser("scribbles", self.load_marks, self.notice.say)
        self.saver = Saver(str(output), "Write the scribbles, and the regions if there are any")
        source = as_source(picture)
        if isinstance(scribbles, str | Path):
            (scribbles,), _ = scribble_files.read([scribbles], [source.image])
        self.start(source, scribbles)
        parts = [self.chooser, self.importer, self.notice, self.canvas, self.caption, self.saver]
        super().__init__(parts)

    def __repr__(self) -> str:
        return "Run this notebook (`make lab`) to use the widget."

    def start(self, source: Source, marks: np.ndarray | None = None) -> None:
        """Show a picture, with its unsaved scribbles, and name the other pictures with some."""
        shape = source.height, source.width
        marks = np.zeros(shape) if marks is None else as_plane("scribbles", marks, shape)
        key, png = f"{source.name[:50]}.{zlib.crc32(source.rgba.data):08x}", encode(marks)
        self.show(Sheet(source, key, png, png))
        others = sorted(set(self.drafts.glob("*.png")) - {self.draft})
        names = ", ".join(Path(file.stem).stem for file in others)
        news = [f"Strokes on {names} are not saved; load the picture to get them."] * bool(others)
        if self.draft.exists():
            self.change(np.array(Image.open(self.draft)))
            news.insert(0, "Your unsaved strokes are back; Undo drops them.")
        self.notice.say(" ".join(news))
        self.update()

    def show(self, sheet: Sheet) -> None:
        """Make a sheet the present one. Its regions are found when they are next needed."""
        self.sheet, self.source, self.is_stale = sheet, sheet.source, True
        self.marks = np.array(Image.open(io.BytesIO(sheet.scribbles)), np.uint16)
        self.draft = self.drafts / f"{sheet.key}.png"
        self.notice.say("")
        self.saver.offer(self.save if self.marks.any() else None)

    def load(self, file: str | Path) -> None:
        """Switch to another picture."""
        source = Source(file)
        self.history.append(self.sheet)
        self.start(source)

    def load_marks(self, file: str | Path) -> None:
        """Replace the scribbles with those of a file."""
        (marks,), _ = scribble_files.read([file], [self.source.image])
        self.change(marks, saved=encode(marks))
        self.update()

    def change(self, marks: np.ndarray, **more: Any) -> None:
        """Take a step that Undo can take back."""
        sheet = self.sheet._replace(scribbles=encode(marks), **more)
        if sheet != self.sheet:
            self.history.append(self.sheet)
        self.show(sheet)
        self.keep_draft()

    def keep_draft(self) -> None:
        """Keep unsaved scribbles on disk, where they outlast the kernel."""
        if self.sheet.scribbles != self.sheet.saved and self.marks.any():
            with saving.draft(self.drafts, "new.png") as file:
                file.write_bytes(self.sheet.scribbles)
                file.replace(self.draft)
        elif self.draft.exists():
            self.draft.unlink()

    def receive(self, _canvas: Canvas, message: dict[str, Any], _buffers: object = None) -> None:
        """Do what the browser asks. Only a request for a view starts the work on the regions."""
        view = []
        try:
            if message["picture"] != self.sheet.key:  # it was meant for the picture before
                self.update()
            elif message["do"] == "view":
                view = [widgets.png_bytes(self.view(**message["view"]))]
            elif message["do"] == "draw":
                covered = stroke(np.array(message["points"]), message["width"], self.marks.shape)
                self.change(np.where(covered, np.uint16(message["pen"]), self.marks))
            elif message["do"] == "clear":
                self.change(np.zeros_like(self.marks))
            elif message["do"] == "undo" and self.history:
                self.show(self.history.pop())
                self.keep_draft()
        except MISHAPS as error:
            self.notice.say(batch.reason(error))
        if message["do"] == "view":
            self.canvas.send({"id": message["id"], "version": self.version}, view)

    def view(self, box: list[int], size: list[int], regions: bool, scribbles: bool) -> np.ndarray:
        """Return a part of the picture at its size on screen, with the regions up to date."""
        self.update()
        left, top, right, bottom = box
        part = np.s_[top:bottom, left:right]
        shown = np.array(
            Image.fromarray(self.source.rgba[part]).resize((size[0], size[1]), Image.Resampling.BOX)
        )
        if regions and self.result:
            shown = pictures.tinted(shown, self.result.labels[part], pictures.CLASSES)
        return pictures.scribbled(shown, self.marks[part]) if scribbles else shown

    def update(self) -> None:
        """Find the regions, unless nothing has changed."""
        if self.is_stale:
            self.segment()

    def segment(self) -> None:
        """Find the regions, if the scribbles allow any, and tell the browser."""
        source, classes = self.source, np.unique(self.marks[self.marks > 0]).tolist()
        self.result: Result | None = None
        self.is_stale, self.version = False, self.version + 1
        try:
            if len(classes) > 1:
                self.caption.say(f"Segmenting {source.title}…")
                labels = texseg.segment_textures(source.image, scribbles=self.marks)
                self.result = Result(source, labels, classes=True)
        except MISHAPS as error:
            self.notice.say(f"No regions. {batch.reason(error)}")
        prompt = f"{source.title}: draw on two classes or more, each with its own pen."
        self.caption.say(self.result.caption() if self.result else prompt)
        pens = sorted({*range(1, len(pictures.PENS) + 1), *classes})
        self.canvas.ground = widgets.png_bytes(source.view)
        self.canvas.state = {
            "picture": self.sheet.key,
            "size": [source.width, source.height],
            "pens": [[number, pictures.ink(number)] for number in pens],
            "can": {"undo": bool(self.history), "clear": bool(classes)},
            "version": self.version,
        }

    def save(self, output: str) -> str:
        """Save the scribbles and the regions; say where, and how to use them on a folder."""
        self.update()
        source, stem = self.source, Path(self.source.name).stem
        file = saving.save_bytes(self.sheet.scribbles, output, f"{stem}_scribbles.png")
        folder = self.result and saving.save(self.result, output, self.value_range)
        example = source.file
        if not (example and example.exists()):  # an upload, a sample or an array
            with saving.draft(output, f"{stem}_example.tif") as copy:
                saving.write_tiff(copy, source.image, {})
                example = saving.publish(copy)
        self.sheet = self.sheet._replace(saved=self.sheet.scribbles)
        self.keep_draft()
        regions = f", and the regions in {folder}" if folder else ""
        lines = f"example = {str(example)!r}\nscribbles = {str(file)!r}"
        return f"the scribbles{regions}. To label a folder, paste into your_image:\n{lines}"


def stroke(points: np.ndarray, width: int, shape: tuple[int, ...]) -> np.ndarray:
    """Return the pixels that a round pen covers on its way through some points, (x, y) each."""
    sheet, offsets = Image.new("1", (shape[1], shape[0])), np.indices((width, width))
    tip = Image.fromarray(np.hypot(*(offsets - (width - 1) / 2)) <= width / 2)
    way = np.cumsum(np.hypot(*np.diff(points, axis=0, prepend=points[:1]).T))
    stops = np.linspace(0, way[-1], int(way[-1] / max(width / 16, 0.7)) + 2)
    xs, ys = (np.floor(np.interp(stops, way, axis) - (width - 1) / 2) for axis in points.T)
    for x, y in zip(xs, ys, strict=True):
        sheet.paste(1, (int(x), int(y)), tip)
    return np.asarray(sheet)
