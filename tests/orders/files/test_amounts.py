from decimal import Decimal

import pytest

from orders.files.amounts import AmountSurvey, read_amount
from orders.files.cells import BadCell
from tenants.base.refusals import Refusal


@pytest.mark.parametrize(
    ("cell", "mark", "expected"),
    [
        ("12.5", ".", "12.5"),
        ("-12,50", ",", "-12.5"),
        (".5", ".", "0.5"),
        ("$.50", ".", "0.5"),
        ("$1,250.00", ".", "1250"),
        ("1.234,50 €", ",", "1234.5"),
        ("1\u202f234,50\xa0€", ",", "1234.5"),
        ("CHF 1’234.50", ".", "1234.5"),
        ("₹1,23,456.00", ".", "123456"),
        ("Rs.500", ".", "500"),
        ("Rs.1,234.50", ".", "1234.5"),
        ("руб.500", ".", "500"),
        ("US $12.00", ".", "12"),
        ("12,-", ",", "12"),
        ("12,–", ",", "12"),
        ("($4.00)", ".", "-4"),
        ("$(4.00)", ".", "-4"),
        ("-$4.00", ".", "-4"),
        ("4.00-", ".", "-4"),
        ("−4.00", ".", "-4"),
        ("'-4.00", ".", "-4"),
        (" $-   ", ".", "0"),
        ("-   €", ",", "0"),
        ("４２．５０", ".", "42.5"),
        ("4.250000e+01", ".", "42.5"),
        ("4,25E+01", ",", "42.5"),
        ("1e-05", ".", "0.00001"),
        ("KWD 1.250", ".", "1.25"),
        ("¥1,200", ".", "1200"),
    ],
)
def test_an_amount_is_read_in_its_usual_spellings(cell, mark, expected):
    assert read_amount(cell, mark).value == Decimal(expected)


@pytest.mark.parametrize(
    "cell",
    [
        *["12%", "about 5", "12,50", "1,2,3", "1.2.3", "--5", "(5", "5-10", "inf", "NaN", "-"],
        *["#DIV/0!", "1.2E+15", "5k", "2026-07-02", "€5 USD", "9" * 100],
    ],
)
def test_what_is_not_one_amount_is_a_bad_cell(cell):
    with pytest.raises(BadCell, match="not an amount"):
        read_amount(cell, ".")


def test_a_symbol_says_which_currencies_it_could_be():
    assert read_amount("5 €", ".").currencies == ("EUR",)
    assert read_amount("$5 CAD", ".").currencies == ("CAD",)
    assert read_amount("¥5", ".").currencies == ("JPY", "CNY")


def mark_of(cells, digits=2, separator=",", elsewhere=""):
    survey = AmountSurvey("Total")
    survey.add(cells)
    return survey.decimal_mark(
        elsewhere=set(elsewhere), currency_digits=digits, separator=separator
    )


@pytest.mark.parametrize(
    ("cells", "context", "expected"),
    [
        (["1.234", "19,9"], {}, ","),
        (["1,234", "19.9"], {}, "."),
        (["1.234.567"], {}, ","),
        (["0.125"], {}, "."),
        (["1,234", "12"], {}, "."),
        (["1.234"], {"elsewhere": ","}, ","),
        (["1.200", "980"], {"digits": 0}, ","),
        (["1,200", "980"], {"digits": 0}, "."),
        (["1.250", "12.500"], {"digits": 3}, "."),
        (["1,250"], {"digits": 3, "separator": ";"}, ","),
        (["1.50", "2.50", "3.50", "4,50"], {}, "."),
    ],
)
def test_the_whole_column_decides_the_decimal_mark(cells, context, expected):
    assert mark_of(cells, **context) == expected


@pytest.mark.parametrize(
    ("cells", "context"),
    [
        (["1.234", "12"], {}),
        (["1,234"], {"separator": ";"}),
        (["1,250"], {"digits": 3}),
        (["1,234"], {"elsewhere": ".,"}),
        (["1.50", "2,50"], {}),
        (["1,200"] * 9 + ["12,5"], {}),
        (["1.000"] * 9 + ["12.5"], {"digits": 0}),
    ],
)
def test_a_column_that_does_not_decide_it_is_refused_by_name(cells, context):
    with pytest.raises(Refusal, match=r"“Total”.*--decimal-mark") as refusal:
        mark_of(cells, **context)
    assert refusal.value.code == "ambiguous_amounts"


@pytest.mark.parametrize(
    ("cell", "currency"),
    [
        ("৳2,450", "BDT"),
        ("2,450 ₸", "KZT"),
        ("GH₵2,450", "GHS"),
        ("\u200f2,450 د.إ\u200f", "AED"),
        ("Q2,450", "GTQ"),
        ("2,450 дин.", "RSD"),
    ],
)
def test_any_currency_may_be_written_with_its_symbol(cell, currency):
    amount = read_amount(cell, ".")
    assert (amount.value, amount.currencies[0]) == (2450, currency)
