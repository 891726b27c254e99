import re

import numpy as np
import pytest
import scipy.stats
from conftest import ROOT

from texseg.study import scores
from texseg.study.claims.directional import directional_claims
from texseg.study.claims.findings import Estimate, Finding, mean, read_scores, share, verdict
from texseg.study.claims.variance import variance_claims


def test_intervals_equal_scipys():
    x = np.random.default_rng(0).normal(size=30)
    assert mean([*x, np.nan])[1:3] == pytest.approx(
        scipy.stats.ttest_1samp(x, 0).confidence_interval()
    )
    wilson = scipy.stats.binomtest(int((x > 1).sum()), 30).proportion_ci(method="wilson")
    assert share(x > 1)[1:3] == pytest.approx(tuple(wilson), abs=1e-4)


def test_a_test_passes_only_with_its_whole_interval():
    sure, unsure = (Finding("", Estimate(2, low, 3, 9), least=1) for low in (1.5, 0.5))
    verdicts = [verdict(tests) for tests in ([sure], [sure, unsure], [unsure])]
    assert verdicts == ["holds", "holds in part", "does not hold"]


def test_the_readme_gives_the_verdicts_of_the_scores():
    photographs = read_scores("photographs").query("reading == 'default'")
    claims = variance_claims(read_scores("mosaics"), read_scores("timings"))
    claims |= directional_claims(photographs)
    stated = re.findall(r"^\| ([VD]\d\w?) \|.*\| (.*) \|$", (ROOT / "README.md").read_text(), re.M)
    assert dict(stated) == {claim: verdict(tests) for claim, tests in claims.items()}


def test_scores_of_a_known_segmentation():
    truth = np.repeat([1, 2], 10)[None].repeat(10, 0)
    labels = np.repeat([7, 3], [13, 7])[None].repeat(10, 0)
    assert scores.accuracy(labels, truth) == 0.85
    assert scores.undersegmentation(labels, truth) == 0.3
    assert [scores.boundary_recall(labels, truth, reach) for reach in (2, 3)] == [0, 1]
    assert scores.compactness(truth) == pytest.approx(np.pi / 4)
