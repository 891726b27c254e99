"""Recompute data/scores/ from a folder of images, and print the verdicts.

Usage: python -m replication.claims DATA [variance | directional]
"""

import sys
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd
import pooch

from replication import samples
from replication.claims import measure_directional, measure_variance, report
from texseg.app.samples import image_files

PAPERS = {"variance": "textures", "directional": "photographs"}  # and what each needs
FEWEST = 6  # plates, for mosaics of up to 6 textures; as many photographs
SCANNED = ("raffia", "grass", "water", "sand")  # the figures' materials of which scans exist
SUBFOLDERS = {
    "textures": {"textures", "brodatz"},
    "photographs": {"photographs", "bsds500", "portraits"},
    "materials": {"materials", "sipi"},
}


def sort_out(data: Path) -> dict[str, list[Path]]:
    """Sort the images by their subfolder or, without any, by whether they are grey."""
    found = image_files(data, recursive=True)
    files = {
        use: [file for file in found if names & set(file.relative_to(data).parts[:-1])]
        for use, names in SUBFOLDERS.items()
    }
    if not any(files.values()):
        for file in found:
            coloured = np.ptp(samples.photograph(file), axis=2).any()
            files["photographs" if coloured else "textures"].append(file)
    return files


def main(
    data: Path, papers: Collection[str] = PAPERS, output: Path = report.SCORES, quick: bool = False
) -> None:
    """Save the scores of `papers` in `output`, and keep all that was not recomputed.

    They are saved at the end, so a stopped run changes nothing. A `quick` run is for tests.
    """
    if not data.is_dir():
        sys.exit(f"DATA={data} is no folder. `make data` fetches the images.")
    files = sort_out(data)
    used = {PAPERS[paper]: files[PAPERS[paper]] for paper in papers}
    for use, group in used.items():
        if len(group) < FEWEST:
            sys.exit(f"{data} has {len(group)} {use}; put at least {FEWEST} in {data / use}.")
    tables: dict[str, pd.DataFrame] = {}
    if "variance" in papers:
        tables |= measure_variance.plate_tables(files["textures"], quick)
        scans = {word: f for word in SCANNED for f in files["materials"] if word in f.stem.lower()}
        if len(scans) == len(SCANNED):
            tables["materials"] = pd.DataFrame(measure_variance.material_rows(scans))
            used["materials"] = list(scans.values())
        else:
            print(f"materials.csv is not recomputed: it needs scans of {', '.join(SCANNED)}.")
    if "directional" in papers:
        rows = measure_directional.photograph_rows(files["photographs"], quick)
        tables["photographs"] = pd.DataFrame(rows)
    listing = pd.DataFrame(
        {"use": use, "file": file.relative_to(data).as_posix(), "sha256": pooch.file_hash(file)}
        for use, group in used.items()
        for file in group
    )
    if (output / "files.csv").exists():
        before = pd.read_csv(output / "files.csv")
        listing = pd.concat([before[~before.use.isin(used)], listing])
    tables["files"] = listing.sort_values(["use", "file"])
    output.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        table.to_csv(output / f"{name}.csv", index=False, float_format="%.5g")


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(PAPERS):
        sys.exit(__doc__)
    main(Path(sys.argv[1]).expanduser(), sys.argv[2:] or PAPERS)
    print(report.verdict_table(report.judge(report.read())))
