from datetime import date, timedelta
from fractions import Fraction
from itertools import pairwise
from statistics import median

import pytest

from orders.metrics.cohort_revenue import cohort_revenue, orders_of_cohort
from orders.metrics.gaps import repeat_orders, second_orders, time_between_orders
from orders.metrics.order_value import average_order_value, orders_averaged
from orders.metrics.periods import period_of
from tests.support.plain_shop import PlainShop

# The day asked for and the months, then the period before, if the shop is old enough for one.
PERIODS = [
    (date(2025, 12, 31), 1, None),
    (date(2026, 2, 28), 1, (date(2026, 1, 1), date(2026, 1, 31))),
    (date(2026, 4, 11), 2, (date(2026, 1, 1), date(2026, 2, 11))),
    (date(2026, 4, 30), 2, (date(2026, 1, 1), date(2026, 2, 28))),
    (date(2026, 5, 6), 12, None),
]


def month_of(day):
    return day.replace(day=1)


def end_of(month):
    return month_of(month + timedelta(31)) - timedelta(1)


def nearest(total, count):
    return int(Fraction(total, count) + Fraction(1 if total > 0 else -1, 2))


@pytest.mark.parametrize("seed", [0, 5, 7])
def test_the_figures_of_value_and_their_records_agree_with_plain_python(db, seed):
    plain = PlainShop(seed)
    with plain.shop.scope():
        for as_of, months, before in PERIODS:
            period = period_of(plain.store, as_of, months)
            for figure, check in (
                (average_order_value, check_order_value),
                (time_between_orders, check_gaps),
            ):
                found = figure(period)
                assert (found.previous and found.previous.span) == before
                assert found.current.span.last_day == as_of
                for each in filter(None, (found.current, found.previous, *found.months.values())):
                    check(plain, period, each)
            check_cohorts(plain, period, before)


def check_order_value(plain, period, found):
    first, last = found.span
    paid = [s for s in plain.sales if s.moved_money and s.currency == "USD" and s.total >= 0]
    totals = {s.number: s.total for s in paid if first <= s.day <= last}
    average = nearest(sum(totals.values()), len(totals)) if totals else None
    assert (found.orders, found.average_minor) == (len(totals), average)
    assert dict(orders_averaged(period, found.span).values_list("number", "total_minor")) == totals


def check_gaps(plain, period, found):
    first, last = found.span
    gaps, seconds = [], []
    for person in plain.people:
        days = sorted(set(plain.purchase_days(person, last)))
        for position, (earlier, later) in enumerate(pairwise(days)):
            if later >= first:
                gaps.append((later - earlier).days)
                seconds += gaps[-1:] * (position == 0)
    enough = [days for days in gaps if 4 * sum(other <= days for other in gaps) >= 3 * len(gaps)]
    assert (found.repeat_orders, found.second_orders) == (len(gaps), len(seconds))
    assert found.median_days == (median(gaps) if gaps else None)
    assert found.second_order_median_days == (median(seconds) if seconds else None)
    assert found.three_quarters_days == min(enough, default=None)
    assert sum(band.repeat_orders for band in found.bands) == len(gaps)
    for band in found.bands:
        assert band.repeat_orders == sum(band.min_days <= n <= (band.max_days or n) for n in gaps)
    for records, expected in ((repeat_orders, gaps), (second_orders, seconds)):
        listed = records(period, found.span).values_list("days_since_previous", flat=True)
        assert sorted(listed) == sorted(expected)


def plain_cohorts(plain, first, last):
    """For each cohort, its size and its orders in the store's currency by each finished month."""
    months = [
        m for m in (date(2026, n, 1) for n in range(1, 6)) if first <= m and end_of(m) <= last
    ]
    began = {p: month_of(d[0]) for p in plain.people if (d := plain.purchase_days(p, last))}
    return {
        cohort: (
            len(people),
            [
                {
                    sale.number: sale.net
                    for person in people
                    for sale in plain.sales_of(person, end_of(month))
                    if sale.currency == "USD"
                }
                for month in months
                if month >= cohort
            ],
        )
        for cohort in months
        if (people := [person for person in began if began[person] == cohort])
    }


def plain_average(cohorts):
    totals = [(size, [0, *(sum(by.values()) for by in cells)]) for size, cells in cohorts.values()]
    curve = [0]
    while old_enough := [(size, sums) for size, sums in totals if len(sums) > len(curve)]:
        added = sum(sums[len(curve)] - sums[len(curve) - 1] for _, sums in old_enough)
        curve.append(curve[-1] + Fraction(added, sum(size for size, _ in old_enough)))
    return pytest.approx(list(map(float, curve[1:])), abs=0.5001)


def check_cohorts(plain, period, before):
    found, expected = cohort_revenue(period), plain_cohorts(plain, *period.span)
    assert {month for month, cohort in found.months.items() if cohort.cumulative} == set(expected)
    for month, (size, cells) in expected.items():
        assert found.months[month].size == size
        for cell, orders in zip(found.months[month].cumulative, cells, strict=True):
            total = sum(orders.values())
            assert (cell.revenue_minor, cell.per_customer_minor) == (total, nearest(total, size))
            listed = orders_of_cohort(period, month, cell.month)
            assert dict(listed.values_list("number", "net_minor")) == orders
    assert found.current.per_customer_minor == plain_average(expected)
    if before:
        assert found.previous.per_customer_minor == plain_average(plain_cohorts(plain, *before))
    else:
        assert found.previous is None
