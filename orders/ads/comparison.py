"""Sets reports side by side, and says which figures can be compared or added."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal

from orders.ads import obstacles
from orders.ads.claims import Claim, claim_of
from orders.ads.definitions import claimed, open_questions
from orders.ads.models import MICROS, AdReport
from orders.ads.obstacles import Reason, Reports
from tenants.base.refusals import invalid

MAX_REPORTS = 12
_RATIO = Reason("ratio", "It is a ratio, and ratios do not add up.")


@dataclass(frozen=True)
class Figure:
    name: str
    title: str
    definition: str
    values: list[float | None]  # one for each report; money is in its minor units
    can_compare: bool
    why_not_compare: list[Reason]
    can_add: bool
    why_not_add: list[Reason]
    total: float | None

    @property
    def is_money(self) -> bool:
        return self.name.endswith("_minor")


@dataclass(frozen=True)
class Question:
    report: AdReport
    part: str
    question: str


@dataclass(frozen=True)
class Comparison:
    reports: Reports
    figures: list[Figure]
    claims: list[Claim]
    questions: list[Question]
    cautions: list[str]


def compare(reports: Iterable[AdReport]) -> Comparison:
    reports = list(dict.fromkeys(reports))
    if not 1 <= len(reports) <= MAX_REPORTS:
        raise invalid(f"Choose from 1 to {MAX_REPORTS} reports.")
    if len({report.store_id for report in reports}) > 1:
        raise invalid("Choose reports of one store, since each is set beside that store's orders.")
    claims = [claim_of(report) for report in reports]
    return Comparison(
        reports=reports,
        figures=list(_figures(reports)),
        claims=claims,
        questions=[Question(r, *asked) for r in reports for asked in open_questions(r).items()],
        cautions=list(_cautions(reports, claims)),
    )


def latest_of_each_platform(reports: Iterable[AdReport]) -> list[AdReport]:
    ordered = sorted(reports, key=lambda report: (str(report.last_day or ""), report.created_at))
    return sorted({r.platform: r for r in ordered}.values(), key=lambda report: report.platform)


def _figures(reports: Reports) -> Iterator[Figure]:
    def unlike(part: str) -> list[Reason]:
        return list(obstacles.unlike(reports, part)) if len(reports) > 1 else []

    def figure(
        name: str,
        title: str,
        definition: str,
        value_of: Callable[[AdReport], float | None],
        against_both: Iterable[Reason] = (),
        against_adding: Iterable[Reason] = (),
    ) -> Figure:
        values = [value_of(report) for report in reports]
        both = [*obstacles.missing(reports, value_of), *against_both]
        not_compare, not_add = [*both, *period], [*both, *overlap, *against_adding]
        # One platform's reports for different periods are meant to be compared with each other.
        if len({report.platform for report in reports}) == 1 and _are_equally_long(reports):
            not_compare = both
        total = None if not_add else _add(values)
        return Figure(
            name,
            title,
            definition,
            values,
            not not_compare,
            not_compare,
            not not_add,
            not_add,
            total,
        )

    period, currency = unlike("period"), unlike("currency")
    overlap, twice = list(obstacles.counted_twice(reports)), list(obstacles.claimed_twice(reports))
    windows = [*unlike("attribution_window"), *obstacles.mixed_windows(reports)]
    kinds = [*unlike("conversion"), *obstacles.not_only_purchases(reports)]
    yield figure(
        "spend_minor",
        "Spend",
        "The sum of the report's rows, rounded once.",
        lambda report: report.spend_minor,
        currency,
    )
    yield figure(
        "impressions",
        "Impressions",
        "Times that an ad was shown, not people.",
        lambda report: report.impressions,
    )
    yield figure(
        "clicks",
        "Clicks",
        "Google's clicks and Meta's link clicks. Meta's “Clicks (all)” counts likes too.",
        lambda report: report.clicks,
    )
    yield figure(
        "conversions",
        "Conversions",
        "Google's “Conversions” and Meta's “Results”, whatever they count.",
        lambda report: report.conversions,
        [*windows, *kinds],
        twice,
    )
    yield figure(
        "purchases",
        "Claimed purchases",
        "The conversions that are known to be purchases.",
        _purchases,
        windows,
        twice,
    )
    yield figure(
        "purchase_value_minor",
        "Claimed value",
        "What the platform says that those purchases were worth.",
        _purchase_value,
        [*currency, *windows],
        twice,
    )
    yield figure(
        "cost_per_purchase_minor",
        "Cost per claimed purchase",
        "All of the report's spend, over its claimed purchases.",
        _cost_per_purchase,
        [*currency, *windows],
        [_RATIO],
    )


def _purchases(report: AdReport) -> float | None:
    micros = claimed(report)[0]
    return None if micros is None else micros / MICROS


def _purchase_value(report: AdReport) -> int | None:
    micros = claimed(report)[1]
    return None if micros is None else report.minor(micros)


def _cost_per_purchase(report: AdReport) -> int | None:
    purchases = _purchases(report)
    return report.minor(round(report.spend_micros / purchases)) if purchases else None


def _add(values: list[float | None]) -> float:
    total = sum(Decimal(str(value)) for value in values)
    return int(total) if total == int(total) else float(total)


def _are_equally_long(reports: Reports) -> bool:
    lengths = {r.last_day - r.first_day if r.first_day and r.last_day else None for r in reports}
    return len(lengths) == 1 and None not in lengths


def _cautions(reports: Reports, claims: list[Claim]) -> Iterator[str]:
    if len(reports) == 1:
        return
    for reason in obstacles.unlike(reports, "timezone"):
        yield f"{reason.detail} Days may begin at different hours, which matters in a short period."
    if len({report.period for report in reports}) > 1:
        yield "The periods differ, so a total covers different days for each report."
    elif len({report.platform for report in reports}) == len(reports):
        together = [claim.claimed_purchases or 0 for claim in claims]
        real = max(claim.store_purchases or 0 for claim in claims)
        if sum(together) > real >= max(together):
            yield (
                f"Between them the platforms claim {sum(together):,.10g} purchases, and the store "
                f"had {real:,}. They cannot both be right."
            )
