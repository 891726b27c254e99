"""Recompute data/scores/ from a folder of images, and print the verdicts.

Usage: python -m replication.claims DATA [variance | directional]
"""

import hashlib
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from replication import samples
from replication.claims import measure_directional, measure_variance, report
from replication.claims.findings import SCORES
from texseg.app.samples import image_files

PAPERS = ("variance", "directional")
FEWEST = 6  # plates, for mosaics of up to 6 textures; as many photographs
DIGITISED_MOSAICS, CROPPED_MOSAICS, TIMED_MOSAICS = 800, 360, 10
SUBFOLDERS = (
    {"textures", "brodatz"},
    {"photographs", "bsds500", "portraits"},
    {"materials", "sipi", "colour"},
)


class Files(NamedTuple):
    """The images of a data folder, by their use."""

    plates: list[Path]
    photographs: list[Path]
    materials: list[Path]


def sort_out(data: Path) -> Files:
    """Sort the images by their subfolder or, without one, by whether they are grey."""
    files = image_files(data, recursive=True)
    plates, photographs, materials = (
        [file for file in files if names & set(file.relative_to(data).parts[:-1])]
        for names in SUBFOLDERS
    )
    if not plates and not photographs:
        for file in files:
            coloured = np.ptp(samples.photograph(file), axis=2).any()
            (photographs if coloured else plates).append(file)
    if min(len(plates), len(photographs)) < FEWEST:
        sys.exit(
            f"{data} has {len(plates)} textures and {len(photographs)} photographs; "
            f"put at least {FEWEST} of each in its subfolders textures/ and photographs/."
        )
    return Files(plates, photographs, materials or plates)


def stand_ins() -> Files:
    """Return the swatches, in place of every kind of image."""
    swatches = [samples.DATA / f"{name}.png" for name in samples.SWATCHES]
    return Files(swatches, swatches[:2], swatches)


def variance_tables(files: Files, quick: bool) -> dict[str, pd.DataFrame]:
    plates, materials = (
        {file.name: samples.texture(file) for file in group}
        for group in (files.plates, files.materials)
    )
    textures = pd.DataFrame(measure_variance.plate_rows(plates))
    textures["used"] = textures.unevenness.rank(method="first") <= max(len(plates) // 2, FEWEST)
    even = {name: plates[name] for name in textures.file[textures.used]}
    rows = {
        "digitised": measure_variance.digitised_rows(even, 8 if quick else DIGITISED_MOSAICS),
        "mosaics": measure_variance.mosaic_rows(even, 6 if quick else CROPPED_MOSAICS),
        "timings": measure_variance.timing_rows(even, 1 if quick else TIMED_MOSAICS),
    }
    return {
        "textures": textures,
        "materials": measure_variance.material_table(materials),
        **{name: pd.DataFrame(part) for name, part in rows.items()},
    }


def checksums(files: Files, data: Path) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "file": file.relative_to(data).as_posix(),
            "sha256": hashlib.sha256(file.read_bytes()).hexdigest(),
        }
        for file in sorted(set().union(*files))
    )


def main(
    data: Path | None, quick: bool = False, papers: Sequence[str] = PAPERS, output: Path = SCORES
) -> dict[str, pd.DataFrame]:
    """Measure the claims of `papers` on the images in `data`, and return the tables of scores.

    They are saved in `output` at the end, so a stopped run keeps the old ones. A `quick` run
    takes a few small images, needs no `data`, and saves nothing.
    """
    if data is None and quick:
        data, files = samples.DATA, stand_ins()
    elif data is not None and data.is_dir():
        files = sort_out(data)
    else:
        sys.exit(f"DATA={data or ''} is no folder. docs/replication.md says how to get the images.")
    tables = {"files": checksums(files, data)}
    if "variance" in papers:
        tables |= variance_tables(files, quick)
    if "directional" in papers:
        rows = measure_directional.photograph_rows(files.photographs, quick)
        tables["photographs"] = pd.DataFrame(rows)
    if not quick:
        output.mkdir(parents=True, exist_ok=True)
        for name, table in tables.items():
            table.to_csv(output / f"{name}.csv", index=False, float_format="%.5g")
    return tables


if __name__ == "__main__":
    folder, *chosen = sys.argv[1:] or [""]
    if not set(chosen) <= set(PAPERS):
        sys.exit(__doc__)
    main(Path(folder).expanduser() if folder else None, papers=chosen or PAPERS)
    print(report.verdict_table(report.Scores.read().claims()))
