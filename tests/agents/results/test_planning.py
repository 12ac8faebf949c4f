import pytest
from pytest import approx  # noqa: PT013
from statsmodels.stats.proportion import power_proportions_2indep

from agents.actions.percent_coupon import PercentCoupon
from agents.results.planning import plan_campaign
from orders.experiments.outcomes import Outcome
from orders.experiments.planning import break_even_lift
from orders.segments.models import Segment
from tests.agents.results.test_results import buy, people
from tests.support import campaigns
from tests.support.campaigns import NO_OFFER_MESSAGE, arm
from tests.support.shop import CASE_DAY, coupon

ARMS = [
    arm("Five off", coupon(500), weight=2),
    arm("A tenth", PercentCoupon(kind="percent_coupon", percent=10, allowance_minor=100)),
    arm("Mail only", message=NO_OFFER_MESSAGE),
]


@pytest.fixture
def segment(shop):
    """It is not saved. A fifth of its 200 purchased for 50.00 in the latest window."""
    buy(shop, people(200), "2026-06-20")
    buy(shop, people(40), CASE_DAY, total=50)
    return Segment(store=shop.store(), rules=campaigns.EVERYONE)


def test_each_arm_has_its_smallest_lift_and_its_break_even(segment):
    assert (
        "needs the store's margin" in plan_campaign(segment, ARMS, 20, audience=200).arms[0].advice
    )
    segment.store.margin_percent = 30
    plan = plan_campaign(segment, ARMS, 20, audience=200)
    assert (plan.held_out, [each.customers for each in plan.arms]) == (40, [80, 40, 40])
    for each in plan.arms:
        lift, size = each.smallest_detectable_lift, each.customers
        power = power_proportions_2indep(lift, 0.2, size, ratio=40 / size, alpha=0.05 / 12)
        assert power.power == approx(0.8, abs=1e-4)
    assert [each.break_even_lift for each in plan.arms] == approx([0.1, 0.1, 0])
    assert "could pay and still not show" in plan.arms[0].advice
    assert "would show" in plan_campaign(segment, ARMS, 20, audience=50_000).arms[0].advice

    segment.store.margin_percent = 10
    (hopeless,) = plan_campaign(segment, ARMS[:1], 0, audience=200).arms
    assert (hopeless.smallest_detectable_lift, hopeless.break_even_lift) == (None, None)
    assert "a code costs 5.00 USD, and a buyer earns you 5.00 USD" in hopeless.advice


def test_at_the_break_even_lift_the_results_would_show_no_profit():
    lift = break_even_lift(0.2, 5000 * 0.3, 500)
    with_code, without = Outcome(1, 4500, 500, 500), Outcome(1, 5000)
    assert (0.2 + lift) * with_code.profit_minor(0.3) == approx(0.2 * without.profit_minor(0.3))


def test_a_sends_page_and_route_show_the_lift_for_its_arms(shop, segment):
    saved = shop.snapshot(segment.rules).segment
    arms = [arm("Fifty cents", coupon(50), weight=3), ARMS[2]]
    proposal = campaigns.propose(shop, campaigns.campaign(shop, saved, arms, holdout_percent=20))
    smallest = plan_campaign(saved, arms, 20, audience=200).arms[1]
    page = shop.browser("viewer").get(f"{shop.url}agents/proposal/{proposal.pk}/change/").text
    assert smallest.in_points[0] in page
    plan = shop.api().get(f"proposals/{proposal.pk}/").json()["lift_plan"]
    assert plan["smallest_detectable_lift"] == approx(smallest.smallest_detectable_lift)
