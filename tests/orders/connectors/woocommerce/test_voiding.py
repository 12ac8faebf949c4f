import pytest
from django.utils import timezone

from agents.execution.voiding import void_unused_codes
from agents.ledger.removals import CodeRemoval
from tenants.accounts.actors import COMMAND_LINE
from tests.orders.connectors.woocommerce.codes import in_shop, issue
from tests.support.offers import spent
from tests.support.shop import coupon, work

pytestmark = pytest.mark.usefixtures("proxy")
ANN, BEN, DELETE = "ann@example.test", "ben@example.test", "DELETE coupons/{id}"


def void(receipt):
    """Returns what is left of each removal after a retry."""
    void_unused_codes(actor=COMMAND_LINE, execution=receipt.execution)
    for _ in range(2):
        work()
        CodeRemoval.objects.update(due_at=timezone.now())
    return list(CodeRemoval.objects.values_list("status", "reason"))


def use(woo, receipt, email):
    woo.order((woo.product("Lamp", "20.00"), 1), email=email, coupon_lines=[{"code": receipt.code}])


def test_a_voided_code_is_removed_unless_an_order_has_used_it(shop, woo, proxy):
    unused, used = issue(shop, coupon(), ANN, BEN)
    use(woo, used, BEN)  # No sync has shown this order.
    proxy.upset(DELETE, "lose_reply")
    assert void(unused) == [("used", "code_used")]
    assert (in_shop(woo, unused), in_shop(woo, used)["usage_count"], spent()) == (None, 1, 500)


def test_a_code_that_is_used_as_it_is_removed_keeps_its_budget(shop, woo, proxy):
    (receipt,) = issue(shop, coupon(), ANN)
    proxy.upset(DELETE, lambda: use(woo, receipt, ANN))
    assert (void(receipt), spent()) == ([("used", "code_used")], 500)


def test_a_code_that_the_shop_hides_is_left_to_a_person(shop, woo):
    (receipt,) = issue(shop, coupon(), ANN)
    woo.put("settings/general/woocommerce_enable_coupons", value="no")
    try:
        assert (void(receipt), spent()) == ([("needs_a_person", "coupons_off")], 500)
    finally:
        woo.put("settings/general/woocommerce_enable_coupons", value="yes")
