from collections import Counter
from dataclasses import astuple
from datetime import date, timedelta

import pytest

from orders.metrics.cohorts import cohorts, new_and_returning
from orders.metrics.groups import people_behind
from orders.metrics.periods import period_of
from orders.metrics.queries import repeat_rate
from orders.metrics.revenue import net_revenue, orders_behind
from tests.support.plain_shop import PlainShop

DAYS = [date(2025, 12, 31), date(2026, 2, 28), date(2026, 4, 11), date(2026, 9, 1)]
MONTHS = [date(2026, month, 1) for month in range(1, 6)]


def month_of(day):
    return day.replace(day=1)


def is_over(month, through):
    return month < month_of(through + timedelta(1))


def behind(period, group, **which):
    people, _ = people_behind(period, group, **which)
    return sorted(people.values_list("customer__external_id", flat=True))


@pytest.mark.parametrize("seed", range(6))
def test_every_figure_and_the_records_behind_it_agree_with_plain_python(db, seed):
    plain = PlainShop(seed)
    with plain.shop.scope():
        for as_of in DAYS:
            period = period_of(plain.store, as_of)
            assert period.through == min(as_of, max(sale.day for sale in plain.sales))
            bought = {p[0]: days for p in plain.people if (days := plain.purchase_days(p, as_of))}
            check_revenue(plain, period)
            check_customers(bought, period)
            check_repeat_rate(bought, period)


def check_revenue(plain, period):
    sales = [s for s in plain.sales if s.moved_money and s.day <= period.as_of]
    rows = net_revenue(period)
    assert sum(row.orders for row in rows) == len(sales)
    for row in rows:
        its = [s for s in sales if (month_of(s.day), s.currency) == (row.month, row.currency)]
        sold, net = sum(max(0, s.total) for s in its), sum(s.net for s in its)
        complete = is_over(row.month, period.through)
        assert astuple(row)[2:] == (len(its), sold, sold - net, net, complete)
        orders = orders_behind(period, period.days_of(row.month), row.currency)
        assert dict(orders.values_list("number", "net_minor")) == {s.number: s.net for s in its}


def check_customers(bought, period):
    first = {who: month_of(days[0]) for who, days in bought.items()}
    active = {m: [who for who in bought if m in map(month_of, bought[who])] for m in MONTHS}
    months = [m for m in MONTHS if first and min(first.values()) <= m <= period.through]
    rows, table = new_and_returning(period), cohorts(period)
    assert [row.month for row in rows] == [cohort.month for cohort in table] == months
    for row, cohort in zip(rows, table, strict=True):
        new = [who for who in first if first[who] == row.month]
        returning = [who for who in active[row.month] if who not in new]
        assert (row.new, row.returning, cohort.size) == (len(new), len(returning), len(new))
        assert behind(period, "new", month=row.month) == new
        assert behind(period, "returning", month=row.month) == returning
        assert [cell.month for cell in cohort.later] == [m for m in months if m > row.month]
        for cell in cohort.later:
            back = [who for who in new if who in active[cell.month]]
            if is_over(cell.month, period.through):
                assert (cell.customers, cell.rate) == (
                    len(back),
                    len(back) / len(new) if new else None,
                )
                assert behind(period, "returning", month=cell.month, cohort=row.month) == back
            else:
                assert (cell.customers, cell.rate) == (None, None)


def check_repeat_rate(bought, period):
    for window in (5, 30):
        observed = [who for who, days in bought.items() if (period.as_of - days[0]).days >= window]
        groups = {
            "observed": observed,
            "not_yet_observed": [who for who in bought if who not in observed],
            "repeated": [
                who
                for who in observed
                if any(0 < (day - bought[who][0]).days <= window for day in bought[who])
            ],
        }
        rate = repeat_rate(period.store, period.as_of, window)
        assert Counter({name: len(people) for name, people in groups.items()}) == Counter(
            observed=rate.denominator,
            not_yet_observed=rate.not_yet_observed,
            repeated=rate.numerator,
        )
        assert {name: behind(period, name, window_days=window) for name in groups} == groups
