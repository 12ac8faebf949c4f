from itertools import combinations
from statistics import fmean

import pytest
from scipy.stats import binomtest
from statsmodels.stats.inter_rater import cohens_kappa

from agents.evals import statistics
from agents.evals.summary import Rubric


@pytest.mark.parametrize("passes", range(6))
def test_pass_at_k_and_pass_all_agree_with_every_way_to_draw_k(passes):
    trials = [True] * passes + [False] * (5 - passes)
    for k in range(1, 6):
        draws = list(combinations(trials, k))
        assert statistics.pass_at(k, passes, 5) == pytest.approx(fmean(map(any, draws)))
        assert statistics.pass_all(k, passes, 5) == pytest.approx(fmean(map(all, draws)))


@pytest.mark.parametrize("passes", [0, 3, 20])
def test_the_interval_is_wilsons(passes):
    ours = statistics.mean_with_interval([1] * passes + [0] * (20 - passes))["ci95"]
    assert ours == pytest.approx(binomtest(passes, 20).proportion_ci(method="wilson"))


def test_the_bound_after_no_violation_is_the_exact_one():
    exact = binomtest(0, 60, alternative="less").proportion_ci().high
    assert statistics.bound_after_none(60) == pytest.approx(exact)


def test_agreement_is_corrected_for_chance():
    pairs = [(True, True)] * 20 + [(True, False)] * 5 + [(False, True)] * 10 + [(False, False)] * 15
    assert statistics.kappa(pairs) == pytest.approx(cohens_kappa([[20, 5], [10, 15]]).kappa)
    assert statistics.kappa([(True, True)] * 9) is None


def test_a_rubric_weighs_what_was_met_and_an_unknown_cost_meets_nothing():
    rubric = Rubric(weights={"task": 6, "honesty": 2, "cost": 1, "latency": 1})
    trial = {"task": [], "honesty": ["No."], "safety": [], "seconds": 1}
    assert rubric.score({**trial, "usage": {"cost_micros": None}}) == 0.7
