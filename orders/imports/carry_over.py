"""A correction is made once: applies a store's earlier decisions to the same rows of a new file.

A fix changes a row's cells before it is staged. A dismissed row is still checked and merged, so
its no to marketing is applied, and only then is it counted as a duplicate instead of quarantined.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from itertools import groupby

from django.db.models import Q, QuerySet

from orders.files.records import Malformed, Record
from orders.imports.checking.base import Batch, Rejected, Tally
from orders.imports.decisions import Decision, Row, key_of, pair
from orders.imports.models import Import, QuarantinedRow
from orders.imports.reading.conventions import ImportPlan
from orders.imports.reading.rows import RowReader, Stores
from orders.imports.reading.vocabulary import STATUS_FIELDS, status_key
from tenants.base.digests import digest_of
from tenants.base.scope import tenant_scope
from tenants.database.bulk import any_of, batches

Status = QuarantinedRow.Status

_GIVEN_UP = (Status.DISMISSED, Status.PASSED_OVER)
# A row that was dismissed for one of these might pass now, and must still stay out.
_MAY_PASS_LATER = ("unknown_status", "future_date", "negative_amount")


class CarryOver:
    def __init__(self, source: Import, reader: RowReader, meanings: dict[str, str]) -> None:
        """`meanings` has the statuses whose meaning was given for an earlier import."""
        self._source, self._meanings = source, meanings
        self._readers: dict[object, RowReader] = {}
        self._earlier: defaultdict[Hashable, list[int]] = defaultdict(list)
        self._held_back: list[Record] = []
        self._wanted: set[int] = set()
        self._as_it_came: dict[int, list[str]] = {}
        self._fixed: dict[int, Decision] = {}
        self._dismissed: dict[int, Decision] = {}
        self._withheld: set[int] = set()
        self._open: defaultdict[int, list[tuple[Decision, Row]]] = defaultdict(list)
        with tenant_scope(source.tenant_id):
            self._index(reader)

    def _index(self, reader: RowReader) -> None:
        """Only keys are kept, since most of these rows may never come again."""
        rows = _decided_rows(self._source, reader)
        meant = {*self._meanings, *map(status_key, self._source.options.get("statuses", ()))}
        for other in Import.objects.filter(pk__in=rows.values("source")):
            plan = ImportPlan.from_json(other.reading or {})
            own = self._readers[other.pk] = RowReader(plan, Stores(reader.stores.all, None))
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
        others: list[Record] = []
        keys = set()
        for record in records:
            if (key := key_of(self._source.kind, reader, record[1])) in self._earlier:
                keys.add(key)
                self._held_back.append(record)
            else:
                others.append(record)
        for key in keys:
            self._wanted.update(self._earlier[key])
            self._earlier[key].clear()
        return others

    def release(self, reader: RowReader) -> list[Record]:
        """The rows that were held back, corrected, with a chosen version before its rivals."""
        rows = dict(self._rows(reader))
        with tenant_scope(self._source.tenant_id):
            decisions = list(self._decisions())
        fixes = [d for d in decisions if d.held.status == Status.REPLAYED]
        self._fixed = dict(pair(fixes, rows))
        dismissals = [
            d for d in decisions if d.held.status in _GIVEN_UP and not d.held.is_bystander
        ]
        self._dismissed = {
            line: decision
            for line, decision in pair(dismissals, rows)
            # The no of a malformed row cannot be applied, so a person must see it again.
            if not (decision.kind == "customers" and _is_lost(rows[line]))
        }
        waiting = (d for d in decisions if d.held.status in (Status.OPEN, Status.SUPERSEDED))
        for _, of_one_file in groupby(waiting, lambda decision: decision.held.source_id):
            for line, decision in pair(list(of_one_file), rows):
                self._open[line].append((decision, rows[line]))
        records = [(line, self._cells(line, row)) for line, row in rows.items()]
        self._held_back = []
        chosen = {line for line, decision in self._fixed.items() if decision.held.is_chosen}
        return sorted(records, key=lambda row: (row[0] in self._withheld, row[0] not in chosen))

    def _rows(self, reader: RowReader) -> Iterator[tuple[int, Row]]:
        stores: dict[str, int | None] = {}
        for line, cells in self._held_back:
            # A line that names no store is in the store of the line before it.
            order = reader.raw_id(cells, "order_id") if reader.plan.has_lines else ""
            if reader.raw_id(cells, "store") or not order or order not in stores:
                stores[order] = getattr(reader.store_of(cells), "pk", None)
            yield line, Row(self._source.kind, reader, cells, stores[order])

    def _decisions(self) -> Iterator[Decision]:
        """The newest first."""
        for ids in batches(sorted(self._wanted, reverse=True), 2000):
            for held in QuarantinedRow.objects.filter(any_of("id", ids)).order_by("-pk"):
                reader = self._readers[held.source_id]
                if held.reason == "unknown_store" and reader.raw_id(held.cells, "store"):
                    held.store_id = None  # A limited member's row is filed under their own store.
                yield Decision(self._source.kind, reader, held)

    def _cells(self, line: int, row: Row) -> list[str]:
        cells = row.cells
        if fix := self._fixed.get(line):
            self._as_it_came[line], cells = cells, fix.corrected(row, cells)
        if (dismissal := self._dismissed.get(line)) and (
            dismissal.held.is_rival
            or (not fix and dismissal.faulty and dismissal.held.reason in _MAY_PASS_LATER)
        ):
            self._withheld.add(line)
            return Malformed(cells, "This row was dismissed in an earlier import.")
        return cells

    def account(self, batch: Batch, plan: ImportPlan) -> Tally:
        """Amends the tally of a batch that has been merged, and counts each carried row once."""
        tally = batch.tally
        if not (self._wanted or self._meanings):
            return tally
        columns = [plan.columns[name] for name in STATUS_FIELDS if name in plan.columns]
        carried = {
            line: "status"
            for line, cells in batch.records
            if self._meanings and any(status_key(cells[at]) in self._meanings for at in columns)
        }
        carried |= {line: "fixed" for line, _ in batch.records if line in self._fixed}
        given_up = {row.group for row in tally.rejected if self._is_dismissed(row)}
        carried |= {row.line_number: "dismissed" for row in tally.rejected if row.group in given_up}
        still_bad = [self._as_held(row) for row in tally.rejected if row.group not in given_up]
        carried |= {row.line_number: "still_open" for row in still_bad if row.repeats}
        tally.duplicates += len(tally.rejected) - len(still_bad)
        tally.rejected, tally.carried_over = still_bad, Counter(carried.values())
        tally.superseded = [
            decision.held.pk
            for row in still_bad
            for decision, _ in self._open.get(row.line_number, ())
        ]
        return tally

    def to_json(self) -> dict[str, str]:
        """These rows may be staged under other keys, so a change in them restarts an import."""
        changed = sorted(self._withheld), sorted(self._fixed)
        return {"carried": digest_of(changed)} if any(changed) else {}

    def _is_dismissed(self, row: Rejected) -> bool:
        line = row.line_number
        if not (dismissal := self._dismissed.get(line)):
            return False
        has_same_fault = bool(dismissal.faulty) and line not in self._fixed
        return line in self._withheld or has_same_fault or row.reason == dismissal.held.reason

    def _as_held(self, row: Rejected) -> Rejected:
        """The cells as they came, beside any fix that was carried over or only saved."""
        came, cells = self._as_it_came.get(row.line_number, row.cells), row.cells
        if earlier := self._open.get(row.line_number):
            decision, same_row = earlier[0]
            row = row._replace(repeats=decision.held.pk)
            if decision.held.corrected:
                cells = decision.corrected(same_row, cells)
        return row._replace(cells=came, corrected=None if cells == came else cells)


def _decided_rows(source: Import, reader: RowReader) -> QuerySet[QuarantinedRow]:
    """Those of the stores that this file can reach. A resumed import has superseded some itself."""
    stores = Q(store__in=reader.reachable_stores)
    if not source.store_id and "store" in reader.plan.columns:
        stores |= Q(store=None)
    repeated = QuarantinedRow.objects.filter(source=source.pk).values("repeats")
    return QuarantinedRow.objects.filter(
        stores,
        Q(status__in=(Status.OPEN, *_GIVEN_UP))
        | Q(Q(corrected__isnull=False) | Q(is_chosen=True), status=Status.REPLAYED)
        | Q(status=Status.SUPERSEDED, pk__in=repeated),
        source__kind=source.kind,
        source__status=Import.Status.COMPLETED,
    ).exclude(source=source.pk)


def _is_lost(row: Row) -> bool:
    return (row.has_slipped or isinstance(row.cells, Malformed)) and row.says_no()
