"""Correcting, replaying and dismissing bad rows. The import's counts add up throughout."""

import uuid
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from operator import attrgetter

from django.db.models import Exists, OuterRef, QuerySet

from orders.files.cells import clean
from orders.files.records import Malformed, Record
from orders.imports import pipeline
from orders.imports.loading.base import Group, Loader
from orders.imports.loading.orders import OrderLoader
from orders.imports.models import Import, QuarantinedRow
from orders.imports.reading.conventions import Reading
from orders.sales.summaries import refresh_summaries
from tenants.accounts.actors import WORKER, Actor, Role
from tenants.audit.services import audited, record
from tenants.base.refusals import Conflict, invalid
from tenants.base.scope import current_scope
from tenants.database.bulk import any_of, batches, update_rows
from tenants.database.locks import Lock
from tenants.jobs.leases import Lease
from tenants.jobs.services import JobKind, enqueue

Status = QuarantinedRow.Status
Rows = QuerySet[QuarantinedRow]

# More rows than this are replayed by a worker.
REPLAY_AT_ONCE = 2000
_GROUPS_A_BATCH = 1000


def correct_row(*, actor: Actor, row: QuarantinedRow, values: Mapping[str, str]) -> None:
    """`values` are by column name. The row as it came is kept beside the correction."""
    actor.require(Role.OPERATOR)
    with audited():
        row.refresh_from_db()
        _require_open(row)
        header = row.header
        if unknown := sorted(values.keys() - set(header)):
            raise invalid(f"The file has no column “{unknown[0]}”. It has: {', '.join(header)}.")
        row.corrected = [
            values.get(name, cell) for name, cell in zip(header, row.current_cells, strict=True)
        ]
        row.save(update_fields=["corrected"])
        record(actor, "quarantine.corrected", row, line=row.line_number)


def replace_value(*, actor: Actor, source: Import, column: str, old: str, new: str) -> Rows:
    """Corrects every open row in which `column` says `old`, and returns those rows."""
    actor.require(Role.OPERATOR)
    header = (source.reading or {}).get("header", [])
    if column not in header:
        raise invalid(f"The file has no column “{column}”. It has: {', '.join(header)}.")
    at, wanted = header.index(column), clean(old).casefold()
    still_open = QuarantinedRow.objects.filter(source=source, status=Status.OPEN)
    changed: list[int] = []
    for ids in batches(list(still_open.values_list("pk", flat=True)), pipeline.BATCH_ROWS):
        with audited():
            corrections = [
                (row.pk, [*cells[:at], new, *cells[at + 1 :]])
                for row in still_open.filter(any_of("id", ids))
                if clean((cells := row.current_cells)[at]).casefold() == wanted
            ]
            update_rows(QuarantinedRow, ["corrected"], corrections)
            if corrections:
                record(actor, "quarantine.corrected", source, rows=len(corrections), column=at + 1)
        changed.extend(pk for pk, _ in corrections)
    return QuarantinedRow.objects.filter(any_of("id", changed))


def replay_rows(*, actor: Actor, rows: Rows) -> Counter[str]:
    """Tries open rows again, each with the rest of its order. Counts the statuses they end in."""
    actor.require(Role.OPERATOR)
    replay_id = uuid.uuid4()
    with audited(Lock.SALES):
        chosen = _with_their_orders(rows)
        sources = list(Import.objects.filter(pk__in=chosen.values("source")))
        if any(source.status != Import.Status.COMPLETED for source in sources):
            raise Conflict("import_not_finished", "Wait until the import has finished.")
        if current_scope().store_ids is not None and chosen.exclude(source__in=sources).exists():
            raise _spans_stores()
        count = chosen.update(status=Status.REPLAYING, replay_id=replay_id)
        if count:
            record(actor, "quarantine.replay_started", rows=count, replay=str(replay_id))
        if count > REPLAY_AT_ONCE:
            enqueue(REPLAY_JOB, replay_id)
        else:
            _replay(replay_id)
    return Counter(
        QuarantinedRow.objects.filter(replay_id=replay_id).values_list("status", flat=True)
    )


def dismiss_rows(*, actor: Actor, rows: Rows) -> int:
    """An order's rows go together, or the rest could be replayed as a smaller order."""
    actor.require(Role.OPERATOR)
    with audited(Lock.SALES):
        chosen = _with_their_orders(rows)
        sources = Counter(chosen.values_list("source", flat=True))
        count = chosen.update(status=Status.DISMISSED)
        for source in Import.objects.filter(pk__in=sources):
            record(actor, "quarantine.dismissed", source, rows=sources[source.pk])
    return count


def require_open(row: QuarantinedRow) -> Rows:
    """The row as a selection of one, for callers that were asked about exactly this row."""
    _require_open(row)
    return QuarantinedRow.objects.filter(pk=row.pk)


def _require_open(row: QuarantinedRow) -> None:
    if row.status != Status.OPEN:
        raise Conflict("row_not_open", f"This row is already {row.status}. Reload it.")


def _spans_stores() -> Conflict:
    return Conflict("denied_scope", "This file spans stores. Ask someone with access to all.")


def _with_their_orders(rows: Rows) -> Rows:
    chosen = rows.order_by().filter(
        status=Status.OPEN, source=OuterRef("source"), group=OuterRef("group")
    )
    return QuarantinedRow.objects.filter(Exists(chosen), status=Status.OPEN)


def _replay(replay_id: uuid.UUID, confirm: Callable[[], None] = lambda: None) -> None:
    waiting = QuarantinedRow.objects.filter(replay_id=replay_id, status=Status.REPLAYING)
    for source_id in set(waiting.values_list("source", flat=True)):
        of_source = waiting.filter(source=source_id)
        groups = sorted(set(of_source.values_list("group", flat=True)))
        for some in batches(groups, _GROUPS_A_BATCH):
            with audited(Lock.SALES):
                confirm()
                rows = list(
                    of_source.filter(any_of("group", some)).order_by("group", "line_number")
                )
                _replay_batch(Import.objects.get(pk=source_id), rows)
        refresh_summaries(Import.objects.get(pk=source_id).store_ids, confirm)


def _replay_batch(source: Import, rows: Sequence[QuarantinedRow]) -> None:
    if not rows:
        return
    loader = pipeline.loader_for(source, Reading.from_json(source.reading or {}))
    if isinstance(loader, OrderLoader):
        loader.is_replaying = True
    tally = loader.load(loader.read(_regrouped(loader, rows)), write=True)
    still_bad = {rejected.line_number: rejected for rejected in tally.rejected}
    update_rows(
        QuarantinedRow,
        ["status", "reason", "detail", "group"],
        [
            (row.pk, Status.OPEN.value, bad.reason, bad.detail, bad.group)
            if (bad := still_bad.get(row.line_number))
            else (row.pk, Status.REPLAYED.value, row.reason, row.detail, row.group)
            for row in rows
        ],
    )
    source.count(tally, no_longer_quarantined=Counter(row.reason for row in rows))
    source.save()
    record(WORKER, "quarantine.replayed", source, rows=len(rows), still_bad=len(still_bad))


def _regrouped(loader: Loader, rows: Sequence[QuarantinedRow]) -> list[Group]:
    """By their keys as corrected: giving a line its missing order id moves it to that order."""
    width = len(loader.reading.header)
    groups: defaultdict[str, list[Record]] = defaultdict(list)
    for _, together in groupby(rows, attrgetter("group")):
        for row in together:
            cells = row.current_cells
            if any(map(clean, cells[width:])):
                cells = Malformed(
                    cells, "Move each value under its header, and empty the extra cells."
                )
            elif row.reason == "malformed_row" and row.corrected is None and _is_culprit(row):
                cells = Malformed(cells, row.detail)
            groups[loader.key_of(cells) or f" {row.line_number}"].append((row.line_number, cells))
    return [(key, sorted(records)) for key, records in groups.items()]


def _is_culprit(row: QuarantinedRow) -> bool:
    return not row.detail.startswith("Held back")


def _reopen(replay_id: uuid.UUID) -> None:
    waiting = QuarantinedRow.objects.filter(replay_id=replay_id, status=Status.REPLAYING)
    waiting.update(status=Status.OPEN)


def _work(lease: Lease) -> None:
    _replay(lease.target, lease.confirm)


REPLAY_JOB = JobKind("orders.replay_rows", "imports", _work, give_up=_reopen)
