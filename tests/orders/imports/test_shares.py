"""A file that is loaded in shares of its customers ends as one that is loaded whole."""

from contextlib import suppress
from itertools import pairwise
from random import Random

import pytest
from django.db import transaction

from orders.imports import pipeline
from orders.imports.loading import shares
from orders.models import Customer, Import, Order, QuarantinedRow
from tests.orders.imports.helpers import consents, shop_facts, table
from tests.orders.imports.shortcuts import load_watched, result_of, result_without_shortcuts

NEVER = 10**9


class Killed(BaseException):
    pass


@pytest.fixture(autouse=True)
def small_shares(monkeypatch):
    monkeypatch.setattr(pipeline, "BATCH_ROWS", 8)
    monkeypatch.setattr(shares, "ROWS_A_SHARE", 10)


def orders(buyers, columns="customer_id"):
    rows = (f"{number},2026-07-01,5.00,{buyer}" for number, buyer in enumerate(buyers, 1))
    return table(f"order_id,placed_at,total,{columns}", *rows)


def random_export(seed, known_by="customer_id", has_lines=False):
    """Customers in several spellings, among guests, repeats and bad rows."""
    random, rows = Random(seed), []
    for number in range(1, 31):
        person = random.randrange(10, 22)
        spellings = {
            "customer_id": [f"{person}", f"{person}.0", f" {person}"],
            "email": [f"p{person}@example.test", f"P{person}@Example.test"],
            "phone": [f"+155501001{person}", f"00 1 555 0100 1{person}"],
        }[known_by]
        buyer = random.choice(spellings) if random.random() < 0.9 else ""
        row = f"{number},2026-07-{number:02},{buyer},Town {number},{random.randint(1, 3)}.50"
        row += random.choices(["", "x", ",stray"], [14, 1, 1])[0]
        rows.append(row)
        if random.random() < 0.3:
            rows.append(f"{number},,,,9.00" if has_lines else row)
    random.shuffle(rows)
    amount = "unit_price" if has_lines else "total"
    return table(f"order_id,placed_at,{known_by},city,{amount}", *rows)


def runs_of_numbers():
    """The orders as they were stored, cut wherever the number falls."""
    numbers = [int(n) for n in Order.objects.order_by("pk").values_list("number", flat=True)]
    cuts = [at for at in range(1, len(numbers)) if numbers[at] < numbers[at - 1]]
    return [numbers[start:stop] for start, stop in pairwise([0, *cuts, len(numbers)])]


def result():
    held = QuarantinedRow.objects.order_by("line_number").values_list("line_number", "reason")
    return {**Import.objects.get().report(), "id": None}, list(held), shop_facts()


def undisturbed(shop, text):
    with transaction.atomic():
        load_watched(shop, text, lambda source: None)
        expected = result(), runs_of_numbers()
        transaction.set_rollback(True)
    return expected


def load_one_batch(shop, text):
    def kill(source):
        raise Killed

    with suppress(Killed):
        load_watched(shop, text, kill)


@pytest.mark.parametrize("has_lines", [False, True], ids=["orders", "lines"])
@pytest.mark.parametrize("known_by", ["customer_id", "email", "phone"])
def test_shares_change_no_result(shop, known_by, has_lines):
    text = random_export(0, known_by, has_lines)
    assert len(undisturbed(shop, text)[1]) > 2
    exports = [text, text, random_export(1, known_by, has_lines)]
    assert result_of(shop, exports) == result_without_shortcuts(shop, exports)


def among_others(*buyers):
    """Enough orders for two shares, with `a1` in the first and `z1` in the last."""
    others = [f"m{person},," for person in range(20)]
    return orders([*buyers, *others], "customer_id,email,phone")


def test_rows_that_name_a_customer_in_different_ways_are_matched_in_the_order_of_ids(shop):
    exports = [
        among_others("z1,ada@example.test,+15550100101", ",ada@example.test,", ",,+15550100101")
    ]
    (report,), *_ = result = result_of(shop, exports)
    assert report["customers_created"] == 21
    assert result == result_without_shortcuts(shop, exports)


def test_an_order_id_that_two_stores_use_does_not_delay_either_order(shop):
    rows = ["1,a1,A,Lyon", "1,z1,B,", "2,a1,A,Nice", *(f"{n},m{n},A," for n in range(3, 23))]
    header = "order_id,customer_id,store,city,placed_at,total"
    shop.load(table(header, *(f"{row},2026-07-01,5.00" for row in rows)))
    assert Customer.objects.get(external_id="a1").city == "Lyon"


def test_a_stored_record_without_an_id_goes_to_the_first_order_that_has_its_address(shop):
    shop.load(table("email,consent", "ada@example.test,yes"), "customers")
    shop.load(among_others("z1,ada@example.test,", "a1,ada@example.test,"))
    assert (consents()["z1"], consents()["a1"]) == ("yes", "unknown")


def test_of_two_new_records_with_one_address_that_of_the_earlier_share_is_the_older(shop):
    shop.load(among_others("z1,ada@example.test,", "a1,ada@example.test,"))
    shop.load(table("order_id,placed_at,total,email", "99,2026-07-02,5.00,ada@example.test"))
    assert Order.objects.get(number="99").customer.ref == "a1"


@pytest.mark.parametrize("has_lines", [False, True], ids=["orders", "lines"])
def test_an_import_that_is_killed_after_every_batch_ends_the_same(shop, monkeypatch, has_lines):
    text = random_export(2, has_lines=has_lines)
    expected, runs = undisturbed(shop, text)
    for batch_rows in (3, 8, 5, 11):  # A worker of another release may cut other batches.
        monkeypatch.setattr(pipeline, "BATCH_ROWS", batch_rows)
        load_one_batch(shop, text)
    assert 0 < Import.objects.get().rows < expected[0]["rows"]
    load_watched(shop, text, lambda source: None)
    assert (result(), runs_of_numbers()) == (expected, runs)
    assert len(runs) > 2


@pytest.mark.parametrize("rows_a_share", [5, NEVER])
def test_an_import_resumes_in_the_shares_that_it_began_in(shop, monkeypatch, rows_a_share):
    text = random_export(3)
    expected = undisturbed(shop, text)
    load_one_batch(shop, text)
    monkeypatch.setattr(shares, "ROWS_A_SHARE", rows_a_share)
    load_one_batch(shop, text)
    load_watched(shop, text, lambda source: None)
    assert (result(), runs_of_numbers()) == expected


def test_an_import_that_was_stored_without_shares_resumes_in_the_order_of_ids(shop, monkeypatch):
    text = random_export(4)
    with monkeypatch.context() as patch:
        patch.setattr(shares, "ROWS_A_SHARE", NEVER)
        expected, runs = undisturbed(shop, text)
        load_one_batch(shop, text)
    assert "shares" not in Import.objects.get().reading
    load_one_batch(shop, text)
    load_watched(shop, text, lambda source: None)
    assert (result(), runs_of_numbers(), len(runs)) == (expected, runs, 1)


# An import that one release began is finished by the next, which counts off the groups done. If
# the next two tests have to change, imports that are under way will lose orders.


def test_which_share_a_row_has_never_changes(shop, monkeypatch):
    monkeypatch.setattr(shares, "ROWS_A_SHARE", 4)
    shop.load(orders(["c9", "c10", "c5", "", "c7", "c2", " c9", "C8", "c5", "guest", "c6", "c8"]))
    assert runs_of_numbers() == [[2, 4, 6, 8, 10], [3, 5, 9, 11], [1, 7, 12]]


def test_where_a_long_file_is_divided_never_changes(shop, monkeypatch):
    monkeypatch.setattr(pipeline, "BATCH_ROWS", 777)
    monkeypatch.setattr(shares, "ROWS_A_SHARE", 1300)
    shop.load(orders(f"c{number * number % 1009:04}" for number in range(4100)))
    assert [len(run) for run in runs_of_numbers()] == [1362, 1370, 1368]
