"""Percentages, free shipping, and what the shopper sees of a discount."""

import pytest

from agents.ledger.queries import removal_counts
from agents.models import Receipt
from tests.orders.connectors.shopify.helpers import SHIRT, sync
from tests.orders.connectors.shopify.test_campaigns import carried_out, snapshot
from tests.support.connections import drain
from tests.support.offers import free_shipping, percent, spent, void, work_off_removals
from tests.support.shop import work

__all__ = ["snapshot"]


def discounts(fake):
    return [node["codeDiscount"] for node in fake.discounts.values()]


def test_a_percentage_is_sent_as_a_fraction_under_a_title_without_our_key(shop, fake, snapshot):
    execution = carried_out(shop, snapshot, percent(15, code_prefix="back-"))
    assert (execution.committed, spent()) == (3, 2400)
    for discount in discounts(fake):
        assert discount["customerGets"]["value"] == {"percentage": 0.15}
        assert discount["code"].startswith("BACK-")
        assert discount["title"] == f"Personal offer {discount['code']}"


def test_free_shipping_is_capped_at_its_allowance_and_found_after_a_lost_reply(
    shop, fake, snapshot
):
    fake.upset("CreateShippingCode", "lose_reply")
    assert carried_out(shop, snapshot, free_shipping(650, minimum_minor=3000)).committed == 3
    assert fake.calls.count("CreateShippingCode") == 3
    for discount in discounts(fake):
        assert (discount["maximumShippingPrice"], discount["usageLimit"]) == ("6.50", 1)
        assert discount["minimumRequirement"]["subtotal"] == {
            "greaterThanOrEqualToSubtotal": "30.00"
        }


def test_a_discount_that_an_earlier_release_made_is_found_by_its_key(shop, fake, snapshot):
    fake.upset("CreateCode", "lose_reply")
    shop.approve(shop.propose(snapshot))
    work()
    discounts(fake)[0]["title"] = f"Counterfoil {Receipt.objects.get(status='unknown').key}"
    drain()
    assert (fake.calls.count("CreateCode"), spent()) == (3, 1500)


def test_only_what_shopify_cannot_cap_is_called_an_estimate(shop, snapshot):
    for action, is_estimate in [(percent(), True), (free_shipping(), False)]:
        proposal = shop.api().get(f"proposals/{shop.propose(snapshot, action).pk}/").json()
        assert proposal["total_is_estimate"] is is_estimate


@pytest.mark.parametrize("mishap", ["lose_reply", "lose_request"])
def test_voiding_deletes_each_discount_before_its_budget_is_released(shop, fake, snapshot, mishap):
    execution = carried_out(shop, snapshot, free_shipping())
    discounts(fake)[1]["title"] = "Renamed by staff"
    fake.upset("DeleteCode", mishap)
    void(shop, execution)
    work()
    assert spent() == 600
    work_off_removals()
    assert (spent(), fake.discounts, fake.calls.count("DeleteCode")) == (0, {}, 3)


def test_a_used_or_shared_discount_stays_and_a_sync_brings_the_real_cost(shop, fake, snapshot):
    execution = carried_out(shop, snapshot, percent(30))
    used, shared, _ = discounts(fake)
    used["asyncUsageCount"], shared["codesCount"] = 1, {"count": 2}
    void(shop, execution)
    work()
    assert (spent(), discounts(fake)) == (1600, [used, shared])
    assert removal_counts(execution) == {"waiting": 0, "needs_a_person": 1, "used": 1}

    order = fake.add_order("#9", fake.customers[0], [SHIRT])
    fake.change(fake.charge(order, discounts=["12.00"]), discountCodes=[used["code"]])
    sync(shop)
    assert (spent(), removal_counts(execution)["used"]) == (1200 + 800, 0)
