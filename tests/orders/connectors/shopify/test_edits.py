"""Orders that staff edit or delete in the shop, and test orders."""

import pytest

from agents.models import Receipt
from orders.models import Claim, Order, SyncedOrder
from tests.orders.connectors.shopify.desk import A_SOCK, THE_SHIRT
from tests.orders.connectors.shopify.helpers import SHIRT, SOCKS, days_ago, sync
from tests.support.apparel import refund
from tests.support.shopify.state import moved

pytestmark = pytest.mark.usefixtures("connection")
LARGE = ("LS-L", "Linen Shirt - L", 1, "40.00")
NO_SHIRT = (*SHIRT[:2], 0, SHIRT[3])
ONE_SOCK = (*SOCKS[:2], 1, SOCKS[3])


def stored(number="#1001"):
    order = Order.objects.get(number=number)
    lines = order.lines.order_by("number").values_list("sku", "quantity")
    return order.total_minor, order.refunded_minor, list(lines)


def left_out():
    return dict(Order.objects.exclude(left_out="").values_list("number", "left_out"))


def test_a_size_swap_keeps_the_total_and_the_other_lines_numbers(shop, fake, desk, unshipped):
    fake.ship(fake.edit(unshipped, remove=[0], add=[LARGE]))
    sync(shop)
    assert stored() == (7000, 0, [("LS-M", 0), ("WS", 2), ("LS-L", 1)])
    assert desk.propose(refund(THE_SHIRT))["code"] == "unknown_unit"

    assert desk.do(refund(A_SOCK, "#1001-3-1")) == "committed"
    sync(shop)
    assert stored() == (7000, 5250, [("LS-M", 0), ("WS", 2), ("LS-L", 1)])


@pytest.mark.parametrize(
    ("total", "lines"),
    [
        ("30.00", ["WS,2,12.50"]),
        ("17.50", ["WS,2,12.50"]),
        ("17.50", ["WS,1,12.50", "LS-L,1,40.00"]),
        ("30.00", [",,"]),
    ],
)
def test_a_later_file_does_not_add_to_what_the_shop_gave(shop, fake, mira, total, lines):
    """An export still lists the pieces that an edit removed, and an exchange's replacements."""
    order = fake.edit(fake.add_order("#1", mira, [SOCKS]), remove=[0])
    sync(shop)
    rows = [f"#1,{order['createdAt']},{total},{line}" for line in lines]
    rows.append(f"#2,{days_ago(0):%Y-%m-%dT%H:%M:%SZ},40.00,LS-M,1,40.00")
    report = shop.load("\n".join(["order_id,placed_at,total,sku,quantity,unit_price", *rows]))
    assert (report.reasons, stored("#1")) == ({"stale_update": len(lines)}, (1750, 0, [("WS", 1)]))


def load_export(shop, order, total, refunded, lines):
    """A later export, which has the edit's lower total and every repayment as refunded."""
    header = (
        "Name,Email,Financial Status,Created at,Currency,Total,Refunded Amount,"
        "Lineitem sku,Lineitem name,Lineitem quantity,Lineitem price"
    )
    shared = f"#1,mira@example.test,partially_refunded,{order['createdAt']},USD,{total},{refunded}"
    rows = [f"{shared},{','.join(map(str, line))}" for line in lines]
    rows.append(f"#2,,paid,{days_ago(0):%Y-%m-%dT%H:%M:%SZ},USD,40.00,0,LS-L,Shirt,1,40.00")
    return shop.load("\n".join([header, *rows]))


@pytest.mark.parametrize(
    ("was_synced_before", "removed", "repaid", "total", "lines"),
    [
        (True, 1, "12.50", "57.50", [SHIRT, ONE_SOCK]),
        (False, 0, "40.00", "30.00", [NO_SHIRT, SOCKS]),
    ],
)
def test_a_later_export_does_not_turn_an_edits_repayment_into_a_refund(
    shop, fake, mira, was_synced_before, removed, repaid, total, lines
):
    order = fake.add_order("#1", mira, [SHIRT, SOCKS])
    if was_synced_before:
        sync(shop)
    fake.refund(fake.edit(order, remove=[removed]), repaid)
    sync(shop)
    synced = stored("#1")

    report = load_export(shop, order, total, repaid, lines)
    assert (stored("#1"), synced[1]) == (synced, 0)
    assert report.reasons == {"stale_update": 2}

    fake.refund(order, "5.00")
    sync(shop)
    assert stored("#1")[1] == 500


def test_an_export_can_refund_a_synced_order_that_no_edit_lowered(shop, fake, mira):
    order = fake.add_order("#1", mira, [SHIRT, SOCKS])
    sync(shop)
    report = load_export(shop, order, "70.00", "12.50", [SHIRT, SOCKS])
    assert (report.reasons, stored("#1")[:2]) == ({}, (7000, 1250))


def test_reading_from_the_start_corrects_a_repayment_whose_edit_left_no_trace(shop, fake, mira):
    order = fake.edit(fake.add_order("#1", mira, [SHIRT, SOCKS]), remove=[1])
    fake.refund(order, "12.50")
    sync(shop)
    load_export(shop, order, "57.50", "12.50", [SHIRT, ONE_SOCK])
    assert stored("#1")[:2] == (5750, 1250)

    sync(shop, from_start=True)
    assert stored("#1")[:2] == (5750, 0)


def test_a_removed_piece_takes_its_discount_and_tax_and_is_no_refund(shop, fake, desk, order):
    fake.charge(order, discounts=[0, "5.00"], taxes=[["4.00"], ["2.00"]])
    fake.ship(fake.edit(order, remove=[1]))
    fake.refund(order, "11.00")  # Staff repay what the edit took off.
    sync(shop)
    assert stored() == (6000, 0, [("LS-M", 1), ("WS", 1)])
    assert Order.objects.filter(status="paid", tax_minor=500, discount_minor=250).exists()

    assert desk.propose(refund(A_SOCK))["terms"]["doubts"] == []
    assert (desk.do(refund(A_SOCK)), moved(order, "REFUND")) == ("committed", 22)
    sync(shop)
    assert stored() == (6000, 1100, [("LS-M", 1), ("WS", 1)])


def test_of_two_equal_lines_the_right_one_stays(shop, fake, desk, mira):
    order = fake.add_order("#7", mira, [SHIRT, SHIRT, SOCKS])
    sync(shop)
    fake.ship(fake.edit(order, remove=[0]))
    sync(shop)
    assert stored("#7")[2] == [("LS-M", 0), ("LS-M", 1), ("WS", 2)]
    assert desk.do(refund("#7-2-1")) == "committed"
    assert [line["refundableQuantity"] for line in order["lineItems"]] == [0, 0, 2]


def test_a_test_order_does_not_count_but_can_be_refunded(shop, fake, desk, order):
    fake.ship(order)["test"] = True
    sync(shop)
    assert left_out() == {"#1001": "test"}
    page = shop.browser().get(
        f"{shop.url}orders/order/{Order.objects.get(number='#1001').pk}/change/"
    )
    assert "it is a test order" in page.text
    assert "Refund items" in page.text
    listed = shop.browser().get(f"{shop.url}orders/order/?left_out=test").text
    assert ("#1001<" in listed, "#10011" in listed) == (True, False)
    assert desk.do(refund(A_SOCK)) == "committed"


def test_a_deleted_order_leaves_the_figures_and_keeps_its_receipt(shop, fake, desk, delivered):
    desk.do(refund(A_SOCK))
    fake.orders.remove(delivered)
    sync(shop)
    assert left_out() == {"#1001": "deleted"}
    assert (Receipt.objects.get().status, Claim.objects.get().amount_minor) == ("committed", 1250)
    assert desk.propose(refund(THE_SHIRT))["code"] == "order_removed"


@pytest.mark.parametrize("has_ids", [True, False])
def test_a_hidden_order_is_not_taken_for_deleted(shop, fake, mira, has_ids):
    for number, days in (("#1", 400), ("#2", 90), ("#3", 20), ("#4", 10)):
        fake.add_order(number, mira, [SHIRT], at=days_ago(days))
    sync(shop)
    if not has_ids:
        SyncedOrder.objects.update(record_id="")
    del fake.orders[1:3]
    for token in fake.tokens:
        fake.tokens[token] -= {"read_all_orders"}
    sync(shop)
    assert left_out() == {"#3": "deleted"}

    fake.tokens.clear()
    sync(shop)
    assert left_out() == {"#2": "deleted", "#3": "deleted"}
