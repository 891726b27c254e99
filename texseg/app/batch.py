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
from texseg.app import parameters, pictures, samples, saving, scribble_files
from texseg.app.report import Report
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
    mask: np.ndarray | None = None

    @property
    def classes(self) -> list[int]:
        """Return the numbers that mean the same in every result."""
        return np.asarray(self.model.classes).tolist() if self.method == TAUGHT else []

    def apply(self, source: Source) -> Result:
        """Segment a source at its full size."""
        if self.method == TAUGHT:
            labels, novelty = self.model.predict(source.image, mask=self.mask, return_novelty=True)
            return Result(source, labels, True, novelty)
        masking = {} if self.mask is None else {"mask": self.mask}
        check_options(self.method, masking)
        return Result(source, METHODS[self.method](source.image, **self.options, **masking))


def run_batch(
    source: str | Path, output: str | Path | None = None, *, value_range: Any = None, **choices: Any
) -> Report:
    """Segment a file or a folder of them, and save the results with a summary and an overview.

    Parameters
    ----------
    source : path
        An image file, a TIFF of several frames, or a folder of such files.
    output : path, optional
        The folder for the results. Without it, only the first image is segmented.
    value_range : (black, white), optional
        For the table and the SVG.
    **choices
        `method`, and its options; or `example` and `scribbles`, a path or a list of paths each,
        to learn classes from. `mask` is the path of an image that is black where every file is to
        be left out. A choice of None is not set.

    Returns
    -------
    Report
        `show()` shows it in a notebook, and `check()` raises an error if any file failed.
    """
    marked = parameters.paths("scribbles", choices.get("scribbles"))
    aids = marked + parameters.paths("mask", choices.get("mask"))
    return run(sources(source, aids), output, recipe(**choices), value_range)


def defaults(method: str) -> dict[str, Any]:
    """Return a method's options, with their default values."""
    if method not in METHODS:
        raise ValueError(f"method={method!r} is not possible; give one of {list(METHODS)}.")
    _image, *options = inspect.signature(METHODS[method]).parameters.values()
    return {option.name: option.default for option in options}


def check_options(method: str, options: dict[str, Any]) -> None:
    """Refuse options that a method does not have."""
    if foreign := sorted(options.keys() - defaults(method).keys()):
        raise ValueError(f"method={method!r} does not take {foreign}; leave them at None.")


def recipe(
    method: str | None = None,
    example: object = None,
    scribbles: object = None,
    mask: object = None,
    **options: Any,
) -> Recipe:
    """Check the choices, of which None are not set, and learn from any examples."""
    examples = parameters.paths("example", example)
    marked = parameters.paths("scribbles", scribbles)
    given = {name: value for name, value in options.items() if value is not None}
    if examples or marked:
        if method not in (None, "", "textures"):
            raise ValueError(f"method={method!r} learns nothing from an example; leave it at None.")
        if foreign := sorted(given.keys() - {"n_textures", "adapt"}):
            raise ValueError(f"An example sets the scale and the method; leave {foreign} at None.")
        plane = read_mask(mask)
        return Recipe(TAUGHT, {}, taught_model(examples, marked, plane, given), plane)
    check_options(method := method or "strokes", given | ({"mask": mask} if mask else {}))
    if method == "gmrf" and "n_textures" not in given:
        raise ValueError("method='gmrf' cannot find the number of textures; set n_textures.")
    return Recipe(method, given, None, read_mask(mask))


def read_mask(mask: object) -> np.ndarray | None:
    """Return where a file, if one is named, is neither black nor transparent."""
    if not (path := parameters.path("mask", mask)):
        return None
    pixels = np.atleast_3d(scribble_files.read_exact(samples.existing_file(path, ())))
    counts = np.asarray((pixels[..., :3] > 0).any(axis=2) & pixels[..., 3:].all(axis=2))
    if not counts.any():
        raise ValueError(f"The mask {path} leaves nothing: it is all black or transparent.")
    return counts


def taught_model(examples: list[str], scribbles: list[str], mask: Any, options: Any) -> Any:
    """Fit a model to example images, with their scribbles or a number of textures."""
    if len(examples) != len(scribbles) and (scribbles or "n_textures" not in options):
        raise ValueError(
            f"There are {len(examples)} example images and {len(scribbles)} files of scribbles; "
            "give `example` and `scribbles` in pairs, or `example` with `n_textures`."
        )
    images = [samples.picture(example) for example in examples]
    masks = [mask if np.shape(mask) == image.shape[:2] else None for image in images]
    if not scribbles:
        return texseg.fit_textures(images, mask=masks, **options)
    marks, painted = scribble_files.read(scribbles, images)
    numbers, counts = np.unique(np.concatenate([m[m > 0] for m in marks]), return_counts=True)
    for number, count in zip(numbers.tolist(), counts, strict=True):
        paint = f"painted in {painted[number]} and " if number in painted else ""
        name = dict(enumerate(pictures.PENS, 1)).get(number, "a darker colour")
        print(f"Class {number} has {count} marks, {paint}shown in {name} ({pictures.ink(number)}).")
    if len(numbers) == 1:
        raise ValueError(
            f"Only one class is marked in {', '.join(scribbles)}, where 0 is unmarked. Mark a "
            "second, or save a full mask of two classes in black and white."
        )
    return texseg.fit_textures(images, marks, mask=masks, **options)


def sources(source: object, aids: Sequence[str] = ()) -> list[str | Path]:
    """Return the images of a folder, other than the `aids`, or else the one name or path."""
    path = parameters.path("source", source)
    folder = Path(path).expanduser()
    if not path or not folder.is_dir():
        return [path if path in samples.SHIPPED else samples.existing_file(path)]
    images, others = samples.image_files(folder), {Path(f).expanduser().resolve() for f in aids}
    if any(folder.glob("summary*.csv")):  # an earlier run's output
        others |= {sheet.resolve() for sheet in folder.glob("overview*.png")}
    files = [file for file in images if file.resolve() not in others]
    for other in sorted(set(folder.iterdir()).difference(files)):
        if other.name[0] != ".":
            kind = "a folder" if other.is_dir() else "no image ending"
            aid = "scribbles, a mask or an overview"
            print(f"Skipped {other.name}: {aid if other in images else kind}")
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
    folder, report = parameters.path("output", output), Report(recipe)
    if not folder:
        print("Nothing is saved, as no output folder is set.")
        return Report(recipe, recipe.apply(Source(files[0])))
    with saving.draft(folder, "trial"):
        pass  # a folder in which nothing can be saved is refused before any work
    try:
        for number, file in enumerate(tqdm(files, unit="file", file=sys.stdout), start=1):
            run_file(file, folder, report, value_range, f"[{number}/{len(files)}]")
    finally:
        report.finish(len(files))
    return report


def run_file(file: str | Path, output: str, report: Report, value_range: Any, count: str) -> None:
    """Segment and save a file frame by frame. If it fails, the rows so far name no folder."""
    name, rows, first = Path(file).name, [], report.first
    try:
        with saving.draft(output, name.replace(".", "_")) as folder:
            for source in Source(file).frames():
                result = report.recipe.apply(source)
                saving.write_frame(folder, result, source.header, value_range)
                rows.append(report.row(result))
                first = first or result
                print(count, result.caption(), flush=True)
            saved, report.first = saving.publish(folder), first
        rows = [row | {"folder": saving.inert(saved.name)} for row in rows]
    except (Exception, KeyboardInterrupt) as error:
        report.failures[name] = reason(error)
        rows.append({"title": name, "error": saving.inert(reason(error))})
        print(f"{count} {name}: FAILED. {reason(error)}", flush=True)
        if isinstance(error, KeyboardInterrupt):
            raise
    finally:
        report.add([row | {"file": saving.inert(name)} for row in rows], output)


def reason(error: BaseException) -> str:
    """Return what to tell the user of an error."""
    if isinstance(error, KeyboardInterrupt):
        return "It was interrupted."
    if isinstance(error, MemoryError):
        return "There is not enough memory."
    return str(error) if isinstance(error, ValueError | OSError) else repr(error)
