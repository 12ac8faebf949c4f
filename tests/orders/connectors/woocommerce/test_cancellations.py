import pytest

from agents.models import Receipt
from orders.models import Claim
from tests.orders.connectors.woocommerce.helpers import refund_in_shop, stored, sync
from tests.orders.connectors.woocommerce.returns import (
    POST_REFUND,
    PUT_ORDER,
    budget,
    ending,
    reply_to,
)
from tests.support.connections import drain
from tests.support.shop import work


def test_it_repays_every_line_with_its_tax_and_then_cancels(shop, woo, returns):
    woo.post("taxes", rate="10.0000", name="Tax")
    order = returns.order("processing", fee_lines=[{"name": "Gift wrap", "total": "2.00"}])
    sync(shop)
    assert ending(returns.carry_out(order)) == ("committed", "")
    assert (returns.status(order), returns.repaid(order)) == ("cancelled", [order["total"]])
    (refund,) = returns.in_shop(order)
    for kind in ("line_items", "shipping_lines", "fee_lines"):
        expected = [(f"-{line['total']}", f"-{line['total_tax']}") for line in order[kind]]
        assert [(line["total"], line["total_tax"]) for line in refund[kind]] == expected
    assert woo.get("products", include=returns.mug["id"])[0]["stock_quantity"] == 50
    sync(shop)
    assert (stored(order).status, Claim.objects.get().status) == ("cancelled", "matched")


def test_it_repays_what_an_earlier_refund_has_left(shop, woo, returns):
    order = returns.order("processing")
    refund_in_shop(woo, order, "4.97")
    sync(shop)
    returns.carry_out(order)
    assert (returns.status(order), returns.repaid(order)) == ("cancelled", ["50.00"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("call", "mishap"),
    [
        (POST_REFUND, "lose_reply"),
        (PUT_ORDER, "lose_request"),
        (PUT_ORDER, "lose_reply"),
        (PUT_ORDER, "throttle"),
    ],
)
def test_either_step_can_be_lost_and_a_sync_can_come_between(shop, returns, proxy, call, mishap):
    order = returns.order("processing")
    sync(shop)
    proxy.upset(call, mishap)
    shop.approve(returns.propose(order))
    work()
    assert Receipt.objects.get().status == "unknown"
    sync(shop)
    drain()
    assert ending(Receipt.objects.get()) == ("committed", "")
    assert (returns.status(order), returns.repaid(order)) == ("cancelled", ["54.97"])
    assert (proxy.calls.count(POST_REFUND), budget()) == (1, (0, 5497))


def test_a_second_step_that_never_gets_through_does_not_pass_for_a_failure(shop, returns, proxy):
    order = returns.order("processing")
    sync(shop)
    proxy.upset(PUT_ORDER, *["throttle"] * 20)
    assert ending(returns.carry_out(order)) == ("person", "refunded_not_cancelled")
    assert (returns.repaid(order), budget()) == (["54.97"], (5497, 0))


def test_a_gateway_that_fails_leaves_the_order_as_it_was(shop, returns):
    order = returns.order("processing", mishap="decline")
    sync(shop)
    assert ending(returns.carry_out(order)) == ("person", "gateway_failed")
    assert (returns.status(order), returns.in_shop(order)) == ("processing", [])


def test_money_that_the_gateway_cannot_send_stays_among_the_things_to_do(shop, returns):
    order = returns.order("processing", payment_method="bacs")
    sync(shop)
    receipt = returns.carry_out(order)
    sync(shop)
    assert (ending(receipt), returns.status(order)) == (
        ("committed", "no_money_moved"),
        "cancelled",
    )
    assert "no money has moved" in reply_to(receipt)
    assert Claim.objects.get(status="to_do").task.startswith("Send the customer 54.97 USD")


@pytest.mark.slow
@pytest.mark.parametrize(("status", "method"), [("on-hold", "bacs"), ("processing", "cod")])
def test_an_unpaid_order_is_cancelled_and_nothing_is_repaid(
    shop, returns, proxy, long_after, status, method
):
    order = returns.order(status, payment_method=method)
    sync(shop)
    proxy.upset(PUT_ORDER, "lose_request", "lose_reply")
    receipt = returns.carry_out(order)
    assert (ending(receipt), receipt.amount_minor) == (("committed", "nothing_was_paid"), 0)
    assert (returns.status(order), returns.in_shop(order), budget()) == ("cancelled", [], (0, 0))
    assert "there is nothing to pay back" in reply_to(receipt)
    assert Claim.objects.get().status != "to_do"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("status", "change", "reason"),
    [
        ("processing", {"status": "completed"}, "already_shipped"),
        ("processing", {"status": "cancelled"}, "already_cancelled"),
        ("processing", {"status": "refunded"}, "order_changed"),
        ("pending", {"set_paid": True}, "order_changed"),
        ("on-hold", {"transaction_id": "authorised"}, "payment_unsettled"),
    ],
)
def test_an_order_that_has_moved_on_in_the_shop_is_left(shop, woo, returns, status, change, reason):
    order = returns.order(status)
    sync(shop)
    now = woo.put(f"orders/{order['id']}", **change)["status"]
    assert ending(returns.carry_out(order)) == ("failed", reason)
    assert (returns.status(order), returns.repaid(order)) == (now, [])


def test_an_order_that_is_paid_as_it_is_cancelled_goes_to_a_person(shop, woo, returns, proxy):
    order = returns.order("pending")
    sync(shop)
    proxy.upset(PUT_ORDER, lambda: woo.put(f"orders/{order['id']}", set_paid=True))
    assert ending(returns.carry_out(order)) == ("person", "cancelled_not_repaid")
