"""The tests of the variance paper's claims, with the thresholds of docs/protocol.md."""

import pandas as pd

from texseg import papers
from texseg.study.claims.findings import ALPHAS, SETTINGS, Estimate, Finding, mean, ratio, share

QUOTED = [(512, 6, 20, 88.54), (256, 4, 10, 144.56)]  # size, K, iterations, speed-up


def by_setting(mosaics: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Split the scores by size and window; each part is indexed by seed."""
    groups = mosaics.set_index("seed").groupby(["size", "window"])
    return {
        f"{size} px, {window}×{window}": groups.get_group((size, window))
        for size, window in SETTINGS
    }


def better_gmrf(scores: pd.DataFrame) -> pd.Series:
    """Return GMRF's accuracy under the reading of its border that does better on average."""
    return max(scores.right_gmrf_wrapped, scores.right_gmrf_interior, key=pd.Series.mean)


def variance_claims(mosaics: pd.DataFrame, timings: pd.DataFrame) -> dict[str, list[Finding]]:
    """Return the findings for V1 to V7."""
    mosaics = mosaics[mosaics.kind == "random"]
    every, mixed = by_setting(mosaics), by_setting(mosaics[mosaics.k > 1])
    broken = mosaics.groupby("seed").broken_d.mean()
    return {
        "V1": [
            Finding("share of triples that break the triangle inequality", mean(broken), most=0)
        ],
        "V2": finds_k(mixed, by_setting(mosaics[mosaics.k == 1])),
        "V3": [
            Finding(f"accuracy − GMRF's, {k}, {name}", mean(s[column] - better_gmrf(s)), least=0)
            for k, column in [("true K", "right_true_k"), ("own K", "right_0.05")]
            for name, s in mixed.items()
        ],
        "V4": small_windows(mixed),
        "V5": steady(every, mixed),
        "V6": faster(timings),
        "V7": [
            Finding(
                "GMRF's bytes over the variances'",
                mean(mosaics.groupby("seed").storage.mean()),
                least=12,
            )
        ],
    }


def finds_k(mixed: dict[str, pd.DataFrame], single: dict[str, pd.DataFrame]) -> list[Finding]:
    return [
        Finding(f"K right, {kind}, {reading} ν, {name}", share(s[column] == s.k), least=0.8)
        for reading, column in [("one window's", "k_0.05"), ("pooled", "k_pooled")]
        for kind, settings in [("2–6 textures", mixed), ("1 texture", single)]
        for name, s in settings.items()
    ]


def small_windows(mixed: dict[str, pd.DataFrame]) -> list[Finding]:
    findings = []
    for size in (64, 256):
        large, small = mixed[f"{size} px, 16×16"], mixed[f"{size} px, 8×8"]
        for k, column in [("true K", "right_true_k"), ("own K", "right_0.05")]:
            change = mean(small[column] - large[column])
            findings += [
                Finding(f"accuracy at 8×8, {k}, {size} px", mean(small[column]), least=0.8),
                Finding(f"its change from 16×16, {k}, {size} px", change, least=-0.05),
            ]
    return findings


def steady(every: dict[str, pd.DataFrame], mixed: dict[str, pd.DataFrame]) -> list[Finding]:
    columns = [f"k_{alpha:g}" for alpha in ALPHAS if alpha <= 0.05]
    findings = [
        Finding(
            f"same K from 0.5% to 5%, {name}", share(s[columns].nunique(axis=1) == 1), least=0.8
        )
        for name, s in every.items()
    ]
    for name, s in mixed.items():
        gain = (s["right_0.1"] - s["right_0.05"])[s.closest_ratio < 1.5]
        findings.append(Finding(f"accuracy at 10% − at 5%, similar, {name}", mean(gain), least=0))
    return findings


def faster(timings: pd.DataFrame) -> list[Finding]:
    findings = []
    for size, k, iterations, quoted in QUOTED:
        counted = round(papers.speed_up(size, 16, k, iterations), 2)
        times = timings[timings["size"] == size]
        findings += [
            Finding(f"counted speed-up, {size} px", Estimate(counted, counted, counted, 1), quoted),
            Finding(f"timed speed-up, {size} px", ratio(times.gmrf, times.variance), quoted),
        ]
    return findings
