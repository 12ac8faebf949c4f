"""The cost of a new customer, and the month in which their cohort has paid it back."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from orders.ads.models import AdReport
from orders.ads.monthly_spend import MonthlySpend, spend_by_month
from orders.ads.obstacles import Reason, Reports
from orders.metrics.cohort_revenue import CohortRevenue, RevenueCell, cohorts_in
from orders.metrics.cohorts import activity_of
from orders.metrics.daily import previous_period
from orders.metrics.periods import Comparison, Period, Span
from tenants.base.money import divide

ACQUISITION_VERSION = "acquisition_cost/1"
ACQUISITION_DEFINITION = (
    "All that the ad reports say was spent in a finished month, over all the customers whose first "
    "purchase was in it, whether or not an ad brought them. Guests are not counted. The cohort has "
    "paid it back once the store's margin on its net revenue covers that spend, and stays there. "
    "Without a margin, all revenue counts, so the true month is later."
)
_NOT_OVER = Reason("month_not_over", "The orders do not reach the end of this month yet.")


@dataclass(frozen=True)
class CohortCost:
    reports: Reports
    new_customers: int
    spend_minor: int | None
    why_not: list[Reason]  # the reasons that there is no spend
    cost_minor: int | None = None
    earned_back_minor: int | None = None  # for each customer, by the last finished month
    payback: RevenueCell | None = None


@dataclass(frozen=True)
class AcquisitionCost:
    """It covers only the months whose spend is known."""

    span: Span
    months_counted: int
    spend_minor: int
    new_customers: int
    cost_minor: int | None


@dataclass(frozen=True)
class Acquisition(Comparison[AcquisitionCost, CohortCost]):
    margin_percent: float | None
    undated_reports: Reports  # These are in no month until a person gives their period.


def acquisition_cost(period: Period) -> Acquisition:
    reports = list(
        AdReport.objects.filter(store=period.store)
        .select_related("store")
        .order_by("first_day", "platform", "created_at")
    )
    activity, previous = activity_of(period), previous_period(period)
    cohorts = cohorts_in(period, activity)
    earlier = cohorts_in(previous, activity) if previous else {}
    spend = spend_by_month(reports, [*earlier, *cohorts])

    def costs(within: Period, table: dict[date, CohortRevenue]) -> dict[date, CohortCost]:
        return {month: _cost(within, month, table[month], spend[month]) for month in table}

    months = costs(period, cohorts)
    return Acquisition(
        current=_overall(period, months.values()),
        previous=_overall(previous, costs(previous, earlier).values()) if previous else None,
        months=months,
        margin_percent=period.store.margin_percent,
        undated_reports=[report for report in reports if not report.first_day],
    )


def _cost(period: Period, month: date, cohort: CohortRevenue, ads: MonthlySpend) -> CohortCost:
    if not period.has_seen_all_of(month):
        return CohortCost(ads.reports, cohort.size, None, [_NOT_OVER])
    if ads.spend_minor is None or not cohort.size:
        return CohortCost(ads.reports, cohort.size, ads.spend_minor, ads.why_not)
    percent, payback = period.store.margin_percent or 100, None
    # Credit notes can take a cohort below its cost again, so the search runs backwards.
    for cell in reversed(cohort.cumulative):
        if cell.revenue_minor * percent < ads.spend_minor * 100:
            break
        payback = cell
    return CohortCost(
        reports=ads.reports,
        new_customers=cohort.size,
        spend_minor=ads.spend_minor,
        why_not=[],
        cost_minor=divide(ads.spend_minor, cohort.size),
        earned_back_minor=divide(cohort.cumulative[-1].revenue_minor * percent, 100 * cohort.size),
        payback=payback,
    )


def _overall(period: Period, months: Iterable[CohortCost]) -> AcquisitionCost:
    known = [month for month in months if month.spend_minor is not None]
    spend = sum(month.spend_minor or 0 for month in known)
    new = sum(month.new_customers for month in known)
    return AcquisitionCost(period.span, len(known), spend, new, divide(spend, new) if new else None)
