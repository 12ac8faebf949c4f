from decimal import Decimal

import pytest

from orders.models import Claim
from tests.orders.connectors.woocommerce.helpers import stored, sync
from tests.orders.connectors.woocommerce.returns import POST_REFUND, ending

pytestmark = pytest.mark.slow


def test_an_amount_and_the_shipping_are_paid_once_and_leave_the_rest(shop, woo, proxy, returns):
    woo.post("taxes", rate="10.0000", name="Tax")
    order = returns.order()
    sync(shop)
    for asked in (("partial_refund", order, 1000), ("shipping_refund", order)):
        proxy.upset(POST_REFUND, "lose_reply")
        assert ending(returns.give(*asked)) == ("committed", "")
    amount, shipping = returns.in_shop(order)
    assert returns.repaid(order) == ["10.00", "5.50"]
    assert amount["line_items"] == amount["shipping_lines"] == shipping["line_items"] == []
    (line,) = shipping["shipping_lines"]
    assert (Decimal(line["total"]), Decimal(line["total_tax"])) == (-5, Decimal("-0.5"))

    sync(shop)
    assert stored(order).refunded_minor == 1550
    assert set(Claim.objects.values_list("status", flat=True)) == {"matched"}
    assert ending(returns.carry_out(order, "1-1", "1-2", "1-3", "2-1")) == ("committed", "")
    assert sum(map(Decimal, returns.repaid(order))) == Decimal(order["total"])


def test_shipping_that_the_shop_has_refunded_is_not_paid_again(shop, woo, returns):
    order = returns.order()
    lines = [{"id": order["shipping_lines"][0]["id"], "refund_total": 5}]
    woo.post(f"orders/{order['id']}/refunds", line_items=lines, api_refund=False)
    sync(shop)
    assert ending(returns.give("shipping_refund", order)) == ("failed", "already_returned")

    receipt = returns.give("goodwill_coupon", order, 800)
    (made,) = woo.get("coupons", code=receipt.code)
    assert (made["amount"], made["usage_limit"], len(returns.in_shop(order))) == ("8.00", 1, 1)
