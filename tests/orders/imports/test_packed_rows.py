"""A row comes back from the spool as it went in, whatever its shape."""

import json
from contextlib import closing
from random import Random

import pytest

from orders.files.records import Malformed
from orders.imports import pipeline
from orders.imports.reading import spool
from orders.models import Customer, QuarantinedRow
from tenants.database.bulk import batches
from tests.orders.imports.helpers import outcome, table, totals

ODD_ROWS = {
    "short": ["x"],
    "long": ["x", "y", "z"],
    "NUL": ["x\0y", "\0"],
    "short, with a NUL where the next cell would start": ["x\0y"],
    "malformed": Malformed(["x", "y"], "It was “cut” short."),
    "malformed and long": Malformed(["x", "y", "\0"], "Too many cells."),
    "malformed for no stated reason": Malformed(["x", "y"], ""),
    "like a note": ['[["x"], null]', "\\u0000\n😀"],
}


def first_cells(rows):
    return [cells[0] for cells in rows]


def spooled(records, at_a_time=100):
    with closing(spool.Spool(lambda: None)) as sorter:
        for some in batches(records, at_a_time):
            sorter.add(some, first_cells)
        return [(key, with_problems(rows)) for key, rows in sorter.groups()]


def with_problems(records):
    return [(line, cells, getattr(cells, "problem", None)) for line, cells in records]


@pytest.mark.parametrize("at_a_time", [1, 100])
@pytest.mark.parametrize("at", [0, 2])
@pytest.mark.parametrize("shape", ODD_ROWS)
def test_an_odd_row_and_its_neighbours_come_back_unchanged(shape, at, at_a_time):
    odd = ODD_ROWS[shape]
    rows = [[key, "", "usual"] for key in "abc"]
    cells = [rows[at][0], *odd]
    rows[at] = Malformed(cells, odd.problem) if isinstance(odd, Malformed) else cells
    records = list(enumerate(rows, 2))
    assert spooled(records, at_a_time) == [(r[1][0], with_problems([r])) for r in records]


def test_groups_come_in_the_order_of_their_keys_and_rows_in_the_order_of_their_lines(monkeypatch):
    monkeypatch.setattr(spool, "RUN_CELLS", 30)
    keys = ["a", "a\x01", "a\t", "a b", "a0", "a00", "ab", "é", "\uffff", "😀"]
    random = Random(0)
    records = [(line, [random.choice(keys), str(random.random())]) for line in range(2, 130)]
    assert spooled(records, 7) == [
        (key, with_problems([r for r in records if r[1][0] == key])) for key in sorted(keys)
    ]


def test_rows_without_a_key_are_groups_of_their_own_and_come_first():
    records = [(9, ["", "x"]), (10, ["", "x"]), (11, ["0", "x"]), (12, ["", "x"])]
    groups = [[line for line, *_ in rows] for _, rows in spooled(records)]
    assert groups == [[9], [10], [12], [11]]


@pytest.mark.parametrize("batch_rows", [1, 2, 100])
def test_a_ragged_row_is_quarantined_as_it_came_and_shifts_no_other(shop, monkeypatch, batch_rows):
    monkeypatch.setattr(pipeline, "BATCH_ROWS", batch_rows)
    rows = ["1,2026-07-01,1.00,c1,stray,cells", "2,2026-07-01,2.00,c2", "3,2026-07-01,3.00"]
    rows += ["4,2026-07-01,4.00,c4", "5,2026-07-01,5,000.00,c5", "6,2026-07-01,6.00,c6"]
    source = shop.load(table("order_id,placed_at,total,customer_id", *rows))
    assert outcome(source) == {"accepted": 4, "malformed_row": 2}
    assert totals() == {"2": 200, "3": 300, "4": 400, "6": 600}
    assert {customer.ref for customer in Customer.objects.all()} == {"c2", "c4", "c6"}
    held = QuarantinedRow.objects.values_list("line_number", "cells")
    assert dict(held) == {2: rows[0].split(","), 6: rows[4].split(",")}


@pytest.mark.parametrize("name", ["file.csv", "file.json"])
def test_a_nul_in_an_order_id_shifts_no_row(shop, name):
    header = ["order_id", "placed_at", "total", "customer_id"]
    rows = [[number, "2026-07-01", "5.00", "c\0a1"] for number in ("1", "2\0", "3\0x", "2", "4")]
    text = table(*map(",".join, [header, *rows]))
    if name.endswith("json"):
        text = json.dumps([dict(zip(header, row, strict=True)) for row in rows])
    assert outcome(shop.load(text, name=name)) == {"accepted": 4, "duplicates": 1}
    assert totals() == dict.fromkeys(["1", "2", "3x", "4"], 500)
    assert Customer.objects.get().ref == "ca1"


@pytest.mark.parametrize("rows", [0, 1, 30, 31, 200])
def test_dealt_groups_come_whole_and_share_by_share_however_many_slices_they_fill(
    monkeypatch, rows
):
    monkeypatch.setattr(spool, "_ROWS_AT_A_TIME", 3)
    random = Random(rows)
    records = [(line, [f"{random.randrange(rows):03}", "x"]) for line in range(rows)]
    with closing(spool.Spool(lambda: None)) as rows_on_disk:
        rows_on_disk.add(records, first_cells)
        in_key_order = list(rows_on_disk.groups())
        assert rows_on_disk.deal(lambda groups: [int(key) % 3 for key in groups.column(0)])
        dealt = list(rows_on_disk.groups())
    assert dealt == sorted(in_key_order, key=lambda group: int(group[0]) % 3)
    assert sum(len(group) for _, group in dealt) == rows


def test_dealing_stores_its_rows_and_shows_that_it_is_alive_as_it_goes(monkeypatch):
    monkeypatch.setattr(spool, "_ROWS_AT_A_TIME", 3)
    waiting = [0]

    def one_share(groups):
        waiting[-1] += len(groups.rows)
        return [0] * len(groups.rows)

    with closing(spool.Spool(lambda: waiting.append(0))) as rows_on_disk:
        rows_on_disk.add([(line, [f"{line:03}", "x"]) for line in range(200)], first_cells)
        assert rows_on_disk.deal(one_share)
    assert sum(waiting) == 200
    assert max(waiting) == 30
