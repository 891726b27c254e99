"""The tests of the directional paper's claims, with the thresholds of docs/protocol.md.

Columns start with their variant (k1, k2): plain (0, 0), small (6, 0) or strokes (6, 0.9).
"""

import pandas as pd

from replication.claims.findings import Claim, Estimate, Finding, mean, ratio

LESS, MORE = 0.8, 1.25  # our reading of "smaller" and "larger", as ratios
RIVALS = {"db ≤ 0": "db_0", "db ≤ 3": "db_3", "N16/100": "n16_0.01", "N16/1": "n16_1"}
MATCHES = {"the same Cd2": "", "equal segments": "_equal_segments", "equal pieces": "_equal_pieces"}


def claim(statement: str, evidence: str, *findings: Finding) -> Claim:
    """Return a claim, with the findings' values put into `evidence`."""
    return Claim(statement, evidence.format(*(f.estimate.value for f in findings)), findings)


def directional_claims(photos: pd.DataFrame) -> dict[str, Claim]:
    """Return D1 to D9 from the photographs' scores under one reading."""

    def over(first: str, second: str) -> Estimate:
        return ratio(photos[first], photos[second])

    def minus(first: str, second: str) -> Estimate:
        return mean(photos[first] - photos[second])

    def by_k1(measure: str) -> Estimate:
        return over(f"small_{measure}_textured", f"plain_{measure}_textured")

    def by_k2(measure: str) -> Estimate:
        return over(f"strokes_{measure}", f"small_{measure}")

    def paints_closer(statement: str, rival: str) -> Claim:
        gains = []
        for name, score in [("PSNR (dB)", "psnr"), ("SSIM", "ssim")]:
            for match, ending in MATCHES.items():
                gain = minus(f"strokes_{score}", f"{rival}_{score}{ending}")
                gains.append(Finding(f"Gain in {name} at {match}", gain, least=0, unit=name))
        return claim(statement, "{1:+.1f} dB at equal segments, {2:+.1f} at equal pieces", *gains)

    scatter = over("plain_pieces_textured", "plain_pieces_smooth")
    seams = over("seams_overlapping", "seams_abutting")
    saved = {name: minus("strokes_axis_error", f"{key}_axis_error") for name, key in RIVALS.items()}
    contour = over("strokes_width_contour", "strokes_width_elsewhere")
    detail = over("strokes_area_textured", "strokes_area_smooth")
    hair = over("strokes_width_grain", "strokes_width_smooth")
    enclosed = mean(photos.strokes_enclosed_error)
    owed_to_k2 = minus("small_enclosed_error", "strokes_enclosed_error")
    return {
        "D1": claim(
            "Plain K-means scatters segments in texture",
            "{0:.0f} pieces a segment",
            Finding("Pieces of a segment in texture", ratio(photos.plain_pieces_textured), least=2),
            Finding("Pieces in texture over pieces in smooth parts", scatter, least=1.5),
        ),
        "D2": claim(
            "k1 makes them small and simple",
            "{0:.0%} of the area, {1:.0%} of the pieces",
            Finding("Area in texture, with k1 over without", by_k1("area"), most=LESS),
            Finding("Pieces in texture, with k1 over without", by_k1("pieces"), most=LESS),
            Finding("Roundness in texture, with k1 over without", by_k1("roundness"), least=MORE),
        ),
        "D3": claim(
            "k2 stretches them along the texture",
            "{1:.1f} times as elongated as without k2",
            Finding("Angle to the grain, with k2 over without", by_k2("axis_error"), most=LESS),
            Finding("Elongation, with k2 over without", by_k2("aspect"), least=MORE),
        ),
        "D4": claim(
            "k2 needs fewer segments",
            "{0:.2f} times as many",
            Finding("Segments, with k2 over without", by_k2("segments"), most=1),
        ),
        "D5a": paints_closer("k2 brings the painting closer", "small"),
        "D5b": paints_closer("It paints closer than plain K-means (our reading)", "plain"),
        "D6": claim(
            "Overlaps reduce the seams",
            "{0:.0%} of the seams remain",
            Finding("Seams, with overlaps over without", seams, most=LESS),
        ),
        "D7": claim(
            "Its four thresholds work well",
            "{0:.0f} dB, with {1:.0f} pixels a segment",
            Finding("PSNR at Cd2 = 20 (dB)", mean(photos.strokes_psnr), least=25),
            Finding("Pixels of a segment at Cd2 = 20", over("pixels", "strokes_segments"), 20),
            Finding("dB that Cd1 = 0.1 adds", minus("cd1_0.1_psnr", "strokes_psnr"), most=0.5),
            *(Finding(f"Angle that {name} saves (°)", saved[name], most=1) for name in RIVALS),
        ),
        "D8": claim(
            "Strokes follow a painter's four rules",
            "{0:.0%} as wide on contours, {1:.0%} as large on detail",
            Finding("Rule 1: width on contours over width elsewhere", contour, most=LESS),
            Finding("Rule 2: area in texture over area in smooth parts", detail, most=LESS),
            Finding("Rule 3: width in grain over width in smooth parts", hair, most=LESS),
            Finding("Rule 3: width in grain (px)", mean(photos.strokes_width_grain), least=2),
            Finding("Rule 3: angle to the grain (°)", mean(photos.strokes_axis_error), most=22.5),
            Finding("Rule 4: angle of plain strokes to their neighbours (°)", enclosed, most=40),
            Finding("Rule 4: degrees by which k2 lessens that angle", owed_to_k2, least=0),
        ),
        "D9": claim(
            "Without k2, rectangles stand out",
            "{0:.0%} of the pixels lie in rectangles",
            Finding("Share of pixels in rectangles", mean(photos.small_rectangles), least=0.1),
            Finding("The same, in texture", mean(photos.small_rectangles_textured), least=0.1),
            Finding("Excess over that with k2", minus("small_rectangles", "strokes_rectangles"), 0),
        ),
    }
