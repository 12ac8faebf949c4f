"""A send is approved, carried out and charged arm by arm."""

import csv
import io
from collections import Counter

import pytest

from agents.actions.message import Message
from agents.actions.percent_coupon import PercentCoupon
from agents.controls.budgets import standing
from agents.execution.decisions import cancel_execution
from agents.ledger.queries import outcomes_by_arm
from agents.models import Campaign, Proposal, Receipt, Recipient
from agents.proposals.queries import digest_as_stored
from orders.sales.models import Coupon, Customer
from portal.privacy.erasure import erase_shopper
from portal.privacy.shoppers import Shopper
from tenants.accounts.actors import COMMAND_LINE
from tenants.base.digests import digest_of
from tests.support.campaigns import (
    EVERYONE,
    add_shoppers,
    arm,
    audience,
    campaign,
    groups,
    propose,
    send,
)
from tests.support.connections import connect, drain
from tests.support.receiver import APPLY_AND_HANG_UP
from tests.support.shop import coupon, work


def budget():
    found = standing("offers", "USD")
    return found.reserved_minor, found.spent_minor


def test_each_arm_is_issued_and_charged_as_its_own(shop):
    execution = send(shop, campaign(shop, audience(shop, 40), holdout_percent=25))
    drawn = groups(shop, execution.proposal)
    assert Counter(drawn.values()) == {None: 10, 0: 10, 1: 10, 2: 10}
    receipts = Receipt.objects.filter(status="committed")
    assert dict(receipts.values_list("customer__external_id", "arm")) == {
        ref: arm for ref, arm in drawn.items() if arm is not None
    }
    today = shop.store().today()
    assert {
        (r.arm, r.kind, r.amount_minor, r.code[:2], r.expires_on and (r.expires_on - today).days)
        for r in receipts
    } == {
        (0, "issue_coupon", 500, "CF", 30),
        (1, "issue_coupon", 200, "CF", 10),
        (2, "message", 0, "", None),
    }
    assert Counter(Coupon.objects.values_list("amount_minor", flat=True)) == {500: 10, 200: 10}
    assert (execution.status, budget()) == ("committed", (0, 7000))
    assert [(arm["name"], arm["committed"]) for arm in outcomes_by_arm(execution)] == [
        ("Five off", 10),
        ("Two off", 10),
        ("Mail only", 10),
    ]


def test_a_shop_hears_of_each_code_once_through_retries_and_lost_replies(shop, receiver):
    connect(shop, receiver, after_lost_reply="ask")
    first_answers = {500: [429, 422], 200: [APPLY_AND_HANG_UP]}
    receiver.behave = lambda event: (first_answers[event["data"]["amount_minor"]] or [200]).pop()
    execution = shop.approve(propose(shop, campaign(shop, audience(shop, 9), holdout_percent=0)))
    assert budget() == (2100, 0)
    drain()
    execution.refresh_from_db()
    assert (execution.committed, execution.failed, budget()) == (8, 1, (0, 1600))
    assert list(receiver.applied.values()) == [1] * 5
    told = {event["data"]["code"]: event["data"]["amount_minor"] for event in receiver.events}
    assert set(Coupon.objects.values_list("code", "amount_minor")) < told.items()


def test_cancelling_keeps_only_the_cost_of_the_arm_that_is_in_doubt(shop, receiver):
    connect(shop, receiver, after_lost_reply="person")
    answers = {500: 429, 200: APPLY_AND_HANG_UP}
    receiver.behave = lambda event: answers[event["data"]["amount_minor"]]
    execution = shop.approve(propose(shop, campaign(shop, audience(shop, 3), holdout_percent=0)))
    work()
    assert budget() == (700, 0)
    cancel_execution(actor=COMMAND_LINE, execution=execution)
    assert budget() == (200, 0)


def move_someone_to_another_arm():
    Recipient.objects.filter(arm=1).update(arm=0)


def change_a_word():
    arms = Proposal.objects.get().arms
    arms[0]["message"]["body"] += "!"
    Proposal.objects.update(arms=arms)


@pytest.mark.parametrize("tamper", [move_someone_to_another_arm, change_a_word])
def test_the_digest_covers_the_assignment_and_the_message(shop, tamper):
    proposal = propose(shop, campaign(shop, audience(shop, 3), holdout_percent=0))
    tamper()
    assert shop.api().approve(proposal).json()["code"] == "digest_mismatch"


def test_a_plain_proposals_digest_is_as_it_was_before_there_were_arms(shop):
    add_shoppers(shop, [0])
    proposal = shop.propose(shop.snapshot(EVERYONE))
    assert digest_as_stored(proposal) == digest_of(
        {
            "proposal": str(proposal.pk),
            "tenant": shop.tenant.pk,
            "store": shop.store().pk,
            "action": proposal.action,
            "recipients": [Customer.objects.get().pk],
            "held_out": [],
            "total_minor": 500,
            "currency": "USD",
            "policy_version": 1,
            "expires_at": int(proposal.expires_at.timestamp()),
        }
    )


def test_an_approver_sees_each_arm_and_a_viewer_no_message(shop):
    proposal = propose(shop, campaign(shop, audience(shop, 6), holdout_percent=0))
    url = f"{shop.url}agents/proposal/{proposal.pk}/change/"
    page = shop.browser("approver").get(url).text
    for words in ("Two off", "10.00 USD, at 5.00 USD each", "Use {{code}}.", "Come and see."):
        assert words in page
    assert "Come and see" not in shop.browser("viewer").get(url).text
    arms = shop.api("viewer").get(f"proposals/{proposal.pk}/").json()["arms"]
    assert [(a["recipients"], a["total_minor"]) for a in arms] == [(2, 1000), (2, 400), (2, 0)]
    assert arms[0]["message"] == {"subject": "[hidden]", "body": "[hidden]"}


def test_the_codes_for_the_shop_carry_their_own_arms_terms(shop):
    percent = PercentCoupon(kind="percent_coupon", percent=10, allowance_minor=800)
    arms = [arm("Five", coupon(minimum_minor=2000)), arm("Tenth", percent)]
    execution = send(shop, campaign(shop, audience(shop, 2), arms, holdout_percent=0))
    download = shop.api().get(f"executions/{execution.pk}/shop-codes/").getvalue()
    rows = csv.DictReader(io.StringIO(download.decode("utf-8-sig")))
    terms = {(row["amount"], row["percent"], row["minimum_order"]) for row in rows}
    assert terms == {("5.00", "", "20.00"), ("", "10", "0.00")}


def test_erasure_reaches_a_message_and_the_send_still_goes_to_the_others(shop):
    message = Message(subject="Hello", body="Our winner is Shopper No1, c1@example.com.")
    made = campaign(shop, audience(shop, 3), [arm("Mail", message=message)], holdout_percent=0)
    waiting = propose(shop, made)
    erase_shopper(actor=COMMAND_LINE, shopper=Shopper([Customer.objects.get(external_id="C1").pk]))
    assert "No1" not in str([Campaign.objects.get().arms, Proposal.objects.get().arms])
    execution = shop.approve(Proposal.objects.get(pk=waiting.pk))
    work()
    assert Counter(execution.receipts.values_list("reason", flat=True)) == {"": 2, "no_consent": 1}
