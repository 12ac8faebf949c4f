"""Rows come back from staging as they went in, and each order's rows together."""

import json
from random import Random

import pytest

from orders.imports import pipeline
from orders.models import Customer, Order, QuarantinedRow
from tests.orders.imports.helpers import outcome, table, totals


@pytest.mark.parametrize("batch_rows", [1, 7, 1000])
def test_an_orders_lines_stay_together_wherever_they_stand(shop, monkeypatch, batch_rows):
    monkeypatch.setattr(pipeline, "BATCH_ROWS", batch_rows)
    numbers = Random(0).choices([*map(str, range(1, 13)), *"éß€😀"], k=60) + ["7"] * 20
    rows = (f"{number},2026-07-01,S{line},1.00" for line, number in enumerate(numbers))
    source = shop.load(table("order_id,placed_at,sku,unit_price", *rows))
    assert outcome(source) == {"accepted": 80}
    for order in Order.objects.all():
        skus = [f"S{line}" for line, number in enumerate(numbers) if number == order.number]
        assert [line.sku for line in order.lines.order_by("number")] == skus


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
