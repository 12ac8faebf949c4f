"""Each figure of customer value as one number, beside that of the period before."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from django.template.defaultfilters import date as as_day
from django.template.defaultfilters import pluralize

from orders.ads import acquisition
from orders.metrics import cohort_revenue, gaps, order_value
from orders.metrics.daily import history_begins, previous_period
from orders.metrics.periods import Period
from orders.value import at_risk
from portal.dashboard.changes import Change
from portal.dashboard.showing import link
from tenants.base.money import format_money
from tenants.web.charts import number

# Later months rest on the oldest cohorts alone, in which old customers look new.
_MONTHS_LATER = 3
# Until the history is this long, many who look new had purchased before it began.
_YOUNG_HISTORY_DAYS = 365


@dataclass(frozen=True, kw_only=True)
class Headline(Change):
    figure: str  # its name among the downloads, and on the page
    definition: str
    version: str
    about: str  # what the value is of, or why there is none
    records_url: str
    before_url: str


class CustomerValue:
    """The figures of one period. Only the forecasts can be slow, so they are passed in."""

    def __init__(self, period: Period, risk: at_risk.AtRisk) -> None:
        self.period, self.previous, self.risk = period, previous_period(period), risk
        self.order_value = order_value.average_order_value(period)
        self.gaps = gaps.time_between_orders(period)
        self.cohorts = cohort_revenue.cohort_revenue(period)
        self.ads = acquisition.acquisition_cost(period)
        self._money = partial(format_money, currency=period.store.currency)

    @property
    def has_ads(self) -> bool:
        return any(month.reports for month in self.ads.months.values())

    @cached_property
    def headlines(self) -> dict[str, Headline]:
        found = [self._order_value(), self._gaps(), self._cohorts(), self._at_risk()]
        found += [self._acquisition()] if self.has_ads else []
        return {each.figure: each for each in found}

    @property
    def comparable_months(self) -> int:
        """With no period before this one, the longest period that would have one."""
        begins, ends = history_begins(self.period), self.period.through
        return (
            ((ends.year - begins.year) * 12 + ends.month - begins.month + 1) // 2 if begins else 0
        )

    @property
    def previous_is_early(self) -> bool:
        begins = history_begins(self.period)
        if not (begins and self.previous):
            return False
        return (self.previous.span.first_day - begins).days < _YOUNG_HISTORY_DAYS

    def _order_value(self) -> Headline:
        now, before = self.order_value.current, self.order_value.previous
        return Headline(
            figure="average_order_value",
            title="Average order value",
            definition=order_value.ORDER_VALUE_DEFINITION,
            version=order_value.ORDER_VALUE_VERSION,
            show=self._money,
            value=now.average_minor,
            about=_counted(now.orders, "order") if now.orders else "No paid orders.",
            before=before.average_minor if before else None,
            **self._links("figure_orders", figure="average_order_value", months=self.period.length),
        )

    def _gaps(self) -> Headline:
        now, before = self.gaps.current, self.gaps.previous
        about = f"Median of {_counted(now.repeat_orders, 'repeat order')}"
        return Headline(
            figure="time_between_orders",
            title="Time between orders",
            definition=gaps.GAPS_DEFINITION,
            version=gaps.GAPS_VERSION,
            show=lambda days: _counted(days, "day"),
            value=now.median_days,
            about=about if now.repeat_orders else "Nobody purchased again.",
            before=before.median_days if before else None,
            **self._links("figure_orders", figure="time_between_orders", months=self.period.length),
        )

    def _cohorts(self) -> Headline:
        now = self.cohorts.current.per_customer_minor
        before = self.cohorts.previous.per_customer_minor if self.cohorts.previous else []
        later = min(_MONTHS_LATER, len(now) - 1)
        about = f"In their first month{f' and the next {later}' if later else ''}"
        return Headline(
            figure="cohort_revenue",
            title="Revenue per new customer",
            definition=cohort_revenue.COHORT_REVENUE_DEFINITION,
            version=cohort_revenue.COHORT_REVENUE_VERSION,
            show=self._money,
            value=now[later] if now else None,
            about=about if now else "No finished month had a new customer.",
            before=before[later] if 0 <= later < len(before) else None,
            **self._links("customer_value", "#cohorts", months=self.period.length),
        )

    def _at_risk(self) -> Headline:
        now, before = self.risk.current, self.risk.previous
        if now is None:
            about = "Not yet worked out for this day."
        elif now.problem:
            about = "Too little history for a forecast."
        else:
            about = f"{_counted(now.overdue, 'overdue customer')} on {as_day(now.as_of)}"
        return Headline(
            figure="revenue_at_risk",
            title="Revenue at risk",
            definition=at_risk.AT_RISK_DEFINITION,
            version=at_risk.AT_RISK_VERSION,
            show=self._money,
            value=now.at_risk_minor if now else None,
            about=about,
            before=before.at_risk_minor if before else None,
            **self._links("figure_at_risk"),
        )

    def _acquisition(self) -> Headline:
        now, before = self.ads.current, self.ads.previous
        about = f"Over {_counted(now.months_counted, 'month')} with ad reports"
        return Headline(
            figure="acquisition_cost",
            title="Cost of a new customer",
            definition=acquisition.ACQUISITION_DEFINITION,
            version=acquisition.ACQUISITION_VERSION,
            show=self._money,
            value=now.cost_minor,
            about=about if now.new_customers else "No month has both its spend and a new customer.",
            before=before.cost_minor if before else None,
            **self._links("customer_value", "#payback", months=self.period.length),
        )

    def _links(self, page: str, anchor: str = "", **which: object) -> dict[str, Any]:
        now, before = (p and link(p, page, **which) + anchor for p in (self.period, self.previous))
        return {"records_url": now, "before_url": before or ""}


def _counted(count: float, noun: str) -> str:
    return f"{number(count)} {noun}{pluralize(count)}"
