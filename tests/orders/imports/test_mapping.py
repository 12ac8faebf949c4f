import pytest

from orders.imports.reading import vocabulary
from orders.imports.reading.headers import unit_in
from orders.imports.reading.mapping import map_columns
from orders.models import Customer, Order
from tenants.base.refusals import Refusal
from tests.orders.files.helpers import workbook


def mapped(header, row="", kind="orders", **told):
    sample = [row.split(",")] if row else []
    return map_columns(kind, header.split(","), sample, told=told, file_name="file.csv").named


def stored():
    return [
        (order.number, str(order.placed_on), order.total_minor, order.currency)
        for order in Order.objects.order_by("number")
    ]


@pytest.mark.parametrize(
    ("header", "row", "field", "expected"),
    [
        ("ORDER_ID,date", "", "order_id", "ORDER_ID"),
        ("id,Order #", "", "order_id", "Order #"),
        ("Created（UTC）", "", "placed_at", "Created（UTC）"),
        ("Date (DD/MM/YYYY)", "", "placed_at", "Date (DD/MM/YYYY)"),
        ("Time,Total", "", "placed_at", "Time"),
        ("Total,Grand Total", "", "total", "Grand Total"),
        ("Amount in EUR", "", "total", "Amount in EUR"),
        ("Total,Discount %,VAT (%)", "", "discount", None),
        ("Total,Discount %,VAT (%)", "", "tax", None),
        ("Total,Shipping", "5,Express", "shipping", None),
        ("Total,Shipping", "5,4.00 USD", "shipping", "Shipping"),
        ("Price,Shipping", "5,Express", "shipping", "Shipping"),
        ("Total,SKU", "", "sku", None),
        ("State", "refunded", "status", "State"),
        ("State", "MA", "region", "State"),
        ("Customer", "a@example.test", "email", "Customer"),
        ("Customer", "Al Berg", "name", "Customer"),
        ("Customer", "C-1", "customer_id", "Customer"),
    ],
)
def test_a_field_is_found_by_its_header_and_at_need_by_its_cells(header, row, field, expected):
    assert mapped(header, row).get(field) == expected


@pytest.mark.parametrize(
    ("header", "unit"),
    [("Total (eur)", "EUR"), ("total_gbp", "GBP"), ("Date [GMT]", "UTC"), ("Total all", "")],
)
def test_a_header_may_name_a_currency_or_utc(header, unit):
    assert unit_in(header)[1] == unit


def test_what_the_user_says_wins_and_a_blank_leaves_a_field_out():
    found = mapped("Date,Total,Net,Email", total="net", email="")
    assert found == {"placed_at": "Date", "total": "Net"}


def test_two_columns_that_differ_under_one_header_need_a_choice():
    with pytest.raises(Refusal, match="--map") as refusal:
        mapped("Total,Total", "5,6")
    assert refusal.value.code == "ambiguous_column"
    assert mapped("Total,Total", "5,6", total="Total (2)") == {"total": "Total (2)"}


@pytest.mark.parametrize("kind", ["orders", "customers", "products"])
def test_the_data_files_name_real_fields_and_give_no_header_two_meanings(kind):
    fields = vocabulary.synonyms(kind)
    words = [word for listed in fields.values() for word in set(listed)]
    assert len(words) == len(set(words))
    for preset in vocabulary.presets(kind):
        assert {*preset.columns, *preset.fixed, *preset.per_line} <= fields.keys()


def test_unknown_headers_under_a_title_are_found_once_they_are_mapped(shop):
    text = "Store:;A\nDate:;2026-08-01\n\nBeleg;Wann;Wieviel\n1;2026-07-02;5,50\nTotal;;5,50\n"
    with pytest.raises(Refusal, match="The columns are: Beleg, Wann, Wieviel"):
        shop.load(text)
    shop.load(text, map={"order_id": "Beleg", "placed_at": "Wann", "total": "Wieviel"})
    assert stored() == [("1", "2026-07-02", 550, "USD")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        pytest.param(
            "Sale Date,Item Name,Buyer,Quantity,Price,Discount Amount,Order Shipping,"
            "Order Sales Tax,Item Total,Currency,Transaction ID,Order ID,Variations,SKU\n"
            "03/04/26,Mug,fern,2,10.00,1.00,4.00,0.50,20.00,USD,71,900,Blue,MUG\n"
            "03/04/26,Tote,fern,1,8.00,0,0,0,8.00,USD,72,900,,TOTE\n",
            ("900", "2026-03-04", 3150, "USD"),
            id="Etsy order items",
        ),
        pytest.param(
            "id,Description,Created (UTC),Amount,Amount Refunded,Currency,Fee,Tax,Status\n"
            'ch_1,Mug,2026-03-04 10:00,"12,50","0,00",eur,"0,60","0,10",Paid\n',
            ("ch_1", "2026-03-04", 1250, "EUR"),
            id="older Stripe payments",
        ),
        pytest.param(
            "Date,Time,Time Zone,Gross Sales,Discounts,Net Sales,Tax,Total Collected,"
            "Transaction ID\n"
            "2026-03-04,23:30:00,Pacific Time (US & Canada),$9.00,-$1.00,$8.00,$0.50,$8.50,t1\n",
            ("t1", "2026-03-05", 850, "USD"),
            id="Square transactions",
        ),
        pytest.param(
            "order_id,order_number,order_date,status,order_total,order_currency,customer_id\n"
            "51,W-51,2026-03-04 09:00:00,wc-completed,55.00,GBP,0\n",
            ("W-51", "2026-03-04", 5500, "GBP"),
            id="WooCommerce order export",
        ),
        pytest.param(
            "id,Date (DD/MM/YYYY),Total (KWD)\n1,04/03/2026,1.250\n",
            ("1", "2026-03-04", 1250, "KWD"),
            id="conventions in the headers",
        ),
        pytest.param(
            "id;date;qty;price;currency\n1;2026-03-04;2 pcs;1.200;jpy.\n",
            ("1", "2026-03-04", 2400, "JPY"),
            id="yen with a thousands point",
        ),
    ],
)
def test_an_export_needs_no_mapping(shop, text, expected):
    shop.load(text)
    assert stored() == [expected]
    assert not Customer.objects.filter(external_id="0").exists()


def test_square_dates_that_a_spreadsheet_has_respelled_are_not_guessed(shop):
    with pytest.raises(Refusal, match="--date-order"):
        shop.load("Date,Gross Sales,Total Collected,Transaction ID\n04/03/2026,9.00,9.00,t1\n")


def test_a_store_called_na_is_not_taken_for_a_blank(shop):
    report = shop.load("id,store,date,total\n1,NA,2026-03-04,5\n")
    assert report.reasons == {"unknown_store": 1}


def test_the_report_says_what_was_left_unread(shop):
    rows = [["id", "date", "price", "Aisle"], [1, "2026-03-04", 5, 10]]
    detected = shop.load(workbook({"July": rows, "August": rows})).detected
    assert detected["unused_columns"] == ["Aisle"]
    assert detected["notes"][0] == "These sheets were not read: August. Choose one with --sheet."
