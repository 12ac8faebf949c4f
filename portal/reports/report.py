"""A month's report on the stores in scope. Each figure comes from the service behind its page."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import cached_property, partial

from django.utils.safestring import SafeString

from agents.campaigns.models import Campaign
from agents.proposals.models import Proposal
from agents.results.earnings import Earnings, earnings_of, newest_sends, running_during
from agents.results.queries import measure
from agents.results.schemas import Results
from agents.results.trial import Trial
from orders.experiments.outcomes import Window
from orders.imports.queries import import_is_running
from orders.metrics.cohorts import new_and_returning
from orders.metrics.daily import history_begins, previous_period
from orders.metrics.order_value import average_order_value
from orders.metrics.periods import DEFAULT_MONTHS, Period, last_day, months_after, period_of
from orders.metrics.queries import repeat_rate_of
from orders.metrics.revenue import net_revenue
from orders.sales.queries import data_runs_to
from orders.value.at_risk import AtRisk, revenue_at_risk
from portal.dashboard.changes import Change, late_beginning, net_revenue_changes
from portal.dashboard.showing import in_money, label
from portal.reports.spending import Spending, spending_of
from tenants.accounts.models import Store
from tenants.accounts.queries import current_tenant
from tenants.base.money import format_money
from tenants.base.refusals import invalid
from tenants.web.charts import Series, Show, bar_chart, number
from tenants.web.filters import percent


@dataclass(frozen=True)
class CampaignReport:
    name: str
    results: Results
    earnings: Earnings


class StoreReport:
    def __init__(self, store: Store, month: date) -> None:
        self.store, self.month = store, month
        self.period = period_of(store, min(last_day(month), store.today()), months=1)
        self.previous = previous_period(self.period)
        self.begins_late_on = late_beginning(self.period)

    @property
    def has_figures(self) -> bool:
        """A month before the first order or after the data's end is unknown, and not zero."""
        return history_begins(self.period) is not None and self.period.through >= self.month

    @property
    def is_complete(self) -> bool:
        return self.has_figures and self.period.has_seen_all_of(self.month)

    @property
    def is_importing(self) -> bool:
        return import_is_running(self.store)

    @cached_property
    def figures(self) -> list[Change]:
        money = partial(format_money, currency=self.store.currency)
        rows: list[tuple[str, Show, Callable[[Period], float | None]]] = [
            ("Paid orders", number, lambda p: average_order_value(p).current.orders),
            ("Average order value", money, lambda p: average_order_value(p).current.average_minor),
            ("New customers", number, lambda p: sum(m.new for m in new_and_returning(p))),
            (
                "Returning customers",
                number,
                lambda p: sum(m.returning for m in new_and_returning(p)),
            ),
            ("Repeat rate", percent, lambda p: repeat_rate_of(p).rate),
        ]
        now, before = self.period, self.previous
        return net_revenue_changes(now) + [
            Change(title, show, read(now), read(before) if before else None, show is percent)
            for title, show, read in rows
        ]

    @cached_property
    def chart(self) -> SafeString | None:
        currency = self.store.currency
        year = period_of(self.store, self.period.as_of, DEFAULT_MONTHS)
        rows = [row for row in net_revenue(year) if row.currency == currency]
        if len(rows) < 2:
            return None
        return bar_chart(
            f"Net revenue by month, in {currency}",
            [label(year, row.month) for row in rows],
            [Series("Net revenue", [row.net_minor for row in rows])],
            table=False,
            **in_money(currency),
        )

    @cached_property
    def risk(self) -> AtRisk:
        return revenue_at_risk(self.period)

    @cached_property
    def campaigns(self) -> list[CampaignReport]:
        sends = newest_sends().filter(store=self.store)
        days = Window(self.month, last_day(self.month))
        return [_campaign_report(subject) for subject in running_during(days, sends)]

    @cached_property
    def spending(self) -> Spending:
        return spending_of(self.store, self.month)


class Report:
    """Its parts read the database when they are first used, so render it in the same scope."""

    def __init__(self, month: date, store: Store | None = None) -> None:
        self.tenant, self.month = current_tenant(), month
        self.made_on = self.tenant.today()
        if month > self.made_on:
            raise invalid(f"{month:%B %Y} has not begun. Choose this month or an earlier one.")
        self.stores = [
            StoreReport(one, month) for one in ([store] if store else Store.objects.all())
        ]

    @property
    def file_name(self) -> str:
        return f"{self.tenant.slug}-{self.month:%Y-%m}.html"


def parse_month(text: str) -> date:
    if not (found := re.fullmatch(r"((?:19|2[01])[0-9]{2})-(0?[1-9]|1[0-2])", text.strip())):
        raise invalid(f"“{text}” is not a month. Write it like 2026-07.")
    return date(int(found[1]), int(found[2]), 1)


def last_month() -> date:
    return months_after(current_tenant().today(), -1)


def usual_month() -> date:
    """Last month, unless the data of every store ends before it."""
    ends = [day for store in Store.objects.all() if (day := data_runs_to(store))]
    return min(last_month(), max(ends, default=date.max).replace(day=1))


def _campaign_report(subject: Campaign | Proposal) -> CampaignReport:
    trial = Trial(subject)
    results = measure(trial)
    return CampaignReport(str(subject), results, earnings_of(trial, results))
