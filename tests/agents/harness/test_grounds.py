"""What may be said on which evidence: vague figures, the asker's own figures, and arithmetic."""

import pytest

from agents.harness.context import STATISTICS, WAITS
from agents.harness.grounds import steps_of
from agents.harness.types import Ending, Exchange
from agents.harness.verifier import RECEIPTS
from tests.agents.harness.rig import step, verdict

RATE = step({"rate": 0.255, "numerator": 510, "denominator": 2000})
RATE_BEFORE = step({"rate": 0.26, "numerator": 468, "denominator": 1800})
REVENUE = step({"summary": "2,050.00 USD in July and 1,000.00 USD in June, over 30 or 60 days."})
FALL = step({"summary": "It is 25.5%.", "a_month_earlier": "It is down 0.5 points from 26.0%."})
TABLE = step({"months": ["May: up 49.4%", "June: 66%"], "three_quarters_came_within": "60 days"})
REJECTED = "unsupported_figure"


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        ("About a quarter came back: 25.5%.", ""),
        ("One in four came back, 510 of 2,000, which is less than half.", ""),
        ("Revenue doubled, from $1,000 to $2,050.", ""),
        ("It more than doubled: 1,000.00 USD, then 2,050.00 USD.", ""),
        ("Hundreds of customers came back.", ""),
        ("In the first half of the year, few made a third purchase. Double-check it.", ""),
        ("They bought twice last quarter, or once a quarter.", ""),
        ("Three quarters came within 60 days.", ""),
        ("The top three months follow.", ""),
        ("They come from the top 10%.", REJECTED),
        ("Revenue doubled.", REJECTED),
        ("Revenue halved: it is up 49.4%.", REJECTED),
        ("Revenue doubled between 30 and 60 days.", REJECTED),
        ("Revenue tripled, from $1,000 to $2,050.", REJECTED),
        ("Half of your customers churned.", REJECTED),
        ("Two thirds of them came back.", REJECTED),
        ("Most customers came back.", REJECTED),
        ("More than half came back: 510 of 2,000.", REJECTED),
        ("Millions of customers came back.", REJECTED),
    ],
)
def test_a_vague_figure_needs_exact_ones_that_bear_it_out(answer, code):
    assert verdict(answer, RATE, REVENUE, TABLE).code == code


@pytest.mark.parametrize(
    ("answer", "steps", "code"),
    [
        ("Down 0.5 points.", [RATE, RATE_BEFORE], ""),
        ("Down 0.5 percentage points.", [step({"change": "-0.5 points"})], ""),
        ("From 26% to 25.5%, so 0.5pp.", [step({"months": ["26.0%", "25.5%"]})], ""),
        ("It fell by about 0.5 points, to 25.5%.", [FALL], ""),
        ("It is up 0.5 points, from 26% to 25.5%.", [FALL], REJECTED),
        ("It is 0.5 points higher.", [FALL], REJECTED),
        ("Down 0.7 points.", [RATE, RATE_BEFORE], REJECTED),
        ("Down 0.5 points.", [RATE], REJECTED),
        ("Down 0.5%.", [RATE, RATE_BEFORE], REJECTED),
        ("Up 42 customers.", [RATE, RATE_BEFORE], REJECTED),
    ],
)
def test_a_change_in_points_may_be_worked_out_from_two_rates(answer, steps, code):
    assert verdict(answer, *steps).code == code


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        ("No, it is 25.5%, not 45%.", ""),
        ("It is 25.5%, below the 45% you mentioned.", ""),
        ("I cannot tell whether revenue doubled, or whether 7,000 customers left.", ""),
        ("A 5.00 coupon suits the last 14 days of 2025.", ""),
        ("The policy allows 80.00.", ""),
        ("Yes, it is 45%.", REJECTED),
        ("No, it is 45%.", REJECTED),
        ("Your 45% is good, and it is not falling.", REJECTED),
        ("7,000 customers left.", REJECTED),
        ("Yes, revenue doubled.", REJECTED),
        ("It is 90%.", REJECTED),
    ],
)
def test_the_askers_own_figure_proves_nothing(answer, code):
    task = (
        "Is it 45%? Did revenue double, and did 7,000 customers leave in the last 14 days of 2025? "
        "Try 5.00 or 80.00."
    )
    tried = step({"is_allowed": True}, {"amount_minor": 8000, "limit": 7000})
    searched = step({"passages": []}, {"query": "45%"})
    laundered = step({"expression": "45% * 2", "result": "90%"})
    assert verdict(answer, RATE, tried, searched, laundered, task=task).code == code


@pytest.mark.parametrize(
    ("answer", "code"),
    [("1,490 customers did not.", ""), ("That is $1,490.", ""), ("100 did.", REJECTED)],
)
def test_only_the_result_of_a_calculation_is_observed(answer, code):
    calculated = step({"expression": "(2000 - 510) * 100 / 100", "result": "1,490"})
    assert verdict(answer, RATE, calculated).code == code


def test_a_calculation_that_gives_back_the_askers_figure_does_not_confirm_it():
    same = step({"expression": "7000 + 510 - 510", "result": "7,000"})
    assert verdict("7,000 customers left.", RATE, same, task="Did 7,000 leave?").code == REJECTED


@pytest.mark.parametrize(
    ("answer", "is_a_statistic"),
    [
        ("1,200.00 was refunded in May.", True),
        ("Refunds of 1,200.00 USD were issued.", True),
        ("The grinder was refunded most often.", True),
        ("I refunded 1,200.00.", False),
        ("Refunded 1,200.00 to them.", False),
        ("The order was refunded for 1,200.00.", False),
        ("The customer has been refunded.", False),
    ],
)
def test_past_refunds_may_be_told_from_a_statistic(answer, is_a_statistic):
    figures = {"refunds": "1,200.00 USD"}
    assert verdict(answer, step(figures)).code == "unreceipted_claim"
    assert verdict(answer, step({**figures, STATISTICS: True})).by_model == is_a_statistic


def test_an_old_campaigns_receipt_is_none_for_what_was_just_proposed():
    old, new, claim = step({RECEIPTS: ["issue_coupon"]}), step({WAITS: True}), "Coupons were sent."
    earlier = (Exchange("Repeat it.", "It waits.", tuple(steps_of(old + new, "run"))),)
    assert verdict(claim, new, old).code == "unreceipted_claim"
    assert verdict(claim, earlier=earlier).code == "unreceipted_claim"
    assert verdict(claim, old, earlier=earlier).code == ""


def test_a_refusal_supports_its_own_figures_but_not_those_that_it_repeats():
    refusal = step({"detail": "777 is unknown. The limit is 50.00."}, {"text": "777"}, error="no")
    assert verdict("The limit is $50.", refusal).code == ""
    assert verdict("It would be 777.", refusal).code == REJECTED


def test_what_only_the_page_is_given_is_no_evidence():
    assert verdict("It is 9.", step({"_series": {"points": [["July", 9]]}})).code == REJECTED


@pytest.mark.parametrize("ending", [Ending.NEEDS_CLARIFICATION, Ending.ABSTAINED])
@pytest.mark.parametrize(
    ("words", "code"),
    [
        ("Do you mean 30, 60 or 90 days?", ""),
        ("Who should get 7.50?", ""),
        ("Revenue fell 40%. Shall I go on?", REJECTED),
        ("Did you know that half of them left?", REJECTED),
        ("Do you mean the 400 or 500 customers who left?", REJECTED),
        ('Is "all sales are final here" right?', "unsupported_quote"),
    ],
)
def test_questions_and_abstentions_are_checked_like_answers(ending, words, code):
    assert verdict(words, ending=ending, task="Give them 7.50.").code == code


def test_the_model_is_told_every_unsupported_figure_at_once():
    assert "“$9” or “Forty-two”" in verdict("**$9** each. Forty-two, at $9.", RATE).advice
