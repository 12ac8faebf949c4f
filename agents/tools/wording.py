"""How results write their figures. Each carries its unit, so that a model can copy it as it is."""

from collections.abc import Iterable
from datetime import date
from typing import Any, Literal

from django.db.models import Model

from agents.harness.context import PAGE, SERIES
from agents.tools.base import Result

UNKNOWN = "unknown"


def percent(share: float | None) -> str:
    return UNKNOWN if share is None else f"{share * 100:.1f}%"


def share_of(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def change(now: float, before: float) -> str:
    """As in "up 12.5%". A rise from nothing has no percentage."""
    if before <= 0 and now != before:
        return "up" if now > before else "down"
    return _moved((now - before) / (before or 1) * 100, "%")


def change_in_points(now: float, before: float) -> str:
    """It subtracts the shares as they are written, so that a reader's own sum agrees with it."""
    return _moved(round(now * 100, 1) - round(before * 100, 1), " points")


def points(share: float) -> str:
    return f"{share * 100:+.1f} points"


def month_name(month: date) -> str:
    return f"{month:%B %Y}"


def page(title: str, view: str, *args: object, **query: object) -> Result:
    """Names the page that shows the same figures. The run's page links to it."""
    given = {name: str(value) for name, value in query.items() if value is not None}
    return {PAGE: {"title": title, "view": view, "args": list(map(str, args)), "query": given}}


def page_of(record: Model) -> Result:
    meta = record._meta
    return page(str(record), f"tenant:{meta.app_label}_{meta.model_name}_change", record.pk)


def series(
    title: str,
    unit: Literal["money", "percent", "count"],
    values: Iterable[tuple[str, Any]],
    currency: str = "",
) -> Result:
    """The run's page draws it. Money is in minor units, and a percentage runs from 0 to 100."""
    drawn = [[label, value] for label, value in values]
    return {SERIES: {"title": title, "unit": unit, "currency": currency, "points": drawn}}


def _moved(size: float, unit: str) -> str:
    if not round(size, 1):
        return "unchanged"
    return f"{'up' if size > 0 else 'down'} {abs(size):,.1f}{unit}"
