"""Pages of the orders that changed, or were removed, since a moment."""

import re
from datetime import UTC, datetime, timedelta
from typing import Any

from django.db.models import QuerySet

from tenants.base.refusals import invalid
from tenants.database.locks import Lock, locked

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)
_CURSOR = re.compile(r"([0-9]{1,17})_([0-9]{1,18})")


def changed_since(
    rows: QuerySet[Any], since: datetime, cursor: str, size: int
) -> tuple[list[Any], str | None]:
    """The rows in order of `changed_at`, and the next page's cursor.

    Writers stamp rows under the sales lock, so a row that changes meanwhile moves to a later page.
    """
    last_id = 0
    if cursor:
        if not (found := _CURSOR.fullmatch(cursor)):
            raise invalid("cursor: use the `next` address of the page before.")
        since, last_id = _EPOCH + int(found[1]) * _TICK, int(found[2])
    else:
        # A batch that is stamped but not yet committed would be missed now, and again by a client
        # that next asks for the changes since this moment. So wait for it.
        with locked(Lock.SALES):
            pass
    # Ties are read apart from the rest. With OR, each page would read all earlier ties.
    rows = rows.order_by("changed_at", "pk")
    page = list(rows.filter(changed_at=since, pk__gt=last_id)[: size + 1])
    page += rows.filter(changed_at__gt=since)[: size + 1 - len(page)]
    if len(page) <= size:
        return page, None
    last = page[size - 1]
    return page[:size], f"{(last.changed_at - _EPOCH) // _TICK}_{last.pk}"
