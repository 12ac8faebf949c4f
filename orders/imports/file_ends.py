"""A file ends with its newest order, which is all that tells an old export from a new one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, time, tzinfo
from uuid import UUID

from orders.files.records import Record
from orders.imports.checking.base import Checker
from orders.imports.checking.order_fields import at_time_of_day
from orders.imports.checking.orders import GRACE
from orders.imports.models import Import
from orders.imports.reading.rows import RowReader, in_utc
from orders.sales.links import every_store
from tenants.base.refusals import Refusal
from tenants.database.bulk import batches

Reopen = Callable[[Import], tuple[Checker, Iterator[Record]]]

_WHEN = ("placed_at", "time", "time_zone", "store")


def find_end(checker: Checker, all_rows: Iterable[Sequence[Record]]) -> datetime | None:
    """A date in the future is a mistake, and does not count."""
    plan, stores = checker.plan, checker.reader.stores
    columns = {name: at for name, at in plan.columns.items() if name in _WHEN}
    reader, latest = RowReader(replace(plan, columns=columns), stores), checker.imported_at + GRACE

    def moment(day: datetime, clock: time, zone: tzinfo | None, store: str) -> datetime | None:
        return in_utc(at_time_of_day(day, clock), stated or zone or stores.named(store).zone)

    stated, ends = UTC if plan.unit("placed_at") == "UTC" else None, []
    for rows in map(reader.parse, all_rows):
        moments = rows.apply(moment, *map(rows.__getitem__, _WHEN))
        ends.append(max((at for at in moments if at and at <= latest), default=None))
    return max(filter(None, ends), default=None)


class FileEnds:
    """Compares the file that is being merged with those behind the store's orders."""

    def __init__(self, source: Import, reopen: Reopen, *, is_dry_run: bool) -> None:
        self._source, self._reopen, self._is_dry_run = source, reopen, is_dry_run
        self._ends: dict[UUID, datetime | None] = {}

    def compared_with(self, import_id: UUID, zone: tzinfo) -> int:
        """-1 if this file ends before that import's, 1 if after it, and 0 if nobody can tell."""
        ends = [end.astimezone(zone) for end in map(self._end, (self._source.pk, import_id)) if end]
        if len(ends) < 2:
            return 0
        # One of the files may have no times of day, or have lost its seconds in Excel.
        shared = 3 if any(end.time() == time() for end in ends) else 5
        ours, theirs = (end.timetuple()[:shared] for end in ends)
        return (ours > theirs) - (ours < theirs)

    def _end(self, import_id: UUID) -> datetime | None:
        if import_id not in self._ends:
            with every_store():
                is_own = import_id == self._source.pk
                source = self._source if is_own else Import.objects.filter(pk=import_id).first()
                self._ends[import_id] = self._end_of(source) if source else None
        return self._ends[import_id]

    def _end_of(self, source: Import) -> datetime | None:
        if source.synced_from:
            return source.started_at  # It gave the shop's orders as they were at that moment.
        if source.ends_at is None and source.status == Import.Status.COMPLETED:
            # Version 0.1.0 noted no end, so its file is read once, when the end first matters.
            with suppress(Refusal):
                checker, records = self._reopen(source)
                source.ends_at = find_end(checker, batches(records, 5000))
                if not self._is_dry_run:
                    source.save(update_fields=["ends_at"])
        return source.ends_at
