"""The pooled estimator, against campaigns whose truth is known and against statsmodels.

Run it with `-s` to print the figures that the docs quote.
"""
# ruff: noqa: T201

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013
from statsmodels.stats import proportion
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.weightstats import CompareMeans

from orders.experiments.contrasts import compare_groups
from orders.experiments.estimates import Sample, difference_of_means, difference_of_spend
from orders.experiments.outcomes import Window
from orders.experiments.pooling import HOLDOUT, FollowUp, Redemption, Sale, Send
from tests.orders.experiments.simulation import DAYS, MARGIN, WINDOW, World, read
from tests.orders.experiments.test_commands import public


def send(first, last, *drawn):
    return Send(Window(DAYS[first], DAYS[last]), drawn)


def test_a_person_counts_once_from_their_first_entry_through_every_window():
    sends = [send(1, 10, (1, 0), (2, HOLDOUT)), send(8, 17, (1, 0), (3, 0)), send(30, 39, (3, 0))]
    bought = {
        (1, 0): False,  # This is before the campaign.
        (1, 9): True,  # This is in two of the person's windows.
        (3, 7): False,  # This is before the person's first entry.
        (3, 20): False,  # This is between windows.
        (2, 39): True,  # The person did not enter again, and is followed all the same.
        (2, 40): False,
        (4, 9): False,
    }
    sales = [Sale(n, person, DAYS[day], True, 10**n) for n, (person, day) in enumerate(bought)]
    groups = FollowUp(sends).groups(sales)
    assert {key: (g.people, g.revenue_minor) for key, g in groups.items()} == {
        0: ([1, 3], 10),
        HOLDOUT: ([2], 10_000),
    }
    first = FollowUp(sends).groups(sales, first_window=True)
    assert (first[0].revenue_minor, first[HOLDOUT].revenue_minor) == (10, 0)


@pytest.mark.parametrize(("buyer", "profit"), [(1, 4500 - 3000), (None, -500)])
def test_a_discount_is_charged_once(buyer, profit):
    """Goods that sell for 50.00 and cost 30.00 go for 45.00. A stranger's order earns nothing."""
    sales = [Sale(1, buyer, DAYS[2], True, 4500)] if buyer else []
    used = [Redemption(1, 1, buyer, DAYS[2], 500)]
    assert FollowUp([send(1, 10, (1, 0))]).groups(sales, used)[0].profit(0.4).mean == approx(profit)


def test_of_1000_campaigns_with_no_true_effect_at_most_50_show_one():
    counts = World().tally(1000)
    print(counts)
    assert counts["judged"] > 990
    assert 0 < counts["missed"] <= 50


@pytest.mark.slow
@pytest.mark.parametrize(
    "world",
    [
        World(boosts=(1,), sends=1, daily_chance=0.015),
        World(boosts=(1, 1, 1, 1), people=1000),
        World(boosts=(1,), people=300, skew=2),
        World(boosts=(1,), holdout=0.5, skew=0.5, people=1000),
    ],
    ids=["one send", "four arms", "30 held out and wild spend", "half held out"],
)
def test_false_alarms_stay_near_one_in_20_in_other_designs(world):
    counts = world.tally(1000)
    print(world, counts)
    assert counts["judged"] > 500
    assert counts["missed"] <= 0.06 * counts["judged"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("world", "campaigns", "every", "most"),
    [
        (World(sends=12), 300, 1, 0.06),
        (World(sends=52, people=1000, there_at_first=0, reentry=999), 200, 4, 0.15),
    ],
    ids=["twelve sends", "a year"],
)
def test_reading_again_and_again_adds_few_false_effects(world, campaigns, every, most):
    chance, ever, at_last = np.random.default_rng(1), 0, 0
    for _ in range(campaigns):
        sends, sales, _ = world.run(chance)
        shown = [
            any(d.direction for days in look for c in days.values() for d in c.differences)
            for look in (read(sends[:n], sales) for n in range(every, world.sends + 1, every))
        ]
        ever, at_last = ever + any(shown), at_last + shown[-1]
    print("ever", ever, "at last", at_last)
    assert 0 < ever <= most * campaigns
    assert at_last <= 0.05 * campaigns


@pytest.mark.slow
def test_after_a_year_of_weekly_sends_a_real_effect_shows_in_first_windows():
    """Each person enters once, so over all the days most of their orders are only noise."""
    world = World(people=8000, sends=52, boosts=(2, 1), skew=0.8, reentry=999, there_at_first=0)
    chance, shown = np.random.default_rng(1), Counter()
    for _ in range(50):
        for days, found in zip(("all", "first"), read(*world.run(chance)), strict=True):
            lift = found[0, HOLDOUT]
            shown[days, "buyers"] += lift.conversion.direction == 1
            shown[days, "revenue"] += lift.revenue_per_customer_minor.direction == 1
    print(shown)
    assert shown["first", "buyers"] >= 40
    assert shown["first", "revenue"] >= 30


def mean_outcomes(world):
    """Conversion, revenue and profit for each person, when everyone is treated alike.

    The first row is over all the days, and the second over first windows.
    """
    sends, sales, redemptions = replace(world, people=100_000).run(np.random.default_rng(0))
    entered = {person: one.window.first_day for one in reversed(sends) for person, _ in one.drawn}

    def means(days):
        since = [s for s in sales if 0 <= (s.day - entered.get(s.person, DAYS[-1])).days < days]
        revenue, orders = sum(sale.net_minor for sale in since), {sale.order for sale in since}
        codes = sum(used.cost_minor for used in redemptions if used.order in orders)
        goods = (1 - MARGIN) * (revenue + codes)
        return len({sale.person for sale in since}), revenue, revenue - goods

    return np.array([means(len(DAYS)), means(WINDOW)]) / len(entered)


@pytest.mark.slow
def test_the_intervals_cover_a_true_effect_that_changes_who_enters_again():
    """The truth comes from sending to a whole population, and then to none of it."""
    world = World(boosts=(3,), daily_chance=0.01, skew=0.8, coupons=True)
    truth = mean_outcomes(replace(world, holdout=0)) - mean_outcomes(replace(world, holdout=1))
    counts = world.tally(1000, truth=[{(0, HOLDOUT): row} for row in truth])
    large = read(*replace(world, people=60_000, holdout=0.5).run(np.random.default_rng(1)))
    print(truth, counts, large)
    assert truth[0, 0] > 0.1
    assert counts["missed"] <= 50
    for contrasts, row in zip(large, truth, strict=True):
        for found, true in zip(contrasts[0, HOLDOUT].differences, row, strict=True):
            assert 0 < found.ci95[0] < true < found.ci95[1]


def test_a_small_holdout_with_skewed_spend_shows_no_false_gain_where_welch_would():
    chance, gains, misses = np.random.default_rng(2), {"welch": 0, "ours": 0}, 0
    for _ in range(1000):
        treated, holdout = (
            Sample.of(chance.lognormal(8, 1.2, chance.binomial(n, 0.08)).tolist(), n=n)
            for n in (900, 100)
        )
        gains["welch"] += difference_of_means(treated, holdout).direction == 1
        gains["ours"] += difference_of_spend(treated, holdout).direction == 1
        misses += difference_of_spend(treated, holdout).direction != 0
    print(gains, misses)
    assert gains["welch"] > 100
    assert gains["ours"] <= 25
    assert misses <= 50


def test_too_few_purchasers_give_no_interval():
    drawn = [(person, 0 if person < 200 else HOLDOUT) for person in range(220)]
    sales = [Sale(n, person, DAYS[2], True, 900 + n) for n, person in enumerate((1, 2, 210, 211))]
    found = compare_groups(FollowUp([send(1, 10, *drawn)]).groups(sales), 2, MARGIN)[0, HOLDOUT]
    assert [difference.ci95 for difference in found.differences] == [None] * 3
    assert found.conversion.difference == approx(0.01 - 0.1)


def assert_agrees_with_statsmodels(groups):
    """There are three groups, and so three pairs and six comparisons."""
    ours, alpha, p_values = compare_groups(groups, 6), 0.05 / 6, {}
    for (key, base), found in ours.items():
        one, other = groups[key], groups[base]
        counts = one.purchasers, len(one.people), other.purchasers, len(other.people)
        newcombe = proportion.confint_proportions_2indep(*counts, method="newcomb", alpha=alpha)
        assert found.conversion.ci95 == approx(newcombe)
        p_values[found.conversion] = proportion.proportions_ztest(counts[::2], counts[1::2])[1]

        spend = ([g.of(person).revenue_minor for person in g.people] for g in (one, other))
        means, kinds = CompareMeans.from_data(*spend), ("unequal", "pooled")
        revenue = found.revenue_per_customer_minor
        assert revenue.ci95 == approx(min(means.tconfint_diff(alpha, usevar=v) for v in kinds))
        p_values[revenue] = max(means.ttest_ind(usevar=kind)[1] for kind in kinds)
    adjusted = multipletests(list(p_values.values()), method="bonferroni")[1]
    assert [found.p_value for found in p_values] == approx(adjusted)
    return ours


def test_every_interval_and_p_value_agrees_with_statsmodels():
    sends, sales, _ = World(boosts=(3, 1.5), people=2000).run(np.random.default_rng(5))
    assert_agrees_with_statsmodels(FollowUp(sends).groups(sales))


def test_hillstroms_two_mails_beat_no_mail_and_cannot_be_told_apart_in_revenue():
    table = pd.read_csv(public("hillstrom.csv.gz"))
    arms = table["segment"].map({"No E-Mail": HOLDOUT, "Womens E-Mail": 0, "Mens E-Mail": 1})
    spent = table["spend"][table["conversion"] == 1]
    sales = [Sale(row, row, DAYS[1], True, round(spend * 100)) for row, spend in spent.items()]
    found = assert_agrees_with_statsmodels(FollowUp([send(0, 13, *arms.items())]).groups(sales))
    print(found)
    revenue = {pair: contrast.revenue_per_customer_minor for pair, contrast in found.items()}
    assert revenue[1, HOLDOUT].difference == approx(76.9827, abs=1e-4)
    assert [revenue[pair].direction for pair in ((0, HOLDOUT), (1, HOLDOUT), (1, 0))] == [1, 1, 0]
