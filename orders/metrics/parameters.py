"""What a request for a figure may ask. The pages and the API read the same parameters."""

import re
from datetime import date
from typing import Annotated, Literal

from django.db.models import QuerySet
from pydantic import BeforeValidator, Field, StringConstraints, WithJsonSchema

from orders.metrics.cohort_revenue import orders_of_cohort
from orders.metrics.gaps import repeat_orders, second_orders
from orders.metrics.groups import Group, people_behind
from orders.metrics.order_value import orders_averaged
from orders.metrics.periods import DEFAULT_MONTHS, Period, Span, period_of
from orders.metrics.queries import DEFAULT_WINDOW_DAYS
from orders.metrics.revenue import orders_behind
from orders.sales.models import Order, PurchaseSummary
from tenants.accounts.queries import store_by_code
from tenants.base.refusals import invalid
from tenants.base.schemas import Day, Name, StrictSchema

_MONTH = r"^(19|20|21)[0-9]{2}-(0[1-9]|1[0-2])$"
_MOST_DAYS = 200_000
_ONLY_FOR = {
    "currency": "net_revenue",
    "cohort": "cohort_revenue",
    "min_days": "time_between_orders",
    "max_days": "time_between_orders",
}


def _first_day(value: object) -> date:
    if not (isinstance(value, str) and re.fullmatch(_MONTH, value)):
        raise ValueError("write a month like 2026-07")
    return date.fromisoformat(f"{value}-01")


Month = Annotated[
    date, BeforeValidator(_first_day), WithJsonSchema({"type": "string", "pattern": _MONTH})
]
Days = Annotated[int, Field(ge=1, le=_MOST_DAYS)]
OrderFigure = Literal[
    "net_revenue", "average_order_value", "time_between_orders", "second_orders", "cohort_revenue"
]


class FigureQuery(StrictSchema):
    store: Name
    as_of: Day | None = None

    def period(self) -> Period:
        return period_of(store_by_code(self.store), self.as_of)


class RepeatRateQuery(FigureQuery):
    window_days: int = DEFAULT_WINDOW_DAYS


class MonthsQuery(FigureQuery):
    months: int = DEFAULT_MONTHS

    def period(self) -> Period:
        return period_of(store_by_code(self.store), self.as_of, self.months)


class OrdersQuery(FigureQuery):
    """It takes one `month`, or the `months` of a whole period."""

    figure: OrderFigure = "net_revenue"
    month: Month | None = None
    months: int | None = None
    currency: Annotated[str, StringConstraints(pattern="^[A-Z]{3}$")] | None = None
    cohort: Month | None = None
    min_days: Days | None = None
    max_days: Days | None = None

    def period(self) -> Period:
        months = DEFAULT_MONTHS if self.months is None else self.months
        return period_of(store_by_code(self.store), self.as_of, months)

    def span(self, period: Period) -> Span:
        if (self.month is None) == (self.months is None):
            raise invalid("month: give either one month, such as 2026-07, or a number of `months`.")
        return period.days_of(self.month) if self.month else period.span

    def orders(self, period: Period) -> QuerySet[Order]:
        for name, figure in _ONLY_FOR.items():
            if getattr(self, name) is not None and self.figure != figure:
                raise invalid(f"{name}: give it only with the figure `{figure}`.")
        span = self.span(period)
        match self.figure:
            case "net_revenue":
                return orders_behind(period, span, self.currency or period.store.currency)
            case "average_order_value":
                return orders_averaged(period, span)
            case "time_between_orders":
                band = self.min_days or 1, self.max_days or _MOST_DAYS
                return repeat_orders(period, span).filter(days_since_previous__range=band)
            case "second_orders":
                return second_orders(period, span)
        if not (self.cohort and self.month and self.cohort <= self.month):
            raise invalid("cohort: give one, and a `month` that is not before it.")
        return orders_of_cohort(period, self.cohort, self.month)


class PeopleQuery(RepeatRateQuery):
    group: Group
    month: Month | None = None
    cohort: Month | None = None

    def people(self, period: Period) -> tuple[QuerySet[PurchaseSummary], str]:
        return people_behind(
            period, self.group, month=self.month, cohort=self.cohort, window_days=self.window_days
        )
