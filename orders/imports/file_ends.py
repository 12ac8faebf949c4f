"""A file ends with its newest order, which is all that tells an old export from a new one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, time, tzinfo
from uuid import UUID

from django.db.models import Q

from orders.files.records import Record
from orders.imports.checking.base import Checker
from orders.imports.checking.order_fields import at_time_of_day
from orders.imports.checking.orders import GRACE
from orders.imports.models import Import, Kind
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


def note_missing_ends(source: Import, reopen: Reopen, keep_alive: Callable[[], None]) -> None:
    """Version 0.1.0 noted no ends, so its files are read once. Call this before taking a lock."""
    if source.kind != Kind.ORDERS:
        return
    matters = Q(accepted__gt=0) | Q(updated__gt=0) | Q(duplicates__gt=0) | Q(pk=source.pk)
    with every_store():
        done = Import.objects.filter(matters, kind=Kind.ORDERS, status=Import.Status.COMPLETED)
        for other in done.filter(ends_at=None, synced_from=""):
            done.filter(pk=other.pk).update(ends_at=_read_end(other, reopen, keep_alive))


def _read_end(
    source: Import, reopen: Reopen, keep_alive: Callable[[], None] = lambda: None
) -> datetime | None:
    def all_rows(records: Iterator[Record]) -> Iterator[list[Record]]:
        for some in batches(records, 5000):
            keep_alive()
            yield some

    try:
        checker, records = reopen(source)
        return find_end(checker, all_rows(records))
    except Refusal:
        return None


class FileEnds:
    """Compares the file that is being merged with those behind the store's orders."""

    def __init__(self, source: Import, reopen: Reopen | None) -> None:
        """A dry run cannot note missing ends, so it passes `reopen` to read those it needs."""
        self._source, self._reopen = source, reopen
        self._ends: dict[UUID, datetime | None] = {}
        self._syncs: set[UUID] = set()

    def compared_with(self, import_id: UUID, zone: tzinfo) -> int:
        """-1 if this file ends before that import's, 1 if after it, and 0 if nobody can tell."""
        ends = [end.astimezone(zone) for end in map(self._end, (self._source.pk, import_id)) if end]
        if len(ends) < 2:
            return 0
        # One of the files may have no times of day, or have lost its seconds in Excel.
        shared = 3 if any(end.time() == time() for end in ends) else 5
        ours, theirs = (end.timetuple()[:shared] for end in ends)
        return (ours > theirs) - (ours < theirs)

    def has_sync(self, import_ids: Iterable[UUID]) -> bool:
        """Whether a sync made any of these imports."""
        return any(self._end(each) and each in self._syncs for each in import_ids)

    def _end(self, import_id: UUID) -> datetime | None:
        if import_id not in self._ends:
            with every_store():
                is_own = import_id == self._source.pk
                source = self._source if is_own else Import.objects.filter(pk=import_id).first()
                self._ends[import_id] = self._end_of(source) if source else None
        return self._ends[import_id]

    def _end_of(self, source: Import) -> datetime | None:
        if source.synced_from:
            self._syncs.add(source.pk)
            return source.started_at  # It gave the shop's orders as they were at that moment.
        if self._reopen and not source.ends_at and source.status == Import.Status.COMPLETED:
            return _read_end(source, self._reopen)
        return source.ends_at
