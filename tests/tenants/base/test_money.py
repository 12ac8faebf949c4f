from decimal import Decimal

import pytest

from tenants.base.money import check_currency, format_money, round_to_minor, to_minor
from tenants.base.refusals import Refusal


@pytest.mark.parametrize(
    ("amount", "currency", "minor", "shown"),
    [
        ("1234.50", "USD", 123450, "1,234.50 USD"),
        ("500", "JPY", 500, "500 JPY"),
        ("1.234", "KWD", 1234, "1.234 KWD"),
        ("10.5", "HUF", 1050, "10.50 HUF"),
    ],
)
def test_minor_units_follow_iso_4217(amount, currency, minor, shown):
    assert to_minor(amount, currency) == minor
    assert format_money(minor, currency) == shown


@pytest.mark.parametrize("amount", ["1.005", "-1", "ten", "", "NaN", "Infinity", "1e999999999"])
def test_a_typed_amount_is_refused_rather_than_rounded(amount):
    with pytest.raises(Refusal, match="invalid_amount"):
        to_minor(amount, "USD")


def test_halves_round_away_from_zero():
    assert [round_to_minor(Decimal(x), "USD") for x in ("0.005", "-0.005", "0.025")] == [1, -1, 3]


def test_a_currency_must_be_a_real_one():
    assert check_currency(" eur ") == "EUR"
    with pytest.raises(Refusal, match="unknown_currency"):
        check_currency("EURO")


@pytest.mark.parametrize(
    ("amount", "currency"), [("1.000", "EUR"), ("2.500", "EUR"), ("5.000", "JPY")]
)
def test_a_point_that_may_mark_thousands_is_refused(amount, currency):
    with pytest.raises(Refusal, match="invalid_amount"):
        to_minor(amount, currency)
