"""A correction is made once: applies a store's earlier decisions to the same rows of a new file.

A fix changes a row's cells before it is staged. A dismissed row is still checked and merged, so
its no to marketing is applied, and only then is it counted as a duplicate instead of quarantined.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from uuid import UUID

from django.db.models import Q, QuerySet

from orders.files.records import Malformed, Record
from orders.imports.checking.base import Batch, Rejected, Tally
from orders.imports.decisions import Decision, Row, key_of, pair
from orders.imports.models import Import, QuarantinedRow
from orders.imports.reading.conventions import ImportPlan
from orders.imports.reading.rows import RowReader, Stores
from orders.imports.reading.vocabulary import STATUS_FIELDS, status_key
from orders.imports.staging import StagedRows, natural
from tenants.base.digests import digest_of
from tenants.base.scope import tenant_scope
from tenants.database.bulk import any_of

Status = QuarantinedRow.Status

_GIVEN_UP = (Status.DISMISSED, Status.PASSED_OVER)
# A row that was dismissed for one of these might pass now, and must still stay out.
_MAY_PASS_LATER = ("unknown_status", "future_date", "negative_amount")
_ROWS_AT_ONCE = 2000


@dataclass(slots=True)
class _Carried:
    """What earlier decisions mean for one row. It is all that stays in memory of that row."""

    as_it_came: list[str] | None = None  # if a fix has changed its cells
    dismissed_for: str = ""  # the reason for which it was quarantined then
    has_same_fault: bool = False
    is_withheld: bool = False  # It might pass the checks, and must not.
    repeats: tuple[int, ...] = ()  # the ids of the open rows that are this row, the newest first
    saved_fix: list[str] | None = None


_NOTHING = _Carried()


class CarryOver:
    def __init__(
        self,
        source: Import,
        reader: RowReader,
        meanings: dict[str, str],
        without: UUID | None = None,
    ) -> None:
        """`meanings` has the statuses whose meaning was given for an earlier import.

        The decisions of the import `without` are left out.
        """
        self._source, self._meanings = source, meanings
        self._readers: dict[object, RowReader] = {}
        self._earlier: defaultdict[Hashable, list[int]] = defaultdict(list)
        self._wanted: dict[str, list[int]] = {}  # the same ids, by the key of the held-back rows
        self._carried: dict[int, _Carried] = {}  # by line
        with tenant_scope(source.tenant_id):
            self._index(_decided_rows(source, reader).exclude(source=without), reader)
        self._held_back = StagedRows()

    def close(self) -> None:
        self._held_back.close()

    def _index(self, rows: QuerySet[QuarantinedRow], reader: RowReader) -> None:
        """Only keys are kept, since most of these rows may never come again."""
        meant = {*self._meanings, *map(status_key, self._source.options.get("statuses", ()))}
        for other in Import.objects.filter(pk__in=rows.values("source")):
            own = self._readers[other.pk] = RowReader(other.plan, Stores(reader.stores.all, None))
            said = meant & set(map(status_key, other.options.get("statuses", ())))
            fields = rows.filter(source=other).values_list("pk", "status", "cells", "corrected")
            for pk, status, cells, corrected in fields.iterator():
                if status == Status.REPLAYED and corrected:
                    fixed = {status_key(a) for a, b in zip(cells, corrected, strict=True) if a != b}
                    if fixed and fixed <= said:
                        continue  # The status's meaning does all that this fix did.
                self._earlier[key_of(other.kind, own, cells)].append(pk)

    def hold_back(self, records: list[Record], reader: RowReader) -> list[Record]:
        """Returns the rows that no decision can be about. The others wait for `release`."""
        if not self._earlier:
            return records
        others, held, keys = [], [], []
        for record in records:
            if ids := self._earlier.get(key_of(self._source.kind, reader, record[1])):
                held.append(record)
                keys.append(key := natural(str(ids[0])))
                self._wanted[key] = ids
            else:
                others.append(record)
        self._held_back.add(held, keys)
        return others

    def release(self, reader: RowReader) -> Iterator[Record]:
        """The rows that were held back, corrected, with a chosen version before its rivals."""
        self._earlier.clear()
        while groups := self._held_back.take(_ROWS_AT_ONCE):
            ids = [pk for key in set(groups.keys) for pk in self._wanted.pop(key)]
            yield from self._apply(self._decisions(ids), dict(self._rows(groups.records, reader)))

    def _rows(self, records: Sequence[Record], reader: RowReader) -> Iterator[tuple[int, Row]]:
        stores: dict[str, int | None] = {}
        for line, cells in records:
            # A line that names no store is in the store of the line before it.
            order = reader.raw_id(cells, "order_id") if reader.plan.has_lines else ""
            if reader.raw_id(cells, "store") or not order or order not in stores:
                stores[order] = getattr(reader.store_of(cells), "pk", None)
            yield line, Row(self._source.kind, reader, cells, stores[order])

    def _decisions(self, ids: list[int]) -> list[Decision]:
        """The newest first."""
        with tenant_scope(self._source.tenant_id):
            rows = list(QuarantinedRow.objects.filter(any_of("id", ids)).order_by("-pk"))
        for held in rows:
            reader = self._readers[held.source_id]
            if held.reason == "unknown_store" and reader.raw_id(held.cells, "store"):
                held.store_id = None  # A limited member's row is filed under their own store.
        return [Decision(self._source.kind, self._readers[row.source_id], row) for row in rows]

    def _apply(self, decisions: list[Decision], rows: dict[int, Row]) -> list[Record]:
        cells = {line: row.cells for line, row in sorted(rows.items())}
        carried: defaultdict[int, _Carried] = defaultdict(_Carried)
        ranks: dict[int, int] = {}
        for line, fix in pair([d for d in decisions if d.held.status == Status.REPLAYED], rows):
            carried[line].as_it_came = cells[line]
            cells[line] = fix.corrected(rows[line], cells[line])
            ranks[line] = -1 if fix.held.chosen_at else 0
        given_up = [d for d in decisions if d.held.status in _GIVEN_UP and not d.held.is_bystander]
        for line, dismissal in pair(given_up, rows):
            if dismissal.kind == "customers" and _has_unreadable_no(rows[line]):
                continue  # The no cannot be applied, so a person must see the row again.
            own, held = carried[line], dismissal.held
            own.dismissed_for = held.reason
            own.has_same_fault = bool(dismissal.faulty) and not own.as_it_came
            if held.is_rival or (own.has_same_fault and held.reason in _MAY_PASS_LATER):
                own.is_withheld, ranks[line] = True, 1
                cells[line] = Malformed(cells[line], "This row was dismissed in an earlier import.")
        waiting = (d for d in decisions if d.held.status in (Status.OPEN, Status.SUPERSEDED))
        for _, of_one_file in groupby(waiting, lambda decision: decision.held.source_id):
            for line, decision in pair(list(of_one_file), rows):
                if decision.held.corrected and not carried[line].repeats:
                    carried[line].saved_fix = decision.corrected(rows[line], cells[line])
                carried[line].repeats += (decision.held.pk,)
        self._carried |= carried
        return sorted(cells.items(), key=lambda record: ranks.get(record[0], 0))

    def account(self, batch: Batch, plan: ImportPlan) -> Tally:
        """Amends the tally of a batch that has been merged, and counts each carried row once."""
        tally = batch.tally
        if not (self._carried or self._meanings):
            return tally
        columns = [plan.columns[name] for name in STATUS_FIELDS if name in plan.columns]
        carried = {
            line: "status"
            for line, cells in batch.records
            if self._meanings and any(status_key(cells[at]) in self._meanings for at in columns)
        }
        carried |= {line: "fixed" for line, _ in batch.records if self._of(line).as_it_came}
        given_up = {row.group for row in tally.rejected if self._is_dismissed(row)}
        carried |= {row.line_number: "dismissed" for row in tally.rejected if row.group in given_up}
        still_bad = [self._as_held(row) for row in tally.rejected if row.group not in given_up]
        carried |= {row.line_number: "still_open" for row in still_bad if row.repeats}
        tally.duplicates += len(tally.rejected) - len(still_bad)
        tally.rejected, tally.carried_over = still_bad, Counter(carried.values())
        tally.superseded = [pk for row in still_bad for pk in self._of(row.line_number).repeats]
        return tally

    def to_json(self) -> dict[str, str]:
        """These rows may be staged under other keys, so a change in them restarts an import."""
        withheld = sorted(line for line, own in self._carried.items() if own.is_withheld)
        fixed = sorted(line for line, own in self._carried.items() if own.as_it_came)
        return {"carried": digest_of([withheld, fixed])} if withheld or fixed else {}

    def _of(self, line: int) -> _Carried:
        return self._carried.get(line, _NOTHING)

    def _is_dismissed(self, row: Rejected) -> bool:
        own = self._of(row.line_number)
        return own.is_withheld or own.has_same_fault or row.reason == own.dismissed_for

    def _as_held(self, row: Rejected) -> Rejected:
        """The cells as they came, beside any fix that was carried over or only saved."""
        own = self._of(row.line_number)
        came, cells = own.as_it_came or row.cells, own.saved_fix or row.cells
        repeats = own.repeats[0] if own.repeats else None
        return row._replace(cells=came, corrected=None if cells == came else cells, repeats=repeats)


def _decided_rows(source: Import, reader: RowReader) -> QuerySet[QuarantinedRow]:
    """Those of the stores that this file can reach. A resumed import has superseded some itself."""
    stores = Q(store__in=reader.reachable_stores)
    if not source.store_id and "store" in reader.plan.columns:
        stores |= Q(store=None)
    repeated = QuarantinedRow.objects.filter(source=source.pk).values("repeats")
    return QuarantinedRow.objects.filter(
        stores,
        Q(status__in=(Status.OPEN, *_GIVEN_UP))
        | Q(Q(corrected__isnull=False) | Q(chosen_at__isnull=False), status=Status.REPLAYED)
        | Q(status=Status.SUPERSEDED, pk__in=repeated),
        source__kind=source.kind,
        source__status=Import.Status.COMPLETED,
    ).exclude(source=source.pk)


def _has_unreadable_no(row: Row) -> bool:
    return (row.has_slipped or isinstance(row.cells, Malformed)) and row.says_no()
