"""Our codes at the shop's own checkout. The fake has none, so these need a real shop."""

import os

import httpx
import pytest

from tests.orders.connectors.woocommerce.codes import issue, redeemed
from tests.orders.connectors.woocommerce.helpers import sync
from tests.support.offers import free_shipping, percent
from tests.support.shop import coupon

pytestmark = pytest.mark.skipif("WOOCOMMERCE_TEST_URL" not in os.environ, reason="No real shop.")
ANN = "ann@example.test"
ADDRESS = {"first_name": "Ann", "last_name": "Lee", "address_1": "1 Main St", "city": "Albany"}
ADDRESS |= {"state": "NY", "postcode": "12207", "country": "US"}


def check_out(woo, gateway, product, count, code, email, pays_as=None):
    """A guest's way through the Store API, which the checkout page uses, with the cheapest
    shipping. Returns the order, or the shop's refusal."""
    with httpx.Client(
        base_url=f"{woo.url}/wp-json/wc/store/v1/", timeout=60, trust_env=False
    ) as http:
        http.headers["Cart-Token"] = http.get("cart").headers["Cart-Token"]
        http.post("cart/add-item", json={"id": product["id"], "quantity": count}).raise_for_status()
        who = {"billing_address": ADDRESS | {"email": email}, "shipping_address": ADDRESS}
        http.post("cart/update-customer", json=who).raise_for_status()
        cart = http.post("cart/apply-coupon", json={"code": code})
        if cart.is_error:
            return cart.json()["message"]
        rates = cart.json()["shipping_rates"][0]["shipping_rates"]
        cheapest = min(rates, key=lambda rate: int(rate["price"]))["rate_id"]
        http.post("cart/select-shipping-rate", json={"rate_id": cheapest}).raise_for_status()
        who["billing_address"]["email"] = pays_as or email
        placed = http.post("checkout", json=who | {"payment_method": gateway})
        if placed.is_error:
            return placed.json()["message"]
    woo.made["orders"].append(placed.json()["order_id"])
    return woo.get(f"orders/{placed.json()['order_id']}")


@pytest.mark.parametrize(
    ("offer", "total", "cost"),
    [
        (coupon(500, minimum_minor=3000), "41.00", 500),
        (percent(10, minimum_minor=3000), "42.00", 400),
        (free_shipping(700, minimum_minor=3000), "40.00", 700),
    ],
    ids=["amount", "percent", "free_shipping"],
)
def test_a_code_works_once_for_its_address_and_comes_back(
    shop, woo, connection, gateway, offer, total, cost
):
    woo.zone("Home", {"country": "US"}, requires="coupon")
    lamp = woo.product("Lamp", "20.00")
    (receipt,) = issue(shop, offer, ANN)

    def buy(count, email, **more):
        return check_out(woo, gateway, lamp, count, receipt.code, email, **more)

    assert "minimum spend" in buy(1, ANN)
    assert "valid email" in buy(2, "ben@example.test")
    assert "valid email" in buy(2, ANN, pays_as="ben@example.test")
    assert buy(2, ANN)["total"] == total
    assert "Usage limit" in buy(2, ANN)
    sync(shop)
    assert redeemed(shop) == [(receipt.code, cost)]
