import shutil
from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from conftest import ROOT
from PIL import Image
from scipy.ndimage import gaussian_filter

from replication import oracles, samples, scores
from replication.claims import findings, report
from replication.claims.__main__ import main
from replication.claims.findings import Claim, Estimate, Finding
from texseg import papers


def by_plates(values, mosaics):
    names = ["|".join(map(str, plates)) for plates in mosaics]
    return pd.Series(values, pd.Index(names, name="plates"))


def test_intervals_of_independent_values_equal_scipys():
    x = np.random.default_rng(0).normal(size=30)
    students = scipy.stats.ttest_1samp(x, 0).confidence_interval()
    assert findings.mean([*x, np.nan])[1:3] == pytest.approx(students)
    assert findings.mean_over_plates(by_plates(x, zip(range(30))))[1:3] == pytest.approx(students)
    hits = by_plates([True] * 8 + [False] * 2, zip(range(10)))
    worth = 0.8 * 0.2 * (scipy.stats.norm.ppf(0.975) / (findings.mean(hits).high - 0.8)) ** 2
    low, high = findings.share_over_plates(hits)[1:3]
    for end in (low, high):  # Wilson's ends are where the score test just rejects
        assert abs(0.8 - end) / np.sqrt(end * (1 - end) / worth) == pytest.approx(1.96, 1e-3)


def test_intervals_over_plates_cover_the_truth_where_independent_ones_do_not():
    rng, covered = np.random.default_rng(0), []
    mosaics = np.array([rng.choice(28, 2, replace=False) for _ in range(300)])
    index = by_plates(0, mosaics).index
    for _ in range(100):
        values = pd.Series(rng.normal(size=28)[mosaics].sum(1) + rng.normal(size=300), index)
        means = findings.mean_over_plates(values), findings.mean(values)
        share = findings.share_over_plates(values > 0)
        covered.append([*(e.low < 0 < e.high for e in means), share.low < 0.5 < share.high])
    over_plates, independent, shares = np.mean(covered, axis=0)
    assert min(over_plates, shares) >= 0.9
    assert independent < 0.6


def test_a_share_that_never_varies_counts_each_plate_once():
    never = findings.share_over_plates(by_plates(False, combinations(range(10), 2)))
    wilsons = scipy.stats.binomtest(0, 10).proportion_ci(method="wilson")
    assert never == pytest.approx((0, *wilsons, 45))


def test_an_interval_across_its_bound_counts_neither_way():
    tests = [Finding("", Estimate(0, low, low + 1, 9), least=1) for low in (1.5, 0.5, -0.5)]
    assert [test.outcome() for test in tests] == ["passes", "inconclusive", "fails"]
    passes, unsure, fails = tests
    verdicts = {
        (passes,): "holds",
        (passes, unsure): "holds where decided",
        (passes, unsure, fails): "holds in part",
        (unsure,): "inconclusive",
        (unsure, fails): "fails where decided",
        (fails,): "fails",
    }
    assert {given: Claim("", "", given).verdict() for given in verdicts} == verdicts
    assert Claim("", "", [passes, unsure, passes]).counts() == "2 / 0 / 1"


def test_the_report_gives_the_verdicts_of_the_scores():
    """If not, paste the table that `make claims` prints."""
    table = report.verdict_table(report.judge(report.read()))
    assert table in (ROOT / "docs" / "replication.md").read_text()


def test_ssim_and_decibels_do_not_share_an_axis(monkeypatch):
    groups = []
    monkeypatch.setattr(report, "plot_intervals", lambda _, group: groups.append(group))
    monkeypatch.setattr(report.plt, "show", report.plt.close)
    report.show_claim(report.judge(report.read())["D5a"])
    assert [["SSIM" in f.measure for f in group] for group in groups] == [[False] * 3, [True] * 3]


def images(folder, *subfolders):
    """Fill subfolders with the swatches, which stand in for every kind of image."""
    for subfolder in subfolders:
        (folder / subfolder).mkdir(parents=True)
        for name in samples.SWATCHES[2:]:
            crop = samples.photograph(name)[:100, :100]
            Image.fromarray(crop).save(folder / subfolder / f"{name}.png")
    return folder


def test_a_quick_run_gives_the_committed_columns(tmp_path):
    main(images(tmp_path, "textures", "photographs", "sipi"), output=tmp_path / "out", quick=True)
    written = {file.name: pd.read_csv(file) for file in (tmp_path / "out").iterdir()}
    assert written.keys() == {file.name for file in report.SCORES.iterdir()}
    for name, table in written.items():
        assert list(table) == list(pd.read_csv(report.SCORES / name)), name
    digitised = written["digitised.csv"]
    assert (digitised.right_oracle >= digitised.right_true_k).all()
    assert not ((digitised.k == 2) & (digitised.layout == "straight")).any()  # that is "blocks"


@pytest.mark.parametrize(
    ("paper", "use", "rewritten"),
    [
        ("variance", "textures", {"textures", "digitised", "mosaics", "timings", "files"}),
        ("directional", "photographs", {"photographs", "files"}),
    ],
)
def test_a_partial_run_needs_only_its_own_images_and_keeps_the_rest(
    tmp_path, paper, use, rewritten
):
    output = shutil.copytree(report.SCORES, tmp_path / "out")
    main(images(tmp_path, use), [paper], output, quick=True)
    changed = (
        f for f in output.iterdir() if f.read_bytes() != (report.SCORES / f.name).read_bytes()
    )
    assert {file.stem for file in changed} == rewritten
    before, after = (pd.read_csv(folder / "files.csv") for folder in (report.SCORES, output))
    assert after[after.use != use].values.tolist() == before[before.use != use].values.tolist()
    assert (after.use == use).sum() == 6


def test_a_wrong_data_folder_is_refused(tmp_path):
    with pytest.raises(SystemExit, match="is no folder"):
        main(tmp_path / "missing")
    with pytest.raises(SystemExit, match="has 0 textures"):
        main(tmp_path)
    with pytest.raises(SystemExit, match="has 0 photographs"):
        main(images(tmp_path, "textures"))


@pytest.mark.parametrize("seed", range(5))
def test_the_oracles_equal_a_search_of_every_split(seed):
    rng = np.random.default_rng(seed)
    variances, owners = np.exp(rng.normal(size=9)), rng.permutation([1, 2, 3] * 3)
    order = np.argsort(variances)
    right = [
        np.mean(np.repeat(labels, np.diff([0, first, second, 9])) == owners[order])
        for labels in permutations([1, 2, 3])
        for first in range(10)
        for second in range(first, 10)
    ]
    assert oracles.threshold_oracle(variances, owners) == pytest.approx(max(right))
    splits = [np.split(variances[order], cuts) for cuts in combinations(range(1, 9), 2)]
    best = min(splits, key=lambda parts: sum(np.log(p.mean() / p).sum() for p in parts))
    assert oracles.best_centres(variances, 3) == pytest.approx([part.mean() for part in best])


def test_the_best_split_finds_the_texture_that_our_start_misses():
    variances = np.array([50, 52, 200, 205, 2600, 2650, 2700, 2750])
    assert len(papers.chosen_centres(papers.search_k(variances, 16), variances)) == 2
    centres = oracles.search_with_best_centres(variances, 16, 0.05)
    assert papers.nearest_centre(variances, centres).tolist() == [0, 0, 1, 1] + [2] * 4


def test_the_window_oracle_loses_the_lesser_part_of_a_window():
    truth = np.repeat([1, 2], [19, 13])[None].repeat(32, 0)
    assert oracles.window_oracle(truth, 16) == 29 / 32


@pytest.mark.parametrize(("blur", "width"), [(0, 1), (2, 6.66), (4, 13.32)])
def test_grain_size_is_the_width_of_the_autocorrelation(blur, width):
    """After a blur of σ, that is a Gaussian of √2 σ, which is 3.33 σ wide at half its height."""
    noise = gaussian_filter(np.random.default_rng(0).normal(size=(512, 512)), blur)
    assert scores.grain_size(noise) == pytest.approx(width, rel=0.05)


def test_scores_of_a_known_segmentation():
    truth = np.repeat([1, 2], 10)[None].repeat(10, 0)
    labels = np.repeat([7, 3], [13, 7])[None].repeat(10, 0)
    assert scores.accuracy(labels, truth) == 0.85
    assert scores.undersegmentation(labels, truth) == 0.3
    assert [scores.boundary_recall(labels, truth, reach) for reach in (2, 3)] == [0, 1]
    assert scores.compactness(truth) == pytest.approx(np.pi / 4)


def test_a_rectangle_is_told_from_a_disc_and_from_its_ground():
    y, x = np.indices((40, 60))
    labels = np.where(x < 20, 1, np.where(np.hypot(x - 40, y - 20) < 12, 2, 3))
    assert np.array_equal(scores.in_rectangles(labels), labels == 1)
