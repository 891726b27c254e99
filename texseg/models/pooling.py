"""Pool the classes' shares along the image's grain, not across its edges; then label pixels."""

import numpy as np
from numpy import float32

from texseg._core.compiled import in_parallel, kernel
from texseg._core.filters import BINOMIAL_3, blur, product
from texseg._core.tones import Quantised
from texseg.features import COLOUR_GAIN, fill_gaps, plane_groups
from texseg.models.cues import Cues, add_doubled

FIRST_REACH = 16  # cells, where the image is flat
EDGE = 0.3  # of the examples' mean squared step; a step of that size lets a sixteenth pass
RIPPLE = 0.1  # of a share about its local mean, at which a pixel's own tones count in full
COLUMNS_AT_ONCE = 256
LABELLED_AT_ONCE = 1 << 16  # pixels; their shares stay in the processor's cache


def squared_steps(cues: Cues) -> list[np.ndarray]:
    """Return the squared change of tone down each column of cells, and down the transpose's.

    It is infinite beside a cell that is left out.
    """
    tones, steps = np.split(cues.planes[0], 2)[0], []
    for planes, inside in (tones, cues.inside), (tones.swapaxes(1, 2), cues.inside.T):
        change = np.diff(planes, axis=1)
        squares = np.einsum("cyx,cyx->yx", change, change)
        squares[~(inside[1:] & inside[:-1])] = np.inf
        steps.append(np.ascontiguousarray(squares))
    return steps


def usual_edge(steps: list[np.ndarray]) -> float:
    """Return the squared step that counts as an edge in images like these."""
    finite = np.concatenate([own[own < np.inf] for own in steps])
    return EDGE * float(finite.sum()) / max(len(finite), 1) + 1e-9


def pool(shares: np.ndarray, steps: list[np.ndarray], edge: float, rounds: range) -> np.ndarray:
    """Return the shares, which are overwritten, after rounds that each reach twice as far."""
    for done in rounds:
        stiffness = float32((FIRST_REACH * 2**done) ** 2 / 2)
        for axis in (done % 2, 1 - done % 2):  # taking turns saves every other transposition
            turned = contiguous(shares.swapaxes(1, 1 + axis))
            links = steps[axis], float32(edge), stiffness
            in_parallel(pool_columns, turned.shape[2], COLUMNS_AT_ONCE, turned, *links)
            shares = turned.swapaxes(1, 1 + axis)
    return shares


def contiguous(planes: np.ndarray) -> np.ndarray:
    """Copy transposed planes in narrow strips, which is thrice as fast at widths like 1024."""
    if planes.flags.c_contiguous:
        return planes
    copy = np.empty(planes.shape, float32)
    for left in range(0, planes.shape[2], 16):
        copy[..., left : left + 16] = planes[..., left : left + 16]
    return copy


@kernel
def pool_columns(
    left: int, right: int, shares: np.ndarray, steps: np.ndarray, edge: float32, stiffness: float32
) -> None:
    """Minimise Σ (new - old)² + stiffness Σ link⁴ (new - new below)², by Thomas's algorithm."""
    (count, height, _), width = shares.shape, right - left
    # A row holds a mean of itself and the rows above, which weighs as much as `held` cells.
    passed, held = np.empty((height, width), float32), np.ones(width, float32)
    for y in range(height - 1):
        step = steps[y, left:right]
        for x in range(width):
            link = edge / (edge + step[x])
            pull = stiffness * (link * link) * (link * link)
            passed[y, x] = pull / (held[x] + pull)
            held[x] = float32(1) + held[x] * passed[y, x]
        for k in range(count):
            row, below = shares[k, y, left:right], shares[k, y + 1, left:right]
            for x in range(width):
                below[x] = row[x] + (below[x] - row[x]) / held[x]
    for k in range(count):
        for y in range(height - 2, -1, -1):
            row, below = shares[k, y, left:right], shares[k, y + 1, left:right]
            for x in range(width):
                row[x] += passed[y, x] * (below[x] - row[x])


def label_pixels(
    cues: Cues, shares: np.ndarray, slopes: np.ndarray, classes: np.ndarray, every: bool
) -> tuple:
    """Return each pixel's class and that class's share, or (H, W, K) shares of `every` class.

    The cells' shares are interpolated. Where they ripple, a phase may be thinner than a cell, and
    `slopes` adds what a pixel's own tones say beyond the cells'; elsewhere that would add specks.
    """
    codes, tones, valid, is_rgb = cues.image
    if valid is not None:  # cells left out were not pooled, and must not sway their neighbours
        shares *= cues.inside
        fill_gaps(shares, cues.inside.astype(float32))
    gains = np.abs(shares - blur(shares, BINOMIAL_3)).max(axis=0, keepdims=True) / RIPPLE
    gains = blur(gains, BINOMIAL_3).clip(max=1)
    less_cells = product(-np.c_[slopes, slopes], cues.planes[0])  # a cell's tone is mean plus ridge
    labels, best = np.empty(codes.shape[:2], np.int32), np.empty(codes.shape[:2], float32)
    each = np.empty((*labels.shape, len(classes) * every), float32)

    def label_rows(top: int, bottom: int) -> None:
        groups = plane_groups(Quantised(codes[top:bottom], tones, None, is_rgb), None)
        scores = product(COLOUR_GAIN * slopes, np.concatenate(list(groups)))
        gain = np.zeros_like(scores[:1])
        add_doubled(gains, top, gain)
        add_doubled(less_cells, top, scores)
        scores *= gain
        add_doubled(shares, top, scores)
        scores.max(axis=0, out=best[top:bottom])
        for number, wins in zip(classes, scores == best[top:bottom], strict=True):
            np.copyto(labels[top:bottom], number, where=wins)
        if every:
            each[top:bottom] = np.moveaxis(
                scores.clip(min=0) / scores.clip(min=0).sum(axis=0), 0, 2
            )

    in_parallel(label_rows, len(codes), LABELLED_AT_ONCE // codes.shape[1])
    if valid is not None:
        labels *= valid
    return labels, each if every else best.clip(max=1, out=best)[..., None]
