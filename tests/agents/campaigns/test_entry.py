"""Who may enter a campaign, and when they may enter again."""

import pytest

from agents.campaigns.queries import sends_of
from agents.controls.policy import publish_policy
from agents.execution.decisions import cancel_execution
from agents.models import Receipt
from agents.proposals.holdouts import in_running_holdout
from orders.sales.models import Customer
from tenants.accounts.actors import COMMAND_LINE
from tenants.base.refusals import Conflict
from tests.orders.sales.test_links import link
from tests.support.campaigns import (
    EVERYONE,
    NO_OFFER_MESSAGE,
    add_shoppers,
    arm,
    audience,
    campaign,
    groups,
    propose,
    send,
)
from tests.support.shop import coupon, work

pytestmark = [pytest.mark.slow, pytest.mark.servers]

MAIL_ONLY = [arm("Mail", message=NO_OFFER_MESSAGE)]


def members(drawn, group):
    return [ref for ref, theirs in drawn.items() if theirs == group]


@pytest.mark.parametrize(
    ("arms", "policy", "days"),
    [
        (MAIL_ONLY, {}, 7),
        ([arm("Short", coupon(valid_days=3)), *MAIL_ONLY], {}, 7),
        ([arm("Long", coupon(valid_days=20)), *MAIL_ONLY], {}, 21),
        ([arm("Short", coupon(valid_days=3))], {"allow_overlapping_offers": False}, 31),
    ],
)
def test_every_group_enters_again_on_the_same_day_and_as_it_was(shop, wait, arms, policy, days):
    publish_policy(actor=COMMAND_LINE, **policy)
    made = campaign(shop, audience(shop, 8), arms, holdout_percent=25, reentry_days=7)
    first = send(shop, made)
    wait(days - 1)
    with pytest.raises(Conflict, match="8 who entered this campaign too recently"):
        propose(shop, made)
    wait(1)
    second = send(shop, made)
    assert groups(shop, second.proposal) == groups(shop, first.proposal)
    assert (second.committed, second.proposal.send_number) == (6, 2)


def test_a_send_that_holds_everyone_out_still_counts_as_their_entry(shop):
    segment = audience(shop, 1)
    while (proposal := propose(shop, campaign(shop, segment, holdout_percent=90))).recipients:
        pass
    execution = shop.approve(proposal)
    work()
    execution.refresh_from_db()
    assert (execution.status, execution.started_on) == ("committed", shop.store().today())
    assert list(sends_of(proposal.campaign)) == [proposal]
    assert in_running_holdout(shop.store(), [Customer.objects.get().pk])
    with pytest.raises(Conflict, match="1 who entered"):
        propose(shop, proposal.campaign)


def test_a_send_that_ended_with_nothing_sent_uses_up_no_entry(shop):
    made = campaign(shop, audience(shop, 10))
    cancelled = shop.approve(propose(shop, made))
    with pytest.raises(Conflict, match="10 who entered"):
        propose(shop, made)
    cancel_execution(actor=COMMAND_LINE, execution=cancelled)
    assert groups(shop, send(shop, made).proposal) == groups(shop, cancelled.proposal)


def test_only_one_of_two_waiting_proposals_can_be_approved(shop):
    made, api = campaign(shop, audience(shop, 4)), shop.api()
    first, second = propose(shop, made), propose(shop, made)
    assert api.approve(second).status_code == 202
    assert api.get(f"proposals/{first.pk}/").json()["status"] == "stale"
    assert api.approve(first, "key-2").json()["code"] == "proposal_superseded"


def test_whoever_holds_a_valid_code_is_left_out_until_it_is_used_or_expires(shop, wait):
    made = campaign(shop, audience(shop, 3), holdout_percent=0)
    approved = shop.approve(shop.propose(shop.snapshot(EVERYONE), coupon(valid_days=5)))
    with pytest.raises(Conflict, match="3 who still hold a valid code"):
        propose(shop, made)
    work()
    code = approved.receipts.get(customer__external_id="C1").code
    shop.load(f"order_id,customer_id,order_date,total,discount_code\nX,C1,2026-09-01,9.00,{code}\n")
    wait(5)
    assert list(groups(shop, propose(shop, made))) == ["C1"]
    wait(1)
    assert len(groups(shop, propose(shop, made))) == 3


def test_a_code_issued_after_the_proposal_skips_its_holder(shop):
    segment = audience(shop, 3)
    waiting = propose(shop, campaign(shop, segment, holdout_percent=0))
    send(shop, campaign(shop, segment, [arm("Five", coupon())], holdout_percent=0))
    execution = shop.approve(waiting)
    work()
    assert list(execution.receipts.values_list("reason", flat=True)) == ["holds_code"] * 3


def test_another_campaign_leaves_the_holdout_alone(shop):
    segment = audience(shop, 8)
    drawn = groups(
        shop, send(shop, campaign(shop, segment, MAIL_ONLY, holdout_percent=25)).proposal
    )
    other = propose(shop, campaign(shop, segment, MAIL_ONLY))
    assert (set(groups(shop, other)), other.left_out["in_holdout"]) == (set(members(drawn, 0)), 2)


def test_a_policy_against_overlap_leaves_out_recent_offers_but_not_recent_mail(shop, wait):
    publish_policy(actor=COMMAND_LINE, allow_overlapping_offers=False)
    segment, arms = audience(shop, 4), [arm("Short", coupon(valid_days=1)), *MAIL_ONLY]
    drawn = groups(shop, send(shop, campaign(shop, segment, arms, holdout_percent=0)).proposal)
    wait(2)
    other = send(shop, campaign(shop, segment, holdout_percent=0)).proposal
    assert set(groups(shop, other)) == set(members(drawn, 1))
    assert other.left_out["recently_offered"] == 2


def test_a_new_record_of_the_same_person_waits_and_gets_their_group(shop, wait):
    made = campaign(shop, audience(shop, 8), holdout_percent=25)
    drawn = groups(shop, send(shop, made).proposal)
    linked, same_address = members(drawn, None)[0], members(drawn, 1)[0]
    add_shoppers(shop, [8, 9])
    link(shop, linked, "C8")
    Customer.objects.filter(external_id="C9").update(email=f"{same_address.lower()}@example.com")
    with pytest.raises(Conflict, match="Everyone is left out"):
        propose(shop, made)
    wait(90)
    # The older records leave the audience, so that the new ones must stand for them.
    Customer.objects.filter(external_id__in=[linked, same_address]).update(consent="unknown")
    again = groups(shop, propose(shop, made))
    assert (again["C8"], again["C9"], len(again)) == (None, 1, 8)


def test_records_drawn_apart_and_linked_later_take_the_oldest_ones_group(shop, wait):
    made = campaign(shop, audience(shop, 8), holdout_percent=25)
    drawn = groups(shop, send(shop, made).proposal)
    other = next(ref for ref, group in drawn.items() if group != drawn["C0"])
    link(shop, "C0", other)
    Customer.objects.filter(external_id="C0").update(consent="unknown")
    wait(90)
    assert groups(shop, propose(shop, made))[other] == drawn["C0"]


def test_a_link_made_after_the_proposal_stops_a_second_entry(shop):
    made = campaign(shop, audience(shop, 1), MAIL_ONLY, holdout_percent=0)
    send(shop, made)
    add_shoppers(shop, [1])
    waiting = propose(shop, made)
    link(shop, "C0", "C1")
    shop.approve(waiting)
    work()
    assert Receipt.objects.get(customer__external_id="C1").reason == "entered_lately"
