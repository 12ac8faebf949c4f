"""A store's totals for each day, from which its revenue and the length of its history are read."""

from datetime import date
from typing import NamedTuple

from django.db.models import Count, Max, Min, Q, QuerySet, Sum

from orders.metrics.periods import Period, Span
from orders.sales.amounts import GIVEN_BACK, MOVED_MONEY, NET, SOLD
from orders.sales.models import Order

# Raise this whenever `DayTotals` changes, since the cache outlives an upgrade.
_VERSION = "daily_totals/1"


class DayTotals(NamedTuple):
    day: date
    currency: str
    orders: int
    credit_notes: int  # They are among the orders.
    sales_minor: int
    refunds_minor: int
    lowest_id: int
    highest_id: int


def daily_totals(period: Period) -> list[DayTotals]:
    """Covers every day up to the period's end, including those before its start."""
    everything = period.remembered(_VERSION, lambda: _read_totals(period))
    return [each for each in everything if each.day <= period.through]


def history_begins(period: Period) -> date | None:
    return min((each.day for each in daily_totals(period)), default=None)


def previous_period(period: Period) -> Period | None:
    """It is None if the orders begin after its first month, since it would not be comparable."""
    previous, begins = period.earlier(), history_begins(period)
    return previous if begins and begins.replace(day=1) <= previous.span.first_day else None


def orders_in(period: Period, span: Span) -> QuerySet[Order]:
    """The orders that moved money on these days, each with its `net_minor`."""
    days = [each for each in daily_totals(period) if span.holds(each.day)]
    orders = _counted(period).annotate(net_minor=NET)
    if not days:
        return orders.none()
    # Orders have no index by day, which would slow every import. Their ids bound the search.
    ids = min(each.lowest_id for each in days), max(each.highest_id for each in days)
    return orders.filter(pk__range=ids, placed_on__range=span)


def _read_totals(period: Period) -> list[DayTotals]:
    days = _counted(period).values_list("placed_on", "currency")
    totals = days.annotate(
        orders=Count("*"),
        credit_notes=Count("pk", filter=Q(is_credit_note=True)),
        sold=Sum(SOLD),
        back=Sum(GIVEN_BACK),
        low=Min("pk"),
        high=Max("pk"),
    )
    return [DayTotals(*row) for row in totals]


def _counted(period: Period) -> QuerySet[Order]:
    return Order.objects.filter(MOVED_MONEY, store=period.store)
