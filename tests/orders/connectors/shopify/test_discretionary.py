from decimal import Decimal

import pytest

from agents.models import Receipt
from orders.models import Claim, Order
from tests.orders.connectors.shopify.desk import A_SOCK, OTHER_SOCK, THE_SHIRT
from tests.orders.connectors.shopify.helpers import sync
from tests.support.apparel import cancel, give, refund
from tests.support.shopify.state import moved

pytestmark = pytest.mark.slow

SHIPPING = give("shipping_refund", "#1001")


def test_an_amount_and_the_shipping_are_paid_once_and_leave_the_rest(shop, fake, desk, delivered):
    for action, paid in ((give("partial_refund", "#1001", 1000), 10), (SHIPPING, 15)):
        fake.upset("CreateRefund", "lose_reply")
        assert (desk.do(action), moved(delivered, "REFUND")) == ("committed", paid)
    assert [line["refundableQuantity"] for line in delivered["lineItems"]] == [1, 2]
    assert delivered["shipping_left"] == 0

    sync(shop)
    assert Order.objects.get(number="#1001").refunded_minor == 1500
    assert set(Claim.objects.values_list("status", flat=True)) == {"matched"}
    assert desk.do(refund(THE_SHIRT, A_SOCK, OTHER_SOCK)) == "committed"
    assert moved(delivered, "REFUND") == 70


def test_the_shops_own_figure_limits_a_refund_of_the_shipping(desk, unshipped):
    for left, reason in (("0", "already_returned"), ("4.99", "amount_differs")):
        unshipped["shipping_left"] = Decimal(left)
        assert (desk.do(SHIPPING), moved(unshipped, "REFUND")) == (reason, 0)


def test_a_cancellation_repays_what_a_partial_refund_left(desk, unshipped):
    assert desk.do(give("partial_refund", "#1001", 1000)) == "committed"
    assert desk.do(cancel("#1001")) == "committed"
    assert (Receipt.objects.latest("pk").amount_minor, moved(unshipped, "REFUND")) == (6000, 70)


def test_a_goodwill_coupon_needs_no_consent_to_marketing(fake, desk, mira, unshipped):
    mira["defaultEmailAddress"]["marketingState"] = "UNSUBSCRIBED"
    assert desk.do(give("goodwill_coupon", "#1001", 800)) == "committed"
    assert (list(fake.discounts), moved(unshipped, "REFUND")) == ([Receipt.objects.get().code], 0)
