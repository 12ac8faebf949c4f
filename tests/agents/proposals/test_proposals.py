from datetime import timedelta

import pytest
from django.utils import timezone

from agents.controls.budgets import standing
from agents.controls.policy import publish_policy
from agents.models import Receipt, Recipient
from tenants.accounts.actors import COMMAND_LINE
from tests.support.shop import TAG, coupon, stored_state, work


def many_lapsed(shop, count):
    rows = "".join(f"{n},c{n},2026-07-01,10.00,yes\n" for n in range(count))
    shop.load(f"order_id,customer_id,placed_at,total,consent\n{rows}")
    return shop.snapshot()


def test_a_proposal_changes_nothing_and_holds_no_budget(shop, lapsed):
    before = stored_state("Proposal", "Recipient")
    shop.propose(lapsed, coupon(5000))
    shop.propose(lapsed, coupon(5000))
    assert stored_state("Proposal", "Recipient") == before
    assert standing("offers", "USD").left_minor == 10_000


def test_a_proposal_cannot_be_saved_again(shop, lapsed):
    with pytest.raises(TypeError):
        shop.propose(lapsed).save()


def test_a_coupon_leaves_out_those_without_consent_but_a_tag_need_not(shop, lapsed):
    everyone = shop.snapshot(require_consent=False)
    proposal = shop.propose(everyone)
    assert (everyone.count, proposal.recipients, proposal.without_consent) == (3, 2, 1)
    assert shop.execute(everyone, TAG).committed == 3


def test_a_proposal_can_ask_for_a_shorter_life_but_not_a_longer_one(shop, lapsed, time_machine):
    time_machine.move_to(now := timezone.now(), tick=False)
    for asked, given in ((timedelta(minutes=1),) * 2, (timedelta(days=9), timedelta(days=1))):
        assert shop.propose(lapsed, expires_in=asked).expires_at == now + given


def test_a_holdout_is_fixed_before_approval_and_gets_nothing(shop):
    proposal = shop.propose(many_lapsed(shop, 20), holdout_percent=25)
    held_out = set(Recipient.objects.filter(held_out=True).values_list("customer", flat=True))
    assert (proposal.recipients, len(held_out), proposal.total_minor) == (15, 5, 7500)
    shop.approve(proposal)
    work()
    receivers = set(Receipt.objects.values_list("customer", flat=True))
    assert (len(receivers), receivers & held_out) == (15, set())


def test_an_operator_may_withdraw_their_own_proposal_only(shop, lapsed):
    api = shop.api("operator")
    own = shop.propose(lapsed, actor=shop.member("operator").actor)
    assert api.post(f"proposals/{shop.propose(lapsed).pk}/reject/").status_code == 403
    assert api.post(f"proposals/{own.pk}/reject/").json()["status"] == "rejected"


def test_publishing_the_same_policy_again_leaves_proposals_waiting(shop, lapsed):
    proposal = shop.propose(lapsed)
    publish_policy(actor=COMMAND_LINE, allowed_tags=["reactivation_candidate"])
    assert shop.api().approve(proposal).status_code == 202


def test_the_page_says_who_gets_what_who_does_not_and_what_it_costs(shop, time_machine):
    time_machine.move_to("2026-09-01 12:00 +0000")
    proposal = shop.propose(shop.lapsed_snapshot())
    page = " ".join(
        shop.browser().get(f"{shop.url}agents/proposal/{proposal.pk}/change/").text.split()
    )
    for words in (
        "2 customers of A each get a single-use coupon for 5.00 USD off, valid for 30 days.",
        "1</td><td>without consent to marketing",
        "2</td><td>whose last purchase is outside the chosen days",
        "10.00 USD",
        "Approving leaves 90.00 USD.",
        "The data is 29 days old.</strong> It runs to 3 Aug 2026",
        "only once they have been loaded into the shop",
    ):
        assert words in page


def test_fresh_data_brings_no_warning(shop, time_machine):
    time_machine.move_to("2026-09-01 12:00 +0000")
    shop.load("order_id,placed_at,total\n1,2026-08-31,5.00\n")
    proposal = shop.propose(shop.lapsed_snapshot())
    assert (
        "days old"
        not in shop.browser().get(f"{shop.url}agents/proposal/{proposal.pk}/change/").text
    )
