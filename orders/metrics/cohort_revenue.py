"""What a new customer has brought in, month by month after their first purchase."""

from dataclasses import dataclass
from datetime import date
from itertools import accumulate

from django.db.models import QuerySet

from orders.metrics.cohorts import Activity, activity_of
from orders.metrics.daily import orders_in, previous_period
from orders.metrics.periods import Comparison, Period, Span
from orders.sales.models import LinkedRecord, Order, PurchaseSummary
from tenants.base.money import divide

COHORT_REVENUE_VERSION = "cohort_revenue/1"
COHORT_REVENUE_DEFINITION = (
    "The net revenue in the store's currency from the customers whose first purchase was in one "
    "month, up to the end of each later month, over their number. Those who never came back still "
    "count. The average adds up each month's revenue per customer, among the cohorts that have "
    "finished that month. Where the imported history begins, old customers look new."
)


@dataclass(frozen=True)
class RevenueCell:
    month: date
    months_later: int
    revenue_minor: int  # up to the end of this month
    per_customer_minor: int


@dataclass(frozen=True)
class CohortRevenue:
    size: int
    cumulative: list[RevenueCell]  # It begins with the cohort's own month, once that has ended.


@dataclass(frozen=True)
class AverageCohort:
    span: Span
    customers: int  # in the cohorts whose own month has ended
    per_customer_minor: list[int]  # by months since the first purchase, from 0


def cohort_revenue(period: Period) -> Comparison[AverageCohort, CohortRevenue]:
    activity, previous = activity_of(period), previous_period(period)
    return Comparison(
        current=_average(period, activity),
        previous=_average(previous, activity) if previous else None,
        months=cohorts_in(period, activity),
    )


def cohorts_in(period: Period, activity: Activity) -> dict[date, CohortRevenue]:
    """`activity` may be that of a later period, since only finished months are read."""
    months = period.months_since(activity.first_month)
    finished = list(filter(period.has_seen_all_of, months))
    table = {}
    for position, first in enumerate(months):
        size = activity.purchasers[first, first]
        seen = finished[position:] if size else []
        totals = accumulate(activity.net_minor[first, month] for month in seen)
        cells = [
            RevenueCell(month, later, total, divide(total, size))
            for later, (month, total) in enumerate(zip(seen, totals, strict=True))
        ]
        table[first] = CohortRevenue(size, cells)
    return table


def orders_of_cohort(period: Period, cohort: date, month: date) -> QuerySet[Order]:
    """The orders behind one cell: all that the cohort's customers placed up to that month's end."""
    new = PurchaseSummary.objects.filter(store=period.store, first_on__range=period.days_of(cohort))
    leads = new.values("pk")
    records = leads.union(LinkedRecord.objects.filter(lead__in=leads).values("pk"))
    orders = orders_in(period, Span(date.min, period.days_of(month).last_day))
    return orders.filter(customer__in=records, currency=period.store.currency)


def _average(period: Period, activity: Activity) -> AverageCohort:
    """Averaging the running totals instead would make the curve jump as young cohorts drop out."""
    cohorts = {m: each for m, each in cohorts_in(period, activity).items() if each.cumulative}
    steps = []
    for later in range(max((len(each.cumulative) for each in cohorts.values()), default=0)):
        old_enough = {m: each for m, each in cohorts.items() if later < len(each.cumulative)}
        net = sum(activity.net_minor[m, c.cumulative[later].month] for m, c in old_enough.items())
        steps.append(net / sum(each.size for each in old_enough.values()))
    customers = sum(each.size for each in cohorts.values())
    return AverageCohort(period.span, customers, [divide(total, 1) for total in accumulate(steps)])
