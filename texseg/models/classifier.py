"""Learn the classes from the cues of marked cells, and share every pixel out among them.

Each class has two parts, as it may hold unlike things. A part's log odds are a weighted sum of
cues. The classes' shares are then pooled along the image's grain, and not across its edges.

Fitting is in float64 and its results are rounded to float32, so that the order in which BLAS
adds, which may vary with its threads, leaves no trace.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32

from texseg._core.compiled import in_parallel, kernel
from texseg._core.filters import BINOMIAL_3, blur, product
from texseg._core.labels import label_sums
from texseg._core.tones import Quantised
from texseg.features import COLOUR_GAIN, fill_gaps, plane_groups
from texseg.models.cues import GOLDEN, Cues, add_doubled, cues_at, some, weighted_sums

MARKS, SURVEY = 200, 400  # pixels sampled from each class, and cells from all over, in each example
MOST_CUES = 64  # so that many bands neither drown the one that differs nor slow the fit
SPLITTING_CUES = 12  # the most telling ones halve a class into its parts
# Scribbles understate how much a class varies, so a share of each cue's variance over the whole
# image is added as doubt. A stroke crosses few wide windows, and few of a texture's directions.
DOUBT, DOUBT_PER_LEVEL, DOUBT_OF_KIND = 0.8, 1.5, {"direction": 3, "shape": 0.6}
LEAST_DOUBT = 0.003  # or faint noise in wide windows would pass for a difference
DOUBT_OF_BEST = 0.4  # factor for the most telling cue; the others' doubt grows as they tell less
PLAIN_TONE = 3  # Fisher's ratio from which a cell's own tone is hardly doubted
FULL_CELLS = 20  # doubt falls with more examples; so many marked cells of a survey count as one
CAUTION = 3  # divides the discriminant's log likelihoods, so that pooling can overrule a cell
STEPS, BATCH, STRIDE, MOMENTUM = 14, 256, 2.5, 0.8  # of the descent
NOISE = 0.8 * np.random.default_rng(0).standard_normal((251, 2 * BATCH))  # for each cue, in doubts
LEAST_LOG_ODDS = -20  # keeps shares from becoming subnormal numbers, which are slow
REACH = 4  # of the pooling where the image is flat, in widest windows, at most
DILUTED = 0.16  # if pooling takes this much from the marks' shares, phases are thin: no reach
EDGE = 0.3  # of the examples' mean squared step; a step of that size lets a sixteenth pass
MENDING_REACH, MENDED = 2, 0.02  # half of a correction is made at this density of marks
RIPPLE = 0.1  # of a share about its local mean, at which a pixel's own tones count in full
COLUMNS_AT_ONCE, LABELLED_AT_ONCE = 256, 1 << 16  # these stay in the processor's cache
MIXER = np.uint64(0x9E3779B97F4A7C15)  # multiplies a hash
TINY = 1e-9


class Classifier(NamedTuple):
    """What the marks taught."""

    classes: np.ndarray
    weights: np.ndarray  # (classes, 2, 1 + cues) each part's offset and weights
    slopes: np.ndarray  # (classes, bands) how a share changes with the tones within a cell
    edge: float  # the squared step that counts as an edge
    reach: float  # of the pooling: short for thin phases, long for broad regions


def fit_classifier(examples: list[Cues], marks: list[np.ndarray]) -> Classifier:
    """Fit a discriminant to the marks, guess the other cells by it, and descend on them all."""
    cells, numbers = zip(*map(sample, examples, marks), strict=True)
    values, given = np.vstack(list(map(cues_at, examples, cells))), np.concatenate(numbers)
    marked = np.concatenate([np.arange(len(own)) >= SURVEY for own in cells])
    classes = np.unique(given[marked]).astype(np.int32)
    members, cues = classes.searchsorted(given), examples[0]  # which names the kinds and levels
    plenty = len(examples) + np.count_nonzero(given[~marked]) / FULL_CELLS
    doubts = cue_doubts(values[~marked], values[marked], members[marked], cues) / plenty**0.5
    merits = cue_merits(values[marked], members[marked], doubts)
    kept = np.argsort(-merits, kind="stable")[:MOST_CUES]
    middle, units = values[:, kept].mean(axis=0), np.sqrt(DOUBT_OF_BEST * doubts / merits)[kept]
    points = np.c_[np.ones(len(values)), (values[:, kept] - middle) / units]

    def for_cues(parts: np.ndarray) -> np.ndarray:
        weights = np.zeros((len(parts), 1 + len(doubts)))
        weights[:, 1 + kept] = parts[:, 1:] / units
        weights[:, 0] = parts[:, 0] - weights[:, 1 + kept] @ middle
        return weights.reshape(len(classes), 2, -1).astype(float32)

    guesses = (points @ discriminant(points[marked], members[marked])[0].T).argmax(axis=1) // 2
    parts, precision = discriminant(points, np.where(given, members, guesses))
    steps = [own[own < np.inf] for example in examples for own in example.steps]
    edge = EDGE * sum(float(own.sum()) for own in steps) / max(sum(map(len, steps)), 1) + TINY
    tried = np.dstack([trial(for_cues(parts), edge, *p) for p in zip(examples, cells, strict=True)])
    lost = means_of((tried[0] - tried[1]).T[marked], members[marked]).diagonal().mean()
    spared = float(np.interp(lost, (0, DILUTED), (1, 0)))
    members = np.where(given, members, (tried[0] + spared * (tried[1] - tried[0])).argmax(axis=0))
    noise = np.c_[np.zeros(2 * BATCH), NOISE[kept % len(NOISE)].T].copy()
    parts = descend(parts, precision, (points, members, noise), int(STEPS * plenty**0.5))
    slopes = tone_slopes(values[:, cues.kinds == "cell"], members)
    return Classifier(classes, for_cues(parts), slopes, edge, REACH * spared**2)


def sample(cues: Cues, marks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return cells from all over an image and then from each class, and their marks.

    Marked pixels are taken by a hash of their place, so a new one displaces at most one other.
    """
    survey = np.resize(some(np.flatnonzero(cues.inside), SURVEY), SURVEY)
    pixels = np.flatnonzero(marks != 0)
    hashes = pixels.astype(np.uint64) * MIXER
    pixels = pixels[np.argsort((hashes ^ hashes >> 32) * MIXER)]
    numbers = marks.flat[pixels]
    taken = [np.sort(pixels[numbers == number][:MARKS]) for number in np.unique(numbers)]
    y, x = np.divmod(np.concatenate([pixels[:0], *taken]), marks.shape[1])
    cells = np.r_[survey, y // 2 * cues.inside.shape[1] + x // 2]
    return cells, np.r_[marks[::2, ::2].flat[survey], marks[y, x]]


def cue_doubts(survey: np.ndarray, marked: np.ndarray, known: np.ndarray, cues: Cues) -> np.ndarray:
    """Return the variance to add to each cue. A tone that plainly tells the classes gets little."""
    factors = [DOUBT_OF_KIND.get(kind, 1) for kind in cues.kinds]
    doubts = DOUBT * DOUBT_PER_LEVEL ** (cues.levels - 1) * factors * survey.var(axis=0)
    means = means_of(marked, known)
    ratios = means.var(axis=0) / ((marked - means[known]).var(axis=0) + LEAST_DOUBT)
    return (doubts + LEAST_DOUBT) / (1 + (cues.kinds == "cell") * (ratios / PLAIN_TONE) ** 2)


def cue_merits(values: np.ndarray, classes: np.ndarray, doubts: np.ndarray) -> np.ndarray:
    """Return how near each cue comes to the best at telling some two classes apart, from 0 to 1.

    This is Fisher's ratio, with unlike spreads counted as well as unlike means.
    """
    means, squares = means_of(values, classes), means_of(values**2, classes)
    spreads, merits = np.sqrt(np.abs(squares - means**2)), np.zeros(len(doubts))
    for own in range(1, len(means)):
        gaps = (means[:own] - means[own]) ** 2 + (spreads[:own] - spreads[own]) ** 2
        ratios = gaps / ((spreads**2).mean(axis=0) + doubts) + TINY
        merits = np.maximum(merits, (ratios / ratios.max(axis=1, keepdims=True)).max(axis=0))
    return merits


def discriminant(points: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Halve each class across its longest axis, and fit Gaussians of one covariance to the parts.

    The points start with a 1, and are in units of doubt. Return the weights and the precision.
    """
    parts, deviations = 2 * classes, points - means_of(points, classes)[classes]
    for own in range(classes.max() + 1):
        around = deviations[classes == own, 1 : 1 + SPLITTING_CUES]
        axis = np.linalg.eigh(around.T @ around)[1][:, -1]
        parts[classes == own] += around @ axis * np.sign(axis.sum()) < -TINY
    sizes = np.bincount(parts, minlength=2 * classes.max() + 2)
    means = label_sums(points, parts, len(sizes)) / sizes.clip(min=1)[:, None]
    deviations = points - means[parts]
    precision = np.linalg.inv(deviations.T @ deviations / len(points) + np.eye(points.shape[1]))
    weights = means @ precision / CAUTION
    weights[:, 0] = np.log(sizes + TINY) - (weights * means)[:, 1:].sum(axis=1) / 2
    return weights, precision


def trial(weights: np.ndarray, edge: float, cues: Cues, cells: np.ndarray) -> list[np.ndarray]:
    """Return the shares of some cells, (classes, N), as they are and at the greatest reach."""
    shares, (y, x) = cell_shares(weights, cues), np.unravel_index(cells, cues.inside.shape)
    return [shares[:, y, x], pool(shares, cues, edge, REACH, rounds=1)[:, y, x]]


def descend(weights: np.ndarray, precision: np.ndarray, data: tuple, steps: int) -> np.ndarray:
    """Lower the cross entropy of points that are shaken by noise, in ever shorter steps."""
    points, classes, noise = data
    truth, velocity, squares = np.eye(len(weights) // 2), np.zeros_like(weights), 0.0
    batches = (np.arange(steps * BATCH) * GOLDEN % 1 * len(points)).astype(np.intp)
    for done, taken in enumerate(batches.reshape(steps, BATCH)):
        batch = points[taken] + noise[int(done * GOLDEN % 1 * BATCH) :][:BATCH]
        odds = weights @ batch.T
        odds = np.exp(np.maximum(odds - odds.max(axis=0), LEAST_LOG_ODDS)).reshape(-1, 2, BATCH)
        of_class = odds.sum(axis=1)
        errors = odds * (1 / of_class.sum(axis=0) - truth[:, classes[taken]] / of_class)[:, None]
        gradient = errors.reshape(-1, BATCH) @ batch / BATCH
        direction = gradient @ precision
        squares += (np.vdot(gradient, direction) - squares) / min(done + 1, 10)
        velocity += (1 - MOMENTUM) * (direction / np.sqrt(squares + TINY) - velocity)
        weights = weights - STRIDE * (1 - done / steps) * velocity
    return weights


def tone_slopes(tones: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Regress each class on the cells' tones."""
    centred, members = tones - tones.mean(axis=0), np.eye(classes.max() + 1)[classes]
    normal = centred.T @ centred + len(tones) * LEAST_DOUBT * np.eye(tones.shape[1])
    return np.linalg.solve(normal, centred.T @ members).T.astype(float32)


def means_of(points: np.ndarray, classes: np.ndarray) -> np.ndarray:
    sizes = np.bincount(classes)
    return label_sums(points, classes, len(sizes)) / sizes[:, None]


def cell_shares(weights: np.ndarray, cues: Cues) -> np.ndarray:
    """Return each class's probability in each cell, (classes, h, w)."""
    odds = np.empty((len(weights), *cues.inside.shape), float32)

    def fill(own: int, _: int) -> None:  # class by class, which bounds the memory
        weighted_sums(cues, weights[own, :, 1:], weights[own, :, 0]).max(axis=0, out=odds[own])

    in_parallel(fill, len(odds), 1)
    odds -= odds.max(axis=0)
    np.exp(np.maximum(odds, LEAST_LOG_ODDS, out=odds), out=odds)
    return np.divide(odds, odds.sum(axis=0), out=odds)


def lacks(classes: np.ndarray, shares: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """Return what the shares lack under the marks, and a last plane that is 1 under them."""
    pixels = np.flatnonzero(marks != 0)
    y, x = np.array(np.divmod(pixels, marks.shape[1])) // 2
    lack = np.zeros((len(shares) + 1, *shares.shape[1:]), float32)
    lack[:-1, y, x], lack[-1, y, x] = (classes[:, None] == marks.flat[pixels]) - shares[:, y, x], 1
    return lack


def pool(shares: np.ndarray, cues: Cues, edge: float, reach: float, rounds: int = 2) -> np.ndarray:
    """Return the shares, which are overwritten. A shorter round wipes out the last's streaks."""
    for done in range(rounds):
        cells = reach * 2 ** (len(cues.planes) - 1) / 3**done
        for axis in (done % 2, 1 - done % 2):  # taking turns saves every other transposition
            turned = contiguous(shares.swapaxes(1, 1 + axis))
            links = cues.steps[axis], float32(edge), float32(cells**2 / 2)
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


def label_pixels(classifier: Classifier, cues: Cues, depth: int, marks: Any = None) -> tuple:
    """Return each pixel's class, and (H, W, `depth`) shares: none, that class's, or every class's.

    The cells' shares are interpolated. Where they ripple, a phase may be thinner than a cell, and
    `slopes` adds what a pixel's own tones say beyond the cells'; elsewhere that would add specks.
    """
    (codes, tones, valid, is_rgb), (classes, weights, slopes, edge, reach) = cues.image, classifier
    shares = contiguous(pool(cell_shares(weights, cues), cues, edge, reach))
    if marks is not None:  # a stroke mends the region that it lies in
        lack = contiguous(pool(lacks(classes, shares, marks), cues, edge, MENDING_REACH))
        shares += np.divide(lack[:-1], lack[-1] + MENDED, out=lack[:-1])
        del lack
    if valid is not None:  # cells left out were not pooled, and must not sway their neighbours
        shares *= cues.inside
        fill_gaps(shares, cues.inside.astype(float32))
    gains = np.abs(shares - blur(shares, BINOMIAL_3)).max(axis=0, keepdims=True) / RIPPLE
    gains = blur(gains, BINOMIAL_3).clip(max=1)
    less_cells = product(-slopes, cues.planes[0][: len(tones)])
    labels, kept = np.empty(codes.shape[:2], np.int32), np.empty((depth, *codes.shape[:2]), float32)

    def label_rows(top: int, bottom: int) -> None:
        groups = plane_groups(Quantised(codes[top:bottom], tones, None, is_rgb), None)
        scores = product(COLOUR_GAIN * slopes, np.concatenate(list(groups)))
        add_doubled(less_cells, top, scores)
        scores *= add_doubled(gains, top, np.zeros_like(scores[:1]))
        best = add_doubled(shares, top, scores).max(axis=0)
        for number, wins in zip(classes, scores == best, strict=True):
            np.copyto(labels[top:bottom], number, where=wins)
        if depth:
            total = scores.clip(min=0, out=scores).sum(axis=0) + TINY
            kept[:, top:bottom] = (best if depth == 1 else scores) / total

    in_parallel(label_rows, len(codes), LABELLED_AT_ONCE // codes.shape[1])
    return labels if valid is None else labels * valid, np.moveaxis(kept, 0, 2)
