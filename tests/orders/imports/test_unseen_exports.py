"""Invented files in other tools' habits are read rightly, at once or after their question."""

import io

import pytest
from django.core.management import call_command

from orders.models import Order, QuarantinedRow
from tests.orders.imports.helpers import consents, order, outcome, table
from tests.orders.imports.test_unread_columns import answer, basket, net, orders, people, question
from tests.support.scope import no_scope


# Every order is of 50.00.
@pytest.mark.parametrize(
    ("header", "cells", "kept"),
    [
        ("Paid on", ["2026-07-02", ""], 50),
        ("Bezahlt am", ["", "14.07.2026"], 50),
        ("Paid at", [*(f"2026-07-02 10:{n // 10:02}:0{n % 10}" for n in range(500)), ""], 25_000),
        ("Amount paid", ["50.00", "0.00", "20"], 100),
        ("Balance due", ["0.00", "50.00", "20.00", ""], 150),
        ("Balance", ["0.00", "50.00"], 50),
        ("Completed", ["true", "false"], 50),
        ("Disputed", ["no", "yes"], 50),
        ("status,refunded,Dispute status", ["paid,5.00,", "paid,0.00,lost", "paid,0.00,won"], 95),
        ("Credit", ["0.00", "5.00"], 95),
        ("test_mode", ["false", "true"], 50),
        ("Refunded?,Partial refund", ["1,0.00", "1,5.00"], 45),
        ("Type", ["Invoice", "Payment", "Sales Receipt"], 100),
        ("Belegart", ["Rechnung", "Rechnungskorrektur"], None),
        ("Type", ["Sale", "Layaway"], None),
        ("Type", ["SI", "SC"], None),
        ("Order type", ["Delivery", "Quote"], None),
        ("Hali", ["Imekamilika", "Imeghairiwa"], None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_may_not_be_revenue_is_asked_about(shop, header, cells, kept):
    if kept is None:
        assert f"“{header}”" in question(shop, orders(header, *cells)).detail
    else:
        answer(shop, orders(header, *cells), "yes")
        assert net() == kept * 100


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Paid on", ["2026-07-02", "2026-07-03"]),
        ("Paid on", ["", ""]),
        ("status,Paid on", ["completed,2026-07-02", "completed,"]),
        ("Balance", ["50.00", "100.00"]),
        ("Outstanding points,Credit limit,Tender type", ["120,500,Credit", "0,500,Cash"]),
        ("Order type", ["Deposit box", "Delivery"]),
        ("Document type", ["Invoice", "Invoice"]),
        ("Rangi", ["Nyekundu"] * 20 + ["Bluu"]),
    ],
)
def test_what_only_resembles_it_is_not(shop, header, cells):
    shop.load(orders(header, *cells))
    assert net() == 5000 * len(cells)


def test_in_an_unknown_language_a_column_with_the_shape_of_a_status_is_asked_about(shop):
    cells = [f"{'Ilé' if n % 2 else 'Ọjà'},{'Parí' if n else 'Fagilé'}" for n in range(20)]
    file = orders("Ibi,Ipò", *cells).replace("date", "Ọjọ́")
    asked = question(shop, file, map={"placed_at": "Ọjọ́"})
    assert asked.detail.startswith("Does “Ipò” (with “Fagilé”) say whether an order was paid")


def test_a_blank_under_paid_is_no_payment(shop):
    shop.load(orders("Paid?", "x", ""))
    assert (order("1").status, order("2").status) == ("paid", "pending")


def test_a_balance_that_is_paid_later_makes_the_order_paid(shop):
    for due, status in (("50.00", "pending"), ("20.00", "partially_paid"), ("0.00", "paid")):
        shop.load(orders("Balance due", due), map={"balance_due": "Balance due"})
        assert order("1").status == status


def test_the_tax_of_each_item_is_asked_about_where_no_total_includes_it(shop):
    answer(shop, basket("Item tax", "2.00", "0.50"), "yes")
    assert net() == 2750


@pytest.mark.parametrize(("other", "kept"), [("Shipped", 2000), ("Pending", 0)])
def test_a_status_that_differs_between_lines_can_be_read_as_each_lines(shop, other, kept):
    file = basket("Status", other, "Cancelled")
    shop.load(file)
    assert '--map "line_status=Status"' in QuarantinedRow.objects.first().detail
    shop.load(file, map={"line_status": "Status"})
    assert net() == kept


def test_a_negative_row_refunds_a_stored_sale_once_and_needs_one(shop):
    shop.load(orders("note", ""))
    later = table("order_id,date,total", "1,2026-08-01,-30.00", "2,2026-08-01,-5.00")
    assert outcome(shop.load(later)) == {"updated": 1, "negative_amount": 1}
    assert shop.load(later).duplicates == 1
    assert (Order.objects.count(), net()) == (1, 2000)


@pytest.mark.parametrize(
    ("rows", "kept"),
    [
        (
            "order-id,order-item-id,purchase-date,quantity-purchased,currency,item-price,item-tax\n"
            "302-1,1,2026-07-14T09:00:00+00:00,2,EUR,23.80,3.80",
            2380,
        ),
        (
            "Date,Receipt Number,Line Type,Total,Paid,Register,Status\n"
            "2026-07-14,1,Sale,44,,Main,CLOSED\n2026-07-14,1,Sale Line,44,,,\n"
            "2026-07-14,1,Payment,,44,,\n2026-07-15,2,Sale,22,,Main,VOIDED",
            4400,
        ),
        ("Pedido,Fecha de venta,Total\n1,14 de julio de 2026 10:00 hs.,300", 30_000),
    ],
    ids=["Amazon's order report", "Lightspeed", "Mercado Libre's dates"],
)
def test_an_export_needs_no_mapping(shop, rows, kept):
    assert (shop.load(table(rows)).quarantined, net()) == (0, kept)


# The second person of each file must not be mailed.
@pytest.mark.parametrize(
    ("header", "fine", "stopped", "field"),
    [
        ("Active", "1", "0", "opted_out"),
        ("Archived", "no", "yes", "opted_out"),
        ("email_disabled", "false", "true", "opted_out"),
        ("Status", "Aktiv", "Avslutad", "list_status"),
        ("Status", "Active", "Bounced", None),
        ("Status", "Active", "Unsubscribed", None),
        (
            "Sent,Opens,Clicks,Subscribed,Status",
            *(f"1,0,0,2026-01-14,{s}" for s in ("active", "junk")),
            None,
        ),
    ],
)
def test_someone_who_has_left_a_list_is_not_mailed(shop, header, fine, stopped, field):
    shop.load(people("consent", "yes", "yes"), "customers")
    file, said = people(header, fine, stopped), {}
    if field:
        assert f'"{field}={header}"' in question(shop, file, "customers").detail
        said = {"map": {field: header}, "statuses": {"Avslutad": "unsubscribed"}}
    assert not shop.load(file, "customers", **said).quarantined
    assert list(consents().values()) == ["yes", "no"]


@pytest.mark.parametrize(("header", "cell"), [("Estado", "Bahia"), ("Status", "VIP")])
def test_a_region_or_a_rank_is_no_opt_out(shop, header, cell):
    assert outcome(shop.load(people(header, cell), "customers")) == {"accepted": 1}


@pytest.mark.parametrize("flags", [[], ["--dry-run"]])
def test_the_command_lists_each_unknown_status_once(shop, tmp_path, flags):
    path, out = tmp_path / "orders.csv", io.StringIO()
    path.write_text(orders("status", "paid", "Boxed up", "BOXED UP", "[odd]"))
    with no_scope():
        call_command(
            "import_orders", path, "--tenant", shop.tenant.slug, "--store", "A", *flags, stdout=out
        )
    listed = [line.strip() for line in out.getvalue().splitlines() if "--status" in line]
    assert listed == ["--status 'Boxed up=MEANING'", "--status '[odd]=MEANING'"]
