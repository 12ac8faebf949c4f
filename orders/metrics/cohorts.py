"""New and returning customers, and cohorts. Both come from who purchased in which month."""

from collections import Counter
from dataclasses import dataclass
from datetime import date

from django.db import connection

from orders.metrics.periods import Period

CUSTOMERS_VERSION = "new_and_returning/1"
CUSTOMERS_DEFINITION = (
    "Customers who purchased in the month, each counted once: new if their first purchase on "
    "record was in that month, and returning if it was earlier. Guests are not counted. Where the "
    "imported history begins, old customers look new."
)
COHORTS_VERSION = "cohorts/1"
COHORTS_DEFINITION = (
    "Of the customers whose first purchase was in one month, the share who purchased in each later "
    "calendar month. A month that the data does not cover to its last day has no figure."
)

_MONTH = {
    "postgresql": "CAST(date_trunc('month', CAST(placed_on AS timestamp)) AS date)",
    "sqlite": "date(placed_on, 'start of month')",
}
# The ORM cannot aggregate over a window.
_ACTIVITY = """
    SELECT cohort, month, count(*)
    FROM (SELECT month, min(month) OVER (PARTITION BY person) AS cohort
          FROM (SELECT DISTINCT coalesce(lead_id, sale.customer_id) AS person, {month} AS month
                FROM orders_order sale
                LEFT JOIN orders_linkedrecord linked ON linked.customer_id = sale.customer_id
                WHERE sale.store_id = %s AND placed_on <= %s
                  AND is_purchase AND sale.customer_id IS NOT NULL) active) dated
    GROUP BY cohort, month
"""


@dataclass(frozen=True)
class CustomerMonth:
    month: date
    new: int
    returning: int
    complete: bool


@dataclass(frozen=True)
class CohortCell:
    month: date
    months_later: int
    customers: int | None  # None until the month has ended
    rate: float | None


@dataclass(frozen=True)
class Cohort:
    month: date
    size: int
    complete: bool
    later: list[CohortCell]


def new_and_returning(period: Period) -> list[CustomerMonth]:
    activity, months = _activity(period)
    return [
        CustomerMonth(
            month=month,
            new=activity[month, month],
            returning=sum(n for (first, then), n in activity.items() if first < then == month),
            complete=period.has_seen_all_of(month),
        )
        for month in months
    ]


def cohorts(period: Period) -> list[Cohort]:
    activity, months = _activity(period)
    rows = []
    for position, first in enumerate(months):
        size, cells = activity[first, first], []
        for later, month in enumerate(months[position + 1 :], 1):
            count = activity[first, month] if period.has_seen_all_of(month) else None
            rate = count / size if size and count is not None else None
            cells.append(CohortCell(month, later, count, rate))
        rows.append(Cohort(first, size, period.has_seen_all_of(first), cells))
    return rows


def _activity(period: Period) -> tuple[Counter[tuple[date, date]], list[date]]:
    """People by the month of their first purchase and a month in which they purchased."""

    def count() -> Counter[tuple[date, date]]:
        with connection.cursor() as cursor:
            sql = _ACTIVITY.format(month=_MONTH[connection.vendor])
            cursor.execute(sql, [period.store.pk, period.through])
            return Counter({(_day(first), _day(then)): n for first, then, n in cursor.fetchall()})

    activity = period.remembered(f"{COHORTS_VERSION}:{period.through}", count)
    return activity, period.months_since(min((first for first, _ in activity), default=None))


def _day(value: date | str) -> date:
    return date.fromisoformat(value) if isinstance(value, str) else value
