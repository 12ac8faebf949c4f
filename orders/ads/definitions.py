"""What a report's figures mean, and the questions that its file leaves open."""

from dataclasses import dataclass
from typing import Literal

from orders.ads.models import AdReport
from orders.ads.vocabulary import PURCHASE, attribution_window
from tenants.base.money import check_currency
from tenants.base.refusals import Conflict, Refusal, invalid
from tenants.base.schemas import Day, Name, StrictSchema
from tenants.base.time_zones import zone_names

TITLES = {
    "period": "Period",
    "timezone": "Time zone",
    "currency": "Currency",
    "attribution_window": "Attribution window",
    "conversion": "A conversion is",
}
QUESTIONS = {
    "period": "Which days does the report cover?",
    "timezone": "Which time zone is the ad account set to?",
    "currency": "Which currency is the ad account billed in?",
    "attribution_window": "How long after a click or a view does a conversion still count?",
    "conversion": "Is every conversion a purchase, or do other actions count too?",
}
_OTHER = "other actions"


class Answers(StrictSchema):
    """A person's answers about what the file does not say. Null takes an earlier one back."""

    first_day: Day | None = None
    last_day: Day | None = None
    timezone: Name | None = None
    currency: Name | None = None
    attribution_window: Name | None = None
    conversion: Literal["purchase", "other"] | None = None


@dataclass(frozen=True)
class Part:
    name: str
    title: str
    value: str | None
    source: str | None


def definition_of(report: AdReport) -> list[Part]:
    values = {
        "period": report.period,
        "timezone": report.timezone,
        "currency": report.currency,
        "attribution_window": "; ".join(report.attribution_windows),
        "conversion": " or ".join(report.conversion_kinds),
    }
    return [
        Part(name, TITLES[name], value if source else None, source)
        for name, value in values.items()
        for source in [report.sources.get(name)]
    ]


def open_questions(report: AdReport) -> dict[str, str]:
    claims_nothing = report.conversions_micros is None
    needless = ("attribution_window", "conversion") if claims_nothing else ()
    return {n: text for n, text in QUESTIONS.items() if n not in (*report.sources, *needless)}


def part_of(answer: str) -> str:
    return "period" if answer in ("first_day", "last_day") else answer


def apply_answers(report: AdReport, answers: Answers) -> list[str]:
    """Changes the report in memory, and returns the parts that changed."""
    changed = []
    for part, fields in _as_fields(answers).items():
        is_new = any(getattr(report, name) != value for name, value in fields.items())
        if report.sources.get(part) == "file":
            if is_new:
                stated = next(p.value for p in definition_of(report) if p.name == part)
                raise Conflict(
                    "stated_by_file",
                    f"{TITLES[part]}: the file says {stated}. Answer only what it leaves open.",
                )
        elif is_new or part not in report.sources:
            for name, value in fields.items():
                setattr(report, name, value)
            report.sources[part] = "person"
            changed.append(part)
    for part, fields in _taken_back(answers, report.store.currency).items():
        if report.sources.get(part) == "person":
            for name, value in fields.items():
                setattr(report, name, value)
            del report.sources[part]
            changed.append(part)
    return changed


def claimed(report: AdReport) -> tuple[int | None, int | None]:
    """The purchases that a report claims and their value, in millionths, where they are known."""
    if report.purchases_micros is None and report.conversion_kinds == [PURCHASE]:
        return report.conversions_micros, report.purchase_value_micros or report.value_micros
    return report.purchases_micros, report.purchase_value_micros


def _taken_back(answers: Answers, usual_currency: str) -> dict[str, dict[str, object]]:
    """The parts that are given as null, with the fields of a report that has no answer to them."""
    unanswered: dict[str, dict[str, object]] = {
        "period": {"first_day": None, "last_day": None},
        "timezone": {"timezone": ""},
        "currency": {"currency": usual_currency},
        "attribution_window": {"attribution_windows": []},
        "conversion": {"conversion_kinds": []},
    }
    given = answers.model_dump(exclude_unset=True)
    return {part_of(n): unanswered[part_of(n)] for n, value in given.items() if value is None}


def _as_fields(answers: Answers) -> dict[str, dict[str, object]]:
    fields: dict[str, dict[str, object]] = {}
    first, last = answers.first_day, answers.last_day
    if first or last:
        if not (first and last and first <= last):
            raise invalid("A period needs a first day, and a last day that is not before it.")
        fields["period"] = {"first_day": first, "last_day": last}
    if zone := answers.timezone:
        if zone not in zone_names():
            raise Refusal(
                "unknown_timezone", f"“{zone}” is not a time zone. Use one such as Europe/London."
            )
        fields["timezone"] = {"timezone": zone}
    if answers.currency:
        fields["currency"] = {"currency": check_currency(answers.currency)}
    if text := answers.attribution_window:
        if not (window := attribution_window(text)):
            raise invalid(f"“{text}” is not a window. Write it like “7-day click or 1-day view”.")
        fields["attribution_window"] = {"attribution_windows": [window]}
    if answers.conversion:
        kind = PURCHASE if answers.conversion == "purchase" else _OTHER
        fields["conversion"] = {"conversion_kinds": [kind]}
    return fields
