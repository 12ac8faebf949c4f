"""The method on invented shops, without a database."""

from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import hyp2f1

from orders.forecast.backtest import auc, backtest
from orders.forecast.computing import compute
from orders.forecast.mbg import Mbg
from orders.forecast.method import Purchasers, predict
from tests.orders.forecast.simulation import OPENED, SHAPES, ledger_of, steady

pytestmark = pytest.mark.slow

DAY = OPENED + 600


@pytest.mark.parametrize("shape", SHAPES)
def test_it_ranks_buyers_and_a_one_time_buyers_chance_falls(shape):
    ledger = ledger_of(*SHAPES[shape](1), block=700)
    now = Purchasers.on(ledger, DAY)
    said, actual = predict(ledger, now, 90), ledger.totals(DAY + 90, 90)[now.numbers]

    assert auc(said.chance, actual.purchases > 0) > 0.75
    if shape != "seasonal":
        assert 0.7 < said.purchases.sum() / actual.purchases.sum() < 1.4
        assert 0.7 < said.spend.sum() / actual.spend.sum() < 1.4
    once = now.history.purchases == 1
    _, one_of_each_age = np.unique(now.history.age[once], return_index=True)
    assert (np.diff(said.chance[once][one_of_each_age]) < 0).all()


@given(
    gaps=st.lists(st.lists(st.integers(0, 400), max_size=4), min_size=1, max_size=4),
    arrivals=st.sampled_from([1, 2, 50]),
    people=st.sampled_from([29, 30, 45, 90]),
    amount=st.sampled_from([0, 1, 5000, 10**15]),
    day=st.integers(50, 3000),
    days=st.sampled_from([1, 90, 3650]),
)
def test_any_shop_gets_sound_figures_or_a_reason(gaps, arrivals, people, amount, day, days):
    bought = [
        (n, OPENED + n % arrivals + since, amount)
        for n in range(people)
        for since in np.cumsum([0, *gaps[n % len(gaps)]])
    ]
    with np.errstate(divide="raise", invalid="raise", over="raise"):
        result = compute(ledger_of(*np.array(bought).T), OPENED + day, days)

    days_of = defaultdict(set)
    for person, on, _ in bought:
        days_of[person] |= {on} if on <= OPENED + day else set()
    old_enough = sum(min(each) <= OPENED + day - 56 for each in days_of.values())
    is_enough = old_enough >= 30 and sum(len(each) > 1 for each in days_of.values()) >= 10
    assert ("problem" not in result.totals) == is_enough
    if is_enough:
        chance, purchases = result.columns["chance_to_buy"], result.columns["expected_purchases"]
        assert ((chance >= 0) & (chance <= 1) & (chance <= purchases) & (purchases <= days)).all()
        assert 0 <= result.totals["expected_spend_minor"] < 2**63


def test_a_good_season_is_not_carried_into_the_next():
    ledger = ledger_of(*SHAPES["seasonal"](1))
    now = Purchasers.on(ledger, DAY)
    uncorrected = np.exp(Mbg.fit(now.history).log_purchases(now.history, 90))
    assert predict(ledger, now, 90).purchases.sum() == pytest.approx(uncorrected.sum())


def test_a_longer_horizon_never_gives_less():
    ledger = ledger_of(*steady(2, 300))
    now = Purchasers.on(ledger, DAY)
    said = [predict(ledger, now, days) for days in (7, 90, 365)]
    for name in ("chance", "purchases", "spend"):
        assert (np.diff([getattr(each, name) for each in said], axis=0) > 0).all()


@given(
    r=st.floats(0.1, 5),
    alpha=st.floats(5, 300),
    a=st.floats(0.2, 0.9) | st.floats(1.1, 5),
    b=st.floats(0.5, 20),
)
def test_expected_purchases_match_the_published_closed_form(r, alpha, a, b):
    people = Purchasers.on(ledger_of(*steady(3, 30, gap=150)), DAY).history
    expected = []
    for x, last, age in zip(people.repeats, people.span, people.age, strict=True):
        unseen = ((alpha + age) / (alpha + age + 90)) ** (r + x)
        series = hyp2f1(r + x, b + x + 1, a + b + x, 90 / (alpha + age + 90))
        odds_of_gone = a / (b + x) * ((alpha + age) / (alpha + last)) ** (r + x)
        expected.append((a + b + x) / (a - 1) * (1 - unseen * series) / (1 + odds_of_gone))
    found = np.exp(Mbg(r, alpha, a, b).log_purchases(people, 90))
    assert found == pytest.approx(expected, rel=1e-3)


def test_the_backtest_is_the_forecast_that_was_made_then():
    who, on, amounts = steady(4, 300)
    ledger, known = ledger_of(who, on, amounts), on <= DAY - 90
    tested = backtest(ledger, Purchasers.on(ledger, DAY), 90)

    then = ledger_of(who[known], on[known], amounts[known])
    said = predict(then, Purchasers.on(then, DAY - 90), 90)
    assert (tested.predicted.buyers == said.chance).all()
    assert (tested.predicted.spend == said.spend).all()


@given(st.lists(st.tuples(st.integers(0, 3), st.booleans()), min_size=1, max_size=12))
def test_auc_counts_pairs(people):
    pairs = [
        (score > other) + (score == other) / 2
        for score, bought in people
        for other, also in people
        if bought and not also
    ]
    scores, bought = (np.array(column) for column in zip(*people, strict=True))
    assert auc(scores, bought) == (sum(pairs) / len(pairs) if pairs else None)
