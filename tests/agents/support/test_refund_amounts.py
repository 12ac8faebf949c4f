"""A refund is what was paid for the unit, or an estimate that a person must look at."""

import json

import pytest

from agents.controls.budgets import standing
from agents.models import Proposal
from orders.models import Order, OrderLine, OrderVersion
from tenants.models import Store
from tests.agents.support.desk import Desk
from tests.orders.imports.helpers import outcome, table
from tests.support.apparel import cancel, exchange, refund
from tests.support.connections import connect, receiver
from tests.support.model_server import call
from tests.support.shop import FIXTURES

pytestmark = pytest.mark.slow

__all__ = ["receiver"]

FIELD = FIXTURES / "field"
ADA = "ada@example.test"
TEE, HOODIE = "N-1-1", "N-2-1"


def order_file(columns, *lines):
    """The delivered order N of C001. Each line is its SKU, its price and then the `columns`."""
    head = "order_id,customer_id,placed_at,delivered_at,sku,unit_price"
    return table(f"{head},{columns}", *(f"N,C001,2026-10-20,2026-10-25,{line}" for line in lines))


def shopify_file(figures, *lines):
    """`figures` are the subtotal, shipping, taxes, total and discount."""
    head = (
        "Name,Customer ID,Financial Status,Created at,Delivered at,Subtotal,Shipping,Taxes,Total,"
        "Discount Amount,Lineitem sku,Lineitem price,Lineitem taxable"
    )
    return table(head, *(f"N,C001,paid,2026-10-20,2026-10-25,{figures},{line}" for line in lines))


# 6.00 off a 25.00 tee and a 35.00 hoodie, with 5.00 of shipping.
ONE_DISCOUNT = order_file("discount,shipping,total", "TEE-M,25,6,5,59", "HOOD-M,35,,,")


def priced(apparel, *units, customer="C001"):
    """The amount of a refund, as a string with a ~ before it if it is an estimate."""
    proposal = apparel.propose(refund(*units), customer).json()
    codes = [doubt["code"] for doubt in proposal["terms"]["doubts"]]
    return "~" * ("amount_estimated" in codes) + f"{proposal['total_minor'] / 100:.2f}"


def deliver(apparel, *numbers):
    deliveries = [{"order": number, "delivered_on": "2026-10-25"} for number in numbers]
    assert (
        apparel.api.post("deliveries/", {"store": "A", "deliveries": deliveries}).status_code < 300
    )


def enter(apparel, proposal, amount_minor, api=None):
    route = f"proposals/{proposal['id']}/amount/"
    return (api or apparel.api).post(route, {"amount_minor": amount_minor})


@pytest.fixture
def estimate(apparel):
    apparel.shop.load(ONE_DISCOUNT)
    return apparel.propose(refund(TEE)).json()


def test_shopifys_export_decides_free_shipping_untaxed_lines_and_tax_on_shipping(apparel):
    apparel.shop.load(FIELD / "shopify_free_shipping_code.csv")
    apparel.shop.load(FIELD / "shopify_untaxed_line.csv")
    deliver(apparel, "FS", "FS2", "MIX", "ST")
    right = {
        **{"FS-1-1": "50.00", "FS2-1-1": "20.00"},
        **{"MIX-1-1": "110.00", "MIX-2-1": "100.00", "ST-1-1": "110.00"},
    }
    assert {unit: priced(apparel, unit, customer=ADA) for unit in right} == right


CASES = {
    "a discount on the goods that equals the shipping": (
        shopify_file("40,10,0,50,10", "A,50,true"),
        ["40.00"],
    ),
    "a discount on the goods and free shipping": (
        shopify_file("45,10,0,45,15", "A,50,true"),
        ["45.00"],
    ),
    "no tax on shipping": (shopify_file("100,10,10,120,0", "A,100,true"), ["110.00"]),
    "8.25% on the goods or 7.5% on all": (
        shopify_file("100,10,8.25,118.25,0", "A,100,true"),
        ["~107.50"],
    ),
    "5.5% on the goods or 5% on all": (
        shopify_file("100,10,5.50,115.50,0", "A,100,true"),
        ["~105.00"],
    ),
    "20% and 5%, or 12.5% for both": (
        shopify_file("200,0,25,225,0", "A,100,true", "B,100,true"),
        ["~112.50", "~112.50", "225.00"],
    ),
    "tax on shipping alone": (shopify_file("100,10,1,111,0", "A,100,false"), ["100.00"]),
    "one rate for all": (
        shopify_file("40,0,3.20,43.20,0", "A,10,true", "B,30,true"),
        ["10.80", "32.40"],
    ),
    "no one rate fits": (
        shopify_file("700,0,110,810,0", "A,200,true", "B,500,true"),
        ["~231.43", "~578.57", "810.00"],
    ),
    "prices that hold their tax": (
        shopify_file("130,5,20,135,0", "A,120,true", "B,10,false"),
        ["120.00", "10.00"],
    ),
    "tax with no word on which lines had it": (
        order_file("tax,total", "A,100,10,210", "B,100,,"),
        ["~105.00", "~105.00", "210.00"],
    ),
    "each line's tax, and the rest on shipping": (
        order_file("line_tax,tax,shipping,total", "A,100,20,27,10,237", "B,100,5,,,"),
        ["120.00", "105.00"],
    ),
    "a tax and a discount on each row": (
        order_file("discount,tax", "A,100,10,18", "B,50,5,0", "C,10,0,1"),
        ["108.00", "45.00"],
    ),
    "one discount for several lines": (ONE_DISCOUNT, ["~22.50", "~31.50", "54.00"]),
    "one discount for two of a kind": (
        order_file("discount,total", "A,25,6,44", "A,25,,"),
        ["22.00", "22.00"],
    ),
    "a discount as a line": (
        order_file("total", "A,10,36", "B,30,", "CODE,-4,"),
        ["~9.00", "~27.00", "36.00"],
    ),
    "a discount that may be free shipping": (
        order_file("discount,shipping,total", "A,50,10,10,50"),
        ["~50.00"],
    ),
    "a total above the parts": (order_file("total", "A,50,53"), ["~50.00"]),
    "a total below the parts": (order_file("total", "A,50,42"), ["~42.00"]),
    "a rounded price": (order_file("quantity,total", "A,8.33,3,25"), ["8.34"]),
}


@pytest.mark.parametrize(("file", "amounts"), CASES.values(), ids=CASES)
def test_what_each_line_refunds_and_then_both_together(apparel, file, amounts):
    apparel.shop.load(file)
    asked = [[TEE], [HOODIE], [TEE, HOODIE]][: len(amounts)]
    assert [priced(apparel, *names) for names in asked] == amounts


SHIPPED = shopify_file("100,10,5.50,115.50,0", "A,100,true")
TWO_ITEMS = shopify_file("200,0,30,230,0", "A,100,true", "B,100,true")
# The order, the figures of each other order of one item, and the first line's refund.
WITH_OTHER_ORDERS = {
    "5.5% without shipping": (SHIPPED, ["60,0,3.30,63.30,0"], "105.50"),
    "5.5% and untaxed shipping": (SHIPPED, ["60,10,3.30,73.30,0"], "105.50"),
    "5% and taxed shipping": (SHIPPED, ["60,10,3.50,73.50,0"], "105.00"),
    "the same proportions again": (SHIPPED, ["200,20,11,231,0"], "~105.00"),
    "several rates": (SHIPPED, ["60,0,3,63,0", "60,0,4.20,64.20,0"], "~105.00"),
    "15% on a single item": (TWO_ITEMS, ["60,0,9,69,0", "60,0,3,63,0"], "115.00"),
    "10% and 20% on single items": (TWO_ITEMS, ["60,0,6,66,0", "60,0,12,72,0"], "~115.00"),
}


@pytest.mark.parametrize(
    ("file", "others", "amount"), WITH_OTHER_ORDERS.values(), ids=WITH_OTHER_ORDERS
)
def test_the_stores_other_orders_show_its_tax_rate(apparel, file, others, amount):
    for number, figures in enumerate(others):
        one_item = shopify_file(figures, f"A,{figures.split(',')[0]},true")
        apparel.shop.load(one_item.replace("\nN,", f"\nE{number},"))
    apparel.shop.load(file)
    assert priced(apparel, TEE) == amount


def test_exchanges_and_cancellations_need_no_estimate(apparel, estimate):
    swap = apparel.propose(exchange((HOODIE, "HOOD-L"))).json()
    assert (swap["total_minor"], swap["terms"]["doubts"]) == (0, [])
    assert enter(apparel, swap, 100).json()["code"] == "amount_not_estimated"
    assert apparel.do(cancel("N"), exception_reason="It came back unopened.") == 5900


def test_an_entered_amount_is_what_is_reserved_sent_and_receipted(apparel, receiver):
    connect(apparel.shop, receiver)
    apparel.shop.load(ONE_DISCOUNT)
    estimate = apparel.propose(refund(TEE)).json()
    assert "discount of 6.00 USD" in estimate["terms"]["doubts"][0]["detail"]

    entered = enter(apparel, estimate, 2500).json()

    assert (entered["total_minor"], entered["terms"]["estimate_minor"]) == (2500, 2250)
    assert apparel.approve(estimate).json()["code"] == "proposal_rejected"
    assert apparel.approve(entered | {"digest": estimate["digest"]}).status_code == 409
    approved = apparel.approve(entered)
    assert standing("refunds", "USD").reserved_minor == 2500
    assert apparel.receipt(approved)["amount_minor"] == 2500
    (sent,) = (event["data"] for event in receiver.events)
    assert (sent["total_minor"], sent["units"][0]["amount_minor"]) == (2500, 2500)
    assert standing("refunds", "USD").spent_minor == 2500


def test_only_an_approver_enters_an_amount_and_never_above_what_is_left(apparel, estimate):
    assert enter(apparel, estimate, 2500, apparel.shop.api("operator")).status_code == 403
    assert enter(apparel, estimate, 0).status_code == 400
    assert enter(apparel, estimate, 5901).json()["code"] == "exceeds_paid"
    exact = apparel.propose(refund("O100-1-1")).json()
    assert enter(apparel, exact, 2600).json()["code"] == "amount_not_estimated"

    hoodie = enter(apparel, apparel.propose(refund(HOODIE)).json(), 3500).json()
    assert apparel.receipt(apparel.approve(enter(apparel, estimate, 4000).json()))["amount_minor"]
    assert apparel.approve(hoodie).json()["code"] == "exceeds_paid"
    assert priced(apparel, HOODIE) == "~19.00"
    hoodie = apparel.propose(refund(HOODIE)).json()
    assert apparel.receipt(apparel.approve(enter(apparel, hoodie, 1900).json()))["amount_minor"]


def test_an_entered_amount_lapses_when_the_data_gives_the_amount(apparel, estimate):
    entered = enter(apparel, estimate, 2500).json()
    apparel.shop.load(order_file("allocated_discount,total", "TEE-M,25,6,59", "HOOD-M,35,0,"))
    assert apparel.approve(entered).json()["code"] == "order_changed"
    assert priced(apparel, TEE) == "19.00"


def test_the_approver_is_told_why_and_enters_the_amount_on_the_page(apparel, estimate):
    browser = apparel.shop.browser("approver")
    url = f"{apparel.shop.url}agents/proposal/{estimate['id']}/"
    page = browser.get(f"{url}change/").text
    assert "does not say which items the discount" in page
    assert f"{url}amount/" in page
    assert f"{url}amount/" not in apparel.shop.browser("operator").get(f"{url}change/").text
    assert "59.00 USD is left" in browser.post(f"{url}amount/", {"amount": "60"}).text

    page = browser.post(f"{url}amount/", {"amount": "25"}, follow=True).text

    assert "The estimate was 22.50 USD" in page
    new = Proposal.objects.get(decision="")
    assert new.total_minor == 2500
    assert str(new.pk) in browser.get(f"{url}change/").text


def test_an_estimate_is_neither_auto_approved_nor_promised_to_the_shopper(apparel, model):
    apparel.shop.load(ONE_DISCOUNT)
    Store.objects.update(auto_approve_up_to_minor=10000)
    desk = Desk(model)
    desk.send("Refund my tee in N", call("propose_refund", order="N", units=[TEE]))
    assert "3150" not in json.dumps(model.requests), "the estimate for the hoodie"
    assert desk.ask("Refund my tee in N", refund(TEE))[:2] == (
        "pending_approval",
        "amount_estimated",
    )
    assert desk.action["amount_is_estimate"]
    assert "22.50" not in desk.reply

    first = {"id": desk.action["proposal"]}
    apparel.receipt(apparel.approve(enter(apparel, first, 2500).json()))

    assert "The amount is 25.00 USD" in apparel.api.get(f"replies/{first['id']}/").json()["reply"]


def as_the_first_release_stored_them():
    new = ("allocated_discount_minor", "tax_minor", "taxable")
    OrderLine.objects.update(**dict.fromkeys(new))
    Order.objects.update(subtotal_minor=None)
    for version in OrderVersion.objects.all():
        del version.content["subtotal_minor"]
        for line in version.content["lines"]:
            for name in new:
                del line[name]
        version.save()


def test_orders_of_the_first_release_are_estimates_until_their_file_comes_again(apparel):
    files = [FIELD / "shopify_free_shipping_code.csv", FIELD / "shopify_untaxed_line.csv"]
    for file in [*files, FIXTURES / "exports/shopify_orders.csv"]:
        apparel.shop.load(file)
    deliver(apparel, "FS", "MIX")
    as_the_first_release_stored_them()
    units = ("FS-1-1", "MIX-1-1")
    assert [priced(apparel, unit, customer=ADA) for unit in units] == ["~50.00", "~105.00"]

    assert [outcome(apparel.shop.load(file)) for file in files] == [{"updated": 3}] * 2

    assert [priced(apparel, unit, customer=ADA) for unit in units] == ["50.00", "110.00"]
    assert outcome(apparel.shop.load(FIXTURES / "exports/shopify_orders.csv")) == {"duplicates": 7}


def test_an_old_file_does_not_roll_back_an_order_of_the_first_release(apparel):
    old = shopify_file("200,0,10,210,0", "A,100,true", "B,100,false")
    apparel.shop.load(old)
    apparel.shop.load(old.replace(",paid,", ",refunded,"))
    as_the_first_release_stored_them()
    assert outcome(apparel.shop.load(old)) == {"duplicates": 2}
    assert Order.objects.get(number="N").status == "refunded"


def test_a_unit_can_still_be_refunded_after_another_was_overpaid(apparel):
    apparel.shop.load(order_file("tax,total", "A,100,10,210", "B,100,,"))
    assert apparel.do(refund(HOODIE)) == 10500
    apparel.shop.load(order_file("taxable,tax,total", "A,100,yes,10,210", "B,100,no,,"))
    assert priced(apparel, TEE) == "~105.00"
