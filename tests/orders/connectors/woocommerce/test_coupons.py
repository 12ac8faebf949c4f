from contextlib import nullcontext
from datetime import UTC, datetime, time, timedelta

import pytest

from tests.orders.connectors.woocommerce.codes import BATCH, in_shop, issue, redeemed
from tests.orders.connectors.woocommerce.helpers import sync
from tests.support.offers import free_shipping, percent, spent
from tests.support.shop import coupon

pytestmark = pytest.mark.usefixtures("proxy")
ANN, BEN = "ann@example.test", "ben@example.test"


def endings(receipts):
    return [(receipt.status, receipt.reason) for receipt in receipts]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("offer", "terms"),
    [
        (coupon(550, minimum_minor=2000), ("fixed_cart", "5.50", False, "20.00")),
        (percent(15), ("percent", "15.00", False, "0.00")),
        (free_shipping(minimum_minor=3050), ("fixed_cart", "0.00", True, "30.50")),
    ],
    ids=["amount", "percent", "free_shipping"],
)
def test_a_code_is_for_one_use_by_one_address_through_its_last_day(shop, woo, proxy, offer, terms):
    store = shop.store()
    store.timezone = "Pacific/Auckland"
    store.save()
    woo.zone("Home", {"country": "US"}, requires="coupon")
    emails = [ANN, "o'neil+shop@example.test"]
    for receipt, email in zip(issue(shop, offer, *emails), emails, strict=True):
        made = in_shop(woo, receipt)
        names = ("discount_type", "amount", "free_shipping", "minimum_amount")
        assert tuple(made[name] for name in names) == terms
        assert (made["usage_limit"], made["email_restrictions"]) == (1, [email])
        midnight = datetime.combine(receipt.expires_on + timedelta(1), time(), store.zone)
        ends = datetime.fromisoformat(made["date_expires_gmt"]).replace(tzinfo=UTC)
        assert midnight - ends == timedelta(seconds=1)
        assert (receipt.reference, receipt.detail) == (str(made["id"]), "")
    assert proxy.calls.count(BATCH) == 1


def test_an_address_that_the_shop_would_change_gets_no_code(shop, woo):
    emails = ["jürgen@example.test", "ann@例.jp"]
    made = woo.post("coupons", code="address-probe", email_restrictions=emails)
    assert made["email_restrictions"] == ["jrgen@example.test"]
    receipts = issue(shop, coupon(), *emails, "*@example.test", "a|b@example.test", ANN)
    assert endings(receipts) == [("failed", "email_not_usable")] * 4 + [("committed", "")]
    assert spent() == 500


def test_each_item_of_a_batch_has_its_own_outcome(shop, woo, proxy):
    def take_the_second_code():
        woo.post("coupons", code=codes[1], amount="1")

    codes = []
    proxy.upset(BATCH, take_the_second_code)
    receipts = issue(shop, coupon(), ANN, BEN, "cy@example.test", codes=codes)
    assert endings(receipts) == [("committed", ""), ("failed", "code_taken"), ("committed", "")]
    assert spent() == 1000


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mishap", "batches"), [("lose_reply", 1), ("bad_gateway", 1), ("lose_request", 2)]
)
def test_a_lost_batch_is_looked_up(shop, woo, proxy, long_after, mishap, batches):
    proxy.upset(BATCH, mishap)
    receipts = issue(shop, coupon(), ANN, BEN)
    assert [receipt.reference for receipt in receipts] == [
        str(in_shop(woo, r)["id"]) for r in receipts
    ]
    assert (endings(receipts), proxy.calls.count(BATCH)) == ([("committed", "")] * 2, batches)


def test_a_batch_that_may_still_be_running_is_not_sent_again(shop, proxy):
    proxy.upset(BATCH, "lose_request")
    assert endings(issue(shop, coupon(), ANN)) == [("unknown", "may_still_arrive")]
    assert proxy.calls.count(BATCH) == 1


def test_a_coupon_that_was_saved_only_in_part_is_not_taken_as_issued(shop, fake, proxy, long_after):
    proxy.upset(BATCH, "lose_reply")
    proxy.upset("GET coupons", lambda: [c["meta_data"].clear() for c in fake.coupons.values()])
    assert endings(issue(shop, coupon(), ANN)) == [("unknown", "coupon_unfinished")]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("option", "value", "reason"),
    [("enable_coupons", "no", "coupons_off"), ("currency", "EUR", "currency_mismatch")],
)
def test_no_code_goes_to_a_shop_where_it_would_not_work(shop, fake, option, value, reason):
    fake.options[f"woocommerce_{option}"] = value
    assert endings(issue(shop, coupon(), ANN)) == [("failed", reason)]
    assert (fake.coupons, spent()) == ({}, 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "works"),
    [
        ({}, False),
        ({"requires": "min_amount", "min_amount": "100"}, False),
        ({"requires": "coupon", "enabled": False}, False),
        ({"requires": "either", "min_amount": "100"}, True),
        ({"requires": "both", "min_amount": "30.01"}, False),
        ({"requires": "both", "min_amount": "30"}, True),
    ],
)
def test_free_shipping_needs_a_method_that_accepts_the_code(shop, woo, method, works):
    woo.zone("Home", {"country": "US"}, **method)
    (receipt,) = issue(shop, free_shipping(minimum_minor=3000), ANN)
    assert receipt.reason == ("" if works else "no_free_shipping_method")


def test_free_shipping_goes_only_to_countries_where_it_can_work(shop, woo):
    woo.zone("New York", {"state": "US:NY"}, requires="coupon")
    woo.zone("Britain", {"country": "GB"})
    woo.zone("Europe", {"continent": "EU"}, requires="coupon")
    countries = ["US", "DE", "", "GB", "CA"]
    emails = [f"c{n}@example.test" for n in range(5)]
    receipts = issue(shop, free_shipping(), *emails, countries=countries)
    assert [receipt.status for receipt in receipts] == ["committed"] * 3 + ["failed"] * 2
    assert receipts[0].detail == "It works only in these shipping zones: New York, Europe."


@pytest.mark.parametrize(
    ("offer", "cost"),
    [
        (coupon(500, minimum_minor=3000), 500),
        (percent(10, minimum_minor=3000), 400),
        (free_shipping(700, minimum_minor=3000), 700),
    ],
    ids=["amount", "percent", "free_shipping"],
)
def test_the_shop_takes_a_code_once_and_it_comes_back_as_a_redemption(shop, woo, offer, cost):
    woo.zone("Home", {"country": "US"}, requires="coupon")
    lamp = woo.product("Lamp", "20.00")
    (receipt,) = issue(shop, offer, ANN)

    def buy(count, email):
        """The fee counts as shipping, but must not pass for what free shipping cost."""
        fees, codes = [{"name": "Gift wrap", "total": "3.00"}], [{"code": receipt.code}]
        woo.order((lamp, count), email=email, coupon_lines=codes, fee_lines=fees)

    for count, email, works in ((1, ANN, False), (2, BEN, False), (2, ANN, True), (2, ANN, False)):
        with nullcontext() if works else pytest.raises(AssertionError, match="invalid_coupon"):
            buy(count, email)
    sync(shop)
    assert redeemed(shop) == [(receipt.code, cost)]
