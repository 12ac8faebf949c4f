"""New and returning customers, and cohorts. Both come from who purchased in which month."""

from collections import Counter
from dataclasses import dataclass
from datetime import date

from orders.metrics.by_person import as_date, query_sales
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

# Raise this whenever `Activity` changes, since the cache outlives an upgrade.
_ACTIVITY_VERSION = "activity/1"
_ACTIVITY = """
    SELECT cohort, month, sum(purchased), sum(net_minor)
    FROM (SELECT month, purchased, net_minor,
                 min(CASE WHEN purchased = 1 THEN month END) OVER (PARTITION BY person) AS cohort
          FROM (SELECT person, {month} AS month, sum(net_minor) AS net_minor,
                       max(CASE WHEN is_purchase THEN 1 ELSE 0 END) AS purchased
                FROM {sales} GROUP BY 1, 2) active) dated
    WHERE cohort IS NOT NULL
    GROUP BY cohort, month
"""


@dataclass(frozen=True)
class Activity:
    """Both are keyed by the month of people's first purchase, and the month that is counted."""

    purchasers: Counter[tuple[date, date]]
    net_minor: Counter[tuple[date, date]]

    @property
    def first_month(self) -> date | None:
        return min((first for first, _ in self.purchasers), default=None)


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
    activity, months = _purchasers(period)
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
    activity, months = _purchasers(period)
    rows = []
    for position, first in enumerate(months):
        size, cells = activity[first, first], []
        for later, month in enumerate(months[position + 1 :], 1):
            count = activity[first, month] if period.has_seen_all_of(month) else None
            rate = count / size if size and count is not None else None
            cells.append(CohortCell(month, later, count, rate))
        rows.append(Cohort(first, size, period.has_seen_all_of(first), cells))
    return rows


def activity_of(period: Period) -> Activity:
    def count() -> Activity:
        activity = Activity(Counter(), Counter())
        for first, then, purchasers, net in query_sales(period, _ACTIVITY):
            # A credit note from before the first purchase counts in that purchase's month.
            cell = as_date(first), as_date(max(first, then))
            activity.purchasers[cell] += purchasers
            activity.net_minor[cell] += int(net)
        return activity

    return period.remembered(f"{_ACTIVITY_VERSION}:{period.through}", count)


def _purchasers(period: Period) -> tuple[Counter[tuple[date, date]], list[date]]:
    activity = activity_of(period)
    return activity.purchasers, period.months_since(activity.first_month)
