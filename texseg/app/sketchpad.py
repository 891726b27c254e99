"""The widget of scribbles.ipynb: draw on a picture, and see the regions follow."""

from pathlib import Path

import ipywidgets as ui
import numpy as np
from ipycanvas import Canvas, hold_canvas
from PIL import Image, ImageDraw

import texseg
from texseg.app import batch, samples, saving, scribble_files, widgets
from texseg.app.choosing import LABEL, MISHAPS, ROW, WHOLE, Chooser, Saver
from texseg.app.results import VIEW_SIDE, Result, Source

ERASER = 0
Point = tuple[float, float]  # x and y on the canvas


class Sketchpad(ui.VBox):
    """A picture under a clear canvas, which takes the mouse and shows the stroke in progress.

    The scribbles are kept at the image's full size, and the picture is redrawn from them.
    """

    def __init__(self, source: Source, marks: np.ndarray | None, output: str = "output") -> None:
        self.points: list[Point] = []  # of the stroke in progress
        self.notice, self.caption = widgets.Notice(), widgets.Line()
        self.chooser = Chooser("picture", self.load, self.notice.say, samples.PHOTOGRAPHS)
        self.importer = Chooser("scribbles", self.load_marks, self.notice.say)
        self.saver = Saver(output, "Write the scribbles, and the regions if there are any")
        layer = {"grid_area": "1 / 1", "width": "100%", "height": "auto", "margin": "0"}
        self.picture, self.canvas = ui.Image(layout=layer), Canvas(layout=layer)
        self.stack = ui.GridBox([self.picture, self.canvas])
        self.canvas.on_mouse_down(self.press)
        self.canvas.on_mouse_move(self.drag)
        self.canvas.on_mouse_up(self.release)
        self.canvas.on_mouse_out(self.release)
        self.canvas.on_touch_start(lambda touches: self.press(*touches[0]))
        self.canvas.on_touch_move(lambda touches: self.drag(*touches[0]))
        self.canvas.on_touch_end(lambda _: self.release(*self.points[-1]) if self.points else None)
        tools = self.tools()
        self.history: list[tuple[Source, np.ndarray]] = []  # with `sparse` scribbles
        self.source, self.marks = (
            source,
            blank(source) if marks is None else marks.astype(np.uint16),
        )
        self.segment()
        above = [self.chooser, self.importer, self.notice, *tools]
        below = [self.caption, self.saver]  # their text would move the picture under the pen
        super().__init__([*above, self.stack, *below])

    def __repr__(self) -> str:
        return "Run this notebook (`make lab`) to use the widget."

    def tools(self) -> list[ui.Box]:
        """Make the rows of pens and buttons above the picture."""
        self.pen, self.pens = 1, ui.Box(layout=ROW)
        self.brush = ui.IntSlider(
            5, 1, 30, description="brush", tooltip="The pen's width on screen", style=LABEL
        )
        self.undo = ui.Button(description="Undo", tooltip="Take back a step", layout=WHOLE)
        self.clear = ui.Button(description="Clear", tooltip="Remove all scribbles", layout=WHOLE)
        self.tinted = ui.Checkbox(True, description="show regions", indent=False, layout=WHOLE)
        self.undo.on_click(self.go_back)
        self.clear.on_click(lambda _: self.change(self.source, blank(self.source)))
        self.tinted.observe(self.show, "value")
        return [self.pens, ui.Box([self.brush, self.undo, self.clear, self.tinted], layout=ROW)]

    def offer_pens(self) -> None:
        """Show a pen for each colour, and for any further class that the scribbles have."""
        numbers = sorted({*range(1, len(scribble_files.COLOURS) + 1), *self.classes, self.pen})
        numbers = [*(number for number in numbers if number != ERASER), ERASER]
        if numbers != [button.number for button in self.pens.children]:
            self.pens.children = [Pen(number) for number in numbers]
            for button in self.pens.children:
                button.on_click(self.take_pen)
        for button in self.pens.children:
            button.icon = "check" if button.number == self.pen else ""

    def take_pen(self, button: "Pen") -> None:
        """Draw the next strokes with this pen."""
        self.pen = button.number
        self.offer_pens()

    def press(self, x: float, y: float) -> None:
        """Start a stroke."""
        self.points = [(x, y)]
        self.canvas.stroke_style, self.canvas.line_width = ink(self.pen), self.brush.value
        self.canvas.line_cap = "round"
        self.drag(x, y)

    def drag(self, x: float, y: float) -> None:
        """Lengthen the stroke, if there is one."""
        if self.points:
            with hold_canvas():
                self.canvas.stroke_line(*self.points[-1], x, y)
            self.points.append((x, y))

    def release(self, x: float, y: float) -> None:
        """End the stroke, and add it to the scribbles."""
        if self.points:
            points, self.points = np.array([*self.points, (x, y)]), []
            scale = np.divide(self.marks.shape[::-1], (self.canvas.width, self.canvas.height))
            covered = stroke(points * scale, self.brush.value * scale.max(), self.marks.shape)
            self.change(self.source, np.where(covered, self.pen, self.marks))
            self.canvas.clear()

    def load(self, file: str | Path) -> None:
        """Switch to another picture, without scribbles."""
        source = Source(file)
        self.change(source, blank(source))

    def load_marks(self, file: str | Path) -> None:
        """Replace the scribbles with those of a file."""
        (marks,), _ = scribble_files.read([file], [self.source.image])
        self.change(self.source, marks)

    def change(self, source: Source, marks: np.ndarray) -> None:
        """Take a step that Undo can take back."""
        if source is not self.source or not np.array_equal(marks, self.marks):
            self.history.append((self.source, sparse(self.marks)))
            self.source, self.marks = source, marks.astype(np.uint16)
        self.segment()

    def go_back(self, _button: object = None) -> None:
        """Return to the picture and the scribbles before the last step."""
        if self.history:
            self.source, (places, numbers) = self.history.pop()
            self.marks = blank(self.source)
            self.marks.flat[places] = numbers
            self.segment()

    def segment(self) -> None:
        """Find the regions, if the scribbles allow it, and bring the screen up to date."""
        self.classes = np.unique(self.marks[self.marks > 0]).tolist()
        self.result: Result | None = None
        self.notice.say("")
        try:
            if len(self.classes) > 1:
                labels = texseg.segment_textures(self.source.image, scribbles=self.marks)
                self.result = Result(self.source, labels, classes=True)
        except MISHAPS as error:
            self.notice.say(f"No regions. {batch.reason(error)}")
        self.show()
        self.offer_pens()
        self.undo.disabled, self.clear.disabled = not self.history, not self.classes
        self.tinted.disabled = self.result is None
        self.saver.offer(self.save if self.classes else None)

    def show(self, _change: object = None) -> None:
        """Draw the scribbles over the regions, or over the bare picture."""
        source, result = self.source, self.result
        ground = result.regions() if result and self.tinted.value else source.view
        self.picture.value = widgets.png_bytes(source.with_scribbles(self.marks, ground))
        zoom = VIEW_SIDE / max(source.width, source.height)
        width, height = (max(round(side * zoom), 1) for side in (source.width, source.height))
        self.canvas.width, self.canvas.height = width, height
        self.stack.layout.grid_template_columns = f"minmax(0, {width}px)"
        prompt = f"{source.name}: draw on two classes or more, each with its own pen."
        self.caption.say(result.caption() if result else prompt)

    def save(self, output: str) -> str:
        """Save the scribbles, and the regions that are on screen; say where."""
        name = f"{Path(self.source.name).stem}_scribbles.png"
        file = saving.save_bytes(scribble_files.encode(self.marks), output, name)
        regions = f", and the regions in {batch.save(self.result, output)}" if self.result else ""
        return f"the scribbles as {file}{regions}"


class Pen(ui.Button):
    """A button in the colour of its class."""

    def __init__(self, number: int) -> None:
        self.number = number
        super().__init__(
            description=f"class {number}" if number != ERASER else "eraser",
            tooltip="Mark this class" if number != ERASER else "Rub scribbles out",
            layout={"width": "6.2em", "padding": "0", "border_bottom": f"6px solid {ink(number)}"},
        )


def ink(number: int) -> str:
    """Return a pen's colour, for the browser."""
    colour = scribble_files.coloured(np.array(number)).tobytes().hex()
    return f"#{colour}" if number != ERASER else "#bbbbbb"


def stroke(points: np.ndarray, width: float, shape: tuple[int, ...]) -> np.ndarray:
    """Return the pixels that a round pen covers on its way through some points, (x, y) each."""
    sheet = Image.new("1", (shape[1], shape[0]))
    pen, pixels, reach = ImageDraw.Draw(sheet), np.floor(points), max(width - 1, 0) / 2
    pen.line(pixels.ravel().tolist(), 1, max(round(width), 1))
    for x, y in pixels.tolist():
        pen.ellipse((x - reach, y - reach, x + reach, y + reach), 1)
    return np.asarray(sheet)


def blank(source: Source) -> np.ndarray:
    """Return scribbles that mark nothing."""
    return np.zeros((source.height, source.width), np.uint16)


def sparse(marks: np.ndarray) -> np.ndarray:
    """Return the places and the numbers of the marked pixels, which take little room."""
    places = np.flatnonzero(marks)
    return np.array([places, marks.flat[places]])
