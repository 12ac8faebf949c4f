"""What a request for a figure may ask. The pages and the API read the same parameters."""

import re
from datetime import date
from typing import Annotated

from django.db.models import QuerySet
from pydantic import BeforeValidator, StringConstraints, WithJsonSchema

from orders.metrics.groups import Group, people_behind
from orders.metrics.periods import DEFAULT_MONTHS, Period, period_of
from orders.metrics.queries import DEFAULT_WINDOW_DAYS
from orders.metrics.revenue import orders_behind
from orders.sales.models import Order, PurchaseSummary
from tenants.accounts.queries import store_by_code
from tenants.base.schemas import Day, Name, StrictSchema

_MONTH = r"^(19|20|21)[0-9]{2}-(0[1-9]|1[0-2])$"


def _first_day(value: object) -> date:
    if not (isinstance(value, str) and re.fullmatch(_MONTH, value)):
        raise ValueError("write a month like 2026-07")
    return date.fromisoformat(f"{value}-01")


Month = Annotated[
    date, BeforeValidator(_first_day), WithJsonSchema({"type": "string", "pattern": _MONTH})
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
    month: Month
    currency: Annotated[str, StringConstraints(pattern="^[A-Z]{3}$")] | None = None

    def orders(self, period: Period) -> QuerySet[Order]:
        return orders_behind(period, self.month, self.currency or period.store.currency)


class PeopleQuery(RepeatRateQuery):
    group: Group
    month: Month | None = None
    cohort: Month | None = None

    def people(self, period: Period) -> tuple[QuerySet[PurchaseSummary], str]:
        return people_behind(
            period, self.group, month=self.month, cohort=self.cohort, window_days=self.window_days
        )
