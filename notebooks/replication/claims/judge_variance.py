"""The tests of the variance paper's claims, with the thresholds of docs/protocol.md."""

from collections.abc import Callable, Iterable
from functools import partial

import pandas as pd

from replication.claims.findings import (
    Claim,
    Estimate,
    Finding,
    mean_over_plates,
    share_over_plates,
)
from replication.claims.measure_variance import OTHER_ALPHAS, QUOTED
from texseg import papers

USUALLY = 0.8  # our reading of "finds", "consistent" and "good results"
SMALL_LOSS = 0.05  # of accuracy
SIMILAR = 1.5  # a ratio of variances under this makes two textures "very similar"
OWN_AND_TRUE_K = {"its own K": "right_own_k", "the true K": "right_true_k"}


def by_setting(scores: pd.DataFrame) -> dict[tuple[int, int], pd.DataFrame]:
    """Split the scores by size and window. Each part is indexed by its mosaics, for pairing."""
    indexed = scores.set_index(["seed", "plates"])
    return dict(list(indexed.groupby(["size", "window"], sort=False)))


def papers_setting(digitised: pd.DataFrame, sampling: str = "mean") -> pd.DataFrame:
    """Return the scores of whole plates, digitised into 64 × 64."""
    return digitised[(digitised.scale == 1) & (digitised.sampling == sampling)]


def setting_name(size: int, window: int) -> str:
    return f"{window}×{window} windows in {size} px"


def tests(measure: str, scores: pd.DataFrame, estimate: Callable, least: float) -> list[Finding]:
    """Return a test for each size and window, of what `estimate` makes of its scores."""
    parts = by_setting(scores).items()
    return [Finding(f"{measure}, {setting_name(*key)}", estimate(p), least) for key, p in parts]


def better_gmrf(scores: pd.DataFrame, reading: str = "gmrf") -> pd.Series:
    """Return a GMRF reading's accuracy, with the border that does better on average."""
    return max(scores[f"right_{reading}"], scores[f"right_{reading}_interior"], key=pd.Series.mean)


def span(shares: Iterable[float]) -> str:
    """Return the range of some shares, as "18–30%"."""
    percents = [round(100 * share) for share in shares]
    low, high = min(percents), max(percents)
    return f"{low}%" if low == high else f"{low}–{high}%"


def variance_claims(digitised: pd.DataFrame, mosaics: pd.DataFrame) -> dict[str, Claim]:
    """Return V1 to V7. V2 to V5 are judged twice: in the paper's setting, and in general."""
    claims = {"V1": is_metric(mosaics)}
    judges: dict[str, Callable[[pd.DataFrame], Claim]] = {
        "V2": finds_k,
        "V3a": partial(beats_gmrf, reading="gmrf", features="12 features"),
        "V3b": partial(beats_gmrf, reading="theta", features="Θ alone"),
        "V4": suits_small_windows,
        "V5": ignores_alpha,
    }
    for name, judge in judges.items():
        claims |= {name: judge(papers_setting(digitised)), f"{name}, in general": judge(mosaics)}
    stored = "{variance} value a window, against {gmrf}".format(**papers.VALUES_PER_WINDOW)
    return claims | {"V6": counts_less(), "V7": Claim("It stores a twelfth as much", stored, [])}


def is_metric(mosaics: pd.DataFrame) -> Claim:
    broken = mean_over_plates(mosaics.groupby(["seed", "plates"]).broken_d.mean())
    return Claim(
        "The distance is a metric",
        f"{broken.value:.0%} of triples break the triangle rule",
        [Finding("Share of triples that break the triangle inequality", broken, most=0)],
    )


def finds_k(scores: pd.DataFrame) -> Claim:
    def right(part: pd.DataFrame) -> Estimate:
        return share_over_plates(part.k_found == part.k)

    several = scores[scores.k > 1]
    findings = tests("Share with K right, several textures", several, right, USUALLY)
    found, chance = span(f.estimate.value for f in findings), (several.k == 2).mean()
    findings += tests("Share with K right, one texture", scores[scores.k == 1], right, USUALLY)
    evidence = f"K is right in {found}; always answering 2 scores {chance:.0%}"
    return Claim("The test finds K", evidence, findings)


def beats_gmrf(scores: pd.DataFrame, reading: str, features: str) -> Claim:
    def lead(column: str, part: pd.DataFrame) -> Estimate:
        return mean_over_plates(part[column] - better_gmrf(part, reading))

    several, findings = scores[scores.k > 1], []
    for k, column in OWN_AND_TRUE_K.items():
        findings += tests(f"Accuracy with {k} minus GMRF's", several, partial(lead, column), 0)
    own = span(part.right_own_k.mean() for part in by_setting(several).values())
    gmrf = span(better_gmrf(part, reading).mean() for part in by_setting(several).values())
    return Claim(f"It beats GMRF ({features})", f"{own} of pixels right, against {gmrf}", findings)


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
    at_8, at_16 = (span(settings[s, side].right_own_k.mean() for s in sizes) for side in (8, 16))
    return Claim("It stays good at 8×8", f"{at_8} of pixels right; {at_16} at 16×16", findings)


def ignores_alpha(scores: pd.DataFrame) -> Claim:
    def one_k(part: pd.DataFrame) -> Estimate:
        found = part[["k_found", *(f"k_{alpha:g}" for alpha in OTHER_ALPHAS)]]
        return share_over_plates(found.nunique(axis=1) == 1)

    def gain(part: pd.DataFrame) -> Estimate:
        return mean_over_plates(part["right_0.1"] - part.right_own_k)

    steady = tests("Share with one K from α = 0.5% to 5%", scores, one_k, USUALLY)
    similar = scores[scores.closest_ratio < SIMILAR]
    gains = tests("Accuracy that α = 10% adds on similar textures", similar, gain, 0)
    evidence = f"K is steady in {span(f.estimate.value for f in steady)} of mosaics"
    return Claim("α hardly matters; 10% suits similar textures", evidence, steady + gains)


def counts_less() -> Claim:
    """The paper counts operations. It times nothing, so the timing is no test."""
    findings = []
    for size, k, iterations, quoted in QUOTED:
        counted = round(papers.speed_up(size, 16, k, iterations), 2)
        exact = Estimate(counted, counted, counted, 1)
        findings.append(Finding(f"Counted speed-up in {size} px", exact, quoted, quoted))
    counts = " and ".join(f"{finding.estimate.value:.2f}" for finding in findings)
    return Claim("The speed-ups are 88.54 and 144.56", f"Table 1 gives {counts}", findings)
