"""Average order value."""

from dataclasses import dataclass

from django.db.models import QuerySet

from orders.metrics.daily import daily_totals, history_begins, orders_in, previous_period
from orders.metrics.periods import Comparison, Period, Span
from orders.sales.models import Order
from tenants.base.money import divide

ORDER_VALUE_VERSION = "average_order_value/1"
ORDER_VALUE_DEFINITION = (
    "The totals of paid orders in the store's currency, guests' included, over their number. A "
    "total includes its tax and shipping. Refunds and credit notes are not taken off, since the "
    "latest orders have had no time for theirs."
)


@dataclass(frozen=True)
class OrderValue:
    span: Span
    orders: int
    sales_minor: int
    average_minor: int | None


def average_order_value(period: Period) -> Comparison[OrderValue, OrderValue]:
    days = [each for each in daily_totals(period) if each.currency == period.store.currency]

    def over(span: Span) -> OrderValue:
        its = [each for each in days if span.holds(each.day)]
        orders = sum(each.orders - each.credit_notes for each in its)
        sales = sum(each.sales_minor for each in its)
        return OrderValue(span, orders, sales, divide(sales, orders) if orders else None)

    previous = previous_period(period)
    return Comparison(
        current=over(period.span),
        previous=over(previous.span) if previous else None,
        months={m: over(period.days_of(m)) for m in period.months_since(history_begins(period))},
    )


def orders_averaged(period: Period, span: Span) -> QuerySet[Order]:
    return orders_in(period, span).filter(currency=period.store.currency, is_credit_note=False)
