"""Refunds as the shop shows them: its own, ours, and those that were deleted."""

from datetime import timedelta

import pytest

from agents.proposals.lookup import read_facts
from orders.models import Claim, Order
from tenants.base.refusals import Refusal
from tests.orders.connectors.woocommerce.helpers import counted, refund_in_shop, stored, sync

pytestmark = pytest.mark.slow


def facts_of(order):
    return read_facts(Order.objects.get(number=order["number"]))


def test_a_refund_with_its_lines_takes_those_pieces_and_leaves_the_others(shop, woo, returns):
    order = returns.order()
    refund_in_shop(woo, order, "19.98", [(0, 2, "19.98")])
    sync(shop)

    facts = facts_of(order)
    assert (stored(order).refunded_minor, facts.left_minor) == (1998, 5497 - 1998)
    assert facts.refunded.unexplained_minor == 0
    assert [unit.name.split("-", 1)[1] for unit in facts.open_units(9)] == ["1-1", "2-1"]
    with pytest.raises(Refusal, match="An earlier refund already covers"):
        returns.propose(order, "1-3")

    assert returns.carry_out(order, "1-1").status == "committed"
    assert facts_of(order).left_minor == 2500
    sync(shop)
    assert (facts_of(order).left_minor, Claim.objects.get().status) == (2500, "matched")


@pytest.mark.parametrize(
    "pieces", [(), [(1, 0, "15.00")], [(0, 1, "15.00")], [(0, 1, "9.99")]], ids=str
)
def test_money_that_whole_pieces_do_not_account_for_stays_unexplained(shop, woo, returns, pieces):
    order = returns.order()
    refund_in_shop(woo, order, "15.00", pieces)
    sync(shop)
    assert (facts_of(order).refunded.unexplained_minor, facts_of(order).claimed) == (1500, {})


@pytest.mark.parametrize("lost", ["key", "reference"])
def test_our_refund_counts_once_though_the_amounts_no_longer_show_it(shop, woo, returns, lost):
    order = returns.order()
    goodwill = refund_in_shop(woo, order, "7.00")
    sync(shop)
    assert returns.carry_out(order, "2-1").status == "committed"
    Claim.objects.update(**{lost: ""})
    woo.delete(f"orders/{order['id']}/refunds/{goodwill['id']}", force=True)
    sync(shop)

    assert (facts_of(order).refunded.total_minor, facts_of(order).left_minor) == (2000, 3497)
    assert Claim.objects.get().status == "matched"


def test_an_order_that_was_refunded_in_full_is_no_purchase(shop, woo, returns):
    order = returns.order()
    refund_in_shop(woo, order, order["total"])
    sync(shop)
    assert (stored(order).status, stored(order).refunded_minor) == ("refunded", 5497)
    assert order["number"] not in counted()


def test_a_deleted_refund_is_noticed_though_the_order_keeps_its_date(shop, fake, woo, returns):
    order = returns.order()
    mistake = refund_in_shop(woo, order, "9.99", [(0, 1, "9.99")])
    fake.clock_ahead = timedelta(hours=1)
    sync(shop)
    assert (sync(shop), stored(order).refunded_minor) == ([], 999)

    woo.delete(f"orders/{order['id']}/refunds/{mistake['id']}", force=True)
    sync(shop)
    assert (stored(order).refunded_minor, facts_of(order).claimed) == (0, {})
    assert sync(shop) == []
