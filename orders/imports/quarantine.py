"""Correcting, replaying and dismissing bad rows. The import's counts add up throughout."""

import uuid
from collections import Counter
from collections.abc import Callable, Mapping

from django.db.models import Exists, OuterRef, QuerySet

from orders.files.cells import clean
from orders.imports import pipeline
from orders.imports.models import Import, QuarantinedRow
from orders.imports.replay import regroup, replay_batch
from orders.sales.summaries import refresh_summaries
from tenants.accounts.actors import WORKER, Actor, Role
from tenants.audit.services import audited, record
from tenants.base.refusals import Conflict, Forbidden, invalid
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
        selection = require_open(row)
        (row.source,) = _sources_of(selection)
        header = row.header
        if unknown := sorted(values.keys() - set(header)):
            raise invalid(f"The file has no column “{unknown[0]}”. It has: {', '.join(header)}.")
        row.corrected = [
            values.get(name, cell) for name, cell in zip(header, row.current_cells, strict=True)
        ]
        row.save(update_fields=["corrected"])
        regroup(row.source, selection)
        record(actor, "quarantine.corrected", row, line=row.line_number)


def replace_value(*, actor: Actor, source: Import, column: str, old: str, new: str) -> Rows:
    """Corrects every open row in which `column` says `old`, and returns those rows.

    Malformed rows are left for a person to look at, since their cells may have slipped.
    """
    actor.require(Role.OPERATOR)
    _require_finished(source)
    header = (source.reading or {})["header"]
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
                and not row.is_malformed
            ]
            update_rows(QuarantinedRow, ["corrected"], corrections)
            if corrections:
                regroup(source, still_open.filter(any_of("id", [pk for pk, _ in corrections])))
                record(actor, "quarantine.corrected", source, rows=len(corrections), column=at + 1)
        changed.extend(pk for pk, _ in corrections)
    return QuarantinedRow.objects.filter(any_of("id", changed))


def replay_rows(*, actor: Actor, rows: Rows) -> Counter[str]:
    """Tries open rows again, each with the rest of its order. Counts the statuses they end in."""
    actor.require(Role.OPERATOR)
    replay_id = uuid.uuid4()
    with audited(Lock.SALES):
        chosen = _with_their_orders(rows)
        for source in _sources_of(chosen):
            _require_finished(source)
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
        count = 0
        for source in _sources_of(chosen):
            dismissed = chosen.filter(source=source).update(status=Status.DISMISSED)
            record(actor, "quarantine.dismissed", source, rows=dismissed)
            count += dismissed
    return count


def require_open(row: QuarantinedRow) -> Rows:
    """The row as a selection of one, for callers that were asked about exactly this row."""
    if row.status != Status.OPEN:
        raise Conflict("row_not_open", f"This row is already {row.status}. Reload it.")
    return QuarantinedRow.objects.filter(pk=row.pk)


def _require_finished(source: Import) -> None:
    if source.status != Import.Status.COMPLETED:
        raise Conflict(
            "import_not_finished",
            f"This import is {source.status}. Only a completed one can have its rows replayed.",
        )


def _sources_of(rows: Rows) -> list[Import]:
    """A member with store limits may read their rows of a wider import, but not change it."""
    ids = set(rows.values_list("source", flat=True).distinct())
    sources = list(Import.objects.filter(pk__in=ids))
    if len(sources) < len(ids):
        raise Forbidden("denied_scope", "This file spans stores. Ask someone with access to all.")
    return sources


def _with_their_orders(rows: Rows) -> Rows:
    chosen = rows.order_by().filter(
        status=Status.OPEN, source=OuterRef("source"), group=OuterRef("group")
    )
    return QuarantinedRow.objects.filter(Exists(chosen), status=Status.OPEN)


def _replay(replay_id: uuid.UUID, confirm: Callable[[], None] = lambda: None) -> None:
    rows = QuarantinedRow.objects.filter(replay_id=replay_id)
    for source in _sources_of(rows):
        waiting = rows.filter(source=source, status=Status.REPLAYING)
        groups = sorted(set(waiting.values_list("group", flat=True)))
        for some in batches(groups, _GROUPS_A_BATCH):
            with audited(Lock.SALES):
                confirm()
                source.refresh_from_db()
                # A revert may have dismissed them meanwhile.
                if batch := list(waiting.filter(any_of("group", some))):
                    bad = replay_batch(source, batch)
                    record(WORKER, "quarantine.replayed", source, rows=len(batch), still_bad=bad)
        refresh_summaries(source.store_ids, confirm)


def _reopen(replay_id: uuid.UUID) -> None:
    rows = QuarantinedRow.objects.filter(replay_id=replay_id)
    with audited(Lock.SALES):
        count = rows.filter(status=Status.REPLAYING).update(status=Status.OPEN)
        record(WORKER, "quarantine.replay_failed", rows=count, replay=str(replay_id))
    for source in _sources_of(rows):
        refresh_summaries(source.store_ids)


def _work(lease: Lease) -> None:
    _replay(lease.target, lease.confirm)


REPLAY_JOB = JobKind("orders.replay_rows", "imports", _work, give_up=_reopen)
