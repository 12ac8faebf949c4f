"""What shops really write, beyond the worked cases."""

import pytest

from orders.models import Customer, Order, Product
from tenants.base.refusals import Refusal
from tests.orders.imports.helpers import consents, lines, order, outcome, table, totals

SQUARE_ITEMS = "Date,Item,Qty,Gross Sales,Discounts,Net Sales,Tax,Transaction ID,Event Type"
SQUARE_SALES = "Date,Gross Sales,Total Collected,Transaction ID,Event Type,Customer ID"


@pytest.mark.parametrize(
    ("header", "cells", "status"),
    [
        ("Order Status,Payment Status", "Cancelled,Paid", "cancelled"),
        ("Status,Financial Status", "Refunded,Paid", "refunded"),
        ("State,Payment Status", "canceled,Paid", "cancelled"),
        ("Order Status,Payment Status", "Packing,Paid", "paid"),
        ("Order Status,Payment Status", "Completed,Unpaid", "pending"),
        ("Order Status,Payment Status", "On hold,", "pending"),
        ("Status,Cancelled", "paid,TRUE", "cancelled"),
        ("Status,Cancelled", "paid,31/07/2026", "cancelled"),
        ("Status,Cancelled", "paid,no", "paid"),
        ("Paid,Refunded", "no,no", "pending"),
        ("Paid,Refunded", "1,1", "refunded"),
        ("Paid,Refunded", "10.00,1.00", "paid"),
    ],
)
@pytest.mark.parametrize("amount", ["Total", "Price"])
def test_a_status_may_be_spread_over_several_columns(shop, amount, header, cells, status):
    shop.load(table(f"Order,Date,{amount},{header}", f"1,2026-07-01,10.00,{cells}"))
    assert order("1").status == status


def test_a_status_that_the_user_has_mapped_can_stand_alone(shop):
    text = table("Order,Date,Total,Status,Payment Status", "1,2026-07-01,10,void,paid")
    shop.load(text, map={"status": "Payment Status", "order_status": ""})
    assert order("1").status == "paid"


@pytest.mark.parametrize(
    "rows",
    [
        [
            SQUARE_ITEMS,
            "2026-06-18,Tote,-1,-$18.00,$0.00,-$18.00,-$1.00,t1,Refund",
            "2026-06-16,Tote,1,$18.00,$0.00,$18.00,$1.00,t1,Payment",
            "2026-06-19,Mug,-1,-$5.00,$1.00,-$4.00,$0.00,t0,Refund",
        ],
        [
            SQUARE_SALES,
            "2026-06-18,-$18.00,-$19.00,t1,Refund,",
            '2026-06-16,$18.00,$19.00,t1,Payment,", "',
            "2026-06-19,-$5.00,-$4.00,t0,Refund,",
        ],
    ],
    ids=["items", "transactions"],
)
def test_a_square_refund_lowers_its_sale_or_is_a_credit_note(shop, rows):
    assert outcome(shop.load(table(*rows))) == {"accepted": 3}
    assert totals() == {"t1": 1900, "t0": -400}
    assert (order("t1").refunded_minor, str(order("t1").placed_on)) == (1900, "2026-06-16")
    assert order("t0").is_credit_note
    assert not Order.objects.filter(is_purchase=True).exists()
    assert not Customer.objects.exists()
    assert outcome(shop.load(table(*rows))) == {"duplicates": 3}
    assert outcome(shop.load(table(rows[0], rows[2]))) == {"duplicates": 1}


def test_woocommerce_lines_keep_their_quantities_and_an_order_may_have_none(shop):
    text = table(
        "Order Number,Order Status,Order Date,Cart Discount Amount,Order Total Amount,"
        "SKU,Quantity (- Refund),Item Cost",
        "1,Completed,2026-05-02 14:05,4,36,MUG,2,18",
        "2,Completed,2026-05-02 14:05,0,10,,,",
    )
    shop.load(text)
    assert (lines("1"), order("1").discount_minor) == ([(1, "MUG", 2)], 0)
    assert totals() == {"1": 3600, "2": 1000}
    assert outcome(shop.load(text)) == {"duplicates": 2}


def test_etsy_items_name_the_buyer_as_its_orders_do(shop):
    header = "Sale Date,Order ID,Item Name,Price,Item Total,Buyer"
    shop.load(table(header, "03/04/26,1,Mug,5,5,Hana Novak (fern)", "03/04/26,2,Mug,5,5,Sam Whit"))
    assert list(consents()) == ["fern"]


def test_an_amazon_item_price_is_for_the_whole_line(shop):
    header = "amazon-order-id,purchase-date,sku,quantity,item-price,item-tax,shipping-price"
    shop.load(table(header, "111-1,2026-01-02,A,2,20,1,2", "111-1,2026-01-02,B,1,5,1,2"))
    assert totals() == {"111-1": 3100}


def test_an_uncaptured_stripe_charge_is_not_paid(shop):
    header = "id,Created (UTC),Amount,Amount Refunded,Currency,Captured,Status"
    shop.load(table(header, "ch_1,2026-01-02,5.00,0.00,usd,false,Paid"))
    assert order("ch_1").status == "pending"


@pytest.mark.parametrize(
    ("column", "currency"),
    [("total_cents", "USD"), ("Amount (in pence)", "GBP"), ("total_minor", "JPY")],
)
def test_a_header_may_say_that_amounts_are_in_minor_units(shop, column, currency):
    shop.load(table(f"id,date,currency,{column}", f"1,2026-01-02,{currency},1250"))
    assert totals() == {"1": 1250}


@pytest.mark.parametrize(("column", "filler"), [("Customer", "Sam"), ("Customer ID", "0")])
def test_a_first_name_or_a_zero_does_not_make_two_people_one(shop, column, filler):
    rows = (f"{who},2026-01-02,5,{filler},{who}@example.test" for who in "ab")
    shop.load(table(f"id,date,total,{column},email", *rows))
    assert sorted(consents()) == ["a@example.test", "b@example.test"]


def test_what_a_spreadsheet_has_destroyed_is_not_taken_for_a_guest_or_for_paid(shop):
    text = table(
        "id,date,total,customer id,phone,status",
        "1,2026-01-02,5,,1.62E+10,paid",
        "2,2026-01-02,5,#REF!,,paid",
        "3,2026-01-02,5,c3,,#N/A",
        "4,2026-01-02,5,c4,1.62E+10,paid",
    )
    assert outcome(shop.load(text)) == {"accepted": 1, "invalid_id": 2, "unknown_status": 1}


def test_lines_without_a_price_column_get_advice_that_works(shop):
    text = table("id,date,sku,qty,Amount", "1,2026-01-02,A,2,10", "1,2026-01-02,B,1,12")
    with pytest.raises(Refusal, match='--map "line_total=Amount"'):
        shop.load(text)
    shop.load(text, store="B", map={"line_total": "Amount"})
    assert order("1", "B").total_minor == 2200


@pytest.mark.parametrize(
    ("column", "cell", "answer"),
    [
        ("Subscribed", "no", "no"),
        ("Status", "Unsubscribed", "no"),
        ("Status", "inactive", "yes"),
        ("Unsubscribed", "2026-01-05", "no"),
        ("Unsubscribed", "unsubscribed", "no"),
        ("Unsubscribed", "subscribed", "yes"),
    ],
)
def test_a_no_in_any_column_outweighs_a_yes(shop, column, cell, answer):
    shop.load(table(f"id,Accepts Marketing,{column}", f"1,yes,{cell}"), "customers")
    assert consents() == {"1": answer}


def test_an_unsubscribed_list_without_its_times_gives_no_yes(shop):
    header = "Email Address,MEMBER_RATING,OPTIN_TIME,CONFIRM_TIME"
    text = table(header, "a@example.test,2,2026-01-10,2026-01-10")
    report = shop.load(text, "customers", name="unsubscribed_members.csv")
    assert consents() == {"a@example.test": "unknown"}
    assert report.detected["notes"] == ["No column holds consent, so nobody's consent changes."]


def test_a_shopify_catalogue_names_each_variant_in_full(shop):
    text = table(
        "Handle,Title,Option1 Value,Option2 Value,Variant SKU,Variant Price,Image Src",
        "tee,Tee,S,Red,TEE-SR,25.00,a.jpg",
        "tee,,S,Blue,TEE-SB,25.00,",
        "tee,,,,,,b.jpg",
        "mug,Mug,Default Title,,MUG,5.00,",
    )
    assert outcome(shop.load(text, "products")) == {"accepted": 3}
    assert sorted(Product.objects.values_list("sku", "name", "variant")) == [
        ("MUG", "Mug", ""),
        ("TEE-SB", "Tee", "S / Blue"),
        ("TEE-SR", "Tee", "S / Red"),
    ]


def test_in_stock_as_yes_or_no_is_not_a_count(shop):
    shop.load(table("sku,In stock?", "A,1", "B,0"), "products")
    shop.load(table("sku,In stock", "C,1", "D,7"), "products")
    assert dict(Product.objects.values_list("sku", "stock")) == {
        "A": None,
        "B": None,
        "C": 1,
        "D": 7,
    }


def test_stripes_own_json_is_in_minor_units(shop):
    shop.load(
        '{"id": "ch_1", "object": "charge", "amount": 1000, "amount_refunded": 250, '
        '"currency": "usd", "created": 1780000000, "paid": true, "refunded": false}'
    )
    assert (order("ch_1").total_minor, order("ch_1").refunded_minor) == (1000, 250)


def test_amounts_headed_with_two_currencies_are_refused(shop):
    with pytest.raises(Refusal, match="EUR and USD"):
        shop.load(table("id,date,Total (EUR),Shipping (USD)", "1,2026-01-02,10,2"))


def test_orders_without_ids_are_known_again_after_excel_drops_their_seconds(shop):
    shop.load(table("date,total", "2026-07-13 10:00:05,10", "2026-07-13 10:00:40,10"))
    again = shop.load(table("date,total", "7/13/2026 10:00,10", "7/13/2026 10:00,10"))
    assert outcome(again) == {"duplicates": 2}


def test_the_report_points_to_unread_columns_that_would_change_a_default(shop):
    text = table("id,date,price,phone,Reach at", "1,2026-01-02,5,,a@example.test")
    email, quantity = shop.load(text).detected["notes"]
    assert '--map "email=Reach at"' in email
    assert "one piece" in quantity


def test_name_beside_surname_is_the_first_name(shop):
    shop.load(table("id,Name,Surname", "1,Al,Berg"), "customers")
    assert Customer.objects.get().name == "Al Berg"
