"""Usage: python -m benchmarks.claims DATA"""

import hashlib
import sys
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import pandas as pd

import texseg
from benchmarks.claims import directional, variance
from benchmarks.papers import timed_speed_ups
from texseg._core.image import colour_and_validity
from texseg.study.claims.findings import SCORES
from texseg.study.samples import image_files

TEXTURE_FOLDERS = {"textures", "brodatz"}
PHOTOGRAPH_FOLDERS = {"photographs", "bsds500", "portraits"}
MATERIAL_FOLDERS = {"materials", "sipi", "colour"}


def sort_out(data: Path) -> tuple[list[Path], list[Path], list[Path]]:
    """Return textures, photographs and named materials: by subfolder, or else by colour."""
    files = image_files(data, recursive=True)
    textures, photographs, materials = (
        [file for file in files if folders & set(file.relative_to(data).parts[:-1])]
        for folders in (TEXTURE_FOLDERS, PHOTOGRAPH_FOLDERS, MATERIAL_FOLDERS)
    )
    if not textures and not photographs:
        for file in files:
            grey = colour_and_validity(texseg.read_image(file))[0].shape[2] == 1
            (textures if grey else photographs).append(file)
    return textures, photographs, materials or textures


def table(name: str, rows: Iterable[dict[str, object]]) -> pd.DataFrame:
    """Collect rows, and show progress."""
    collected = []
    for row in rows:
        collected.append(row)
        print(f"\r{name}: {len(collected)} rows", end="", flush=True)
    print()
    return pd.DataFrame(collected)


def main(folder: str) -> None:
    data = Path(folder)
    if not folder or not data.is_dir():
        sys.exit(f"DATA={folder!r} is no folder. docs/replication.md says how to get the images.")
    textures, photographs, materials = sort_out(data)
    if len(textures) < 6 or len(photographs) < 6:
        sys.exit(
            f"{data} has {len(textures)} textures and {len(photographs)} photographs; "
            "put at least 6 of each in its subfolders textures/ and photographs/."
        )
    plates = table("textures", map(variance.texture_row, textures))
    plates["used"] = plates.unevenness.rank(method="first") <= max(len(plates) // 2, 6)
    even = [file for file, used in zip(textures, plates.used, strict=True) if used]
    checksums = [
        {
            "file": f.relative_to(data).as_posix(),
            "sha256": hashlib.sha256(f.read_bytes()).hexdigest(),
        }
        for f in sorted({*textures, *photographs, *materials})
    ]
    tables = {
        "files": pd.DataFrame(checksums),
        "textures": plates,
        "timings": table("timings", timed_speed_ups(even)),
        "mosaics": table(
            "mosaics", chain(variance.mosaic_rows(even), variance.figure_rows(materials))
        ),
        "photographs": table("photographs", directional.photograph_rows(photographs)),
    }
    SCORES.mkdir(exist_ok=True)
    for name, scores in tables.items():  # only now, so that a stopped run keeps the old scores
        scores.to_csv(SCORES / f"{name}.csv", index=False, float_format="%.5g")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "")
