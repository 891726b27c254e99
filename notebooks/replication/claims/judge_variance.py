"""The tests of the variance paper's claims, with the thresholds of docs/protocol.md."""

from collections.abc import Iterable, Mapping

import pandas as pd

from replication.claims.findings import (
    Claim,
    Estimate,
    Finding,
    mean_over_plates,
    ratio,
    share_over_plates,
)
from replication.claims.measure_variance import ALPHAS, PAPER_SIZE, QUOTED
from texseg import papers

Settings = Mapping[tuple[int, int], pd.DataFrame]  # scores by image size and window

USUALLY = 0.8  # our reading of "finds", "consistent" and "good results"
SMALL_LOSS = 0.05  # of accuracy
SIMILAR = 1.5  # a ratio of variances under this makes two textures "very similar"
OWN_AND_TRUE_K = {"its own K": "right_0.05", "the true K": "right_true_k"}


def by_setting(scores: pd.DataFrame) -> Settings:
    """Split the scores by size and window. Each part is indexed by its mosaics, for pairing."""
    indexed = scores.set_index(["seed", "plates"])
    return dict(list(indexed.groupby(["size", "window"], sort=False)))


def papers_setting(digitised: pd.DataFrame, sampling: str = "mean") -> pd.DataFrame:
    """Return the scores of whole plates, digitised into 64 × 64."""
    chosen = (digitised.scale == 1) & (digitised.sampling == sampling)
    return digitised[chosen].assign(size=PAPER_SIZE)


def setting_name(size: int, window: int) -> str:
    return f"{window}×{window} windows in {size} px"


def better_gmrf(scores: pd.DataFrame) -> pd.Series:
    """Return GMRF's accuracy under the reading of its border that does better on average."""
    return max(scores.right_gmrf_wrapped, scores.right_gmrf_interior, key=pd.Series.mean)


def span(shares: Iterable[float]) -> str:
    """Return the range of some shares, as "18–30%"."""
    percents = [round(100 * share) for share in shares]
    low, high = min(percents), max(percents)
    return f"{low}%" if low == high else f"{low}–{high}%"


def variance_claims(
    digitised: pd.DataFrame, mosaics: pd.DataFrame, timings: pd.DataFrame
) -> dict[str, Claim]:
    """Return V1 to V7. V2 to V5 are judged twice: in the paper's setting, and in general."""
    claims = {"V1": is_metric(mosaics)}
    tests = {"V2": finds_k, "V3": beats_gmrf, "V4": suits_small_windows, "V5": ignores_alpha}
    for name, test in tests.items():
        claims[f"{name}, paper's setting"] = test(papers_setting(digitised))
        claims[f"{name}, in general"] = test(mosaics)
    return claims | {"V6": counts_less(timings), "V7": stores_less()}


def is_metric(mosaics: pd.DataFrame) -> Claim:
    broken = mean_over_plates(mosaics.groupby(["seed", "plates"]).broken_d.mean())
    return Claim(
        "The distance between variances is a metric",
        f"{broken.value:.0%} of triples of windows break the triangle inequality",
        [Finding("Share of triples that break the triangle inequality", broken, most=0)],
    )


def finds_k(scores: pd.DataFrame) -> Claim:
    findings = [
        Finding(
            f"Share with K right, {kind}, {setting_name(*setting)}",
            share_over_plates(part["k_0.05"] == part.k),
            least=USUALLY,
        )
        for kind, chosen in [("several textures", scores.k > 1), ("one texture", scores.k == 1)]
        for setting, part in by_setting(scores[chosen]).items()
    ]
    right = span(finding.estimate.value for finding in findings)
    return Claim(
        "Bartlett's test finds K, the number of textures",
        f"K is right in {right} of mosaics",
        findings,
    )


def beats_gmrf(scores: pd.DataFrame) -> Claim:
    settings = by_setting(scores[scores.k > 1])
    findings = [
        Finding(
            f"Accuracy with {k} minus GMRF's, {setting_name(*setting)}",
            mean_over_plates(part[column] - better_gmrf(part)),
            least=0,
        )
        for k, column in OWN_AND_TRUE_K.items()
        for setting, part in settings.items()
    ]

    def accuracies(window: int) -> tuple[str, str, str]:
        parts = [part for (_, side), part in settings.items() if side == window]
        own, told = (span(p[column].mean() for p in parts) for column in OWN_AND_TRUE_K.values())
        return own, told, span(better_gmrf(part).mean() for part in parts)

    evidence = (
        "With 16×16 windows it gets {} of pixels right, or {} if told K, and GMRF, "
        "always told, gets {}; with 8×8 windows these are {}, {} and {}"
    ).format(*accuracies(16), *accuracies(8))
    return Claim("The method segments better than the GMRF baseline", evidence, findings)


def suits_small_windows(scores: pd.DataFrame) -> Claim:
    settings, findings = by_setting(scores[scores.k > 1]), []
    sizes = scores["size"].unique()
    for size in sizes:
        large, small = settings[size, 16], settings[size, 8]
        for k, column in OWN_AND_TRUE_K.items():
            where = f"with {k} in {size} px"
            loss = mean_over_plates(large[column] - small[column])
            findings += [
                Finding(f"Accuracy at 8×8, {where}", mean_over_plates(small[column]), USUALLY),
                Finding(f"Accuracy lost from 16×16 to 8×8, {where}", loss, most=SMALL_LOSS),
            ]
    at_8, at_16 = (span(settings[s, side]["right_0.05"].mean() for s in sizes) for side in (8, 16))
    return Claim(
        "It stays good with small windows",
        f"{at_8} of pixels are right with 8×8 windows, and {at_16} with 16×16",
        findings,
    )


def ignores_alpha(scores: pd.DataFrame) -> Claim:
    columns = [f"k_{alpha:g}" for alpha in ALPHAS if alpha <= 0.05]
    steady = [
        Finding(
            f"Share with one K from α = 0.5% to 5%, {setting_name(*setting)}",
            share_over_plates(part[columns].nunique(axis=1) == 1),
            least=USUALLY,
        )
        for setting, part in by_setting(scores).items()
    ]
    similar = scores[scores.closest_ratio < SIMILAR]
    gains = [
        Finding(
            f"Accuracy that α = 10% adds on similar textures, {setting_name(*setting)}",
            mean_over_plates(part["right_0.1"] - part["right_0.05"]),
            least=0,
        )
        for setting, part in by_setting(similar).items()
    ]
    points = 100 * (similar["right_0.1"] - similar["right_0.05"]).mean()
    return Claim(
        "The significance level α hardly matters, and 10% suits similar textures",
        f"K stays the same from α = 0.5% to 5% in {span(f.estimate.value for f in steady)} of "
        f"mosaics; on similar textures, 10% changes the accuracy by {points:+.1f} points",
        steady + gains,
    )


def timed_speed_ups(timings: pd.DataFrame) -> dict[int, Estimate]:
    """Return GMRF's time over the variance method's, by image size."""
    sizes = timings.groupby("size", sort=False)
    return {size: ratio(times.gmrf, times.variance) for size, times in sizes}


def counts_less(timings: pd.DataFrame) -> Claim:
    """The paper counts operations. It times nothing, so the timing is no test."""
    findings = []
    for size, k, iterations, quoted in QUOTED:
        counted = round(papers.speed_up(size, 16, k, iterations), 2)
        exact = Estimate(counted, counted, counted, 1)
        findings.append(Finding(f"Counted speed-up in {size} px", exact, quoted, quoted))
    counts = " and ".join(f"{finding.estimate.value:.2f}" for finding in findings)
    times = " and ".join(f"{timed.value:.0f}" for timed in timed_speed_ups(timings).values())
    return Claim(
        "GMRF needs 88.54 and 144.56 times the operations",
        f"The paper's Table 1 gives {counts}; our GMRF takes {times} times as long",
        findings,
    )


def stores_less() -> Claim:
    values = papers.VALUES_PER_WINDOW
    return Claim(
        "It stores a twelfth as much as GMRF",
        f"It keeps {values['variance']} value for each window, and GMRF {values['gmrf']}",
        [],
    )
