"""What the pages of figures share: their form, links, labels and the ticks of their charts."""

from datetime import date
from functools import partial
from typing import Any

from django import forms
from django.urls import reverse
from django.utils.http import urlencode

from orders.metrics.periods import MAX_MONTHS, Period, period_of
from orders.sales.as_of import check_as_of
from tenants.base.money import format_money, to_decimal
from tenants.web.charts import short
from tenants.web.forms import DayField, StoreField

_SHADES = 5


class PeriodForm(forms.Form):
    store = StoreField()
    as_of = DayField(label="As of", required=False)  # The row has no room for help.
    months = forms.IntegerField(min_value=1, max_value=MAX_MONTHS, required=False)

    def clean(self) -> None:
        check_as_of(self)

    def period(self) -> Period:
        asked = self.cleaned_data
        return period_of(asked["store"], asked["as_of"], asked["months"])


def link(period: Period, page: str, **which: object) -> str:
    """The address of a page about the period's store and day. A date in `which` is a month."""
    query = {n: f"{v:%Y-%m}" if isinstance(v, date) else str(v) for n, v in which.items() if v}
    query |= {"store": period.store.code, "as_of": str(period.as_of)}
    return f"{reverse(f'tenant:{page}')}?{urlencode(query)}"


def label(period: Period, month: date) -> str:
    return f"{month:%b %Y}{'' if period.has_seen_all_of(month) else '*'}"


def shade(value: float | None, highest: float) -> int:
    """How dark a cell of a heat map is."""
    return round(_SHADES * value / highest) if value and value > 0 else 0


def in_money(currency: str) -> dict[str, Any]:
    """The arguments with which a chart writes minor units as amounts."""
    return {
        "show": partial(format_money, currency=currency),
        "tick": lambda minor: short(to_decimal(minor, currency)),
    }
