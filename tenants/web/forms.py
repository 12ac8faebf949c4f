import re
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Any

from django import forms
from django.http import HttpRequest

from tenants.accounts.models import Store
from tenants.base.money import DIGITS, to_decimal, to_minor
from tenants.base.refusals import Refusal
from tenants.base.time_zones import zone_names

_CODE_PAGES = {
    "utf-8": "Unicode (UTF-8)",
    "cp1252": "Western European (Windows)",
    "mac-roman": "Western European (Mac)",
    "cp850": "Western European (DOS)",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp1257": "Baltic",
    "cp874": "Thai",
    "cp932": "Japanese",
    "gbk": "Simplified Chinese",
    "cp950": "Traditional Chinese",
    "cp949": "Korean",
}
# Three digits after a comma could be thousands, so they are not read at all.
_DECIMAL_COMMA = re.compile(r"\d+,\d{1,2}")


@contextmanager
def refusals_as_errors() -> Iterator[None]:
    """Shows a refusal in the form that is being cleaned. It stays the error's cause."""
    try:
        yield
    except Refusal as refusal:
        raise forms.ValidationError(refusal.detail) from refusal


class _EitherDecimalMark(forms.Field):
    def to_python(self, value: Any) -> Any:
        if isinstance(value, str) and _DECIMAL_COMMA.fullmatch(value.strip()):
            value = value.replace(",", ".")
        return super().to_python(value)


class DecimalField(_EitherDecimalMark, forms.DecimalField):
    pass


class FloatField(_EitherDecimalMark, forms.FloatField):
    pass


class MoneyField(DecimalField):
    """Typed as a decimal amount, and cleaned to minor units."""

    def __init__(
        self, currency: str, *, label: str, initial: int | None = None, **kwargs: Any
    ) -> None:
        self.currency = currency
        shown = None if initial is None else to_decimal(initial, currency)
        example = to_decimal(1250 * 10 ** DIGITS[currency], currency)
        super().__init__(
            label=f"{label} ({currency})",
            error_messages={"invalid": f"Write only the number, like {example}."},
            initial=shown,
            min_value=Decimal(0),
            decimal_places=DIGITS[currency],
            **kwargs,
        )

    def clean(self, value: Any) -> Any:
        amount = super().clean(value)
        with refusals_as_errors():
            return None if amount is None else to_minor(amount, self.currency)


class DayField(forms.DateField):
    widget = forms.DateInput(attrs={"type": "date"}, format="%Y-%m-%d")

    def validate(self, value: Any) -> None:
        super().validate(value)
        if value and not 1900 <= value.year <= 2200:
            raise forms.ValidationError("Enter a date between 1900 and 2200.")


class StoreField(forms.ModelChoiceField[Store]):
    """Only the stores in scope. It starts on the oldest unless it may be left blank."""

    def __init__(self, *, empty_label: str | None = None, **kwargs: Any) -> None:
        super().__init__(
            Store.objects.order_by("pk"), to_field_name="code", empty_label=empty_label, **kwargs
        )


def with_defaults(request: HttpRequest, **defaults: object) -> dict[str, object]:
    """The query of a page about one store, with the oldest store and `defaults` for its blanks."""
    store = Store.objects.order_by("pk").values_list("code", flat=True).first()
    given = {name: value for name, value in request.GET.items() if value}
    return {"store": store, **defaults, **given}


def currency_field() -> forms.ChoiceField:
    return forms.ChoiceField(choices=[(code, code) for code in sorted(DIGITS)], initial="USD")


def timezone_field() -> forms.ChoiceField:
    return forms.ChoiceField(
        label="Time zone",
        choices=lambda: [(name, name) for name in zone_names()],
        initial="UTC",
        help_text="Decides which day an order falls on.",
    )


def encoding_field() -> forms.ChoiceField:
    choices = [("", "Work it out from the file"), *_CODE_PAGES.items()]
    return forms.ChoiceField(label="Alphabet", required=False, choices=choices)
