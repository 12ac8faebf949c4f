"""Our amount for a refund beside the shop's own, and refunds in another currency."""

import uuid
from decimal import Decimal

import pytest

from agents.models import Escalation, Receipt
from orders.models import Claim
from tests.orders.connectors.shopify.desk import A_SOCK, OTHER_SOCK, THE_SHIRT, final_status
from tests.orders.connectors.shopify.helpers import SHIRT, SOCKS, sync
from tests.support.apparel import refund
from tests.support.shopify.sales import agree, bag
from tests.support.shopify.state import moved

pytestmark = pytest.mark.slow


def test_a_coat_at_half_price_refunds_half(shop, fake, desk, mira):
    order = fake.add_order("#1", mira, [("C", "Coat", 1, "100.00"), ("H", "Hat", 1, "100.00")])
    fake.ship(fake.charge(order, discounts=["50.00"]))
    sync(shop)
    assert (desk.do(refund("#1-1-1")), moved(order, "REFUND")) == ("committed", 50)


def test_the_odd_cent_of_a_line_is_no_difference(shop, fake, desk, mira):
    order = fake.add_order("#1", mira, [("WS", "Wool Socks", 3, "10.00")])
    fake.ship(fake.charge(order, discounts=["10.00"]))
    sync(shop)
    assert [desk.do(refund(f"#1-1-{piece}")) for piece in (3, 1, 2)] == ["committed"] * 3
    assert moved(order, "REFUND") == 20


@pytest.fixture
def differing(desk, delivered):
    """The shop works the shirt out at 36.00, and a refund of 40.00 has just been stopped."""
    delivered["lineItems"][0]["discountAllocations"] = [{"allocatedAmountSet": bag("4.00")}]
    assert (desk.do(refund(THE_SHIRT)), delivered["refunds"]) == ("amount_differs", [])
    return delivered


def test_a_difference_goes_to_a_person_who_can_approve_the_shops_amount(desk, differing):
    assert "36.00 USD" in Escalation.objects.get().reason
    again = desk.propose(refund(THE_SHIRT))
    (doubt,) = again["terms"]["doubts"]
    assert (again["total_minor"], doubt["code"]) == (3600, "amount_differs")
    assert "40.00 USD" in doubt["detail"]
    assert (desk.do(refund(THE_SHIRT)), moved(differing, "REFUND")) == ("committed", 36)


@pytest.mark.parametrize(("now_off", "paid"), [("4.00", 40), ("9.00", 0)])
def test_an_approver_can_insist_unless_the_shops_amount_has_moved(desk, differing, now_off, paid):
    differing["lineItems"][0]["discountAllocations"] = [{"allocatedAmountSet": bag(now_off)}]
    route = f"proposals/{desk.propose(refund(THE_SHIRT))['id']}/amount/"
    entered = desk.api.post(route, {"amount_minor": 4000}).json()
    route = f"proposals/{entered['id']}/approve/"
    desk.api.post(route, {"digest": entered["digest"]}, key=str(uuid.uuid4()))
    assert final_status() == ("committed" if paid else "amount_differs")
    assert (moved(differing, "REFUND"), Receipt.objects.count()) == (paid, 2)


@pytest.mark.parametrize("rate_today", ["0.85", "0.95"])
def test_our_refund_is_known_at_any_rate(shop, fake, desk, mira, rate_today):
    order = fake.ship(fake.add_order("#1001", mira, [SHIRT, SOCKS], paid_in=("EUR", "0.9")))
    sync(shop)
    order["rate_today"] = Decimal(rate_today)
    assert desk.do(refund(THE_SHIRT)) == "committed"
    sync(shop)

    assert Claim.objects.get().status == "matched"
    socks = desk.propose(refund(A_SOCK, OTHER_SOCK))
    assert (socks["total_minor"], socks["terms"]["doubts"]) == (2500, [])
    assert desk.do(refund(A_SOCK, OTHER_SOCK)) == "committed"
    assert moved(order, "REFUND", "presentmentMoney") == 58.5


@pytest.mark.parametrize("is_sent_back", [False, True])
def test_an_exchange_made_in_the_shop_lowers_no_refund(shop, fake, desk, delivered, is_sent_back):
    fake.scopes.remove("write_returns")
    fake.tokens.clear()
    fake.open_return(delivered, [], [{"variant": fake.variant("LS-L")}])
    fake.process_returns(delivered)
    delivered["displayFinancialStatus"] = "PAID" if is_sent_back else "PARTIALLY_PAID"
    if is_sent_back:
        agree(delivered, "RETURN", [(delivered["lineItems"][-1], -1)])
    sync(shop)
    stored = shop.api().get("orders/", order_id="#1001").json()["results"][0]
    assert (stored["total_minor"], len(stored["lines"])) == (7000, 2)


def test_a_bought_line_stays_among_many_agreements_and_sales(shop, fake, mira, connection):
    """One return was cancelled, which sells its piece again. The last one is an exchange."""
    fake.add_product("Linen Shirt", [("LS-L", "L", "44.00", 1)])
    order = fake.add_order("#7", mira, [(f"T{n}", "Thread", 1, "1.00") for n in range(35)])
    for quantity in (-1, 1, -1):
        agree(order, "RETURN", [(order["lineItems"][34], quantity)])
        order["lineItems"][34]["refundableQuantity"] = 1
    fake.open_return(order, [], [{"variant": fake.variant("LS-L")}])
    fake.process_returns(order)
    sync(shop)
    stored = shop.api().get("orders/", order_id="#7").json()["results"][0]
    assert [line["sku"] for line in stored["lines"]] == [f"T{n}" for n in range(35)]
