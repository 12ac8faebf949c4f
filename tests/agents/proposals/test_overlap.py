from datetime import timedelta

import pytest
from django.db.models import F

from agents.controls.budgets import standing
from agents.controls.policy import current_policy, publish_policy
from agents.models import Receipt
from orders.sales import links
from orders.sales.models import Customer
from tenants.accounts.actors import COMMAND_LINE
from tenants.base.refusals import Refusal
from tests.support.shop import TAG

COUPON = {"kind": "issue_coupon", "amount_minor": 100}


@pytest.fixture
def offered(shop, lapsed):
    """p04 has had a coupon today, and p01 has not."""
    shop.execute(shop.snapshot(limit=1))


def forbid():
    publish_policy(actor=COMMAND_LINE, allow_overlapping_offers=False)


def test_a_new_tenant_is_warned_of_an_overlap_and_may_go_on(shop, lapsed, offered):
    made = shop.api().post("proposals/", {"snapshot": str(lapsed.pk), "action": COUPON}).json()
    assert (made["recipients"], made["overlapping"]) == (2, 1)
    page = shop.browser().get(f"{shop.url}agents/proposal/{made['id']}/change/").text
    assert "1 of them has had a coupon in the last 30 days" in " ".join(page.split())
    assert shop.execute(lapsed).committed == 2


def test_the_policy_can_forbid_it_and_the_advice_works(shop, lapsed, offered):
    api = shop.api()
    assert api.put("policy/", {"allow_overlapping_offers": False}).json()["recent_offer_days"] == 30
    refused = api.post("proposals/", {"snapshot": str(lapsed.pk), "action": COUPON})
    assert (refused.status_code, refused.json()["code"]) == (409, "overlapping_offer")
    assert shop.propose(lapsed, TAG).overlapping == 1
    asked = {"snapshot": str(lapsed.pk), "action": COUPON, "skip_recently_offered": True}
    made = api.post("proposals/", asked).json()
    assert (made["recipients"], made["left_out"]["recently_offered"]) == (1, 1)
    rested = {"field": "days_since_last_offer", "op": "gt", "value": 30}
    assert shop.execute(shop.snapshot(rested, as_of=None)).committed == 4


@pytest.mark.parametrize(("days_ago", "overlapping"), [(30, 1), (31, 0)])
def test_an_offer_is_recent_to_the_last_day(shop, lapsed, offered, days_ago, overlapping):
    Receipt.objects.update(created_at=F("created_at") - timedelta(days_ago))
    assert shop.propose(lapsed).overlapping == overlapping


def test_of_two_waiting_proposals_only_one_can_be_approved(shop, lapsed):
    forbid()
    first, second = shop.propose(lapsed), shop.propose(lapsed)
    shop.approve(first)
    with pytest.raises(Refusal, match="overlapping_offer"):
        shop.approve(second)
    assert standing("offers", "USD").reserved_minor == first.total_minor
    page = shop.browser().get(f"{shop.url}agents/proposal/{second.pk}/change/")
    assert "the policy forbids another" in page.context["obstacle"]


def test_those_held_out_have_had_no_offer(shop, lapsed):
    shop.approve(shop.propose(lapsed, holdout_percent=50))
    assert shop.propose(lapsed).overlapping == 1


def test_an_offer_to_a_linked_record_counts(shop, lapsed, offered):
    ids = dict(Customer.objects.values_list("external_id", "pk"))
    only_p01 = shop.snapshot({"field": "days_since_last_order", "op": "eq", "value": 30})
    assert [member.customer_id for member in only_p01.members.all()] == [ids["p01"]]
    links.add_links([(ids["p01"], ids["p04"])])
    assert shop.propose(only_p01).overlapping == 1


def test_the_policys_form_keeps_and_changes_the_setting(shop):
    owner, url = shop.browser(), f"{shop.url}policy/change/"
    shown = {f.name: f.value() for f in owner.get(url).context["form"] if f.value()}
    owner.post(url, {**shown, "recent_offer_days": 14, "forbid_overlapping_offers": "on"})
    policy = current_policy()
    assert (policy.allow_overlapping_offers, policy.recent_offer_days) == (False, 14)
    assert owner.get(url).context["form"]["forbid_overlapping_offers"].value() is True
    assert shop.api().put("policy/", {"recent_offer_days": 0}).status_code == 400
