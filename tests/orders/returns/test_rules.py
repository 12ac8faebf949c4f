from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orders.returns.repeats import Earlier, is_vague_repeat
from orders.returns.units import Unit, Units
from orders.sales.rules import Line, OrderContent


def line(number, quantity, gross, discount=0):
    return Line(number, quantity=Decimal(quantity), gross_minor=gross, discount_minor=discount)


def paid(total, *lines, **charges):
    minor = {f"{name}_minor": amount for name, amount in charges.items()}
    return [u.paid_minor for u in Units("O", OrderContent("USD", total, lines=lines, **minor))]


def test_the_orders_discount_and_tax_are_spread_by_price():
    assert paid(2900, line(1, 3, 3000), discount=100) == [967, 967, 966]
    two = line(1, 1, 1000), line(2, 1, 3000)
    assert paid(4900, *two, tax=400, shipping=500) == [1100, 3300]
    assert paid(4500, *two, tax=400, shipping=500) == [1000, 3000], "the prices held the tax"
    assert paid(4300, *two) == [1000, 3000], "a tip is not refunded"
    assert paid(3600, *two, line(3, 1, -400)) == [900, 2700], "a discount as a line"


def test_a_discount_that_the_export_gives_twice_is_taken_once():
    assert paid(3800, line(1, 1, 1000, 200), line(2, 1, 3000), discount=200) == [800, 3000]


def test_a_gift_stays_free_and_goods_by_weight_are_one_piece():
    assert paid(1001, line(1, 1, 0), line(2, "2.5", 700), line(3, 1, 300), tax=1) == [0, 701, 300]


def test_one_of_very_many_pieces_is_found_without_listing_them():
    units = Units("O", OrderContent("USD", 2 * 10**8, lines=(line(1, 10**8, 2 * 10**8),)))
    assert units.find("O-1-100000000").paid_minor == 2
    assert units.find("O-1-100000001") is None


@given(
    st.lists(st.tuples(st.integers(1, 5), st.integers(1, 9999)), min_size=1), st.integers(0, 999)
)
def test_the_units_add_up_to_what_was_paid_for_the_goods(priced, tax):
    lines = [line(number, *each) for number, each in enumerate(priced, 1)]
    goods = sum(gross for _, gross in priced)
    total = goods - goods // 3 + tax
    assert sum(paid(total, *lines, discount=goods // 3, tax=tax)) == total
    with_shipping = sum(paid(total + 7, *lines, discount=goods // 3, tax=tax, shipping=7))
    assert total - tax <= with_shipping <= total + 7


@pytest.mark.parametrize(
    ("message", "is_vague"),
    [
        ("Refund my tee", True),
        ("Refund my tee in O500 again!", True),
        ("For the second time: refund my tee", True),
        ("I asked the other day for a refund of my tee", True),
        ("I want another refund", True),
        ("Refund my tee too, as I said", True),
        ("Refund my tee, not the other one", True),
        ("I am keeping the second tee. Refund my tee", True),
        ("Refund O500-1-21", True),
        ("Refund O500-1-2", False),
        ("Refund the second Cloud Cotton Tee in O500", False),
        ("And the other one, please", False),
        ("Refund the other as well", False),
        ("I want to return both tees", False),
        ("I mean a further piece", False),
    ],
)
def test_a_further_piece_must_be_asked_for(message, is_vague):
    unit = Unit("O500-1-2", Line(1, "TEE-M", "Cloud Cotton Tee", "M"), 2249)
    assert is_vague_repeat(message, unit, "O500", [Earlier("O500", "refund a tee")]) is is_vague


def test_the_same_words_twice_ask_for_one_piece():
    unit, again = Unit("O-1-3", Line(1, product="Tee"), 1), "Refund another tee."
    assert is_vague_repeat(again, unit, "O", [Earlier("O", "Refund a tee"), Earlier("O", again)])
