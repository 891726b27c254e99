"""Fetch the images behind data/scores/, which data/sources.csv lists with their hashes.

Usage: python -m replication.data [FOLDER]
"""

import sys
from pathlib import Path
from urllib.parse import quote

import pandas as pd
import pooch
import requests
from tqdm import tqdm

from replication.samples import DATA

SOURCES, IMAGES = DATA / "sources.csv", DATA / "images"
SERVER = "https://raw.githubusercontent.com"


def fetch(folder: Path = IMAGES, sources: Path = SOURCES, server: str = SERVER) -> None:
    """Fetch each file that is missing or wrong; exit with a list of those that could not be."""
    pooch.get_logger().setLevel("WARNING")
    missing, causes, online = [], set(), True
    for row in tqdm(list(pd.read_csv(sources, dtype=str).itertuples()), "images", leave=False):
        file, url = folder / row.file, f"{server}/{row.repository}/{row.commit}/{quote(row.path)}"
        try:
            if online:
                pooch.retrieve(url, row.sha256, file.name, file.parent)
        except (requests.ConnectionError, requests.Timeout):
            online = False
            causes.add(f"{server} could not be reached.")
        except (OSError, ValueError) as error:  # refused, not writable, or with another hash
            causes.add(str(error))
        if not file.is_file() or pooch.file_hash(file) != row.sha256:
            missing.append(f"{url} -> {file}")
    if missing:
        advice = f"Missing or wrong: {len(missing)} of the images. Save each as listed above."
        sys.exit("\n".join([*missing, *sorted(causes), advice]))
    print(f"Every image is in {folder}, with the right hash.")


if __name__ == "__main__":
    fetch(Path(sys.argv[1]).expanduser() if sys.argv[1:] else IMAGES)
