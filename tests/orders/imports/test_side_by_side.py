"""An import sees what another has written or reverted between two of its batches."""

import pytest

from orders.imports import pipeline, runner
from orders.models import Order
from tests.orders.imports.helpers import load_with_rival, order, outcome, table
from tests.support.shop import command

HEADER = "order_id,placed_at,total,status,customer_id"


def orders(numbers, status="paid", buyer="c1"):
    return table(HEADER, *(f"{number},2026-07-01,5.00,{status},{buyer}" for number in numbers))


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(pipeline, "BATCH_ROWS", 2)
    monkeypatch.setattr(runner, "LARGEST_BATCH_CELLS", 0)


def test_a_stored_order_is_found_by_a_later_batch(shop):
    shop.load(orders([6]))
    assert outcome(shop.load(orders(range(1, 7)))) == {"accepted": 5, "duplicates": 1}


@pytest.mark.parametrize("buyer", ["c1", ""], ids=["customer", "guest"])
@pytest.mark.parametrize("after_batch", [1, 2])
def test_orders_that_a_rival_adds_between_batches_are_not_created_again(shop, after_batch, buyer):
    def rival():
        shop.load(orders([5, 8], buyer=buyer))

    source = load_with_rival(shop, orders(range(1, 9), buyer=buyer), rival, after_batch)
    assert outcome(source) == {"accepted": 6, "duplicates": 2}
    assert (Order.objects.count(), source.totals_minor) == (8, {"USD": 3000})


def test_a_rivals_orders_are_updated_or_defended_as_any_others_are(shop):
    def rival():
        shop.load(orders([3], "pending"))
        shop.load(orders([6], "refunded"))

    source = load_with_rival(shop, orders(range(1, 7)), rival)
    assert outcome(source) == {"accepted": 4, "updated": 1, "stale_update": 1}
    assert (order("3").status, order("6").status) == ("paid", "refunded")


def test_a_rival_is_noticed_even_though_another_was_reverted(shop):
    def rivals():
        shop.load(orders([5]))
        reverted = shop.load(orders([6]))
        assert command("revert_import", reverted.pk, "--tenant", "acme", "--yes")[0] == 0

    source = load_with_rival(shop, orders(range(1, 7)), rivals)
    assert (outcome(source), Order.objects.count()) == ({"accepted": 5, "duplicates": 1}, 6)


def test_each_store_of_a_file_is_judged_on_its_own(shop):
    shop.load(orders([3]), store="B")
    rows = [f"{number},2026-07-01,5.00,paid,c1,{store}" for number in (1, 2, 3) for store in "AB"]
    source = shop.load(table(f"{HEADER},store", *rows))
    assert outcome(source) == {"accepted": 5, "duplicates": 1}


def test_one_order_is_created_once_however_its_id_and_store_are_spelt(shop):
    spellings = [("7", "A"), ("8", "A"), ("7.0", "a"), ("9", "A"), (" 7", ""), ("10", "A")]
    spellings += [("'7", " A"), ("７", "A")]
    rows = [f"{number},2026-07-01,5.00,paid,c1,{store}" for number, store in spellings]
    source = shop.load(table(f"{HEADER},store", *rows))
    assert outcome(source) == {"accepted": 4, "duplicates": 4}
