"""Reasons why figures of several reports cannot be compared, or cannot be added."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from orders.ads.definitions import TITLES, definition_of
from orders.ads.models import AdReport, AdRow
from orders.ads.vocabulary import PURCHASE

Reports = Sequence[AdReport]


@dataclass(frozen=True)
class Reason:
    code: str
    detail: str


def unlike(reports: Reports, part: str) -> Iterator[Reason]:
    """A part of the definition is unknown for a report, or is not the same for all."""
    values = {r: p.value for r in reports for p in definition_of(r) if p.name == part}
    noun = "meaning of a conversion" if part == "conversion" else TITLES[part].lower()
    if silent := [report for report, value in values.items() if value is None]:
        yield Reason(f"{part}_unknown", f"The {noun} is not known for {_names(silent, reports)}.")
    if len(known := sorted(set(filter(None, values.values())))) > 1:
        listed = " against ".join(f"“{value}”" for value in known)
        yield Reason(f"{part}_differs", f"The {noun} differs: {listed}.")


def mixed_windows(reports: Reports) -> Iterator[Reason]:
    for report in reports:
        if len(report.attribution_windows) > 1:
            windows = " and ".join(f"“{window}”" for window in report.attribution_windows)
            detail = f"The attribution windows differ within {_names([report], reports)}"
            yield Reason("attribution_window_mixed", f"{detail}: {windows}.")


def not_only_purchases(reports: Reports) -> Iterator[Reason]:
    for report in reports:
        name, kinds = _names([report], reports), report.conversion_kinds
        if len(kinds) > 1:
            yield Reason("conversion_mixed", f"The results of {name} mix {' with '.join(kinds)}.")
        elif kinds and kinds != [PURCHASE] and report.sources["conversion"] == "person":
            yield Reason("conversion_mixed", f"{name} counts other actions than purchases too.")


def missing(reports: Reports, value_of: Callable[[AdReport], object]) -> Iterator[Reason]:
    if lacking := [report for report in reports if value_of(report) is None]:
        yield Reason("not_reported", f"There is no such figure for {_names(lacking, reports)}.")


def claimed_twice(reports: Reports) -> Iterator[Reason]:
    if len({report.platform for report in reports}) > 1:
        yield Reason(
            "claimed_twice",
            "Each platform claims every order that followed one of its ads, so both may claim "
            "the same one.",
        )


def counted_twice(reports: Reports) -> Iterator[Reason]:
    """Two downloads from one platform may hold the same days of the same campaigns."""
    pairs = [
        (one, other)
        for one, other in combinations(reports, 2)
        if one.platform == other.platform and not _are_apart(one, other)
    ]
    rows = AdRow.objects.filter(report__in={report for pair in pairs for report in pair})
    campaigns: dict[object, set[str]] = {report.pk: set() for report in reports}
    for report_id, campaign in rows.values_list("report_id", "campaign").distinct():
        campaigns[report_id].add(campaign)
    for one, other in pairs:
        ours, theirs = campaigns[one.pk], campaigns[other.pk]
        if ours & theirs or "" in ours | theirs:
            yield Reason(
                "counted_twice",
                f"{one.file_name} and {other.file_name} may cover the same days of the same "
                "campaigns.",
            )


def short_name(report: AdReport, among: Reports) -> str:
    """Names a report by its platform, unless another of the reports has the same one."""
    alike = [other for other in among if other.platform == report.platform]
    if len(alike) == 1:
        return report.get_platform_display()
    is_twin = sum(str(other) == str(report) for other in alike) > 1
    detail = report.file_name if is_twin else report.period or report.file_name
    return f"{report.get_platform_display()} ({detail})"


def _names(some: Reports, among: Reports) -> str:
    return " and ".join(short_name(report, among) for report in some)


def _are_apart(one: AdReport, other: AdReport) -> bool:
    if not (one.first_day and one.last_day and other.first_day and other.last_day):
        return False
    return one.last_day < other.first_day or other.last_day < one.first_day
