"""What becomes of an order's row, when it is new and when the order comes again."""

from datetime import UTC, date, datetime
from itertools import permutations

import pytest

from orders.models import Customer, Order, QuarantinedRow
from tests.orders.imports.helpers import order, outcome, table, totals
from tests.support.shop import Shop

HEAD = "order_id,customer_id,placed_at,status,total"
PAID = table(HEAD, "1,c1,2026-07-01,paid,10.00")
REFUNDED = table(HEAD, "1,c1,2026-07-01,refunded,10.00")
STAMPED = "order_id,placed_at,updated_at,status,total"
VERSIONS = (
    "1,2026-07-01,2026-07-01 10:00,pending,10.00",
    "1,2026-07-01,2026-07-02 10:00,refunded,11.00",
    "1,2026-07-01,2026-07-03 10:00,paid,12.00",
)


def test_a_date_and_a_total_are_enough(db):
    shop = Shop.create(currency="EUR")
    source = shop.load(table("placed_at,total", "2026-07-01,10.50"))
    with shop.scope():
        stored = Order.objects.get()
    assert (stored.status, stored.currency, stored.total_minor) == ("paid", "EUR", 1050)
    assert (source.orders_created, source.totals_minor) == (1, {"EUR": 1050})


def test_the_same_order_again_is_a_duplicate_in_this_file_or_a_later_one(shop):
    first = shop.load(table(HEAD, *["1,c1,2026-07-01,paid,10.00"] * 2))
    again = shop.load(PAID)
    assert outcome(first) == {"accepted": 1, "duplicates": 1}
    assert (outcome(again), again.orders_created, again.totals_minor) == ({"duplicates": 1}, 0, {})


def test_an_earlier_version_is_a_duplicate_and_changes_nothing(shop):
    shop.load(PAID)
    shop.load(REFUNDED)
    assert outcome(shop.load(PAID)) == {"duplicates": 1}
    assert order("1").status == "refunded"


def test_the_later_of_two_rows_with_one_id_is_quarantined(shop):
    rows = ["1,c1,2026-07-01,paid,10.00", "2,c1,2026-07-01,paid,5.00", "1,c1,2026-07-01,paid,99.00"]
    assert outcome(shop.load(table(HEAD, *rows))) == {"accepted": 2, "conflicting_duplicate": 1}
    assert totals() == {"1": 1000, "2": 500}
    assert QuarantinedRow.objects.get().line_number == 4


def test_two_stores_may_use_one_order_id(shop):
    rows = ["A,1,c1,2026-07-01,paid,10.00", "B,1,c1,2026-07-02,paid,20.00"]
    assert outcome(shop.load(table(f"store,{HEAD}", *rows), store=None)) == {"accepted": 2}
    assert (order("1", "A").total_minor, order("1", "B").total_minor) == (1000, 2000)


@pytest.mark.parametrize(
    ("later", "field", "value"),
    [
        ("cancelled,10.00,,", "status", "cancelled"),
        ("paid,12.00,,", "total_minor", 1200),
        ("paid,10.00,4.00,", "refunded_minor", 400),
        ("paid,10.00,,2026-07-03", "shipped_at", datetime(2026, 7, 3, tzinfo=UTC)),
    ],
)
def test_a_later_file_updates_an_order_and_keeps_the_old_version(shop, later, field, value):
    shop.load(PAID)
    source = shop.load(table(f"{HEAD},refunded,shipped_at", f"1,c1,2026-07-01,{later}"))
    assert (outcome(source), source.totals_minor) == ({"updated": 1}, {})
    assert getattr(order("1"), field) == value
    old = order("1").versions.get().content
    assert (old["status"], old["total_minor"], old["refunded_minor"]) == ("paid", 1000, 0)


def test_an_update_keeps_the_fields_that_its_file_has_no_column_for(shop):
    shop.load(
        table(
            f"{HEAD},currency,shipping,tax,discount,discount_code,refunded,shipped_at",
            "1,c1,2026-07-01,partially refunded,10.00,EUR,2.00,1.00,0.50,HELLO,3.00,2026-07-02",
        )
    )
    before = Order.objects.values().get()
    source = shop.load(table("order_id,placed_at,total", "1,2026-07-01,11.00"))
    assert outcome(source) == {"updated": 1}
    after = Order.objects.values().get()
    assert after.pop("changed_at") > before.pop("changed_at")
    assert after == {**before, "total_minor": 1100, "import_id": source.pk}


@pytest.mark.parametrize("row", ["1,c2,2026-07-01,paid,10.00", "1,c1,2026-07-02,paid,10.00"])
def test_a_later_file_may_not_change_the_customer_or_the_date(shop, row):
    shop.load(PAID)
    assert outcome(shop.load(table(HEAD, row))) == {"conflicting_duplicate": 1}
    assert (order("1").customer.ref, order("1").placed_on) == ("c1", date(2026, 7, 1))
    assert Customer.objects.count() == 1


@pytest.mark.parametrize(
    ("now", "old"),
    [
        ("refunded,10.00,,", "paid,10.00,,"),
        ("cancelled,10.00,,", "paid,10.00,,"),
        ("paid,10.00,,", "pending,10.00,,"),
        ("partially_refunded,10.00,4.00,", "partially_refunded,10.00,2.00,"),
        ("paid,10.00,,2026-07-02", "paid,10.00,,"),
    ],
)
def test_an_old_file_never_moves_an_order_backwards(shop, now, old):
    head = f"{HEAD},refunded,shipped_at"
    shop.load(table(head, f"1,c1,2026-07-01,{now}"))
    before = Order.objects.values().get()
    assert outcome(shop.load(table(head, f"1,c1,2026-07-01,{old}"))) == {"stale_update": 1}
    assert Order.objects.values().get() == before


@pytest.mark.parametrize("rows", list(permutations(VERSIONS)))
def test_the_newest_version_wins_in_whatever_order_they_come(shop, rows):
    together = shop.load(table(STAMPED, *rows), store="B")
    assert outcome(together) == {"accepted": 1, "duplicates": 2}

    for at, row in enumerate(rows):
        expected = "accepted" if at == 0 else "updated" if row > max(rows[:at]) else "duplicates"
        assert outcome(shop.load(table(STAMPED, row))) == {expected: 1}
    assert set(Order.objects.values_list("status", "total_minor")) == {("paid", 1200)}


def test_a_version_between_two_equal_ones_does_not_win(shop):
    for stamp, total in (("01", "10.00"), ("03", "10.00"), ("02", "99.00")):
        shop.load(table(STAMPED, f"1,2026-07-01,2026-07-{stamp},paid,{total}"))
    assert totals() == {"1": 1000}


def test_without_an_order_id_identical_rows_are_orders_and_the_file_again_adds_none(shop):
    rows = ["2026-07-01,a@example.test,4.00"] * 2 + ["2026-07-02,,5.00"]
    first = shop.load(table("placed_at,email,total", *rows))
    assert (outcome(first), first.totals_minor) == ({"accepted": 3}, {"USD": 1300})
    assert outcome(shop.load(table("placed_at,email,total", *rows))) == {"duplicates": 3}

    longer = shop.load(table("placed_at,email,total", *reversed(rows), rows[0]))
    assert outcome(longer) == {"accepted": 1, "duplicates": 3}
    assert Order.objects.count() == 4


def test_a_guest_order_counts_in_revenue_but_makes_no_customer(shop):
    source = shop.load(table(f"{HEAD},email,phone,name", "1,,2026-07-01,paid,10.00,,,Ana Ruiz"))
    assert (source.totals_minor, order("1").customer) == ({"USD": 1000}, None)
    assert not Customer.objects.exists()


def test_totals_cover_every_status_and_never_add_currencies_together(shop):
    source = shop.load(
        table(
            "order_id,placed_at,status,currency,total",
            "1,2026-07-01,paid,USD,10.00",
            "2,2026-07-01,cancelled,,2.50",
            "3,2026-07-01,paid,JPY,1500",
            "4,2026-07-01,refunded,KWD,1.250",
        )
    )
    assert source.totals_minor == {"USD": 1250, "JPY": 1500, "KWD": 1250}


@pytest.mark.parametrize(
    ("placed_at", "day"),
    [("2026-07-02T03:00:00Z", 1), ("2026-07-02 00:30", 2), ("2026-07-02", 2)],
)
def test_a_day_is_a_day_in_the_stores_time_zone(db, placed_at, day):
    shop = Shop.create(timezone="America/Los_Angeles")
    shop.load(table("placed_at,total", f"{placed_at},1.00"))
    with shop.scope():
        assert Order.objects.get().placed_on == date(2026, 7, day)


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("A,2,c2,2026-02-30,paid,1.00", "invalid_date"),
        ("A,2,c2,,paid,1.00", "invalid_date"),
        ("A,2,c2,2026-07-01,paid,ten", "invalid_amount"),
        ("A,2,c2,2026-07-01,paid,", "invalid_amount"),
        ("A,2,c2,2026-07-01,paid,-1.00", "negative_amount"),
        ("Z,2,c2,2026-07-01,paid,1.00", "unknown_store"),
        ("A,2,c2,2026-07-01,mislaid,1.00", "unknown_status"),
        ("A,,c2,2026-07-01,paid,1.00", "missing_order_id"),
        ("A,2,c2,2026-07-01,paid,1.00,surplus", "malformed_row"),
    ],
)
def test_a_bad_cell_quarantines_its_row_and_no_other(shop, row, reason):
    good = ["A,1,c1,2026-07-01,paid,10.00", "A,3,c1,2026-07-01,paid,10.00"]
    source = shop.load(table(f"store,{HEAD}", good[0], row, good[1]), store=None)
    assert outcome(source) == {"accepted": 2, reason: 1}
    held = QuarantinedRow.objects.get()
    assert (held.line_number, held.cells, held.reason) == (3, row.split(","), reason)
    assert [customer.ref for customer in Customer.objects.all()] == ["c1"]


def test_rows_that_are_not_data_are_reported_apart_and_the_file_is_kept(shop):
    text = table(
        "Orders in July", HEAD, "1,c1,2026-07-01,paid,10.00", "", HEAD,
        "2,c1,2026-07-01,paid,5.00", "Total,,,,15.00",
    )  # fmt: skip
    source = shop.load(text)
    assert outcome(source) == {"accepted": 2}
    assert source.skipped == {"title": 1, "blank": 1, "header": 1, "footer": 1}
    assert source.path.read_text() == text
