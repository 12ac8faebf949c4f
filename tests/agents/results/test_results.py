"""Campaigns from proposal to result. Each runs from 1 September to 1 October."""

from datetime import date, timedelta

import pytest
from pytest import approx  # noqa: PT013
from time_machine import travel

from agents.models import Receipt, Recipient
from agents.results.queries import results_of
from agents.tools.campaigns import CampaignArguments, CampaignTools
from orders.experiments.power import smallest_detectable_lift
from tenants.accounts.actors import COMMAND_LINE
from tests.orders.sales.test_links import link
from tests.support.shop import CASE_DAY, TAG, Shop, command, coupon, work

pytestmark = [pytest.mark.slow, pytest.mark.servers]

LAST_DAY = date(2026, 10, 1)
ONE_TIME = {"field": "order_count", "op": "eq", "value": 1}


def buy(shop, refs, day, store="A", total=20, code="", discount=0, status="paid"):
    rows = [f"{ref}-{day},{ref},{day},{total},{code},{discount},{status},yes\n" for ref in refs]
    header = "order_id,customer_id,placed_at,total,discount_code,discount,status,consent\n"
    shop.load(header + "".join(rows), store=store)


def people(count, name="c"):
    return [f"{name}{n}" for n in range(count)]


def carry_out(shop, action=TAG, store="A", rules=None, **more):
    proposal = shop.propose(shop.snapshot(rules, store=store), action, **more)
    shop.approve(proposal)
    work()
    return proposal


def arms():
    rows = Recipient.objects.order_by("customer_id")
    return [
        list(rows.filter(held_out=side).values_list("customer__external_id", flat=True))
        for side in (False, True)
    ]


def close(shop, move_to, stores="A"):
    move_to(LAST_DAY + timedelta(1))
    for store in stores:
        buy(shop, ["newcomer"], LAST_DAY + timedelta(1), store)


def test_a_proposal_shows_the_smallest_lift_from_how_its_audience_did_before(shop):
    buy(shop, people(200), "2026-06-20")
    buy(shop, people(40), "2026-08-02")
    buy(shop, ["newcomer"], CASE_DAY)
    snapshot = shop.snapshot()
    body = {"snapshot": str(snapshot.pk), "action": TAG.model_dump(), "holdout_percent": 25}
    made = shop.api().post("proposals/", body).json()
    plan = made["lift_plan"]
    assert (plan["baseline_purchasers"], plan["baseline_customers"]) == (40, 200)
    assert plan["smallest_detectable_lift"] == approx(smallest_detectable_lift(0.2, 150, 50))
    assert [option["held_out"] for option in plan["options"]] == [20, 40, 50, 100]
    page = shop.browser("viewer").get(f"{shop.url}agents/proposal/{made['id']}/change/").text
    assert f"+{plan['smallest_detectable_lift'] * 100:.1f} points" in page
    arguments = CampaignArguments.model_validate(body)
    told = CampaignTools(COMMAND_LINE).propose_campaign(arguments)
    assert told["held_out"] == 50
    assert f"+{told['smallest_detectable_lift_points']} points" in page
    assert shop.api().get(f"proposals/{made['id']}/results/").json()["status"] == "not_started"


def test_without_history_the_baseline_is_said_to_be_assumed(shop, lapsed):
    plan = shop.propose(lapsed, holdout_percent=50).lift_plan
    assert (plan.baseline_is_assumed, plan.smallest_detectable_lift) == (True, None)


def test_recipients_are_compared_with_the_holdout_as_assigned(shop, move_to, tmp_path):
    buy(shop, people(100), "2026-07-01")
    proposal = shop.propose(shop.snapshot(), coupon(100), holdout_percent=20)
    treated, holdout = arms()
    shop.approve(proposal)
    shop.load(f"customer_id,consent\n{treated[-1]},no\n", "customers")
    work()
    codes = dict(Receipt.objects.values_list("customer__external_id", "code"))
    close(shop, move_to)
    buy(shop, treated[:1], CASE_DAY, code=f"FREESHIP {codes[treated[0]].lower()}", discount=6)
    buy(shop, treated[1:2], LAST_DAY, code=codes[treated[1]], discount="0.40")
    buy(shop, treated[2:3], "2026-09-09", code=codes[treated[2]], status="refunded")
    buy(shop, [treated[0], *treated[3:40], treated[-1], *holdout[:2]], "2026-09-10")
    buy(shop, holdout[2:], LAST_DAY + timedelta(1))
    buy(shop, holdout[2:], "2026-09-10", store="B")

    api = shop.api("viewer")
    results = api.get(f"proposals/{proposal.pk}/results/").json()
    assert (results["status"], results["method"]) == ("measured", "holdout")
    assert [(a["customers"], a["purchasers"], a["revenue_minor"]) for a in results["arms"]] == [
        (80, 40, 82_000),
        (20, 2, 4000),
    ]
    assert results["lift"]["conversion"]["difference"] == approx(0.4)
    assert results["lift"]["extra_revenue_minor"] == (1025 - 200) * 80
    assert results["finding"] == "more_revenue"
    for measure in ("conversion", "revenue_per_customer_minor"):
        assert results["lift"][measure] == results["arms"][0]["lift"][measure]
    assert "The campaign brought in about 660.00 USD more revenue" in results["summary"]
    assert all(check["passed"] for check in results["split"])
    redeemed = results["redemptions"]
    assert (redeemed["issued"], redeemed["redeemed"], redeemed["cost_minor"]) == (79, 2, 140)
    assert "1 of the recipients have not got it" in results["cautions"][0]

    page = shop.browser("viewer").get(f"{shop.url}results/{proposal.pk}/").text
    assert "Recipients: +8.25 (" in page
    for listed in ("100 customers, 860.00", "44 orders, 860.00", "2 redemptions, 1.40"):
        assert f"{listed} USD in all" in page
    assert codes[treated[0]] not in page
    rows = tmp_path / "rows.csv"
    rows.write_bytes(api.get(f"proposals/{proposal.pk}/results/customers/").getvalue())
    _, again = command("lift", rows, "--arm=arm", "--control=holdout", "--outcome=revenue")
    in_minor = results["lift"]["revenue_per_customer_minor"]["ci95"]
    assert [end * 100 for end in again["arms"][0]["ci95_if_skewed"]] == approx(in_minor)


def test_it_is_too_early_until_the_window_closes_and_the_orders_cover_it(shop, move_to):
    buy(shop, people(10), "2026-07-01")
    proposal = carry_out(shop, holdout_percent=50)
    move_to(LAST_DAY)
    buy(shop, arms()[0], "2026-09-30")
    early = results_of(proposal)
    assert (early.status, early.lift, early.arms[0].purchasers) == ("too_early", None, 5)
    move_to(LAST_DAY + timedelta(1))
    assert "run only to 2026-09-30" in results_of(proposal).summary
    buy(shop, ["newcomer"], LAST_DAY)
    assert results_of(proposal).status == "measured"


def test_a_spoiled_split_is_noticed(shop):
    buy(shop, people(60), "2026-07-01")
    proposal = carry_out(shop, holdout_percent=50)

    def failed():
        return [check.name for check in results_of(proposal).split if not check.passed]

    assert failed() == []
    buy(shop, arms()[0][1:], "2026-08-31", total=500)
    assert failed() == ["earlier_purchases", "earlier_revenue"]
    Recipient.objects.filter(customer__external_id=arms()[0][0]).update(held_out=True)
    assert failed() == ["as_approved", "holdout_untouched", "earlier_purchases", "earlier_revenue"]
    assert results_of(proposal).status == "not_identified"


def test_an_order_dated_next_year_does_not_end_the_wait(shop, move_to):
    buy(shop, people(10), "2026-07-01")
    proposal = carry_out(shop, holdout_percent=50)
    move_to(LAST_DAY + timedelta(5))
    buy(shop, ["typo"], "2027-09-02")
    assert results_of(proposal).status == "too_early"


def untouched(results):
    return next(check.passed for check in results.split if check.name == "holdout_untouched")


@pytest.mark.parametrize(("leaked", "status"), [(1, "measured"), (2, "not_identified")])
def test_a_later_offer_to_a_twentieth_of_the_holdout_spoils_it(shop, move_to, leaked, status):
    buy(shop, people(80), "2026-07-01")
    proposal = carry_out(shop, holdout_percent=50)
    holdout, others = arms()[1], people(leaked, "other")
    buy(shop, others, "2026-08-30")
    carry_out(shop, coupon(100), rules={"field": "days_since_last_order", "op": "lt", "value": 5})
    for pair in zip(holdout, others, strict=False):
        link(shop, *pair)
    close(shop, move_to)
    results = results_of(proposal)
    assert (results.status, untouched(results)) == (status, False)
    assert (results.lift is None) == (status == "not_identified")


def test_a_viewer_too_learns_that_the_holdout_was_reached_through_its_address(shop, move_to):
    buy(shop, people(4), "2026-07-01")
    proposal = carry_out(shop, holdout_percent=50)
    pair = arms()[0][0], arms()[1][0]
    rows = "".join(f"{ref},both@example.test\n" for ref in pair)
    shop.load(f"customer_id,email\n{rows}", "customers")
    close(shop, move_to)
    for role in ("operator", "viewer"):
        results = shop.api(role).get(f"proposals/{proposal.pk}/results/").json()
        assert (role, results["status"]) == (role, "not_identified")


def test_a_holdout_that_all_had_another_coupon_gives_no_verdict(shop, move_to):
    buy(shop, people(20), "2026-07-01")
    test = shop.propose(shop.snapshot(), coupon(100), holdout_percent=50)
    carry_out(shop, coupon(100))
    page = shop.browser().get(f"{shop.url}agents/proposal/{test.pk}/change/").text
    assert "10 of the 10 held out have had a coupon lately" in page
    shop.approve(test)
    work()
    close(shop, move_to)
    results = results_of(test)
    assert (results.status, results.lift, untouched(results)) == ("not_identified", None, False)
    assert "no verdict: 10 of the 10 held out" in results.summary


@pytest.mark.parametrize(("earlier", "cautions"), [(TAG, 0), (coupon(100, valid_days=3), 1)])
def test_an_earlier_tag_or_a_coupon_about_to_end_spoils_nothing(shop, move_to, earlier, cautions):
    buy(shop, people(20), "2026-07-01")
    carry_out(shop, earlier)
    test = carry_out(shop, coupon(100), holdout_percent=50)
    close(shop, move_to)
    results = results_of(test)
    assert (results.status, untouched(results)) == ("measured", True)
    assert sum("earlier campaign" in caution for caution in results.cautions) == cautions


def test_a_later_campaign_leaves_the_test_whole_and_is_named(shop, move_to):
    buy(shop, people(20), "2026-07-01")
    test = carry_out(shop, coupon(100), holdout_percent=50)
    carry_out(shop, coupon(100))
    close(shop, move_to)
    results = results_of(test)
    assert (results.status, untouched(results)) == ("measured", True)
    assert "10 of the recipients also got a later campaign" in results.cautions[0]


def test_a_purchase_on_a_linked_record_counts_for_its_person_once(shop):
    buy(shop, ["older"], "2025-01-01")
    buy(shop, people(8), "2026-07-01")
    proposal = carry_out(shop, holdout_percent=50)
    treated, holdout = arms()
    for refs in (("older", treated[0]), holdout[:2]):
        link(shop, *refs)
    buy(shop, ["older", *holdout[:2]], CASE_DAY)
    counts = [(a.customers, a.purchasers, a.revenue_minor) for a in results_of(proposal).arms]
    assert counts == [(4, 1, 2000), (3, 1, 4000)]


def repeaters(shop, store, counts):
    """On the eve of each period, 100 new people meet the rules, and so many of them buy in it."""
    for back, count in enumerate(reversed(counts)):
        first_day, cohort = CASE_DAY - timedelta(31 * back), people(100, f"p{back}-")
        buy(shop, cohort, first_day - timedelta(20), store)
        with travel(CASE_DAY + timedelta(5)):
            buy(shop, cohort[:count], first_day + timedelta(5), store)


FRESH = {"all": [ONE_TIME, {"field": "days_since_last_order", "op": "between", "value": [15, 25]}]}


def test_without_a_holdout_other_stores_give_a_difference_in_differences(shop, move_to, tmp_path):
    repeaters(shop, "A", [21, 20, 25])
    repeaters(shop, "B", [19, 18, 20])
    proposal = carry_out(shop, rules=FRESH)
    assert results_of(proposal, [shop.store("B")]).status == "too_early"
    close(shop, move_to, "AB")
    api, route = shop.api(), f"proposals/{proposal.pk}/results/"
    offer = api.get(route).json()
    assert (offer["status"], offer["comparison_stores"][0]["obstacle"]) == ("not_identified", "")

    results = api.get(route, compare="B").json()
    comparison = results["comparison"]
    assert (results["status"], results["method"]) == ("measured", "difference_in_differences")
    assert comparison["conversion"]["estimate"] == approx(0.03)
    assert comparison["revenue_per_customer_minor"]["estimate"] == approx(60)
    assert [period["purchasers"] for period in comparison["periods"]] == [21, 20, 25]
    assert comparison["earlier_trends_parallel"]

    page = shop.browser("viewer").get(f"{shop.url}results/{proposal.pk}/?compare=B").text
    assert "Before the campaign</text>" in page
    assert "would have changed by the same amount" in page
    rows = tmp_path / "rows.csv"
    rows.write_bytes(api.get(f"{route}customers/", compare="B").getvalue())
    columns = ("--treated=treated", "--after=after", "--outcome=purchased", "--unit=customer")
    assert command("did", rows, *columns)[1]["ci95"] == approx(comparison["conversion"]["ci95"])

    assert api.get(route, compare="A").json()["code"] == "not_comparable"
    assert shop.api(stores=["A"]).get(route, compare="B").json()["code"] == "denied_scope"
    assert shop.api(stores=["A"]).get(route).json()["comparison_stores"] == []


UNTAGGED = {"not": {"field": "tag", "op": "eq", "value": TAG.tag}}


def test_a_campaigns_own_tag_does_not_take_its_recipients_out_of_the_comparison(shop, move_to):
    repeaters(shop, "A", [21, 20, 25])
    repeaters(shop, "B", [19, 18, 20])
    proposal = carry_out(shop, rules={"all": [FRESH, UNTAGGED]})
    close(shop, move_to, "AB")
    results = results_of(proposal, [shop.store("B")])
    assert results.status == "measured"
    assert results.comparison.conversion.estimate == approx(0.03)


def test_a_baseline_does_not_follow_those_tagged_as_lapsed_back_in_time(shop):
    """They were tagged for not purchasing, so their share would always be zero."""
    buy(shop, people(40), "2026-06-20")
    buy(shop, ["newcomer"], CASE_DAY)
    carry_out(shop)
    plan = shop.propose(shop.snapshot(UNTAGGED["not"]), coupon(100), holdout_percent=50).lift_plan
    assert (plan.baseline_is_assumed, plan.baseline) == (True, 0.5)


def test_stores_that_drifted_apart_before_are_warned_of(shop, move_to):
    repeaters(shop, "A", [10, 50, 60])
    repeaters(shop, "B", [20, 20, 20])
    proposal = carry_out(shop, rules=FRESH)
    close(shop, move_to, "AB")
    assert "did not move alike" in results_of(proposal, [shop.store("B")]).cautions[0]


def test_with_neither_the_effect_cannot_be_identified(db, move_to):
    shop = Shop.create(stores=["A", "B", "C"])
    with shop.scope():
        for store in "AB":
            buy(shop, people(3), "2026-07-01", store)
        proposal = carry_out(shop)
        carry_out(shop, store="B")
        close(shop, move_to, "AB")
        results = results_of(proposal)
    assert results.summary.startswith("The effect cannot be identified")
    assert (results.method, results.lift, results.comparison) == (None, None, None)
    assert [store.obstacle[:16] for store in results.comparison_stores] == [
        "it ran a campaig",
        "it has no orders",
    ]
