"""Time between orders. A gap is the number of days between two of a person's purchase days."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from itertools import accumulate
from math import ceil
from typing import Any, NamedTuple

from django.db.models import Case, F, OuterRef, Q, QuerySet, Subquery, When
from django.db.models.functions import Coalesce

from orders.metrics.by_person import as_date, query_sales
from orders.metrics.daily import history_begins, orders_in, previous_period
from orders.metrics.periods import Comparison, Period, Span
from orders.sales.models import Order
from tenants.database.functions import DaysBetween

GAPS_VERSION = "time_between_orders/1"
GAPS_DEFINITION = (
    "For each repeat purchase in the period, the days since that customer's purchase before it. "
    "The figure is their median. Several purchases on one day count as one, and guests are not "
    "counted. It covers only those who came back, and no wait can be longer than the imported "
    "history, so the first months look short."
)
_BANDS = ((1, 7), (8, 14), (15, 30), (31, 60), (61, 90), (91, 180), (181, 365), (366, None))

_GAPS = """
    SELECT {month}, {days_since_previous}, position = 2, count(*)
    FROM (SELECT placed_on, lag(placed_on) OVER own AS previous_on,
                 row_number() OVER own AS position
          FROM (SELECT DISTINCT person, placed_on FROM {sales} WHERE is_purchase) days
          WINDOW own AS (PARTITION BY person ORDER BY placed_on)) purchases
    WHERE position > 1
      AND (placed_on >= %(start)s OR placed_on BETWEEN %(previous_start)s AND %(previous_end)s)
    GROUP BY 1, 2, 3
"""


@dataclass(frozen=True)
class Band:
    min_days: int
    max_days: int | None
    repeat_orders: int


@dataclass(frozen=True)
class Gaps:
    span: Span
    repeat_orders: int
    median_days: float | None
    three_quarters_days: int | None  # Three in four repeat orders came within this many days.
    second_orders: int
    second_order_median_days: float | None
    bands: list[Band]


class _Counted(NamedTuple):
    days: int
    is_second: bool
    orders: int


def time_between_orders(period: Period) -> Comparison[Gaps, Gaps]:
    name = f"{GAPS_VERSION}:{period.through}:{period.length}"
    return period.remembered(name, lambda: _work_out(period))


def repeat_orders(period: Period, span: Span) -> QuerySet[Any]:
    """The order that ended each gap, with its `days_since_previous`."""
    day = OuterRef("placed_on")
    earlier = Order.objects.filter(
        Q(placed_on__lt=day) | Q(placed_on=day, pk__lt=OuterRef("pk")), is_purchase=True
    )
    own, linked = (
        Subquery(
            earlier.filter(**{whose: OuterRef(whose)})
            .order_by("-placed_on")
            .values("placed_on")[:1]
        )
        for whose in ("customer", "customer__linked__lead")
    )
    previous_on = Case(When(customer__linked__isnull=False, then=linked), default=own)
    return (
        orders_in(period, span)
        .annotate(days_since_previous=DaysBetween("placed_on", previous_on))
        .filter(is_purchase=True, days_since_previous__gt=0)
    )


def second_orders(period: Period, span: Span) -> QuerySet[Order]:
    whose = "customer__linked__lead__summary__second_on", "customer__summary__second_on"
    orders = repeat_orders(period, span).alias(second_on=Coalesce(*whose))
    return orders.filter(second_on=F("placed_on"))


def _work_out(period: Period) -> Comparison[Gaps, Gaps]:
    before = period.earlier().span
    by_month: defaultdict[date, list[_Counted]] = defaultdict(list)
    for month, *counted in query_sales(
        period,
        _GAPS,
        start=period.span.first_day,
        previous_start=before.first_day,
        previous_end=before.last_day,
    ):
        by_month[as_date(month)].append(_Counted(*counted))

    def over(span: Span) -> Gaps:
        months = filter(span.holds, by_month)
        return _summarise(span, (each for month in months for each in by_month[month]))

    return Comparison(
        current=over(period.span),
        previous=over(before) if previous_period(period) else None,
        months={m: over(period.days_of(m)) for m in period.months_since(history_begins(period))},
    )


def _summarise(span: Span, counted: Iterable[_Counted]) -> Gaps:
    every: Counter[int] = Counter()
    seconds: Counter[int] = Counter()
    for days, is_second, orders in counted:
        every[days] += orders
        if is_second:
            seconds[days] += orders
    return Gaps(
        span=span,
        repeat_orders=every.total(),
        median_days=_median(every),
        three_quarters_days=_ranked(every, ceil(every.total() * 3 / 4)) if every else None,
        second_orders=seconds.total(),
        second_order_median_days=_median(seconds),
        bands=[
            Band(low, high, sum(n for days, n in every.items() if low <= days <= (high or days)))
            for low, high in _BANDS
        ],
    )


def _median(gaps: Counter[int]) -> float | None:
    if not (count := gaps.total()):
        return None
    return (_ranked(gaps, (count + 1) // 2) + _ranked(gaps, count // 2 + 1)) / 2


def _ranked(gaps: Counter[int], rank: int) -> int:
    """The gap in that place, where the shortest is first."""
    lengths = sorted(gaps)
    return lengths[bisect_left(list(accumulate(gaps[days] for days in lengths)), rank)]
