"""Other tools' exports import rightly with no mapping, and so do other files of their kinds."""

import json
from collections import Counter
from datetime import UTC, datetime

import pytest

from orders.imports.replay import replay_batch
from orders.metrics.periods import period_of
from orders.metrics.revenue import net_revenue
from orders.models import Customer, Order, OrderLine, QuarantinedRow
from orders.returns.pricing import as_taxed, price_lines
from orders.sales.offers import codes_used
from orders.sales.order_book import read_orders
from tenants.models import Store
from tests.orders.imports.helpers import lines, order, outcome, table, totals
from tests.support.ads import load_ads
from tests.support.shop import FIXTURES, command

pytestmark = pytest.mark.slow

FIELD = FIXTURES / "field"
CASES = json.loads((FIELD / "expected.json").read_text())
AMAZON = (
    "amazon-order-id,purchase-date,order-status,sku,item-status,quantity,currency,item-price,"
    "item-tax,shipping-price,shipping-tax,ship-promotion-discount"
)


def net(shop):
    found = Counter()
    for month in net_revenue(period_of(shop.store(), months=60)):
        found[month.currency] += month.net_minor
    return dict(found)


def paid_for_units():
    orders = read_orders(Order.objects.all())
    nearby = list(filter(None, (as_taxed(own.content) for own in orders)))
    return {
        f"{own.number}-{line.number}-1": paid
        for own in orders
        for line, paid in price_lines(own.content, nearby).paid_minor.items()
    }


def statuses():
    return dict(Order.objects.values_list("number", "status"))


@pytest.mark.parametrize("case", CASES, ids=[case["file"] for case in CASES])
def test_each_export_gives_its_right_result_and_then_only_duplicates(shop, case):
    Store.objects.update(currency=case["currency"])
    for kind, name in case.get("after", ()):
        shop.load(FIELD / name, kind)
    source = shop.load(FIELD / case["file"], case["kind"])
    consenting = Customer.objects.filter(consent="yes").values_list("email", flat=True)
    found = source.report() | {
        "net_minor": net(shop),
        "mail_list": sorted(consenting),
        "refund_minor": {u: paid_for_units()[u] for u in case["right"].get("refund_minor", ())},
    }
    assert {name: found[name] for name in case["right"]} == case["right"]
    assert source.quarantined == 0
    if case["kind"] == "orders":
        assert outcome(shop.load(FIELD / case["file"])) == {"duplicates": source.rows}


def test_a_campaign_called_total_is_spend(shop):
    report = load_ads(shop, FIXTURES / "steps" / "google_campaign_named_total.csv")
    assert (report.rows, report.spend_minor, report.notes) == (2, 130_000, [])


def test_codes_that_are_packed_with_their_amounts_count_as_used(shop):
    text = (FIELD / "woo_plugin_coupon_items.template.csv").read_text()
    shop.load(text.format(TODAY="2026-07-01", code1="cf-a1", code2="CF-B2", code3="cf-c3"))
    assert codes_used(shop.store()) == {"CF-A1", "CF-B2", "CF-C3"}


def test_several_records_in_one_cell_are_all_read(shop):
    text = table(
        "Order,Date,Total,Coupon Items,Refund Items",
        "1,2026-07-01,90.00,code:a5|amount:5.00;code:b2|amount:2.00,"
        "amount:20.00|reason:torn; sorry|date:2026-07-05;amount:7.5|reason:|date:2026-07-06",
        "2,2026-07-01,10.00,plain,",
        "3,2026-07-01,10.00,,some of it",
    )
    assert outcome(shop.load(text)) == {"accepted": 2, "invalid_amount": 1}
    assert (order("1").refunded_minor, order("1").discount_code) == (2750, "a5,b2")
    assert order("2").discount_code == "plain"


def test_a_guests_address_is_read_from_the_billing_column(shop):
    text = table(
        "Order;Date;Total;Email (Billing);User Email",
        "1;2026-07-01;5;a@example.test;",
        "2;2026-07-01;5;b@example.test;b@example.test",
    )
    shop.load(text)
    text = table(
        "Order;Date;Total;Customer Email;Billing Email Address",
        "3;2026-07-01;5;;A@example.test",
        "4;2026-07-01;5;b@example.test;office@example.test",
    )
    shop.load(text)
    found = Order.objects.order_by("number").values_list("customer__email", flat=True)
    assert [email[0] for email in found] == list("abab")


def test_erasure_reaches_a_guest_whose_address_is_in_the_second_column(shop):
    source = shop.load(FIELD / "woo_plugin_guest_email.csv")
    command("erase_shopper", "--tenant", "acme", "--customer", "ada@example.test", "--confirm")
    source.refresh_from_db()
    kept = source.path.read_text()
    assert ("ada@" in kept, "Vale" in kept, "cy@example.test" in kept) == (False, False, True)


@pytest.mark.parametrize(
    ("currency", "total"), [("GBP", 2900), ("JPY", 29), ("USD", 3400), ("CAD", 3400)]
)
def test_amazons_prices_include_their_tax_outside_north_america(shop, currency, total):
    shop.load(table(AMAZON, f"1,2026-07-01,Shipped,A,Shipped,1,{currency},24,4,6,1,-1"))
    assert totals() == {"1": total}


def test_a_promotion_on_shipping_is_not_taken_off_a_unit(shop):
    shop.load(FIELD / "amazon_us_shipping_promotion.txt")
    assert sorted(paid_for_units().values()) == [1080, 2160, 3240]


def test_a_header_may_say_that_prices_include_vat(shop):
    shop.load(table("Bestellnr;Datum;Menge;Preis inkl. MwSt;MwSt", "1;31.07.2026;2;11,90;3,80"))
    assert (order("1").total_minor, order("1").tax_minor) == (2380, 380)


def test_what_was_cancelled_needs_no_amounts(shop):
    shop.load(
        table("id,date,status,total", "1,2026-07-01,paid,50", "2,2026-07-01,paid,7"),
    )
    later = table(
        "id,date,status,total",
        "1,2026-07-01,storniert,",
        "3,2026-07-02,cancelled,",
        "4,2026-07-02,paid,",
    )
    assert outcome(shop.load(later)) == {"updated": 1, "accepted": 1, "invalid_amount": 1}
    assert (totals(), net(shop)) == ({"1": 5000, "2": 700, "3": 0}, {"USD": 700})


def test_a_cancelled_line_is_no_part_of_its_order(shop):
    text = table(
        "Order,Date,SKU,Qty,Price,Line Status",
        "1,2026-07-01,A,1,10,Shipped",
        "1,2026-07-01,B,2,15,Cancelled",
        "1,2026-07-01,C,,,Cancelled",
        "1,2026-07-01,D,0,,",
        "2,2026-07-01,A,1,10,Cancelled",
        "3,2026-07-01,A,1,10,Returned",
    )
    assert outcome(shop.load(text)) == {"accepted": 5, "unknown_status": 1}
    assert (lines("1"), order("1").total_minor) == ([(1, "A", 1)], 1000)
    assert statuses() == {"1": "paid", "2": "cancelled"}


def test_a_ledger_says_which_rows_it_skipped_and_why(shop):
    text = table(
        "Datum;Uhrzeit;Zeitzone;Name;Typ;Status;Währung;Brutto;Gebühr;Absender E-Mail-Adresse;"
        "Transaktionscode;Zugehöriger Transaktionscode;Auswirkung auf Guthaben",
        "14.07.2026;10:00:00;MESZ;Al;Website-Zahlung;Abgeschlossen;EUR;1.200,00;-3,00;a@x.test;S1;;Haben",
        "15.07.2026;10:00:00;MESZ;Al;Rückzahlung;Abgeschlossen;EUR;-200,00;0,00;shop@x.test;R1;S1;Soll",
        "15.07.2026;11:00:00;MESZ;Bo;Rückzahlung;Abgeschlossen;EUR;-30,00;0,00;shop@x.test;R2;S0;Soll",
        "15.07.2026;12:00:00;MESZ;Al;Rückzahlung;Ausstehend;EUR;-9,00;0,00;shop@x.test;R3;S1;Soll",
        "16.07.2026;10:00:00;MESZ;;Allgemeine Abbuchung;Abgeschlossen;EUR;-500,00;0,00;;W1;;Soll",
        "17.07.2026;10:00:00;MESZ;Co;Handyzahlung;Abgeschlossen;EUR;-15,00;0,00;shop@x.test;P1;;Soll",
        "18.07.2026;10:00:00;MESZ;Co;Rückzahlung;Abgeschlossen;EUR;15,00;0,00;c@x.test;P2;P1;Haben",
        "19.07.2026;10:00:00;MESZ;Di;Handyzahlung;Ausstehend;EUR;15,00;0,00;d@x.test;M1;;Memo",
        "20.07.2026;10:00:00;MESZ;Ed;Etwas Neues;Abgeschlossen;EUR;8,00;0,00;e@x.test;N1;;Haben",
    )
    source = shop.load(text)
    assert outcome(source) == {"accepted": 4, "unknown_status": 1}
    assert (net(shop), source.skipped["not_sales"]) == ({"EUR": 97_000}, 4)
    assert source.detected["notes"] == [
        "Rows that are not sales were skipped: 1 “Allgemeine Abbuchung”, 1 “Handyzahlung” paid by "
        "the shop, 1 “Rückzahlung” paid to the shop, 1 “Handyzahlung” that moved no money."
    ]
    assert order("S1").placed_at == datetime(2026, 7, 14, 8, tzinfo=UTC)
    assert list(Customer.objects.exclude(email="").values_list("email", flat=True)) == ["a@x.test"]


def test_paypals_export_may_have_fewer_columns(shop):
    text = table(
        "Date,Type,Status,Gross,From Email Address,Transaction ID",
        "07/14/2026,Website Payment,Completed,10.00,a@example.test,T1",
        "07/14/2026,Invoice Sent,Paid,10.00,,T2",
    )
    shop.load(text)
    assert totals() == {"T1": 1000}


def test_a_refund_that_version_0_1_0_quarantined_can_be_replayed(shop):
    header, sale, _, refund = REFUND_FILES["lines"]
    source = shop.load(table(header, sale, refund.replace("-$45.00", "forty", 1)))
    added_since = ("statuses", "strict", "events", "tax_added_in", "has_summary_rows", "store_zone")
    source.reading = {k: v for k, v in source.reading.items() if k not in added_since}
    row = QuarantinedRow.objects.get()
    row.corrected = refund.split(",")
    assert replay_batch(source, [row]) == 0
    assert order("T1").refunded_minor == 5000


@pytest.mark.parametrize(("store_zone", "hour"), [("America/Denver", 16), ("Asia/Taipei", 2)])
def test_the_stores_zone_decides_an_abbreviation_or_else_a_person_does(shop, store_zone, hour):
    text = table("id,date,time,time zone,total", "1,2026-01-14,10:00,CST,5")
    assert outcome(shop.load(text)) == {"invalid_date": 1}
    assert "several time zones" in QuarantinedRow.objects.get().detail
    Store.objects.update(timezone=store_zone)
    shop.load(text, store="B")
    assert order("1", "B").placed_at.hour == hour


@pytest.mark.parametrize(
    ("sold", "left"),
    [
        ("1 060,00 €", "40,00 €"),
        ("kr 1.060,00", "kr 40,00"),
        ("R$ 1.060,00", "R$ 40,00"),
        ("1.060,00 zł", "40,00 zł"),
    ],
)
def test_woocommerces_total_may_be_followed_by_what_is_left_of_it(shop, sold, left):
    Store.objects.update(currency="DKK")
    header = "Date;Order #;N. Revenue (formatted);Status;Customer type;Net Sales"
    shop.load(table(header, f"2026-07-01;1;{sold};completed;new;1000"))
    shop.load(table(header, f"2026-08-01;1;{sold} {left};completed;returning;-960"))
    assert (order("1").total_minor, order("1").refunded_minor) == (106_000, 102_000)


def test_etsys_adjusted_total_is_what_is_left_after_refunds(shop):
    header = "Sale Date,Order ID,Buyer User ID,Order Total,Adjusted Order Total,Order Net"
    shop.load(table(header, "03/02/26,1,a,63.79,43.79,42", "03/02/26,2,b,20.00,0.00,0"))
    assert net(shop) == {"USD": 6379}


def test_ebays_summary_row_is_not_a_line(shop):
    text = table(
        "Sales record number,Order number,Buyer username,Item title,Quantity,Sold for,"
        "Postage and packaging,Total price,Sale date",
        "7,1-1,fern,,3,£25.00,£3.00,£28.00,20-Jul-26",
        "7,1-1,fern,Mug,2,£5.00,,,20-Jul-26",
        "7,1-1,fern,Jug,1,£15.00,,,20-Jul-26",
        "",
        "1,record(s) downloaded,",
    )
    assert outcome(shop.load(text)) == {"accepted": 3}
    assert net(shop) == {"GBP": 2800}
    assert sorted(OrderLine.objects.values_list("gross_minor", flat=True)) == [1000, 1500]


def test_magento_may_close_an_order_of_which_only_a_part_was_refunded(shop):
    header = "ID,Purchase Date,Grand Total (Base),Status,Total Refunded"
    shop.load(table(header, "1,2026-07-01,$35.00,Closed,$30.00", "2,2026-07-01,$9.00,Closed,"))
    assert net(shop) == {"USD": 500}


def test_prestashop_in_another_language(shop):
    text = table(
        "ID;Referencia;Nuevo cliente;Entrega;Cliente;Total;Pago;Estado;Fecha",
        "1;AAA;1;España;Vale;61,80 €;Tarjeta;Pago aceptado;2026-07-14 10:00:00",
        "2;BBB;1;España;Reed;9,00 €;Tarjeta;Error en pago;2026-07-14 10:00:00",
        "3;CCC;1;España;Moss;7,00 €;Tarjeta;Cancelado;2026-07-14 10:00:00",
    )
    shop.load(text)
    assert statuses() == {"1": "paid", "2": "failed", "3": "cancelled"}
    assert not Customer.objects.exists()


def test_a_discount_that_is_a_rate_is_taken_off_the_prices_once(shop):
    text = table("Order,Date,Qty,Price,Discount %", "1,2026-07-01,2,10.00,25")
    shop.load(text, map={"discount_percent": "Discount %"})
    shop.load(table("Order ID,Order Date,Sales,Discount,Profit", "2,2026-07-01,22.3681,0.2,1"))
    assert totals() == {"1": 1500, "2": 2237}


# A sale of 80.00, and two refunds of it in later files: 30.00 and then 50.00.
REFUND_FILES = {
    "lines": (
        "Date,Item,Qty,Gross Sales,Net Sales,Tax,Transaction ID,Event Type,Customer ID",
        "2026-06-28,Coat,2,$72.00,$72.00,$8.00,T1,Payment,C1",
        "2026-07-02,Coat,-1,-$20.00,-$20.00,-$3.00,T1,Refund,C1\n"
        "2026-07-02,Belt,-1,-$7.00,-$7.00,$0.00,T1,Refund,C1",
        "2026-08-02,Coat,-1,-$45.00,-$45.00,-$5.00,T1,Refund,C1",
    ),
    "ids of their own": (
        "Date,TimeZone,Type,Status,Currency,Gross,Fee,Transaction ID,Reference Txn ID",
        "06/28/2026,PDT,Express Checkout Payment,Completed,USD,80.00,-2.00,T1,",
        "07/22/2026,PDT,Payment Refund,Completed,USD,-30.00,0.00,R1,T1",
        "07/22/2026,PDT,Payment Refund,Completed,USD,-50.00,0.00,R2,T1",
    ),
    "no sign": (
        "Bestellnr;Datum;Typ;Betrag;Refunded",
        "T1;28.06.2026;Verkauf;80,00;0,00",
        "T1;22.07.2026;Erstattung;30,00;",
        "T1;22.08.2026;Erstattung;50,00;",
    ),
}


def revert(source):
    command("revert_import", source.pk, "--tenant", "acme", "--yes")


@pytest.mark.parametrize("sequence", ["012", "210", "102"])
@pytest.mark.parametrize("kind", REFUND_FILES)
def test_refund_rows_add_up_once_in_any_order_and_can_be_reverted(shop, kind, sequence):
    header, *rows = REFUND_FILES[kind]
    files, amounts, loaded = [table(header, row) for row in rows], [8000, -3000, -5000], {}
    for at in map(int, sequence):
        loaded[at] = shop.load(files[at])
        assert loaded[at].quarantined == 0
        assert net(shop) == {"USD": sum(amounts[own] for own in loaded)}
    sale = Order.objects.get()
    assert (sale.refunded_minor, sale.is_purchase, sale.placed_on.month) == (8000, False, 6)
    again = shop.load(table(header, *rows))
    assert (set(outcome(again)), net(shop)) == ({"duplicates"}, {"USD": 0})

    revert(again)
    for at in map(int, sequence):
        revert(loaded.pop(at))
        assert sum(net(shop).values()) == sum(amounts[own] for own in loaded)
    assert not Order.objects.exists()


def test_a_refund_that_two_files_gave_stays_until_both_are_reverted(shop):
    header, sale, refund, _ = REFUND_FILES["no sign"]
    shop.load(table(header, sale))
    first, second = (shop.load(table(header, refund)) for _ in range(2))
    assert (outcome(first), outcome(second)) == ({"updated": 1}, {"duplicates": 1})
    revert(first)
    assert net(shop) == {"USD": 5000}
    revert(second)
    assert net(shop) == {"USD": 8000}


def test_reverting_a_refunds_row_keeps_what_its_sale_said_was_refunded(shop):
    header, _, refund, _ = REFUND_FILES["no sign"]
    shop.load(table(header, "T1;28.06.2026;Verkauf;80,00;30,00"))
    revert(shop.load(table(header, refund)))
    assert net(shop) == {"USD": 5000}


def test_a_negative_row_refunds_the_sale_with_its_id_but_only_in_its_currency(shop):
    text = table(
        "id,date,total,currency",
        "1,2026-07-01,50,USD",
        "1,2026-07-05,-20,USD",
        "1,2026-07-06,-5,EUR",
    )
    assert outcome(shop.load(text)) == {"accepted": 2, "currency_mismatch": 1}
    assert order("1").refunded_minor == 2000


def test_a_dry_run_counts_a_sale_that_would_replace_its_credit_note(shop, tmp_path):
    header, sale, refund, _ = REFUND_FILES["no sign"]
    shop.load(table(header, refund))
    (path := tmp_path / "sale.csv").write_text(table(header, sale))
    _, report = command("import_orders", path, "--tenant", "acme", "--store", "A", "--dry-run")
    assert (report["accepted"], report["quarantined"], net(shop)) == (1, 0, {"USD": -3000})
