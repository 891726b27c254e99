"""Segment a folder of files, and say truly how it went."""

import inspect
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from tqdm.auto import tqdm

import texseg
from texseg.app import parameters, samples, saving, scribble_files
from texseg.app.results import Result, Source
from texseg.io import ENDINGS

METHODS: dict[str, Callable[..., np.ndarray]] = {
    "strokes": texseg.segment_strokes,
    "textures": texseg.segment_textures,
    "directional": texseg.papers.directional_kmeans,
    "variance": texseg.papers.variance_kmeans,
    "gmrf": texseg.papers.gmrf_kmeans,
}
TAUGHT = "taught"  # the method of a recipe that has learnt from examples


@dataclass(frozen=True)
class Recipe:
    """A method and its options, or a model that examples have taught."""

    method: str = "strokes"
    options: dict[str, Any] = field(default_factory=dict)
    model: Any = None

    def apply(self, source: Source) -> Result:
        """Segment a source at its full size."""
        if self.method == TAUGHT:
            return Result(source, self.model.predict(source.image), classes=True)
        return Result(source, METHODS[self.method](source.image, **self.options))


@dataclass
class Report:
    """What a run did. It keeps the first result, to show."""

    first: Result | None = None
    failures: dict[str, str] = field(default_factory=dict)  # reasons, by the file's name

    def check(self) -> None:
        """Raise an error if any file failed, so that papermill exits with a status of 1."""
        if self.failures:
            reasons = "".join(f"\nNot saved: {name}. {why}" for name, why in self.failures.items())
            raise RuntimeError(f"{len(self.failures)} of the files failed.{reasons}")


def defaults(method: str) -> dict[str, Any]:
    """Return a method's options, with their default values."""
    if method not in METHODS:
        raise ValueError(f"method={method!r} is not possible; give one of {list(METHODS)}.")
    _image, *options = inspect.signature(METHODS[method]).parameters.values()
    return {option.name: option.default for option in options}


def recipe(
    method: str | None = None, example: object = None, scribbles: object = None, **options: Any
) -> Recipe:
    """Check the notebook's parameters, of which None are not set, and learn from any examples."""
    examples, marked = (
        parameters.paths("example", example),
        parameters.paths("scribbles", scribbles),
    )
    method = method or ("textures" if examples or marked else "strokes")
    given = {name: value for name, value in options.items() if value is not None}
    if foreign := sorted(given.keys() - defaults(method).keys()):
        raise ValueError(f"method={method!r} does not take {foreign}; leave them at None.")
    if method == "gmrf" and "n_textures" not in given:
        raise ValueError("method='gmrf' cannot find the number of textures; set n_textures.")
    if not examples and not marked:
        return Recipe(method, given)
    if method != "textures":
        raise ValueError(f"method={method!r} learns nothing from an example; leave it at None.")
    if "scale" in given:
        raise ValueError("An example sets the scale; leave `scale` at None.")
    return Recipe(TAUGHT, model=taught_model(examples, marked, given))


def taught_model(examples: list[str], scribbles: list[str], options: dict[str, Any]) -> Any:
    """Fit a model to example images, with their scribbles or a number of textures."""
    if len(examples) != len(scribbles) and (scribbles or "n_textures" not in options):
        raise ValueError(
            f"There are {len(examples)} example images and {len(scribbles)} files of scribbles; "
            "give `example` and `scribbles` in pairs, or `example` with `n_textures`."
        )
    images = [samples.picture(example) for example in examples]
    if not scribbles:
        return texseg.fit_textures(images, **options)
    marks, colours = scribble_files.read(scribbles, images)
    for number, colour in sorted(colours.items()):
        print(f"Class {number} is painted in {colour}.")
    return texseg.fit_textures(images, marks, **options)


def sources(source: object, scribbles: object = None) -> list[str | Path]:
    """Return the images of a folder, other than the scribbles, or else the one name or path."""
    path = parameters.path("source", source)
    folder = Path(path).expanduser()
    if not path or not folder.is_dir():
        return [path]
    images = samples.image_files(folder)
    marked = {
        Path(file).expanduser().resolve() for file in parameters.paths("scribbles", scribbles)
    }
    files = [file for file in images if file.resolve() not in marked]
    for other in sorted(set(folder.iterdir()).difference(files)):
        if other.name[0] != ".":
            kind = "a folder" if other.is_dir() else "no image ending"
            print(f"Skipped {other.name}: {'the scribbles' if other in images else kind}")
    if not files:
        endings = ", ".join(sorted(ENDINGS))
        raise ValueError(f"{folder.absolute()} holds no image file that ends in one of {endings}.")
    return sorted(files, key=counting_order)


def counting_order(file: str | Path) -> list[str | int]:
    """Return a key that sorts frame2 before frame10."""
    parts = re.split(r"(\d+)", Path(file).name)
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def run(
    files: Sequence[str | Path], output: object, recipe: Recipe, value_range: Any = None
) -> Report:
    """Segment and save each file, whatever becomes of the others; without `output`, the first."""
    folder = parameters.path("output", output)
    if not folder:
        print("Nothing is saved, as no output folder is set.")
        return Report(recipe.apply(Source(files[0])))
    saving.check_writable(folder)
    report, rows = Report(), []
    for number, file in enumerate(tqdm(files, unit="file", file=sys.stdout), start=1):
        row = saving.Row(Path(file).name)
        try:
            result = recipe.apply(Source(file))
            saved = save(result, folder, value_range)
        except Exception as error:
            report.failures[row.file] = reason(error)
            print(f"[{number}/{len(files)}] {row.file}: FAILED. {reason(error)}", flush=True)
        else:
            report.first = report.first or result
            row = saving.Row(row.file, saved.name, result.shares() if result.classes else {})
            print(f"[{number}/{len(files)}] {result.caption()}, in {saved}", flush=True)
        rows.append(row)
    print(f"{len(files) - len(report.failures)} of {len(files)} saved.")
    if recipe.method == TAUGHT and report.first:
        print(f"Each class's share of each file is in {saving.save_summary(rows, folder)}")
    return report


def save(result: Result, output: str | Path, value_range: Any = None) -> Path:
    """Write a result into a new folder under `output`, and return that."""
    source = result.source
    return saving.save(source.image, result.labels, output, source.name, source.place, value_range)


def reason(error: BaseException) -> str:
    """Return what to tell the user of an error."""
    if isinstance(error, KeyboardInterrupt):
        return "It was interrupted."
    if isinstance(error, MemoryError):
        return "There is not enough memory."
    return str(error) if isinstance(error, ValueError | OSError) else repr(error)
