"""Each shortcut gives what the general path gives."""

from contextlib import closing
from random import Random
from types import SimpleNamespace

import pytest

from orders.files.records import Malformed
from orders.files.row_kinds import RowKinds
from orders.imports import pipeline
from orders.imports.loading.plain_orders import PlainOrders
from orders.imports.reading import spool
from orders.imports.reading.conventions import Reading
from orders.models import Customer
from orders.sales import known_customers
from orders.sales.known_customers import KnownCustomers
from orders.sales.rules import Contact
from tenants.database.bulk import batches
from tests.orders.imports.helpers import table
from tests.orders.imports.shortcuts import result_of, result_without_shortcuts
from tests.support.shop import Shop, command

AMOUNTS = ["10.00", "0.00", "1234.50", "7", "$3.10"], ["", "-2.00", "€4.00", "1.005", "n/a", "x"]
MOMENTS = (
    ["2026-07-01", "2026-07-01T23:30:00+00:00", "2026-07-02 00:30:00", "2026-11-01 01:30:00"],
    ["", "1 July 2026", "soon"],
)
# For each column, its usual cells and its odd ones.
CELLS = {
    "placed_at": MOMENTS,
    "total": AMOUNTS,
    "customer_id": ([f"c{n}" for n in range(8)], ["", "guest", "17.0", "1.2E+11"]),
    "email": ([f"p{n}@example.test" for n in range(8)] + [""] * 4, ["P1@Example.test ", "nope"]),
    "phone": (["", "", "+15550100101", "555 0100 102"], ["12", "1.6E+10"]),
    "store": (["A", "b"], ["", "Z"]),
    "status": (["paid", "paid", "refunded", "pending"], ["", "odd"]),
    "currency": (["USD", "usd", "EUR"], ["", "JPY", "KWD", "coins"]),
    "consent": (["yes", "no", ""], ["perhaps"]),
    "cancelled_at": ([""], ["2026-08-01", "soon"]),
    "order_status": (["", "packing", "completed", "cancelled"], ["refunded"]),
    "is_paid": (["yes", "yes", "no"], ["", "soon"]),
    "event_type": (["Payment"], ["Refund"]),
    "discount_code": (["", "SUMMER"], ["N/A"]),
    **dict.fromkeys(("name", "first_name", "last_name", "city"), (["", "Ada", "Bo"], [" é "])),
    **dict.fromkeys(("refunded", "shipping", "discount", "tax"), AMOUNTS),
    **dict.fromkeys(("updated_at", "shipped_at", "delivered_at"), MOMENTS),
}


def random_exports(seed):
    """Two files with some of the columns. The second repeats, changes and adds to the first."""
    random = Random(seed)
    required = ["placed_at", "total"] + ["customer_id"] * (seed % 4 > 0)
    names = [name for name in CELLS if name in required or random.random() < 0.4]

    def cell(name):
        return random.choice(CELLS[name][random.random() < 0.06])

    def row(number):
        number = random.choices([number, number - 1, ""], [30, 1, 1])[0]
        return [str(number), *map(cell, names), *["stray"] * (random.random() < 0.02)]

    def changed(cells):
        at = random.randrange(len(names))
        return [*cells[: at + 1], cell(names[at]), *cells[at + 2 :]]

    first = [row(number) for number in range(1, 60)]
    second = [*map(changed, first), *(row(number) for number in range(60, 80))]
    return [table(*map(",".join, [["order_id", *names], *rows])) for rows in (first, second)]


@pytest.mark.parametrize("seed", range(16))
def test_the_shortcuts_change_no_result(db, monkeypatch, seed):
    shop, exports = Shop.create(timezone="America/New_York"), random_exports(seed)
    monkeypatch.setattr(pipeline, "BATCH_ROWS", 15)
    monkeypatch.setattr(known_customers, "MAX_REMEMBERED", 5 if seed % 2 else 100)
    by_column, read = [], PlainOrders.read_columns

    def watched(self, records):
        orders = read(self, records)
        by_column.extend(filter(None, orders))
        return orders

    monkeypatch.setattr(PlainOrders, "read_columns", watched)
    with_shortcuts = result_of(shop, exports)
    assert len(by_column) > 20
    assert result_without_shortcuts(shop, exports) == with_shortcuts


def test_plain_orders_are_read_as_a_list_with_none_for_an_odd_row(shop):
    source = shop.load(table("order_id,placed_at,total", "1,2026-07-01,5.00"))
    plain = pipeline.loader_for(source, Reading.from_json(source.reading)).plain
    usual, odd = [(2, ["1", "2026-07-01", "5.00"])], [(3, ["2", "soon", "5.00"])]
    orders = plain.read([usual, odd])
    assert (orders[0].content.total_minor, orders[0].records) == (500, usual)
    assert orders == [orders[0], None]
    assert plain.read([]) == []


def test_a_remembered_customer_is_looked_up_again_once_a_revert_has_begun(shop):
    shop.load(table("customer_id,email", "c1,p@example.test"), "customers")
    source = shop.load(table("customer_id,email", "c2,q@example.test"), "customers")
    known, store = KnownCustomers(["email"]), shop.store().pk
    mentions = [SimpleNamespace(contact=Contact(name), details={}) for name in ("c1", "c2")]
    kept, reverted = Customer.objects.order_by("external_id").values_list("pk", flat=True)
    assert known.settled_ids(store, mentions) == [kept, reverted]
    assert command("revert_import", source.pk, "--tenant", "acme", "--yes")[0] == 0
    assert known.settled_ids(store, mentions) == [kept, None]


@pytest.mark.parametrize("since", ["nothing", "a new customer", "a revert", "another column"])
def test_looking_ahead_for_customers_never_gives_an_old_answer(shop, since):
    source = shop.load(table("customer_id", "c1"), "customers")
    known, store, first = KnownCustomers([]), shop.store().pk, Customer.objects.get().pk
    assert known.settled_in_columns(store, {"external_id": ["c1"]}) == [first]
    column, expected = ["c1", "c2"], [first, None]
    known.look_ahead(store, column)
    if since == "a new customer":
        known.learn_columns(store, {"external_id": ["c2"], "id": [first + 1]})
        expected = [first, first + 1]
    elif since == "a revert":
        assert command("revert_import", source.pk, "--tenant", "acme", "--yes")[0] == 0
        expected = [None, None]
    elif since == "another column":
        column, expected = column[::-1], expected[::-1]
    assert known.settled_in_columns(store, {"external_id": column}) == expected


@pytest.mark.parametrize(
    "odd",
    [
        ["Total", "2026-07-01", "5.00"],
        ["Generated on", "2026-07-01", ""],
        ["id", "date", "total"],
        ["", "", ""],
        ["7", "2026-07-01"],
        ["7", "2026-07-01 and\n2026-07-02", "5.00"],
    ],
)
def test_rows_are_judged_at_once_only_if_none_is_odd(odd):
    usual = [[f"A{number}", "2026-07-01 10:00", "5.00"] for number in range(4)]
    kinds = RowKinds(["id", "date", "total"], usual)
    assert kinds.are_dated_data(usual)
    assert not any(kinds.are_dated_data([*usual[:at], odd, *usual[at:]]) for at in range(5))


@pytest.mark.parametrize("order", ["ascending", "descending", "shuffled"])
def test_the_spool_groups_rows_as_a_sort_in_memory_would(monkeypatch, order):
    monkeypatch.setattr(spool, "RUN_CELLS", 40)
    monkeypatch.setattr(spool, "BLOCKS_A_RUN", 6)
    random = Random(0)
    keys = random.choices([*map(str, range(150)), *"éß€😀"], k=500) + ["77"] * 90
    if order != "shuffled":
        keys.sort(reverse=order == "descending")
    records = [
        (line, [key] if line % 9 else Malformed([key], f"line {line}"))
        for line, key in enumerate(keys)
    ]
    with closing(spool.Spool(lambda: None)) as sorter:
        for some in batches(records, 25):
            sorter.add(some, lambda rows: [cells[0] for cells in rows])
        groups = list(sorter.groups())
        assert list(sorter.groups()) == groups
    assert groups == [(key, [r for r in records if r[1] == [key]]) for key in sorted(set(keys))]
    problems = {line: getattr(cells, "problem", None) for _, rows in groups for line, cells in rows}
    assert problems == {line: None if line % 9 else f"line {line}" for line in range(len(keys))}
