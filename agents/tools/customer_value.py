"""The figures that cover twelve months at a time, or the one month that is asked for."""

from collections.abc import Mapping
from datetime import date
from typing import TypeVar

from django.template.defaultfilters import pluralize

from agents.tools.base import Result
from agents.tools.wording import change, month_name, series
from orders.ads import acquisition
from orders.metrics import cohort_revenue as by_cohort
from orders.metrics import gaps, order_value
from orders.metrics.periods import Period, Span
from tenants.base.money import format_money
from tenants.base.refusals import Refusal

M = TypeVar("M")

_LATER_MONTHS = (1, 3, 6, 11)


def time_between_orders(period: Period, month: date | None) -> Result:
    found = gaps.time_between_orders(period)
    now = _of(found.months, month) if month else found.current
    definition = {"definition": gaps.GAPS_DEFINITION}
    if now.median_days is None:
        return {"summary": f"Nobody purchased again {_days(now.span)}.", **definition}
    result = {
        "summary": f"The median time between orders is {now.median_days:g} days, over "
        f"{now.repeat_orders:,} repeat orders {_days(now.span)}.",
        "three_quarters_came_within": f"{now.three_quarters_days} days",
    }
    if now.second_order_median_days is not None:
        result["median_from_first_to_second_order"] = f"{now.second_order_median_days:g} days"
    if not month and found.previous and found.previous.median_days is not None:
        result["median_a_year_earlier"] = f"{found.previous.median_days:g} days"
    bands = (
        (f"{b.min_days} to {b.max_days}" if b.max_days else f"{b.min_days}+", b.repeat_orders)
        for b in now.bands
    )
    return {**result, **definition, **series("Repeat orders, by days waited", "count", bands)}


def average_order_value(period: Period, month: date | None) -> Result:
    found, currency = order_value.average_order_value(period), period.store.currency
    now = _of(found.months, month) if month else found.current
    definition = {"definition": order_value.ORDER_VALUE_DEFINITION}
    if now.average_minor is None:
        return {"summary": f"There were no paid orders {_days(now.span)}.", **definition}
    summary = (
        f"The average order value is {format_money(now.average_minor, currency)}, over "
        f"{now.orders:,} orders {_days(now.span)}."
    )
    if not month and found.previous and (before := found.previous.average_minor):
        summary += (
            f" That is {change(now.average_minor, before)} from "
            f"{format_money(before, currency)} a year earlier."
        )
    drawn = ((month_name(m), v.average_minor) for m, v in found.months.items() if v.orders)
    return {
        "summary": summary,
        **definition,
        **series("Average order value", "money", drawn, currency),
    }


def cohort_revenue(period: Period, month: date | None) -> Result:
    found, currency = by_cohort.cohort_revenue(period), period.store.currency
    if month:
        cohort = _of(found.months, month)
        who = f"the {cohort.size:,} new customers of {month_name(month)}"
        totals = [cell.per_customer_minor for cell in cohort.cumulative]
    else:
        who = f"the {found.current.customers:,} new customers {_days(found.current.span)}"
        totals = found.current.per_customer_minor
    if not totals:
        raise Refusal("no_data", "No new customer of those days has had a whole month yet.")

    def money(later: int) -> str:
        return format_money(totals[later], currency)

    last = len(totals) - 1
    return {
        "summary": f"Of {who}, each brings in {money(0)} on average in their first month"
        + (f", and {money(last)} in all by {_after(last)}." if last else "."),
        "in_all_by": [f"{_after(n)}: {money(n)}" for n in _LATER_MONTHS if n < last],
        "definition": by_cohort.COHORT_REVENUE_DEFINITION,
        **series(
            "Revenue for each new customer",
            "money",
            ((f"Month {later}", total) for later, total in enumerate(totals)),
            currency,
        ),
    }


def acquisition_cost(period: Period, month: date | None) -> Result:
    found, currency = acquisition.acquisition_cost(period), period.store.currency
    now = _of(found.months, month) if month else found.current
    definition = {"definition": acquisition.ACQUISITION_DEFINITION}
    if now.cost_minor is None or now.spend_minor is None:
        summary = "The cost is unknown: no month with new customers is covered by ad reports."
        return {"summary": summary, **definition}
    known = {
        first: (cohort.cost_minor, cohort.payback)
        for first, cohort in found.months.items()
        if cohort.cost_minor is not None and month in (None, first)
    }
    return {
        "summary": f"A new customer cost {format_money(now.cost_minor, currency)}: "
        f"{format_money(now.spend_minor, currency)} of ads for {now.new_customers:,} customers.",
        "months": [
            f"{month_name(first)}: {format_money(cost, currency)}, "
            + (f"earned back by {month_name(payback.month)}" if payback else "not yet earned back")
            for first, (cost, payback) in known.items()
        ],
        **definition,
        **series(
            "Cost of a new customer",
            "money",
            ((month_name(first), cost) for first, (cost, _) in known.items()),
            currency,
        ),
    }


def _of(months: Mapping[date, M], month: date) -> M:
    if month not in months:
        raise Refusal("no_data", "The store's orders do not cover that month.")
    return months[month]


def _after(months: int) -> str:
    return f"{months} month{pluralize(months)} later"


def _days(span: Span) -> str:
    return f"from {span.first_day} to {span.last_day}"
