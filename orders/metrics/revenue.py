"""Net revenue, by month and currency."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date

from django.db.models import QuerySet

from orders.metrics.daily import daily_totals, orders_in
from orders.metrics.periods import Period, Span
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


def net_revenue(period: Period) -> list[RevenueMonth]:
    """Every month, for each currency that the period saw. The store's own currency comes first."""
    days = daily_totals(period)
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


def orders_behind(period: Period, span: Span, currency: str) -> QuerySet[Order]:
    return orders_in(period, span).filter(currency=currency)
