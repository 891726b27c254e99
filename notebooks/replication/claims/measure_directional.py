"""Scores for the directional paper's claims."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from skimage.color import rgb2gray
from skimage.feature import canny
from skimage.measure import label
from skimage.metrics import structural_similarity
from tqdm import tqdm

import texseg
from replication import samples, scores
from replication.scores import label_means, mean_where
from texseg.app.pictures import reduced
from texseg.papers import Constants, directional_kmeans, directional_run

VARIANTS = {"plain": (0.0, 0.0), "small": (6.0, 0.0), "strokes": (6.0, 0.9)}
READINGS: dict[str, dict[str, Any]] = {
    "default": {},
    "spacing 8": {"spacing": 8},
    "spacing 16": {"spacing": 16},
    "kx 0.1": {"space": 0.1},
    "kx 1": {"space": 1.0},
    "log base 2": {"log_base": 2.0},
    "core 96": {"core": 96, "overlap": 16},
    "10 passes": {"max_passes": 10},
    "120 passes": {"max_passes": 120},
}
THRESHOLDS: dict[str, dict[str, Any]] = {
    "cd1_0.1": {"tolerance": 0.1},
    "db_0": {"weak_edge": 0},
    "db_3": {"weak_edge": 3},
    "n16_0.01": {"plain_share": 0.01},
    "n16_1": {"plain_share": 1.0},
}
SUBSET = 14  # photographs that are scored under every reading
CD2 = 20.0  # the paper's
STEP, MAX_STEPS = 1.3, 8  # of the search for equal counts
MAX_CORE = 1024  # the largest that `Constants` takes


def photograph_rows(files: Sequence[Path], quick: bool = False) -> Iterator[dict[str, object]]:
    """Score every photograph by default, and about `SUBSET` evenly spaced ones under each reading.

    A `quick` run takes small copies, and the default reading alone.
    """
    subset = [] if quick else files[:: max(round(len(files) / SUBSET), 1)]
    runs = [(f, name) for f in files for name in READINGS if name == "default" or f in subset]
    for file, reading in tqdm(runs, "photographs"):
        photo = reduced(samples.photograph(file), 104 if quick else samples.LONGEST)
        yield {
            "file": file.name,
            "portrait": file.parent.name == "portraits",
            "reading": reading,
            **measure(photo, Constants(**READINGS[reading])),
        }


def measure(photo: np.ndarray, constants: Constants) -> dict[str, float]:
    """Return every score of one photograph, named as variant_measure."""
    field, contours = scores.grain_field(photo), canny(rgb2gray(photo), sigma=2)
    parts = {}
    for name, (k1, k2) in VARIANTS.items():
        run = directional_run(photo, k1, k2, constants=constants)
        parts[name] = {
            **painting_scores(photo, run.labels),
            **shape_scores(run.labels, field, contours),
            "enclosed_error": enclosed_error(photo, run.labels),
            "settled": 1 - run.capped / run.rounds,
        }
    for name in ("plain", "small"):
        parts[name] |= at_equal_counts(photo, name, constants, parts)
    for name, change in THRESHOLDS.items():
        labels = directional_kmeans(photo, constants=replace(constants, **change))
        parts[name] = {
            "psnr": scores.psnr(photo, texseg.paint(photo, labels)),
            "axis_error": scores.axis_error(labels, field),
        }
    parts["seams"] = seams(photo, constants)
    flat = {f"{name}_{key}": value for name, part in parts.items() for key, value in part.items()}
    return {"pixels": photo.shape[0] * photo.shape[1], **flat}


def painting_scores(photo: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    painting = texseg.paint(photo, labels)
    return {
        "segments": labels.max(),
        "pieces": scores.pieces(labels, 2),
        "psnr": scores.psnr(photo, painting),
        "ssim": structural_similarity(photo, painting, channel_axis=2),
    }


def shape_scores(labels: np.ndarray, field: tuple, contours: np.ndarray) -> dict[str, float]:
    """Describe the segments in the photograph's smoothest third, its most textured, and so on."""
    areas, slopes = np.bincount(labels.ravel()), label_means(labels, field[1])
    low, high = np.quantile(field[1], [1 / 3, 2 / 3])
    smooth, textured = (areas > 0) & (slopes <= low), (areas > 0) & (slopes >= high)
    first_pixels = np.unique(label(labels, connectivity=2), return_index=True)[1]
    pieces = np.bincount(labels.ravel()[first_pixels])
    aspect, coherent = scores.shape_axes(labels)[1], scores.segment_grain(labels, field)[1]
    widths, on_contour = np.sqrt(areas / aspect), label_means(labels, contours) >= 0.1
    rectangles = scores.in_rectangles(labels)
    return {
        "rectangles": rectangles.mean(),
        "rectangles_textured": mean_where(rectangles, textured[labels]),
        "pieces_textured": mean_where(pieces, textured),
        "pieces_smooth": mean_where(pieces, smooth),
        "area_textured": mean_where(areas, textured),
        "area_smooth": mean_where(areas, smooth),
        "roundness_textured": mean_where(scores.roundness(labels), textured),
        "axis_error": scores.axis_error(labels, field),
        "aspect": mean_where(aspect, coherent),
        "width_contour": mean_where(widths, on_contour),
        "width_elsewhere": mean_where(widths, ~on_contour & (areas > 0)),
        "width_grain": mean_where(widths, coherent & ~on_contour),
        "width_smooth": mean_where(widths, smooth),
    }


def enclosed_error(photo: np.ndarray, labels: np.ndarray) -> float:
    """Return the degrees between plain segments' axes and their textured neighbours'."""
    textured = np.r_[False, texseg.stroke_table(photo, labels)["strength"] >= 0.5]
    first = np.r_[labels[:-1].ravel(), labels[:, :-1].ravel()]
    second = np.r_[labels[1:].ravel(), labels[:, 1:].ravel()]
    touching = first != second
    own, other = np.r_[first[touching], second[touching]], np.r_[second[touching], first[touching]]
    axes = scores.shape_axes(labels)[0]
    pull = (axes * textured)[other]
    around = label_means(own, pull.real) + 1j * label_means(own, pull.imag)
    enclosed = ~textured & (label_means(own, textured[other]) >= 0.5)
    return mean_where(scores.axis_gap(axes, around), enclosed)


def at_equal_counts(photo: np.ndarray, name: str, constants: Constants, parts: dict) -> dict:
    """Return a rival's PSNR and SSIM at as many segments as the strokes, and as many pieces.

    Spacing and Cd2 are scaled together, step by step, until the count is passed; the scores are
    interpolated in the logarithm of the count. They are NaN if `MAX_STEPS` do not pass it.
    """
    (k1, k2), own, goal = VARIANTS[name], parts[name], parts["strokes"]

    @cache
    def scores_at(step: int) -> dict[str, float]:
        if step == 0:
            return own
        factor = STEP**step
        scaled = replace(constants, spacing=max(round(constants.spacing * factor), 1))
        return painting_scores(photo, directional_run(photo, k1, k2, CD2 * factor, scaled).labels)

    result = {}
    for count in ("segments", "pieces"):
        direction, weight = 1 if own[count] > goal[count] else -1, np.nan  # 1 is coarser
        for steps in range(MAX_STEPS):
            before, after = scores_at(direction * steps), scores_at(direction * (steps + 1))
            if direction * (goal[count] - after[count]) >= 0:
                way = np.log(after[count] / before[count])
                weight = np.log(goal[count] / before[count]) / way if way else 0.0
                break
        for score in ("psnr", "ssim"):
            gain = after[score] - before[score]
            result[f"{score}_equal_{count}"] = before[score] + weight * gain
    return result


def seams(photo: np.ndarray, constants: Constants) -> dict[str, float]:
    """Return the share of the cut lines that is border, over that share in the undivided run.

    With overlaps, the worst of the cores' edges and the overlaps' outer edges counts.
    """
    core = constants.core
    height, width = (min(side // core * core or side, MAX_CORE) for side in photo.shape[:2])
    if max(height, width) <= core:  # a single area has no cuts
        return {"abutting": np.nan, "overlapping": np.nan}
    crop = photo[:height, :width]

    def on_lines(labels: np.ndarray, offset: int) -> float:
        cuts = [(p, np.arange(core, len(p), core) + offset) for p in (labels, labels.T)]
        return float(np.concatenate([(p[at] != p[at - 1]).ravel() for p, at in cuts]).mean())

    whole = directional_kmeans(crop, constants=replace(constants, core=MAX_CORE))
    result = {}
    for name, overlap in [("abutting", 0), ("overlapping", constants.overlap)]:
        labels = directional_kmeans(crop, constants=replace(constants, overlap=overlap))
        result[name] = max(
            on_lines(labels, at) / (on_lines(whole, at) or np.nan) for at in (-overlap, 0, overlap)
        )
    return result
