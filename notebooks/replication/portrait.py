"""The experiment behind Fig. 5, and what its notebook says. Every sentence is computed."""

from collections.abc import Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from replication import samples, scores
from replication.claims.judge_directional import ALONG, MORE, PAPERS_SAVING, SCATTERED
from replication.claims.measure_directional import painting_scores, shape_scores
from replication.prose import listed, quoted, say, table
from texseg import papers

LONGEST, SHORTEST = 512, 16  # sides in pixels; a panel cannot show the borders of a longer one
ASTRONAUTS_FACE = (85, 185, 80)
ALMOST_BLACK = 0.75  # our reading, as the share of pixels that are border

Square = tuple[slice, slice]
Scores = Mapping[str, float]


class Portrait(NamedTuple):
    """The photograph as it is segmented, and its parts."""

    photo: np.ndarray
    detail: Square
    face: Square | None


def set_up(image: str | Path, detail: Sequence[float], face: Sequence[float]) -> Portrait:
    """Read a portrait, reduce it if it is large, check its squares, and say what it is."""
    original = samples.photograph(image)
    copy = Image.fromarray(original)
    copy.thumbnail((LONGEST, LONGEST), Image.Resampling.BOX, reducing_gap=None)
    photo, (height, width) = np.array(copy), original.shape[:2]
    if min(copy.size) < SHORTEST:
        raise ValueError(f"image={image!r} is too small or too narrow, at {height} × {width}.")
    name = quoted(Path(image).name)
    if image == "astronaut":
        name, face = "NASA's public-domain photograph of Eileen Collins", face or ASTRONAUTS_FACE
    reduced = f", reduced to {copy.height} × {copy.width}" if photo.size < original.size else ""
    say(f"The portrait is {name}, of {height} × {width} pixels{reduced}.")
    zoom = max(copy.size) / max(height, width)
    return Portrait(
        photo,
        square("detail", detail, height, width, zoom),
        square("face", face, height, width, zoom) if face else None,
    )


def square(name: str, given: Sequence[float], height: int, width: int, zoom: float) -> Square:
    """Return the reduced copy's part of a square. A side up to 1 means shares, not pixels."""
    if isinstance(given, list | tuple) and [isinstance(v, Real) for v in given] == [True] * 3:
        units = (height, width, min(height, width)) if given[2] <= 1 else 1
        top, left, side = zoom * np.multiply(given, units)
        if 0 <= top <= zoom * height - 2 and 0 <= left <= zoom * width - 2 and 2 <= side < np.inf:
            top, left, side = int(top), int(left), int(side)
            return slice(top, top + side), slice(left, left + side)
    raise ValueError(
        f"{name}={given!r} is not possible; give [top, left, side] of a square in the image, in "
        f"pixels of its {height} × {width} or as shares from 0 to 1."
    )


def measure(portrait: Portrait, runs: Sequence[papers.Run]) -> list[Scores]:
    """Return the scores of panels (b), (c) and (e). The smoothest third stands in for no face."""
    field = scores.grain_field(portrait.photo)
    low, high = np.quantile(field[1], [1 / 3, 2 / 3])
    return [
        {
            **painting_scores(portrait.photo, run.labels),
            **shape_scores(run.labels, field, np.zeros(run.labels.shape)),
            "border_textured": scores.borders(run.labels)[field[1] >= high].mean(),
            "border_face": scores.borders(run.labels)[portrait.face or field[1] <= low].mean(),
            "settled": 1 - run.capped / run.rounds,
        }
        for run in runs
    ]


def fits(b: Scores, c: Scores, e: Scores) -> dict[str, bool]:
    """Tell which panels fit their descriptions in §3."""
    stretched = e["axis_error"] <= ALONG and e["aspect"] >= MORE * c["aspect"]
    return {
        "(b)": b["border_textured"] >= max(ALMOST_BLACK, 2 * b["border_face"]),
        "(c)": c["pieces_textured"] < SCATTERED and c["area_textured"] < b["area_textured"],
        "(e)": e["pieces_textured"] < SCATTERED and stretched,
    }


def face_name(portrait: Portrait) -> str:
    return "the face" if portrait.face else "the smoothest third"


def say_scores(panels: Sequence[Scores]) -> None:
    """Tabulate the counts and the paintings' scores."""
    header = "panel", "segments", "pieces", "PSNR (dB)", "SSIM", "rounds that meet H′ < 1"
    cells = "{segments} {pieces} {psnr:.2f} {ssim:.3f} {settled:.0%}"
    rows = [[f"({n})", *cells.format(**s).split()] for n, s in zip("bce", panels, strict=True)]
    say(table(header, rows))


def say_conclusion(portrait: Portrait, panels: Sequence[Scores]) -> None:
    """Set each panel against the paper's words."""
    b, c, e = panels
    fit, saving = fits(b, c, e), e["segments"] / c["segments"]
    grain = (
        f"In grain they lie {e['axis_error']:.0f}° from its direction, and are {e['aspect']:.1f} "
        f"times as long as wide, against {c['aspect']:.1f} in (c)."
        if np.isfinite(e["axis_error"] + c["aspect"])
        else "This image has no grain for them to follow."
    )
    findings = {
        "(b) is “almost black except the facial part”": (
            fit["(b)"],
            f"Borders take {b['border_textured']:.0%} of the pixels in texture, and "
            f"{b['border_face']:.0%} in {face_name(portrait)}.",
        ),
        "(c) has “small and simple” segments in texture": (
            fit["(c)"],
            f"They have {c['area_textured']:.0f} pixels in {c['pieces_textured']:.1f} pieces, "
            f"against {b['area_textured']:.0f} in {b['pieces_textured']:.1f} in (b).",
        ),
        "(e) has “simple and elliptic” segments along the texture": (
            fit["(e)"],
            f"In texture they are in {e['pieces_textured']:.1f} pieces. {grain}",
        ),
        "(e) has fewer segments than (c)": (
            saving < 1,
            f"It has {saving:.2f} times as many, and the paper's has {PAPERS_SAVING:.2f}.",
        ),
        "(f) is closer to the original than (d)": closer(e, c),
        "(f) is closer than (b) would be if painted, which is our reading of §4": closer(e, b),
    }
    rows = [
        (text, what, "agrees" if ok else "**differs**") for text, (ok, what) in findings.items()
    ]
    say(table(("the paper says", "we measure", ""), rows))


def closer(own: Scores, rival: Scores) -> tuple[bool, str]:
    return own["psnr"] > rival["psnr"] and own["ssim"] > rival["ssim"], (
        f"PSNR is {own['psnr']:.1f} against {rival['psnr']:.1f} dB and SSIM {own['ssim']:.3f} "
        f"against {rival['ssim']:.3f}, with {own['pieces']} pieces against {rival['pieces']}."
    )


def say_search(portrait: Portrait, sweep: Mapping[tuple[int, float], Sequence[Scores]]) -> None:
    """Say whether some spacing and kx fit all three descriptions."""
    rows, winners = [], []
    for (spacing, space), (b, c, e) in sweep.items():
        fitting = [panel for panel, fit in fits(b, c, e).items() if fit]
        borders = (f"{b[part]:.0%}" for part in ("border_textured", "border_face"))
        pieces = (f"{panel['pieces_textured']:.1f}" for panel in (c, e))
        rows.append([spacing, space, *borders, *pieces, ", ".join(fitting) or "none"])
        if len(fitting) == 3:
            winners.append(f"spacing {spacing} with kx = {space}")
    header = (
        *("spacing", "kx", "(b): border in texture", f"(b): border in {face_name(portrait)}"),
        *("(c): pieces a segment", "(e): pieces a segment", "panels that fit"),
    )
    outcome = (
        f"All three fit at {listed(winners)}." if winners else "No setting here fits all three."
    )
    say(table(header, rows), f"**{outcome}**")
