"""Measurements that the claims notebook reports beside the tests. None counts towards a verdict."""

import pandas as pd

from replication.claims.findings import Finding, mean, ratio, share, share_over_plates
from replication.claims.judge_directional import PAPERS_SAVING, directional_claims
from replication.claims.judge_variance import (
    SIMILAR,
    better_gmrf,
    by_setting,
    papers_setting,
    setting_name,
)
from replication.claims.measure_variance import WINDOWS
from replication.prose import listed, say, table

FIRST_MARGIN = 0.95  # what D4 was first held to; the paper only says "fewer"


def other_readings(digitised: pd.DataFrame) -> None:
    """Tabulate how often K is right in the paper's setting, under other readings of the paper."""
    averaged, sampled = papers_setting(digitised), papers_setting(digitised, "point")
    distinct = f"only variance ratios of at least {SIMILAR}"
    readings = {
        "Ours": (averaged, "k_0.05"),
        "ν summed over a cluster's windows": (averaged, "k_pooled"),
        "The best split, in place of K-means from our start": (averaged, "k_best_split"),
        "Point samples, in place of means": (sampled, "k_0.05"),
        f"Ours, {distinct}": (averaged[averaged.closest_ratio >= SIMILAR], "k_0.05"),
        f"Point samples, {distinct}": (sampled[sampled.closest_ratio >= SIMILAR], "k_0.05"),
    }
    rows = []
    for name, (scores, column) in readings.items():
        right = scores.set_index("plates").eval(f"`{column}` == k")
        windows = scores.window.to_numpy()
        rows.append([name, *(share_over_plates(right[windows == side]) for side in WINDOWS)])
    say(table(["reading", *(f"share with K right, {side}×{side}" for side in WINDOWS)], rows))


def window_ceiling(mosaics: pd.DataFrame) -> None:
    """Say what labelled windows can reach where the borders are free."""
    ceilings = [
        f"{part.right_window_oracle.mean():.0%} with {setting_name(*setting)}"
        for setting, part in by_setting(mosaics[mosaics.k > 1]).items()
    ]
    say(f"An oracle that gives each window its commonest true label gets {listed(ceilings)}.")


def real_materials(materials: pd.DataFrame) -> None:
    """Tabulate Figs 1–4 on photographs and scans of their materials."""
    header = "", "mosaics", "grain (px)", "K found", "K right", "own K", "true K", "GMRF, true K"
    rows = []
    for (figure, window), part in materials.groupby(["figure", "window"], sort=False):
        shares = part["k_0.05"] == part.k, part["right_0.05"], part.right_true_k, better_gmrf(part)
        means = (f"{column.mean():.1f}" for column in (part.grain, part["k_0.05"]))
        name = f"{figure}, {window}×{window}"
        rows.append([name, len(part), *means, *(f"{column.mean():.0%}" for column in shares)])
    say(table(header, rows) if rows else "No files are named after a figure's materials.")


def size_of_saving(photos: pd.DataFrame) -> None:
    """Set D4's ratio against the paper's, and against the margin that we first asked for."""
    ratios = photos.strokes_segments / photos.small_segments
    outcome = Finding("", ratio(ratios), most=FIRST_MARGIN).outcome()
    say(
        f"The share of photographs with fewer segments is {share(ratios < 1)}, and the share that "
        f"reaches the paper's {PAPERS_SAVING:.2f} is {share(ratios <= PAPERS_SAVING)}. Held to "
        f"our own first margin of {FIRST_MARGIN}, the test "
        f"{'is inconclusive' if outcome == 'inconclusive' else outcome}."
    )


def other_constants(photographs: pd.DataFrame) -> None:
    """Tabulate the verdicts that differ from "holds", under each reading of the constants."""
    varied = photographs.file[photographs.reading != "default"]
    rows = []
    for reading, photos in photographs[photographs.file.isin(varied)].groupby(
        "reading", sort=False
    ):
        claims = directional_claims(photos)
        verdicts = {name: claim.verdict() for name, claim in claims.items()}
        others = [f"{name} {verdict}" for name, verdict in verdicts.items() if verdict != "holds"]
        saving, settled = claims["D4"].findings[0].estimate, mean(photos.strokes_settled).value
        rows.append([reading, "; ".join(others) or "none", saving, f"{settled:.0%}"])
    header = "reading", "verdicts other than “holds”", "D4's ratio", "rounds that meet Cd1"
    say(f"Each row rests on the same {varied.nunique()} photographs.", table(header, rows))
