"""The statistics against statsmodels, and against trials whose truth is known."""

import random

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from statsmodels.regression.linear_model import OLS
from statsmodels.stats import proportion
from statsmodels.stats.weightstats import CompareMeans

from orders.experiments.did import Observation, difference_in_differences, steady_gap_p_value
from orders.experiments.estimates import Sample, difference_of_means, difference_of_shares
from orders.experiments.power import smallest_detectable_lift

TRIALS = 1000


def covers_zero(estimate):
    return estimate.ci95[0] <= 0 <= estimate.ci95[1]


@pytest.mark.parametrize("seed", range(5))
def test_means_agree_with_statsmodels(seed):
    chance = np.random.default_rng(seed)
    treated, control = chance.lognormal(3, 1, 5 + seed * 40), chance.normal(20, 3, 7)
    ours = difference_of_means(Sample.of(treated), Sample.of(control))
    theirs = CompareMeans.from_data(treated, control)
    assert ours.ci95 == approx(theirs.tconfint_diff(usevar="unequal"))
    assert ours.p_value == approx(theirs.ttest_ind(usevar="unequal")[1])


@pytest.mark.parametrize("counts", [(56, 70, 48, 80), (9, 400, 0, 40), (10, 10, 3, 20)])
def test_shares_agree_with_statsmodels(counts):
    ours = difference_of_shares(Sample.of_share(*counts[:2]), Sample.of_share(*counts[2:]))
    assert ours.ci95 == approx(proportion.confint_proportions_2indep(*counts, method="newcomb"))
    assert ours.p_value == approx(proportion.proportions_ztest(counts[::2], counts[1::2])[1])


def test_those_who_are_not_listed_count_as_zero():
    assert vars(Sample.of([3, 9], n=5)) == approx(vars(Sample.of([3, 9, 0, 0, 0])))


def test_too_little_data_gives_no_interval_instead_of_a_false_one():
    assert difference_of_means(Sample.of([1, 2]), Sample.of([5])).ci95 is None
    assert difference_of_means(Sample.of([0, 0]), Sample.of([0, 0])).ci95 is None
    low, high = difference_of_shares(Sample.of_share(0, 20), Sample.of_share(0, 5)).ci95
    assert low < -0.4
    assert high > 0.15


def panel(chance, units, effect=0.0):
    """Each unit has a level of its own, and some miss a period."""
    return [
        Observation(treated, after, level + after * (2 + effect * treated) + chance.gauss(), unit)
        for unit in range(units)
        for treated, level in [(unit % 3 == 0, chance.gauss(10, 3))]
        for after in (False, True)
        if chance.random() < 0.9
    ]


@pytest.mark.parametrize("by_unit", [False, True])
def test_difference_in_differences_agrees_with_statsmodels(by_unit):
    rows = panel(random.Random(1), 60, effect=1.5)
    model = OLS(
        [row.outcome for row in rows],
        [[1.0, row.treated, row.after, row.treated and row.after] for row in rows],
    )
    clustered = {"cov_type": "cluster", "cov_kwds": {"groups": [row.unit for row in rows]}}
    theirs = model.fit(use_t=True, **(clustered if by_unit else {"cov_type": "HC1"}))
    ours = difference_in_differences(rows, by_unit=by_unit)
    assert (ours.estimate, ours.standard_error) == approx((theirs.params[3], theirs.bse[3]))
    assert (*ours.ci95, ours.p_value) == approx((*theirs.conf_int()[3], theirs.pvalues[3]))


def test_with_no_true_effect_each_interval_covers_zero_95_times_in_100():
    chance, seeded = np.random.default_rng(8), random.Random(8)

    def arm(n):
        spent = chance.lognormal(3.8, 0.5, chance.binomial(n, 0.2)).tolist()
        return Sample.of_share(len(spent), n), Sample.of(spent, n=n)

    covered = {"conversion": 0, "revenue": 0, "did": 0}
    for _ in range(TRIALS):
        treated, control = arm(800), arm(200)
        covered["conversion"] += covers_zero(difference_of_shares(treated[0], control[0]))
        covered["revenue"] += covers_zero(difference_of_means(treated[1], control[1]))
        covered["did"] += covers_zero(difference_in_differences(panel(seeded, 90), by_unit=True))
    # Three standard errors of a share of 95% in 1,000 trials are 21 trials.
    assert covered == approx(dict.fromkeys(covered, 950), abs=21)


@pytest.mark.parametrize(("baseline", "treated", "control"), [(0.2, 900, 100), (0.03, 5000, 5000)])
def test_the_smallest_detectable_lift_is_found_four_times_in_five(baseline, treated, control):
    lift = smallest_detectable_lift(baseline, treated, control)
    power = proportion.power_proportions_2indep(lift, baseline, treated, ratio=control / treated)
    assert power.power == approx(0.8, abs=1e-4)

    chance = np.random.default_rng(8)
    found = sum(
        difference_of_shares(
            Sample.of_share(chance.binomial(treated, baseline + lift), treated),
            Sample.of_share(chance.binomial(control, baseline), control),
        ).direction
        == 1
        for _ in range(TRIALS)
    )
    assert found == approx(800, abs=45)


def test_a_tiny_or_missing_holdout_can_reveal_nothing():
    assert smallest_detectable_lift(0.5, 10, 1) is None
    assert smallest_detectable_lift(0.2, 1000, 0) is None
    assert smallest_detectable_lift(1.0, 1000, 1000) is None


def test_a_gap_that_drifts_is_told_from_one_that_holds():
    def periods(*counts):
        return [(Sample.of_share(t, 1000), Sample.of_share(c, 1000)) for t, c in counts]

    assert steady_gap_p_value(periods((200, 150), (300, 255), (250, 198))) > 0.9
    assert steady_gap_p_value(periods((150, 150), (200, 150), (250, 150))) < 0.001
    assert steady_gap_p_value(periods((200, 150))) is None
