"""The figures that go by calendar month. Each summary is about one month, beside earlier ones."""

from collections.abc import Mapping
from datetime import date
from typing import Protocol, TypeVar

from agents.tools.base import Result
from agents.tools.wording import change, month_name, percent, series, share_of
from orders.metrics import cohorts as counted
from orders.metrics import revenue
from orders.metrics.periods import Period, months_after
from tenants.base.money import format_money
from tenants.base.refusals import Refusal

_MONTHS_SHOWN, _LATER_MONTHS_SHOWN = 12, 3


class _Row(Protocol):
    @property
    def complete(self) -> bool: ...


R = TypeVar("R", bound=_Row)


def net_revenue(period: Period, month: date | None) -> Result:
    everything = revenue.net_revenue(period)
    currency = everything[0].currency if everything else period.store.currency
    rows = {row.month: row for row in everything if row.currency == currency}
    focus, shown = _focus(rows, month)
    whole = [each for each in shown if each.complete]

    def money(minor: int) -> str:
        return format_money(minor, currency)

    def against(row: revenue.RevenueMonth, earlier: revenue.RevenueMonth) -> str:
        return (
            f" That is {change(row.net_minor, earlier.net_minor)}, by "
            f"{money(abs(row.net_minor - earlier.net_minor))}, on {month_name(earlier.month)}."
        )

    def line(row: revenue.RevenueMonth) -> str:
        before = _before(rows, row.month, 1)
        moved = f", {change(row.net_minor, before.net_minor)}" if before else ""
        return f"{_name(period, row.month)}: {money(row.net_minor)}{moved}"

    earlier = filter(None, (_before(rows, focus.month, back) for back in (1, 12)))
    result: Result = {
        "summary": f"Net revenue in {_name(period, focus.month)} was {money(focus.net_minor)}."
        + "".join(against(focus, each) for each in earlier),
        "that_month": {
            "orders": focus.orders,
            "sales": money(focus.sales_minor),
            "refunds": money(focus.refunds_minor),
            "share_refunded": percent(share_of(focus.refunds_minor, focus.sales_minor)),
        },
        "months": list(map(line, shown)),
    }
    if whole[1:]:
        best, total = max(whole, key=lambda row: row.net_minor), sum(r.net_minor for r in whole)
        result["best_month"] = f"{month_name(best.month)}: {money(best.net_minor)}"
        result["total"] = f"{money(total)} in these {len(whole)} whole months"
    if others := [r for r in everything if r.month == focus.month and r.currency != currency]:
        result["also_that_month"] = [format_money(r.net_minor, r.currency) for r in others]
    drawn = ((_name(period, row.month), row.net_minor) for row in shown)
    return {
        **result,
        "definition": revenue.REVENUE_DEFINITION,
        **series("Net revenue", "money", drawn, currency),
    }


def new_and_returning(period: Period, month: date | None) -> Result:
    rows = {row.month: row for row in counted.new_and_returning(period)}
    focus, shown = _focus(rows, month)
    everyone = focus.new + focus.returning
    summary = (
        f"In {_name(period, focus.month)} there were {focus.new:,} new customers and "
        f"{focus.returning:,} returning customers. Of these {everyone:,}, the share returning was "
        f"{percent(share_of(focus.returning, everyone))}."
    )
    if before := _before(rows, focus.month, 1):
        summary += (
            f" Against {month_name(before.month)}, new customers were "
            f"{change(focus.new, before.new)} and returning ones "
            f"{change(focus.returning, before.returning)}."
        )
    named = [(_name(period, row.month), row) for row in shown]
    return {
        "summary": summary,
        "months": [f"{name}: {row.new:,} new, {row.returning:,} returning" for name, row in named],
        "definition": counted.CUSTOMERS_DEFINITION,
        **series("Returning customers", "count", ((name, row.returning) for name, row in named)),
    }


def cohorts(period: Period, month: date | None) -> Result:
    """Given a month, it follows that cohort. Otherwise it compares the cohorts' first months."""
    rows = {row.month: row for row in counted.cohorts(period)}
    focus, shown = _focus(rows, month)
    if month:
        return _one_cohort(focus)

    def line(row: counted.Cohort) -> str:
        rates = [percent(cell.rate) for cell in _known(row)[:_LATER_MONTHS_SHOWN]]
        return (
            f"{_name(period, row.month)}: {row.size:,} customers; {', '.join(rates) or 'no rate'}"
        )

    next_month = {row.month: _known(row)[0].rate or 0 for row in shown if _known(row)}
    summary = "No cohort has been followed for a whole month yet."
    if next_month:
        best, worst = (pick(next_month, key=next_month.__getitem__) for pick in (max, min))
        summary = (
            f"By the share who purchased again in the next month, the best cohort is "
            f"{month_name(best)} ({percent(next_month[best])}) and the worst is "
            f"{month_name(worst)} ({percent(next_month[worst])})."
        )
    drawn = ((month_name(first), rate * 100) for first, rate in next_month.items())
    return {
        "summary": summary,
        "columns": "Its size, then the share who purchased one, two and three months later.",
        "cohorts": list(map(line, shown)),
        "definition": counted.COHORTS_DEFINITION,
        **series("Purchased again in the next month", "percent", drawn),
    }


def _one_cohort(cohort: counted.Cohort) -> Result:
    cells = _known(cohort)[:_MONTHS_SHOWN]
    summary = f"{cohort.size:,} customers first purchased in {month_name(cohort.month)}."
    if cells:
        summary += f" In the next month, {percent(cells[0].rate)} of them purchased again."
    drawn = ((month_name(cell.month), (cell.rate or 0) * 100) for cell in cells)
    return {
        "summary": summary + " The data does not cover the whole month." * (not cohort.complete),
        "purchased_in": [
            f"{month_name(cell.month)}: {cell.customers:,} customers, {percent(cell.rate)}"
            for cell in cells
        ],
        "definition": counted.COHORTS_DEFINITION,
        **series(f"The cohort of {month_name(cohort.month)}", "percent", drawn),
    }


def _known(cohort: counted.Cohort) -> list[counted.CohortCell]:
    return [cell for cell in cohort.later if cell.rate is not None]


def _focus(rows: Mapping[date, R], month: date | None) -> tuple[R, list[R]]:
    """The month that was asked for, or else the last whole one, and the year that ends with it."""
    if not rows:
        raise Refusal("no_data", "The store has no orders by that day, so there is no figure.")
    if month and month not in rows:
        first, last = month_name(min(rows)), month_name(max(rows))
        raise Refusal("no_data", f"There are figures only from {first} to {last}.")
    focus = month or max((each for each, row in rows.items() if row.complete), default=max(rows))
    start, end = months_after(focus, 1 - _MONTHS_SHOWN), month or max(rows)
    return rows[focus], [row for each, row in rows.items() if start <= each <= end]


def _before(rows: Mapping[date, R], month: date, back: int) -> R | None:
    """A part of a month is never compared with a whole one."""
    return rows.get(months_after(month, -back)) if rows[month].complete else None


def _name(period: Period, month: date) -> str:
    is_whole = period.has_seen_all_of(month)
    return month_name(month) + ("" if is_whole else f" (only up to {period.through})")
