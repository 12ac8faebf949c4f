import pytest
from django import forms
from django.core.exceptions import ValidationError

from tenants.web.forms import DecimalField, FloatField, MoneyField


@pytest.mark.parametrize(
    ("typed", "minor"), [("5", 500), ("5.25", 525), ("5,00", 500), (" 0,5 ", 50), ("500,00", 50000)]
)
def test_either_decimal_mark_is_read(typed, minor):
    assert MoneyField("EUR", label="Amount").clean(typed) == minor


@pytest.mark.parametrize("typed", ["1,000", "1.000,50", "1,2,3", "$5", "10%"])
def test_anything_doubtful_is_refused_with_an_example(typed):
    with pytest.raises(ValidationError, match=r"like 1250\.00"):
        MoneyField("EUR", label="Amount").clean(typed)


def test_a_currency_without_decimals_refuses_a_fraction():
    with pytest.raises(ValidationError, match="decimal place"):
        MoneyField("JPY", label="Amount").clean("5,50")


@pytest.mark.parametrize("field", [DecimalField, FloatField])
def test_other_numbers_take_a_decimal_comma_too(field):
    assert field().clean("42,5") == 42.5


@pytest.mark.parametrize("field", [DecimalField, FloatField, forms.IntegerField])
def test_no_number_is_asked_for_in_a_box_that_drops_commas(field):
    form = type("Form", (forms.Form,), {"number": field()})({"number": '1,000"'})
    assert str(form["number"]).startswith('<input type="text" inputmode="decimal" name="number"')
    assert 'value="1,000&quot;"' in str(form["number"])
    assert not form.is_valid()
