"""What a batch did: its summary, its contact sheets, and the files that need a look."""

import math
import textwrap
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from IPython.display import Image, display
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import MaxNLocator

import texseg
from texseg.app import pictures, plots, saving
from texseg.app.results import Result
from texseg.models import NOVEL

COLUMNS, SHEET = 5, 30  # pictures in a row, and on a sheet
THUMBNAIL = 400  # pixels
SHEETS_SHOWN = 8  # in a notebook
Row = dict[str, Any]  # a frame's cells in the summary, and its `title`


@dataclass
class Report:
    """What a run did. It keeps the first result, to show."""

    recipe: Any
    first: Result | None = None
    rows: list[Row] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)  # reasons, by the file's name
    summary: Path | None = None
    sheets: list[Path] = field(default_factory=list)

    def row(self, result: Result) -> Row:
        """Return what the summary says of a result."""
        source, header = result.source, result.source.header
        row: Row = {"title": source.title, "frame": source.frame, "segments": len(result.areas)}
        row["unit"] = saving.inert(f"{header.unit}^2") if header.unit else "px"
        for number in self.recipe.classes:
            pixels = result.areas.get(number, 0)
            row[f"share_{number}"] = round(pixels / (sum(result.areas.values()) or 1), 6)
            row[f"area_{number}"] = f"{pixels * header.area:.10g}"
        return row if result.novelty is None else row | {"novelty": round(result.novelty, 3)}

    def add(self, rows: list[Row], output: str) -> None:
        """Write a file's rows at once, so that a run that is stopped has them too."""
        shares, areas = ([f"{x}_{n}" for n in self.recipe.classes] for x in ("share", "area"))
        measures = [*shares, "frame", "novelty", *areas, "unit"] if areas else ["frame", "segments"]
        columns = ["file", "folder", *measures, "error"]
        self.summary = self.summary or saving.save_bytes(b"", output, "summary.csv")
        saving.append_csv(self.summary, columns, ([row.get(c) for c in columns] for row in rows))
        self.rows += rows

    def finish(self, count: int) -> None:
        """Write the contact sheets beside the summary, and say how `count` files went."""
        if self.summary is None:
            return
        output = self.summary.parent
        run = self.summary.stem.removeprefix("summary").replace("-", "-run")
        for start in range(0, len(self.rows), SHEET):
            sheet = f"-{start // SHEET + 1}" if len(self.rows) > SHEET else ""
            with saving.draft(output, f"overview{run}{sheet}.png") as file:
                self.sheet(start, output).savefig(file, dpi=150)
                self.sheets.append(saving.publish(file))
        saved = {row["folder"] for row in self.rows if "folder" in row}
        names = ", ".join(file.name for file in [self.summary, *self.sheets])
        print(f"{len(saved)} of {count} saved in {output}. See {names}.")
        if novel := [f"{r['title']} ({r['novelty']:.1f})" for r in self.rows if is_novel(r)]:
            print(f"Unlike the examples (novelty over {NOVEL}), so check: {'; '.join(novel)}")

    def sheet(self, start: int, output: Path) -> Figure:
        """Draw one contact sheet. The first has the plot of the shares above it."""
        rows, has_plot = self.rows[start : start + SHEET], bool(self.recipe.classes) and not start
        count = math.ceil(len(rows) / COLUMNS)
        aspect = self.first.source.height / self.first.source.width if self.first else 1
        heights = [2.4] * has_plot + [count * (min(aspect, 1.5) * plots.WIDTH / COLUMNS + 0.4)]
        figure = Figure((plots.WIDTH, sum(heights)), layout="constrained")
        parts = figure.subfigures(len(heights), height_ratios=heights, squeeze=False).ravel()
        if has_plot:
            self.plot_shares(parts[0])
        for place, row in enumerate(rows, start=1):
            axes = parts[-1].add_subplot(count, COLUMNS, place)
            axes.set_axis_off()
            if is_saved := "folder" in row:
                overlay = output / row["folder"] / f"{saving.numbered('overlay', row['frame'])}.png"
                axes.imshow(pictures.reduced(texseg.read_image(overlay), THUMBNAIL))
            name = row["title"].encode(errors="backslashreplace").decode()
            note = f"novelty {row.get('novelty', 0):.1f}" if is_saved else "not saved"
            is_odd = is_novel(row) or not is_saved
            lines = textwrap.wrap(f"{start + place}. {name}", 30) + [note] * is_odd
            axes.set_title("\n".join(lines), size=8, c="r" if is_odd else "k", parse_math=False)
        return figure

    def plot_shares(self, figure: SubFigure) -> None:
        """Plot each class's share along the series, on grey where a picture is novel."""
        axes, places = figure.subplots(), range(1, len(self.rows) + 1)
        for number in self.recipe.classes:
            shares = [100 * row.get(f"share_{number}", math.nan) for row in self.rows]
            axes.plot(places, shares, ".-", c=pictures.ink(number), label=f"class {number}")
        novel = [place for place in places if is_novel(self.rows[place - 1])]
        axes.bar(novel, 100, 1, color="0.88", label=f"novelty over {NOVEL}" if novel else None)
        axes.set(xlabel="row of the summary", ylabel="share, %", ylim=(-3, 103))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)

    def show(self) -> None:
        """In a notebook, show the contact sheets and the first result."""
        for sheet in self.sheets[:SHEETS_SHOWN]:
            display(Image(sheet.read_bytes()))
        if others := self.sheets[SHEETS_SHOWN:]:
            print(f"{len(others)} more sheets are in {others[0].parent}.")
        if self.first:
            print(self.first.caption())
            plots.show_panels(self.first.panels())

    def check(self) -> None:
        """Raise an error if any file failed, so that papermill exits with a status of 1."""
        if self.failures:
            reasons = "".join(f"\nNot saved: {name}. {why}" for name, why in self.failures.items())
            raise ValueError(f"{len(self.failures)} of the files failed.{reasons}")


def is_novel(row: Row) -> bool:
    """Tell whether a row's picture is unlike the examples."""
    return row.get("novelty", 0) > NOVEL
