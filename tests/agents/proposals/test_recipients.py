"""Whom a campaign reaches: each address once, and nobody whom a running test holds out."""

from datetime import timedelta

import pytest
from django.utils import timezone

from agents.controls.budgets import standing
from agents.controls.policy import publish_policy
from agents.execution.decisions import cancel_execution
from agents.models import Proposal, Receipt, Recipient
from orders.models import Coupon, Customer
from orders.segments.exports import mailing_list
from tenants.accounts.actors import COMMAND_LINE
from tenants.base.refusals import Refusal
from tests.orders.sales.test_links import link
from tests.support.shop import TAG, coupon, work

pytestmark = [pytest.mark.slow, pytest.mark.servers]

EVERYONE = {"all": []}
RESTED = {"field": "days_since_last_offer", "op": "gt", "value": 30}


@pytest.fixture(autouse=True)
def _ten_lapsed_customers(shop, time_machine):
    time_machine.move_to("2026-09-01 12:00 +0000")
    add(shop, **{f"c{n}": f"c{n}@example.test" for n in range(10)})
    shop.load("order_id,placed_at,total\nguest,2026-08-31,1.00\n")


def add(shop, **addresses):
    rows = [f"{ref},{ref},{email},2026-07-15,9.00,yes\n" for ref, email in addresses.items()]
    shop.load("order_id,customer_id,email,placed_at,total,consent\n" + "".join(rows))


def propose(shop, rules=EVERYONE, action=None, **more):
    return shop.propose(shop.snapshot(rules, as_of=None), action or coupon(100), **more)


def carry_out(shop, proposal):
    execution = shop.approve(proposal)
    work()
    receipts = Receipt.objects.filter(execution=execution)
    return {r.customer.ref: r.reason or r.status for r in receipts}


def held_out(proposal):
    rows = Recipient.objects.filter(proposal=proposal, held_out=True)
    return sorted(rows.values_list("customer__external_id", flat=True))


def start_a_test(shop):
    proposal = propose(shop, holdout_percent=30)
    carry_out(shop, proposal)
    return held_out(proposal)


def page_of(shop, proposal):
    page = shop.browser().get(f"{shop.url}agents/proposal/{proposal.pk}/change/")
    return " ".join(page.text.split())


def test_records_with_one_address_get_one_coupon_and_those_with_none_get_one_each(shop):
    add(shop, twin="C0@Example.test", blank1="", blank2="")
    proposal = propose(shop)
    made = shop.api().get(f"proposals/{proposal.pk}/").json()
    assert (made["recipients"], made["total_minor"]) == (12, 1200)
    assert (made["left_out"]["same_address"], made["left_out"]["in_holdout"]) == (1, 0)
    assert "with the e-mail address of another" in page_of(shop, proposal)
    assert "twin" not in carry_out(shop, proposal)


def test_an_address_that_is_shared_only_after_the_proposal_gets_one_too(shop):
    proposal = propose(shop)
    Customer.objects.filter(external_id="c9").update(email="c0@example.test")
    assert carry_out(shop, proposal)["c9"] == "same_address"
    assert Coupon.objects.count() == 9


def test_a_coupon_to_the_same_address_is_a_recent_offer(shop):
    carry_out(shop, propose(shop))
    add(shop, twin="c0@example.test", stranger="stranger@example.test")
    assert list(carry_out(shop, propose(shop, RESTED))) == ["stranger"]


@pytest.mark.parametrize("action", [coupon(100), TAG])
def test_the_next_campaign_leaves_out_a_holdout_by_record_address_and_link(shop, action):
    holdout = start_a_test(shop)
    add(shop, twin=f"{holdout[0]}@example.test", linked="work@example.test")
    add(shop, twin_of_linked="work@example.test")
    link(shop, holdout[1], "linked")
    proposal = propose(shop, action=action)
    assert (proposal.recipients, proposal.left_out["in_holdout"]) == (7, 5)
    assert set(carry_out(shop, proposal)) == {f"c{n}" for n in range(10)} - set(holdout)


def test_the_rule_on_the_last_coupon_does_not_hand_over_the_holdout(shop):
    start_a_test(shop)
    with pytest.raises(Refusal, match=r"3 in the holdout .*no_recipients"):
        propose(shop, RESTED)


def test_a_list_for_a_mail_tool_leaves_out_the_holdout(shop):
    holdout = start_a_test(shop)
    rows = mailing_list(actor=COMMAND_LINE, snapshot=shop.snapshot(EVERYONE)).read().decode()
    assert rows.count("@") == 7
    assert not any(f"{ref}@" in rows for ref in holdout)


@pytest.mark.parametrize(("days_later", "in_holdout"), [(30, 3), (31, 0)])
def test_a_holdout_runs_to_the_last_day_of_its_window(shop, time_machine, days_later, in_holdout):
    start_a_test(shop)
    time_machine.move_to(timezone.now() + timedelta(days_later))
    assert propose(shop).left_out["in_holdout"] == in_holdout


def test_a_holdout_runs_from_approval_unless_the_campaign_is_cancelled_unsent(shop):
    test = propose(shop, holdout_percent=30)
    assert propose(shop).recipients == 10
    execution = shop.approve(test)
    assert propose(shop).recipients == 7
    cancel_execution(actor=COMMAND_LINE, execution=execution)
    work()
    assert propose(shop).recipients == 10


def test_a_proposal_that_was_already_waiting_skips_the_holdout(shop):
    waiting = propose(shop)
    holdout = start_a_test(shop)
    assert "3 of them are now in another campaign's holdout" in page_of(shop, waiting)
    outcomes = carry_out(shop, waiting)
    assert sorted(ref for ref, outcome in outcomes.items() if outcome == "in_holdout") == holdout
    budget = standing("offers", "USD")
    assert (budget.spent_minor, budget.reserved_minor) == (1400, 0)


def run_playbook(shop):
    api = shop.api()
    run = api.post("runs/", {"store": "A", "playbook": "reactivation"}).json()
    work()
    return api.get(f"runs/{run['id']}/").json()


@pytest.mark.parametrize("allow_repeats", [True, False])
def test_the_playbook_leaves_out_last_weeks_recipients_and_the_holdout(
    shop, time_machine, allow_repeats
):
    publish_policy(actor=COMMAND_LINE, allow_overlapping_offers=allow_repeats)
    start_a_test(shop)
    time_machine.move_to(timezone.now() + timedelta(7))
    quiet_week = run_playbook(shop)
    assert quiet_week["proposals"] == []
    assert "7 who had a coupon lately" in quiet_week["answer"]

    add(shop, newly_lapsed="new@example.test")
    run = run_playbook(shop)
    assert run["status"] == "completed"
    assert "7 who had a coupon lately. That leaves 1." in run["answer"]
    proposal = Proposal.objects.get(pk=run["proposals"][0])
    assert carry_out(shop, proposal) == {"newly_lapsed": "committed"}


def test_two_waiting_proposals_of_the_playbook_give_one_coupon_each(shop):
    first, second = (Proposal.objects.get(pk=run_playbook(shop)["proposals"][0]) for _ in "12")
    carry_out(shop, first)
    assert set(carry_out(shop, second).values()) == {"recently_offered"}
    assert Coupon.objects.count() == 10
