"""Sorts customers by their value without reading them all.

Each store has an index for each order, so a page is the merged heads of the stores' indexes.
"""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

from django.core.exceptions import ValidationError
from django.db.models import Exists, Field, OuterRef, Q, QuerySet

from orders.forecast.models import CustomerForecast, Forecast
from orders.sales.models import Customer, PurchaseSummary
from tenants.accounts.models import Store
from tenants.base.refusals import invalid

Sort = Literal[
    "order_count",
    "-order_count",
    "total_spent_minor",
    "-total_spent_minor",
    "last_order_on",
    "-last_order_on",
    "risk",
    "-risk",
]
Place = tuple[Any, int]  # a value, and the id of the customer who has it

_MANY = 2000
_COLUMNS = {
    "order_count": "purchases",
    "total_spent_minor": "spent_minor",
    "last_order_on": "last_on",
}


@dataclass(frozen=True)
class Ranking:
    """Orders rows that each have a customer by one column. Ties go by the customer's id."""

    field: "Field[Any, Any]"
    is_descending: bool
    sources: Sequence[QuerySet[Any]]

    def first(self, count: int, after: Place | None = None) -> list[Place]:
        sign, column = "-" * self.is_descending, self.field.name
        heads = [
            rows.order_by(sign + column, f"{sign}customer_id").values_list(column, "customer_id")
            for rows in self._sources_after(after)
        ]
        merged = heapq.merge(*(head[:count] for head in heads), reverse=self.is_descending)
        return list(islice(merged, count))

    def page(self, cursor: str, size: int) -> tuple[list[int], str | None]:
        """The customers' ids, and the next page's cursor."""
        places = self.first(size + 1, self._place(cursor) if cursor else None)
        following = "{}_{}".format(*places[size - 1]) if len(places) > size else None
        return [pk for _, pk in places[:size]], following

    def _sources_after(self, place: Place | None) -> Iterator[QuerySet[Any]]:
        """Ties are read apart from the rest. With OR, each page would read all earlier ties."""
        beyond, column = "lt" if self.is_descending else "gt", self.field.name
        for rows in self.sources:
            if place:
                yield rows.filter(**{column: place[0], f"customer__{beyond}": place[1]})
                yield rows.filter(**{f"{column}__{beyond}": place[0]})
            else:
                yield rows

    def _place(self, cursor: str) -> Place:
        value, _, pk = cursor.partition("_")
        try:
            return self.field.clean(value, None), Customer._meta.pk.clean(int(pk), None)
        except (ValidationError, ValueError):
            raise invalid("cursor: use the address that the page before gave.") from None


def ranked(
    customers: QuerySet[Customer],
    sort: str,
    stores: Sequence[Store],
    forecasts: Sequence[Forecast],
    *,
    may_be_few: bool = False,
) -> Ranking:
    """It holds those of `customers` who have purchased, and of linked records only the lead."""
    name, is_descending = sort.removeprefix("-"), sort.startswith("-")
    is_wanted = Q(Exists(customers.filter(pk=OuterRef("customer_id"))))
    # A whole index would be read in search of a few customers, so those are listed first.
    if may_be_few and len(ids := customers.order_by().values_list("pk", flat=True)[:_MANY]) < _MANY:
        is_wanted = Q(customer__in=list(ids))
    if name == "risk":
        rows = CustomerForecast.objects.filter(is_wanted)
        usable = [each for each in forecasts if not each.problem]
        chance = CustomerForecast._meta.get_field("chance_to_buy")
        return Ranking(chance, not is_descending, [rows.filter(forecast=each) for each in usable])
    if name == "total_spent_minor" and len({store.currency for store in stores}) > 1:
        raise invalid("The stores sell in different currencies. Choose one to sort by total spend.")
    summaries = PurchaseSummary.objects.filter(is_wanted)
    field: Any = PurchaseSummary._meta.get_field(_COLUMNS[name])
    return Ranking(field, is_descending, [summaries.filter(store=store) for store in stores])
