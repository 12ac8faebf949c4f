"""Pages through one feed, and keeps the records that have changed since it was last read."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from pydantic import BaseModel

from orders.connectors.source import CursorRejected, Record, Source
from tenants.base.digests import digest_of
from tenants.base.refusals import Refusal

# A source's search can show a change some time after the moment that it is stamped with. So each
# pass over a feed starts this long before the last one did.
OVERLAP = timedelta(minutes=15)
RECORDS_AN_IMPORT = 5000
_MOST_REMEMBERED = 5000


class Position(BaseModel):
    """How far a feed has been read. It is stored as JSON, so a new name needs a migration."""

    since: datetime | None = None  # None reads everything
    # While a pass is under way: the source's time at its start, and the cursor of its next page.
    began: datetime | None = None
    after: str | None = None
    # Digests, by id, of the records in the last pass's overlap and in this one's. A record that
    # comes again unchanged is not imported again.
    seen: dict[str, str] = {}
    seen_now: dict[str, str] = {}


@dataclass(frozen=True)
class Changes:
    records: Sequence[Record]
    position: Position  # to be saved once the records are imported
    refusal: Refusal | None  # why the reading stopped early, if it failed
    wait_seconds: float | None = None

    @property
    def ends_feed(self) -> bool:
        return self.position.began is None


def poll(source: Source, feed: str, position: Position, *, until: float) -> Changes:
    """Reads at least one page, and no further one after the monotonic time `until`."""
    began, after = position.began or source.now(), position.after
    seen_now, refusal = dict(position.seen_now), None
    changed: dict[str, Record] = {}
    wait = None
    while True:
        try:
            page = source.page(feed, position.since, after)
        except Refusal as error:
            refusal = error
            if isinstance(error, CursorRejected):
                after = None
            break
        for record in page.records:
            content = repr(record.rows) + record.left_out + repr(record.refunds or "")
            digest = digest_of(content)[:12]
            if record.id in changed or position.seen.get(record.id) != digest:
                changed[record.id] = record
            if record.updated_at >= began - OVERLAP and len(seen_now) < _MOST_REMEMBERED:
                seen_now[record.id] = digest
        after, wait = page.next_cursor, page.wait_seconds
        is_enough = len(changed) >= RECORDS_AN_IMPORT or time.monotonic() >= until
        if not after or wait is not None or is_enough:
            break

    if after or refusal:
        moved = position.model_copy(update={"began": began, "after": after, "seen_now": seen_now})
    else:
        moved = Position(since=began - OVERLAP, seen=seen_now)
    return Changes(list(changed.values()), moved, refusal, wait)
