"""The tests of the directional paper's claims, with the thresholds of docs/protocol.md.

Columns start with their variant (k1, k2): plain (0, 0), small (6, 0) or strokes (6, 0.9).
"""

import pandas as pd

from texseg.study.claims.findings import Estimate, Finding, mean, ratio


def directional_claims(s: pd.DataFrame) -> dict[str, list[Finding]]:
    """Return the findings for D1 to D8 from the photographs' scores under one reading."""

    def between(column: str, above: str, below: str) -> Estimate:
        return ratio(s[f"{above}_{column}"], s[f"{below}_{column}"])

    scatter = ratio(s.plain_pieces_textured, s.plain_pieces_smooth)
    return {
        "D1": [
            Finding("pieces a segment, in texture", ratio(s.plain_pieces_textured), least=2),
            Finding("the same, over that in smooth parts", scatter, least=1.5),
        ],
        "D2": [
            Finding(
                "area in texture, over (0, 0)'s",
                between("area_textured", "small", "plain"),
                most=0.8,
            ),
            Finding(
                "pieces a segment, likewise", between("pieces_textured", "small", "plain"), most=0.8
            ),
            Finding(
                "roundness, likewise", between("roundness_textured", "small", "plain"), least=1.25
            ),
        ],
        "D3": [
            Finding(
                "axis error, over (6, 0)'s", between("axis_error", "strokes", "small"), most=0.8
            ),
            Finding("length to width, likewise", between("aspect", "strokes", "small"), least=1.25),
        ],
        "D4": [
            Finding("segments, over (6, 0)'s", between("segments", "strokes", "small"), most=0.95)
        ],
        "D5a": closer(s, "small"),
        "D5b": closer(s, "plain"),
        "D6": [
            Finding(
                "seams, over those without overlap",
                ratio(s.seams_overlapping, s.seams_abutting),
                most=0.8,
            )
        ],
        "D7": thresholds(s),
        "D8": painters_rules(s),
    }


def closer(s: pd.DataFrame, rival: str) -> list[Finding]:
    counts = {
        "the same Cd2": "",
        "equal segments": "_equal_segments",
        "equal pieces": "_equal_pieces",
    }
    return [
        Finding(
            f"gain in {name}, {at}",
            mean(s[f"strokes_{score}"] - s[f"{rival}_{score}{end}"]),
            least=0,
        )
        for name, score in [("PSNR (dB)", "psnr"), ("SSIM", "ssim")]
        for at, end in counts.items()
    ]


def thresholds(s: pd.DataFrame) -> list[Finding]:
    rivals = {"db ≤ 0": "db_0", "db ≤ 3": "db_3", "N16/100": "n16_0.01", "N16/1": "n16_1"}
    return [
        Finding("Cd1: share of rounds that meet it", mean(s.strokes_settled), least=0.9),
        Finding("Cd1: dB that 0.1 would add", mean(s["cd1_0.1_psnr"] - s.strokes_psnr), most=0.5),
        Finding("Cd2: PSNR (dB)", mean(s.strokes_psnr), least=25),
        Finding("Cd2: pixels a segment", ratio(s.pixels, s.strokes_segments), least=20),
        *(
            Finding(
                f"axis error (°) − that with {name}",
                mean(s.strokes_axis_error - s[f"{column}_axis_error"]),
                most=1,
            )
            for name, column in rivals.items()
        ),
    ]


def painters_rules(s: pd.DataFrame) -> list[Finding]:
    contour = ratio(s.strokes_width_contour, s.strokes_width_elsewhere)
    enclosed = mean(s.strokes_enclosed_error - s.small_enclosed_error)
    return [
        Finding("1: width on contours, over elsewhere", contour, most=0.8),
        Finding(
            "2: area in texture, over smooth parts",
            ratio(s.strokes_area_textured, s.strokes_area_smooth),
            most=0.8,
        ),
        Finding(
            "3: width in grain, over smooth parts",
            ratio(s.strokes_width_grain, s.strokes_width_smooth),
            most=0.8,
        ),
        Finding("3: width in grain (px)", mean(s.strokes_width_grain), least=2),
        Finding("3: axis error in grain (°)", mean(s.strokes_axis_error), most=22.5),
        Finding(
            "4: enclosed plain strokes to neighbours (°)", mean(s.strokes_enclosed_error), most=40
        ),
        Finding("4: the same, − that of (6, 0)", enclosed, most=0),
    ]
