"""A figure beside that of the period before."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Any

from orders.metrics.daily import history_begins, previous_period
from orders.metrics.periods import Period
from orders.metrics.revenue import net_revenue
from tenants.base.money import format_money


@dataclass(frozen=True)
class Change:
    title: str
    show: Callable[[Any], str]
    value: float | None
    before: float | None
    is_rate: bool = False

    @property
    def shown(self) -> str:
        return "" if self.value is None else self.show(self.value)

    @property
    def shown_before(self) -> str:
        return "" if self.before is None else self.show(self.before)

    @property
    def words(self) -> str:
        """A rate moves by points, since a percentage of a percentage is easily misread."""
        value, before = self.value, self.before
        if value is None or before is None:
            return ""
        direction = "Up" if value > before else "Down"
        if self.is_rate:
            points = round(100 * abs(value - before), 1)
            return f"{direction} {points} points" if points else "Unchanged"
        if value == before:
            return "Unchanged"
        is_a_share = before > 0 and value >= 0
        return f"{direction} {abs(value / before - 1):.1%}" if is_a_share else direction

    @property
    def tone(self) -> str:
        return {"Up": "good", "Down": "bad"}.get(self.words.partition(" ")[0], "plain")


def net_revenue_changes(period: Period) -> list[Change]:
    """The store's own currency comes first, and then any other that either period saw."""
    own, previous = period.store.currency, previous_period(period)
    now, before = _net_by_currency(period), _net_by_currency(previous) if previous else None
    return [
        Change(
            "Net revenue" if currency == own else f"Net revenue in {currency}",
            partial(format_money, currency=currency),
            now[currency],
            None if before is None else before[currency],
        )
        for currency in dict.fromkeys([own, *now, *(before or ())])
    ]


def late_beginning(period: Period) -> date | None:
    """The day on which the orders begin, if that is partway through the days that are compared."""
    begins, earliest = history_begins(period), previous_period(period) or period
    return begins if begins and begins > earliest.span.first_day else None


def _net_by_currency(period: Period) -> Counter[str]:
    totals: Counter[str] = Counter()
    for row in net_revenue(period):
        totals[row.currency] += row.net_minor
    return totals
