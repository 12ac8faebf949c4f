"""What a store spent on ads in each calendar month, where its reports settle that."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from uuid import UUID

from django.db.models import Sum
from django.db.models.functions import TruncMonth

from orders.ads import obstacles
from orders.ads.models import AdReport, AdRow, Platform
from orders.ads.obstacles import Reason, Reports
from orders.metrics.periods import last_day


@dataclass(frozen=True)
class MonthlySpend:
    reports: Reports  # those that cover some of the month
    spend_minor: int | None
    why_not: list[Reason]


def spend_by_month(reports: Reports, months: Sequence[date]) -> dict[date, MonthlySpend]:
    """The reports are one store's. Spend is never spread over days or converted by a guess."""
    rows = AdRow.objects.filter(report__in=[r for r in reports if not _is_of_one_month(r)])
    sums = rows.values_list("report", TruncMonth("day")).annotate(Sum("spend_micros"))
    micros: dict[tuple[UUID, date | None], int] = {(pk, month): n for pk, month, n in sums}
    for report in reports:
        if report.first_day and _is_of_one_month(report):
            micros[report.pk, report.first_day.replace(day=1)] = report.spend_micros

    def spend_in(month: date) -> MonthlySpend:
        its = [report for report in reports if _days_covered(report, month)]
        undivided = [report for report in its if (report.pk, None) in micros]
        if why_not := list(_obstacles(its, undivided, month)):
            return MonthlySpend(its, None, why_not)
        total = sum(micros.get((report.pk, month), 0) for report in its)
        return MonthlySpend(its, its[0].minor(total), [])

    return {month: spend_in(month) for month in months}


def _obstacles(reports: Reports, undivided: Reports, month: date) -> Iterator[Reason]:
    if not reports:
        yield Reason("no_report", "No ad report covers this month.")
    for report in reports:
        if "currency" not in report.sources:
            yield Reason("currency_unknown", f"Say which currency {report.file_name} is in.")
        elif report.currency != report.store.currency:
            detail = f"{report.file_name} is in {report.currency}, and money is never converted."
            yield Reason("currency_differs", detail)
    for report in undivided:
        detail = f"{report.file_name} covers several months. Download it by day, or a file a month."
        yield Reason("not_by_day", detail)
    yield from obstacles.counted_twice(reports)
    for platform, name in Platform.choices:
        days = {day for r in reports if r.platform == platform for day in _days_covered(r, month)}
        if 0 < len(days) < last_day(month).day:
            detail = f"The {name} reports cover {len(days)} of its {last_day(month).day} days."
            yield Reason("partly_covered", detail)


def _days_covered(report: AdReport, month: date) -> list[date]:
    if not (report.first_day and report.last_day):
        return []
    first, last = max(report.first_day, month), min(report.last_day, last_day(month))
    return [first + timedelta(offset) for offset in range((last - first).days + 1)]


def _is_of_one_month(report: AdReport) -> bool:
    first, last = report.first_day, report.last_day
    return bool(first and last and last <= last_day(first))
