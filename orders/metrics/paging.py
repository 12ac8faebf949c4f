"""Pages of the records behind a figure. Each goes on from the last row, along an index."""

import re
from collections.abc import Sequence
from datetime import date
from typing import Any, TypeVar

from django.db.models import Q, QuerySet

from orders.sales.models import PurchaseSummary
from tenants.base.refusals import invalid

T = TypeVar("T")

_BAD_CURSOR = "cursor: use the address that the page before gave."
_CURSOR = re.compile(r"([0-9]{1,18})(?:-([0-9]{1,6}))?")


def page_of(rows: QuerySet[Any], cursor: str, size: int) -> tuple[list[Any], str | None]:
    """The rows, and the next page's cursor. Summaries go by first purchase, and orders by id."""
    by_day = rows.model is PurchaseSummary
    if cursor:
        found = _CURSOR.fullmatch(cursor)
        if not found or by_day != bool(found[2] and int(found[2])):
            raise invalid(_BAD_CURSOR)
        later = Q(pk__gt=found[1])
        if by_day:
            day = date.fromordinal(int(found[2]))
            later = Q(first_on__gte=day) & (Q(first_on__gt=day) | later)
        rows = rows.filter(later)
    page = list(rows.order_by(*["first_on"] * by_day, "pk")[: size + 1])
    if len(page) <= size:
        return page, None
    last = page[size - 1]
    return page[:size], f"{last.pk}-{last.first_on.toordinal()}" if by_day else str(last.pk)


def slice_of(
    rows: Sequence[T] | QuerySet[Any, T], cursor: str, size: int
) -> tuple[Sequence[T], str | None]:
    """The same for rows that are already ranked. The cursor counts those already shown."""
    if not re.fullmatch("[0-9]{0,18}", cursor):
        raise invalid(_BAD_CURSOR)
    start = int(cursor or 0)
    page = list(rows[start : start + size + 1])
    return page[:size], str(start + size) if len(page) > size else None
