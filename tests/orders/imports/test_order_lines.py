"""Files with one row for each line of an order."""

from datetime import UTC, datetime

from orders.models import QuarantinedRow
from tests.orders.imports.helpers import lines, order, outcome, table, totals

HEAD = "order_id,placed_at,sku,quantity,unit_price"


def basket(*items):
    return table(HEAD, *(f"1,2026-07-01,{item}" for item in items))


def test_an_orders_rows_need_not_be_adjacent_and_its_fields_may_stand_on_any_one(shop):
    source = shop.load(
        table(
            f"{HEAD},email,status,total",
            "1,,TEE,1,10.00,,,",
            "2,2026-07-02,CAP,1,5.00,b@example.test,paid,5.00",
            "1,2026-07-01,CAP,2,5.00,a@example.test,pending,23.00",
        )
    )
    assert (outcome(source), source.orders_created) == ({"accepted": 3}, 2)
    first = order("1")
    assert (first.customer.ref, first.status, first.total_minor) == (
        "a@example.test",
        "pending",
        2300,
    )
    assert lines("1") == [(1, "TEE", 1), (2, "CAP", 2)]


def test_identical_lines_are_real_lines_and_the_file_again_adds_none(shop):
    twins = basket("TEE,1,10.00", "TEE,1,10.00")
    assert outcome(shop.load(twins)) == {"accepted": 2}
    assert outcome(shop.load(twins)) == {"duplicates": 2}
    assert (totals(), lines("1")) == ({"1": 2000}, [(1, "TEE", 1), (2, "TEE", 1)])


def test_a_bad_line_quarantines_its_whole_order(shop):
    rows = ["1,2026-07-01,TEE,1,10.00", "2,2026-07-01,TEE,1,10.00", "1,2026-07-01,CAP,1,free"]
    assert outcome(shop.load(table(HEAD, *rows))) == {"accepted": 1, "invalid_amount": 2}
    assert totals() == {"2": 1000}
    assert set(QuarantinedRow.objects.values_list("line_number", "group")) == {(2, 2), (4, 2)}


def test_the_earliest_time_is_the_orders(shop):
    shop.load(table(HEAD, "1,2026-07-02 00:01,TEE,1,1.00", "1,2026-07-01 23:59,CAP,1,1.00"))
    assert order("1").placed_at == datetime(2026, 7, 1, 23, 59, tzinfo=UTC)


def test_without_a_total_it_is_the_lines_less_discounts_plus_tax_and_shipping(shop):
    shop.load(
        table(
            f"{HEAD},line_discount,discount,tax,shipping",
            "1,2026-07-01,TEE,2,10.00,1.00,3.00,1.50,4.00",
            "1,2026-07-01,CAP,1,5.00,0.50,3.00,1.50,4.00",
        )
    )
    assert totals() == {"1": 2500 - 150 - 300 + 150 + 400}


def test_the_total_is_rounded_once(shop):
    shop.load(basket("A,1,0.3340", "B,1,0.3340", "C,1,0.3340"))
    assert totals() == {"1": 100}


def test_lines_that_sum_to_less_than_zero_are_a_credit_note(shop):
    rows = ["1,2026-07-01,TEE,3,10.00", "C1,2026-07-02,TEE,-1,10.00", "C1,2026-07-02,CAP,1,2.00"]
    source = shop.load(table(HEAD, *rows))
    assert (outcome(source), source.totals_minor) == ({"accepted": 3}, {"USD": 2200})
    assert (order("C1").is_credit_note, order("C1").is_purchase) == (True, False)


def test_the_same_lines_in_another_order_are_a_duplicate(shop):
    shop.load(basket("TEE,1,10.00", "CAP,1,5.00"))
    assert outcome(shop.load(basket("CAP,1,5.00", "TEE,1,10.00"))) == {"duplicates": 2}
    assert lines("1") == [(1, "TEE", 1), (2, "CAP", 1)]


def test_a_line_keeps_its_number_and_no_number_is_used_twice(shop):
    shop.load(basket("TEE,1,10.00", "CAP,1,5.00", "BAG,1,7.00"))
    assert outcome(shop.load(basket("CAP,2,5.00"))) == {"updated": 1}
    assert (lines("1"), totals()) == ([(2, "CAP", 2)], {"1": 1000})

    shop.load(basket("MUG,1,3.00", "CAP,2,5.00"))
    assert (lines("1"), totals()) == ([(2, "CAP", 2), (4, "MUG", 1)], {"1": 1300})


def test_a_file_of_whole_orders_leaves_the_lines_alone(shop):
    shop.load(basket("TEE,1,10.00", "CAP,1,5.00"))
    later = shop.load(table("order_id,placed_at,status,total", "1,2026-07-01,refunded,15.00"))
    assert (outcome(later), order("1").status) == ({"updated": 1}, "refunded")
    assert lines("1") == [(1, "TEE", 1), (2, "CAP", 1)]


def test_new_lines_keep_the_shipping_that_their_file_has_no_column_for(shop):
    shop.load(table(f"{HEAD},shipping", "1,2026-07-01,TEE,1,10.00,4.00"))
    assert outcome(shop.load(basket("TEE,1,10.00"))) == {"duplicates": 1}
    shop.load(basket("TEE,2,10.00"))
    assert (order("1").total_minor, order("1").shipping_minor) == (2400, 400)


def test_the_newest_version_of_the_lines_wins_within_a_file(shop):
    source = shop.load(
        table(
            f"{HEAD},updated_at",
            "1,2026-07-01,TEE,2,10.00,2026-07-05",
            "1,2026-07-01,TEE,1,10.00,2026-07-01",
            "1,2026-07-01,CAP,1,5.00,2026-07-01",
        )
    )
    assert (outcome(source), lines("1")) == ({"accepted": 1, "duplicates": 2}, [(1, "TEE", 2)])


def test_rows_that_disagree_about_their_order_are_quarantined(shop):
    rows = ["1,2026-07-01,TEE,1,10.00,c1", "1,2026-07-01,CAP,1,5.00,c2"]
    assert outcome(shop.load(table(f"{HEAD},customer_id", *rows))) == {"conflicting_lines": 2}
