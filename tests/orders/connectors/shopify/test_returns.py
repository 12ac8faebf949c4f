"""Refunds, exchanges and cancellations, from the proposal through the executor to the shop."""

from decimal import Decimal

import pytest

from agents.models import Receipt
from orders.models import Claim, Order
from tests.orders.connectors.shopify.desk import (
    A_SOCK,
    OTHER_SOCK,
    THE_SHIRT,
    final_status,
    outcome,
)
from tests.orders.connectors.shopify.helpers import SHIRT, SOCKS, days_ago, sync
from tests.support.apparel import cancel, exchange, refund
from tests.support.connections import drain, skip_waits
from tests.support.shop import work
from tests.support.shopify.state import bag, moved, stamp

pytestmark = pytest.mark.slow


def test_a_refund_is_paid_once_and_not_counted_again_when_it_comes_back(shop, desk, delivered):
    assert desk.do(refund(A_SOCK)) == "committed"
    assert (moved(delivered, "REFUND"), Receipt.objects.get().simulated) == (Decimal("12.5"), False)
    assert [line["refundableQuantity"] for line in delivered["lineItems"]] == [1, 1]

    sync(shop)
    assert Order.objects.get(number="#1001").refunded_minor == 1250
    assert Claim.objects.get().status == "matched"
    assert desk.propose(refund(A_SOCK))["code"] == "already_processed"
    # Counted twice, the first refund would leave too little for these.
    assert desk.do(refund(THE_SHIRT, OTHER_SOCK)) == "committed"
    assert moved(delivered, "REFUND") == 65


@pytest.mark.parametrize(("incl", "shirt", "sock"), [(False, 3520, 1250), (True, 3200, 1250)])
def test_a_refund_has_the_lines_own_discount_and_tax(shop, fake, desk, order, incl, shirt, sock):
    """A code took 8.00 off the shirt and 2.00 off the shipping, and the socks are not taxed."""
    taxes = {"taxes": [["2.00", "1.20"], []], "on_shipping": "0.30", "incl": incl}
    fake.ship(fake.charge(order, discounts=["8.00"], off_shipping="2.00", **taxes))
    sync(shop)
    for unit, paid in ((THE_SHIRT, shirt), (A_SOCK, sock)):
        proposal = desk.propose(refund(unit))
        assert (proposal["total_minor"], proposal["terms"]["doubts"]) == (paid, [])
        assert desk.do(refund(unit)) == "committed"
    assert moved(order, "REFUND") * 100 == shirt + sock


@pytest.mark.parametrize("mishap", ["lose_reply", "lose_request"])
def test_a_refund_whose_reply_is_lost_is_paid_once(fake, desk, delivered, mishap):
    fake.upset("CreateRefund", mishap)
    desk.approve(refund(A_SOCK))
    work()
    assert Receipt.objects.get().status == "unknown"

    fake.refund_keys.clear()  # A day has passed.
    assert (final_status(), moved(delivered, "REFUND")) == ("committed", Decimal("12.5"))


def test_a_refund_that_is_sent_again_has_the_same_key_and_variables(fake, desk, delivered):
    """The first request lands just after the second has read the order."""
    fake.upset("CreateRefund", "lose_reply")
    desk.approve(refund(A_SOCK))
    work()
    hidden = [delivered[name].pop() for name in ("refunds", "transactions")]
    fake.upset(
        "CreateRefund",
        lambda: [
            delivered["refunds"].append(hidden[0]),
            delivered["transactions"].append(hidden[1]),
        ],
    )

    assert (final_status(), fake.calls.count("CreateRefund")) == ("committed", 2)
    assert moved(delivered, "REFUND") == Decimal("12.5")


def test_a_refund_that_a_sync_shows_before_its_look_up_is_counted_once(shop, fake, desk, delivered):
    fake.upset("CreateRefund", "lose_reply")
    desk.approve(refund(A_SOCK))
    work()
    sync(shop)

    assert final_status() == "committed"
    assert desk.do(refund(THE_SHIRT, OTHER_SOCK)) == "committed"
    assert moved(delivered, "REFUND") == 65


@pytest.mark.parametrize(
    ("word", "expected"), [("SUCCESS", "committed"), ("FAILURE", "refund_failed")]
)
def test_a_refund_counts_only_when_its_money_has_moved(fake, desk, delivered, word, expected):
    fake.refund_status = "PENDING"
    desk.approve(refund(A_SOCK))
    work()
    assert outcome() == "refund_pending"

    fake.finish_refund(delivered, word)
    assert (final_status(), fake.calls.count("CreateRefund")) == (expected, 1)


@pytest.mark.parametrize(("hours", "needs_a_person"), [(72, False), (24 * 7, True)])
def test_a_pending_refund_is_watched_for_a_week(fake, desk, delivered, hours, needs_a_person):
    fake.refund_status = "PENDING"
    desk.approve(refund(A_SOCK))
    work()
    Receipt.objects.update(looks=hours)
    fake.upset("FindOrder", 503)
    drain(rounds=8)
    assert Receipt.objects.get().needs_a_person == needs_a_person

    fake.finish_refund(delivered, "SUCCESS")
    assert final_status() == ("refund_pending" if needs_a_person else "committed")


def test_a_refund_that_the_shop_refuses_frees_its_unit(fake, desk, delivered):
    fake.user_errors["refundCreate"] = "The order is disputed."
    assert desk.do(refund(A_SOCK)) == "shop_refused"
    assert desk.do(refund(A_SOCK)) == "committed"


@pytest.mark.parametrize("status", ["SUCCESS", "PENDING"])
def test_nothing_is_paid_past_a_refund_that_the_approver_cannot_see(fake, desk, delivered, status):
    fake.refund_status = status
    fake.refund(delivered, "12.50", "Sorry about the socks")
    assert (desk.do(refund(A_SOCK)), len(delivered["refunds"])) == ("order_changed", 1)


def test_a_line_that_was_removed_in_the_shop_is_not_refunded(desk, delivered):
    delivered["lineItems"][0]["refundableQuantity"] = 0
    assert (desk.do(refund(THE_SHIRT)), delivered["refunds"]) == ("already_returned", [])


def test_another_order_of_the_same_name_is_not_refunded(desk, delivered):
    delivered["createdAt"] = delivered["processedAt"] = stamp(days_ago(9))
    assert (desk.do(refund(A_SOCK)), delivered["refunds"]) == ("order_not_in_shop", [])


def test_lines_of_one_sku_are_told_apart(shop, fake, desk, mira):
    lines = [("WS", "Wool Socks", 1, price) for price in ("12.50", "6.00", "12.50")]
    order = fake.ship(fake.add_order("#7", mira, [*lines, (None, "Gift wrap", 1, "2.00")]))
    sync(shop)

    assert desk.do(refund("#7-3-1", "#7-4-1")) == "committed"
    assert [line["refundableQuantity"] for line in order["lineItems"]] == [1, 1, 0, 0]


def test_a_refund_is_split_over_the_payments_and_never_exceeds_them(fake, desk, delivered):
    delivered["transactions"] = [
        fake.transaction("SALE", bag("20.00"), gateway="gift_card"),
        fake.transaction("SALE", bag("70.00"), status="FAILURE"),
        fake.transaction("SALE", bag("30.00")),
    ]
    assert desk.do(refund(THE_SHIRT)) == "committed"
    repaid = [
        (t["parentTransaction"]["gateway"], t["amountSet"]["shopMoney"]["amount"])
        for t in delivered["refunds"][0]["transactions"]
    ]
    assert repaid == [("card", "30.00"), ("gift_card", "10.00")]
    assert desk.do(refund(A_SOCK)) == "over_refund"


def test_a_customer_who_paid_in_euros_is_refunded_in_euros(shop, fake, desk, mira):
    order = fake.ship(fake.add_order("#1001", mira, [SHIRT, SOCKS], paid_in=("EUR", "0.9")))
    sync(shop)
    assert desk.do(refund(THE_SHIRT)) == "committed"
    assert moved(order, "REFUND", "presentmentMoney") == 36


@pytest.mark.parametrize(
    ("tracking", "expected"),
    [
        ("FULFILLED", "delivery_unknown"),
        ("IN_TRANSIT", "not_delivered"),
        ("DELAYED", "not_delivered"),
        ("CARRIER_PICKED_UP", "not_delivered"),
        ("PICKED_UP", "'doubts': []"),
    ],
)
def test_only_a_carrier_can_say_that_an_order_is_not_delivered(
    shop, fake, desk, unshipped, tracking, expected
):
    fake.ship(unshipped, tracking)
    sync(shop)
    assert expected in str(desk.propose(refund(A_SOCK)))


@pytest.mark.parametrize("mishap", [None, "lose_reply", "lose_request"])
def test_a_cancellation_repays_everything_once(shop, fake, desk, unshipped, mishap):
    fake.upset("CancelOrder", mishap)

    assert (desk.do(cancel("#1001")), fake.calls.count("CancelOrder")) == ("committed", 1)
    assert (moved(unshipped, "REFUND"), Receipt.objects.get().amount_minor) == (70, 7000)
    sync(shop)
    assert (Order.objects.get(number="#1001").status, Claim.objects.get().status) == (
        "cancelled",
        "matched",
    )


@pytest.mark.parametrize(
    ("succeed", "expected"), [(True, "committed"), (False, "cancellation_failed")]
)
def test_a_cancellation_waits_for_shopifys_job(fake, desk, unshipped, succeed, expected):
    fake.holds_jobs = True
    desk.approve(cancel("#1001"))
    work()
    skip_waits()
    fake.upset("CancellationJob", 503)
    work()
    assert Receipt.objects.get().status == "unknown"

    fake.run_jobs(succeed=succeed)
    assert (final_status(), fake.calls.count("CancelOrder")) == (expected, 1)


def test_a_failed_read_after_a_cancellation_does_not_send_it_again(fake, desk, unshipped):
    fake.upset("CancellationJob", 503)
    desk.approve(cancel("#1001"))
    work()
    assert (Receipt.objects.get().status, final_status()) == ("unknown", "committed")


def test_a_cancellation_that_repaid_nothing_goes_to_a_person(fake, desk, unshipped):
    fake.refund_status = "FAILURE"
    assert (desk.do(cancel("#1001")), Receipt.objects.get().status) == (
        "cancelled_not_repaid",
        "unknown",
    )


@pytest.mark.parametrize(
    ("meanwhile", "expected"),
    [
        (lambda fake, order: fake.ship(order), "already_shipped"),
        (lambda fake, order: fake.cancel(order), "already_cancelled"),
        (lambda fake, order: fake.refund(order, "5.00"), "order_changed"),
        (lambda fake, order: fake.user_errors.update(orderCancel="No."), "shop_refused"),
    ],
)
def test_the_shops_own_state_can_stop_a_cancellation(fake, desk, unshipped, meanwhile, expected):
    meanwhile(fake, unshipped)
    assert (desk.do(cancel("#1001")), fake.jobs) == (expected, {})


@pytest.mark.parametrize(("sku", "discount"), [("LS-L", "4.00"), ("LS-S", None)])
def test_an_exchange_opens_a_return_and_bills_nothing(desk, delivered, sku, discount):
    assert desk.do(exchange((THE_SHIRT, sku))) == "committed"

    (made,) = delivered["returns"]
    (replacement,) = made["replacements"]
    taken_off = replacement.get("appliedDiscount")
    assert (replacement["variant"]["sku"], delivered["refunds"]) == (sku, [])
    assert (taken_off and taken_off["value"]["amount"]["amount"]) == discount
    assert Receipt.objects.get().reference == made["id"]


@pytest.mark.parametrize("mishap", ["lose_reply", "lose_request"])
def test_an_exchange_whose_reply_is_lost_is_opened_once(fake, desk, delivered, mishap):
    fake.upset("CreateReturn", mishap)
    assert (desk.do(exchange((THE_SHIRT, "LS-L"))), len(delivered["returns"])) == ("committed", 1)


def test_an_exchange_is_not_sent_again_while_the_first_may_still_arrive(fake, desk, delivered):
    fake.upset("CreateReturn", "lose_request")
    desk.approve(exchange((THE_SHIRT, "LS-L")))
    work()
    skip_waits()
    work()
    assert (outcome(), delivered["returns"]) == ("may_still_arrive", [])


def test_an_exchange_needs_the_stock_that_the_shop_has_now(fake, desk, delivered):
    fake.variant("LS-L")["inventoryQuantity"] = 0
    assert (desk.do(exchange((THE_SHIRT, "LS-L"))), delivered["returns"]) == ("out_of_stock", [])


def test_a_piece_that_is_in_another_return_is_not_exchanged(desk, delivered):
    delivered["fulfillments"][0]["returnableFulfillmentLineItems"][0]["quantity"] = 0
    assert desk.do(exchange((THE_SHIRT, "LS-L"))) == "not_returnable"


def test_a_replacement_does_not_come_back_as_a_further_sale(shop, fake, desk, delivered):
    desk.do(exchange((THE_SHIRT, "LS-L")))
    fake.process_returns(delivered)
    sync(shop)

    stored = Order.objects.get(number="#1001")
    assert (stored.total_minor, stored.lines.count()) == (7000, 2)
    assert desk.do(refund(A_SOCK)) == "committed"
    assert moved(delivered, "REFUND") == Decimal("12.5")
