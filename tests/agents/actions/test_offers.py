"""Percentages, free shipping and code prefixes, as the action of a plain proposal."""

import re

import pytest

from agents.controls.policy import publish_policy
from agents.execution.coupons import codes_for_shop
from agents.models import Proposal, Receipt
from agents.tools.campaigns import CampaignArguments, CampaignTools
from orders.models import Coupon
from tenants.accounts.actors import COMMAND_LINE
from tests.support.connections import connect
from tests.support.offers import free_shipping, percent, spent
from tests.support.shop import coupon

TEN = {"kind": "percent_coupon", "percent": 10, "allowance_minor": 800}
SHIPPING = {"kind": "free_shipping", "allowance_minor": 600}


def test_a_percentage_goes_from_its_form_to_codes_for_the_shop(shop, lapsed):
    form = f"{shop.url}agents/proposal/{lapsed.pk}/propose-percentage-coupon/"
    values = {"percent": 15, "allowance_minor": "7", "minimum_minor": "60", "valid_days": 5}
    values |= {"holdout_percent": 0}
    owner = shop.browser()
    assert "Use up to 20" in owner.post(form, values | {"code_prefix": "a b"}).text
    page = owner.post(form, values | {"code_prefix": " hello- "}, follow=True).text
    assert "15% off on orders of 60.00 USD or more" in page
    assert "7.00 USD for each code is an estimate" in page
    assert "Even the smallest order would cost 9.00 USD" in page
    assert "Worst-case" not in page

    execution = shop.execute(lapsed, Proposal.objects.get().parsed_arms[0].offer)
    facts = Coupon.objects.values_list("kind", "percent", "amount_minor", "minimum_minor")
    assert (list(facts), spent()) == ([("percent_coupon", 15, 700, 6000)] * 2, 1400)
    with codes_for_shop(actor=COMMAND_LINE, execution=execution) as file:
        header, row, _ = file.read().decode("utf-8-sig").splitlines()
    assert header.startswith("code,percent,currency,minimum_order")
    assert re.match(r"HELLO-\w{12},15,USD,60.00,", row)


def test_the_api_and_the_tool_say_when_a_total_is_an_estimate(shop, lapsed):
    api, fixed = shop.api(), {"kind": "issue_coupon", "amount_minor": 500}
    for action, total in [(TEN, 1600), (SHIPPING, 1200), (fixed, 1000)]:
        body, is_estimate = {"snapshot": str(lapsed.pk), "action": action}, action is not fixed
        made = api.post("proposals/", body).json()
        assert made["action"] == action | {"valid_days": 30, "minimum_minor": 0}
        assert (made["total_minor"], made["total_is_estimate"]) == (total, is_estimate)
        assert ("estimate" in made["note"]) == is_estimate
        told = CampaignTools(COMMAND_LINE).propose_campaign(CampaignArguments(**body))
        assert ("estimate" in told.get("note", "")) == is_estimate


def test_what_the_policy_or_a_code_cannot_hold_is_refused(shop, lapsed):
    api = shop.api()

    def answer(**changes):
        reply = api.post("proposals/", {"snapshot": str(lapsed.pk), "action": TEN | changes})
        return reply.status_code, reply.text

    assert answer(percent=30)[0] == 201
    assert "percent_over_limit" in answer(percent=31)[1]
    assert "amount_over_limit" in answer(allowance_minor=5001)[1]
    for prefix in ("A" * 21, "A B", "A,B", "-A", "=A", "É", "A\n"):
        assert answer(code_prefix=prefix)[0] == 400
    for changes in ({"percent": 0}, {"percent": 101}, {"percent": 9.5}, {"allowance_minor": 0}):
        assert answer(**changes)[0] == 400
    assert api.put("policy/", {"largest_percent": 101}).status_code == 400
    publish_policy(actor=COMMAND_LINE, largest_percent=0)
    publish_policy(actor=COMMAND_LINE, recent_offer_days=5)
    assert "percent_over_limit" in answer(percent=1)[1]


@pytest.mark.parametrize(("prefix", "start"), [("", "CF"), ("x" * 20, "X" * 20)])
def test_a_code_is_its_prefix_and_twelve_characters(shop, lapsed, prefix, start):
    shop.execute(lapsed, coupon(code_prefix=prefix))
    assert all(re.fullmatch(start + "[2-9A-Z]{12}", each.code) for each in Receipt.objects.all())


def test_every_kind_counts_as_a_recent_coupon_in_segments(shop, lapsed):
    shop.execute(lapsed, free_shipping())
    rules = {"all": [{"field": "days_since_last_offer", "op": "lte", "value": 3}]}
    assert shop.snapshot(rules).count == 2


def test_a_webhook_gets_an_event_of_its_own_for_each_kind(shop, lapsed, receiver):
    connect(shop, receiver)
    shop.execute(lapsed, percent(code_prefix="HI"))
    shop.execute(lapsed, free_shipping(minimum_minor=2000))
    ten, _, shipping, _ = receiver.events
    assert (ten["type"], shipping["type"]) == ("coupon.issue_percent", "coupon.issue_free_shipping")
    assert (ten["data"]["percent"], ten["data"]["code"][:2]) == (10, "HI")
    assert (shipping["data"]["allowance_minor"], shipping["data"]["minimum_minor"]) == (600, 2000)
    assert Coupon.objects.count() == 4


def test_a_shopper_can_read_each_offer():
    assert coupon().wording("USD") == "5.00 USD off"
    assert percent(minimum_minor=5000).wording("JPY") == "10% off on orders of 5,000 JPY or more"
    assert free_shipping().wording("USD") == "free shipping"
    assert "rates of up to 6.00 USD" in free_shipping().wording("USD", capped=True)
