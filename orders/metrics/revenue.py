"""Net revenue, by month and currency."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from django.db.models import Count, Max, Min, QuerySet, Sum

from orders.metrics.periods import Period
from orders.sales.amounts import GIVEN_BACK, MOVED_MONEY, NET, SOLD
from orders.sales.models import Order

REVENUE_VERSION = "net_revenue/1"
REVENUE_DEFINITION = (
    "The totals of paid orders, guests' included, less refunds and credit notes. A total includes "
    "its tax and shipping, and a refund counts in the month of its order. Pending, failed and "
    "cancelled orders count for nothing. Currencies are never added."
)


@dataclass(frozen=True)
class RevenueMonth:
    month: date
    currency: str
    orders: int
    sales_minor: int
    refunds_minor: int
    net_minor: int
    complete: bool


class _Day(NamedTuple):
    day: date
    currency: str
    orders: int
    sales_minor: int
    refunds_minor: int
    lowest_id: int
    highest_id: int


def net_revenue(period: Period) -> list[RevenueMonth]:
    """Every month, for each currency that the period saw. The store's own currency comes first."""
    days = [day for day in _days(period) if day.day <= period.through]
    months = period.months_since(min((day.day for day in days), default=None))
    grouped = defaultdict(list)
    for day in days:
        grouped[day.day.replace(day=1), day.currency].append(day)
    currencies = {currency for month, currency in grouped if month in months}
    rows = []
    for currency in sorted(currencies, key=lambda code: (code != period.store.currency, code)):
        for month in months:
            its = grouped[month, currency]
            sales, refunds = sum(d.sales_minor for d in its), sum(d.refunds_minor for d in its)
            rows.append(
                RevenueMonth(
                    month=month,
                    currency=currency,
                    orders=sum(day.orders for day in its),
                    sales_minor=sales,
                    refunds_minor=refunds,
                    net_minor=sales - refunds,
                    complete=period.has_seen_all_of(month),
                )
            )
    return rows


def orders_behind(period: Period, month: date, currency: str) -> QuerySet[Order]:
    """The orders of one month's revenue, each with its `net_minor`."""
    first, last = period.days_of(month)
    days = [day for day in _days(period) if first <= day.day <= last and day.currency == currency]
    orders = _counted(period).annotate(net_minor=NET)
    if not days:
        return orders.none()
    # Orders have no index by day, which would slow every import. Their ids bound the search.
    ids = min(day.lowest_id for day in days), max(day.highest_id for day in days)
    return orders.filter(pk__range=ids, placed_on__range=(first, last), currency=currency)


def _counted(period: Period) -> QuerySet[Order]:
    return Order.objects.filter(MOVED_MONEY, store=period.store)


def _days(period: Period) -> list[_Day]:
    days = _counted(period).values_list("placed_on", "currency")
    totals = days.annotate(
        orders=Count("*"), sold=Sum(SOLD), back=Sum(GIVEN_BACK), low=Min("pk"), high=Max("pk")
    )
    return period.remembered(REVENUE_VERSION, lambda: [_Day(*row) for row in totals])
