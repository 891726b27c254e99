"""The tests of the directional paper's claims, with the thresholds of docs/protocol.md.

Columns start with their variant (k1, k2): plain (0, 0), small (6, 0) or strokes (6, 0.9).
"""

import pandas as pd

from replication.claims.findings import Claim, Estimate, Finding, mean, ratio
from replication.prose import listed

LESS, MORE = 0.8, 1.25  # our reading of "smaller" and "larger", as ratios
SCATTERED = 2  # pieces a segment, from which it is no longer "simple"
ALONG = 22.5  # degrees between a segment and the grain; half of what chance gives
PAPERS_SAVING = 7003 / 8032  # §3: the segments of Fig. 5(e) over those of 5(c)


def directional_claims(photos: pd.DataFrame) -> dict[str, Claim]:
    """Return D1 to D8 from the photographs' scores under one reading."""
    return {
        "D1": scatters(photos),
        "D2": shrinks(photos),
        "D3": stretches(photos),
        "D4": saves_segments(photos),
        "D5a": paints_closer(photos, "small", "With k2, the painting is more faithful"),
        "D5b": paints_closer(photos, "plain", "The painting beats plain K-means' (our reading)"),
        "D6": hides_seams(photos),
        "D7": thresholds_work(photos),
        "D8": obeys_painters(photos),
    }


def between(photos: pd.DataFrame, measure: str, above: str, below: str) -> Estimate:
    """Return the ratio of a measure between two variants."""
    return ratio(photos[f"{above}_{measure}"], photos[f"{below}_{measure}"])


def scatters(photos: pd.DataFrame) -> Claim:
    pieces = ratio(photos.plain_pieces_textured)
    excess = ratio(photos.plain_pieces_textured, photos.plain_pieces_smooth)
    return Claim(
        "Plain K-means scatters its segments in texture",
        f"A segment in texture lies in {pieces.value:.0f} pieces, {excess.value:.0f} times as "
        "many as in smooth parts",
        [
            Finding("Pieces of a segment in texture", pieces, least=SCATTERED),
            Finding("Pieces in texture over pieces in smooth parts", excess, least=1.5),
        ],
    )


def shrinks(photos: pd.DataFrame) -> Claim:
    area, pieces, roundness = (
        between(photos, f"{measure}_textured", "small", "plain")
        for measure in ("area", "pieces", "roundness")
    )
    return Claim(
        "The weight k1 makes segments small and simple in texture",
        f"Segments in texture have {area.value:.0%} of the area and {pieces.value:.0%} of the "
        "pieces that they have without k1",
        [
            Finding("Area in texture, with k1 over without", area, most=LESS),
            Finding("Pieces in texture, with k1 over without", pieces, most=LESS),
            Finding("Roundness in texture, with k1 over without", roundness, least=MORE),
        ],
    )


def stretches(photos: pd.DataFrame) -> Claim:
    error = between(photos, "axis_error", "strokes", "small")
    aspect = between(photos, "aspect", "strokes", "small")
    with_k2, without = photos.strokes_axis_error.mean(), photos.small_axis_error.mean()
    return Claim(
        "The weight k2 stretches segments along the texture",
        f"Segments lie {with_k2:.0f}° from the texture's direction, against {without:.0f}° "
        "without k2",
        [
            Finding("Angle to the grain, with k2 over without", error, most=LESS),
            Finding("Elongation, with k2 over without", aspect, least=MORE),
        ],
    )


def saves_segments(photos: pd.DataFrame) -> Claim:
    saving = between(photos, "segments", "strokes", "small")
    evidence = f"It needs {saving.value:.2f} times as many segments on average"
    portraits = (photos.strokes_segments / photos.small_segments)[photos.portrait]
    if len(portraits):
        evidence += f", and {listed(f'{each:.2f}' for each in portraits)} on portraits"
    return Claim(
        f"With k2 it needs fewer segments ({PAPERS_SAVING:.2f} times as many on a portrait)",
        evidence,
        [Finding("Segments, with k2 over without", saving, most=1)],
    )


def paints_closer(photos: pd.DataFrame, rival: str, statement: str) -> Claim:
    def gain(score: str, ending: str) -> Estimate:
        return mean(photos[f"strokes_{score}"] - photos[f"{rival}_{score}{ending}"])

    endings = {
        "the same Cd2": "",
        "equal numbers of segments": "_equal_segments",
        "equal numbers of pieces": "_equal_pieces",
    }
    return Claim(
        statement,
        f"PSNR changes by {gain('psnr', '_equal_segments').value:+.1f} dB at equal numbers of "
        f"segments, and {gain('psnr', '_equal_pieces').value:+.1f} dB at equal numbers of "
        "connected pieces",
        [
            Finding(f"Gain in {name} at {matched}", gain(score, ending), least=0)
            for name, score in [("PSNR (dB)", "psnr"), ("SSIM", "ssim")]
            for matched, ending in endings.items()
        ],
    )


def hides_seams(photos: pd.DataFrame) -> Claim:
    overlapping, abutting = photos.seams_overlapping, photos.seams_abutting
    return Claim(
        "Overlaps reduce the seams between separately clustered areas",
        f"Borders fall on the cuts {ratio(overlapping).value:.1f} times as often as in an "
        f"undivided run, against {ratio(abutting).value:.1f} times without overlaps",
        [Finding("Seams, with overlaps over without", ratio(overlapping, abutting), most=LESS)],
    )


def thresholds_work(photos: pd.DataFrame) -> Claim:
    rivals = {"db ≤ 0": "db_0", "db ≤ 3": "db_3", "N16/100": "n16_0.01", "N16/1": "n16_1"}
    settled, psnr = mean(photos.strokes_settled), mean(photos.strokes_psnr)
    tighter = mean(photos["cd1_0.1_psnr"] - photos.strokes_psnr)
    area = ratio(photos.pixels, photos.strokes_segments)
    return Claim(
        "The paper's four thresholds work well",
        f"{settled.value:.0%} of K-means runs meet the paper's stopping rule within our cap on "
        f"passes, and paintings reach {psnr.value:.0f} dB",
        [
            Finding("Share of rounds that meet Cd1 = 1", settled, least=0.9),
            Finding("PSNR that Cd1 = 0.1 would add (dB)", tighter, most=0.5),
            Finding("PSNR at Cd2 = 20 (dB)", psnr, least=25),
            Finding("Pixels of a segment at Cd2 = 20", area, least=20),
            *(
                Finding(
                    f"Angle to the grain that {name} would save (°)",
                    mean(photos.strokes_axis_error - photos[f"{variant}_axis_error"]),
                    most=1,
                )
                for name, variant in rivals.items()
            ),
        ],
    )


def obeys_painters(photos: pd.DataFrame) -> Claim:
    contour = ratio(photos.strokes_width_contour, photos.strokes_width_elsewhere)
    detail = ratio(photos.strokes_area_textured, photos.strokes_area_smooth)
    hair = ratio(photos.strokes_width_grain, photos.strokes_width_smooth)
    width, angle = mean(photos.strokes_width_grain), mean(photos.strokes_axis_error)
    enclosed = mean(photos.strokes_enclosed_error)
    owed_to_k2 = mean(photos.small_enclosed_error - photos.strokes_enclosed_error)
    return Claim(
        "Strokes follow a painter's rules: thin on contours, fine on detail, along hair, and "
        "shaped by the texture around them",
        f"On contours, strokes have {contour.value:.0%} of their width elsewhere, and on detail "
        f"{detail.value:.0%} of their area in smooth parts; plain ones lie "
        f"{enclosed.value:.0f}° from their textured neighbours, where chance is 45°",
        [
            Finding("Rule 1: width on contours over width elsewhere", contour, most=LESS),
            Finding("Rule 2: area in texture over area in smooth parts", detail, most=LESS),
            Finding("Rule 3: width in grain over width in smooth parts", hair, most=LESS),
            Finding("Rule 3: width in grain (px)", width, least=2),
            Finding("Rule 3: angle to the grain (°)", angle, most=ALONG),
            Finding("Rule 4: angle of plain strokes to their neighbours (°)", enclosed, most=40),
            Finding("Rule 4: degrees by which k2 lessens that angle", owed_to_k2, least=0),
        ],
    )
