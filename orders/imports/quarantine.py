"""Correcting, replaying, choosing and dismissing bad rows. An import's counts always add up."""

import uuid
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from django.db.models import Count, QuerySet
from django.utils import timezone

from orders.files.cells import clean
from orders.identity.finding import queue_matching
from orders.imports import pipeline
from orders.imports.file_ends import note_missing_ends
from orders.imports.habits import remember_status
from orders.imports.models import Import, QuarantinedRow
from orders.imports.replay import pass_over_rivals, regroup, replay_batch
from orders.imports.signals import rows_loaded
from orders.returns.claims import match_refunds
from orders.sales.links import every_store
from orders.sales.summaries import refresh_summaries
from tenants.accounts.actors import WORKER, Actor, Role
from tenants.audit.services import audited, record
from tenants.base.refusals import Conflict, Forbidden, invalid
from tenants.database.bulk import any_of, batches, delete_rows, update_rows
from tenants.database.locks import Lock, locked
from tenants.jobs.leases import Lease
from tenants.jobs.services import JobKind, carry_out, enqueue, lease_here

Status = QuarantinedRow.Status
Rows = QuerySet[QuarantinedRow]

# More rows than this are replayed by a worker.
REPLAY_AT_ONCE = 2000
# Rows or orders in one transaction.
BATCH = 1000


def correct_row(*, actor: Actor, row: QuarantinedRow, values: Mapping[str, str]) -> None:
    """`values` are by column name. The row as it came is kept beside the correction."""
    actor.require(Role.OPERATOR)
    with audited():
        row.refresh_from_db()
        require_open(row)
        (row.source,) = _sources([row.source_id])
        header = row.header
        if unknown := sorted(values.keys() - set(header)):
            raise invalid(f"The file has no column “{unknown[0]}”. It has: {', '.join(header)}.")
        row.corrected = [
            values.get(name, cell) for name, cell in zip(header, row.current_cells, strict=True)
        ]
        row.save(update_fields=["corrected"])
        regroup(row.source, [row])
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
    for ids in batches(list(still_open.values_list("pk", flat=True)), BATCH):
        with audited():
            rows = [
                row
                for row in still_open.filter(any_of("id", ids))
                if clean(row.current_cells[at]).casefold() == wanted and not row.is_malformed
            ]
            for row in rows:
                row.corrected = [*row.current_cells[:at], new, *row.current_cells[at + 1 :]]
            update_rows(QuarantinedRow, ["corrected"], [(row.pk, row.corrected) for row in rows])
            regroup(source, rows)
            if rows:
                record(actor, "quarantine.corrected", source, rows=len(rows), column=at + 1)
        changed.extend(row.pk for row in rows)
    if changed:
        with locked(Lock.SALES):
            remember_status(source, at, old, new)
    return QuarantinedRow.objects.filter(any_of("id", changed))


def choose_rows(*, actor: Actor, rows: Rows) -> Counter[str]:
    """Makes these the right versions of their orders or products, in place of what is stored."""
    actor.require(Role.OPERATOR)
    if rows.filter(status=Status.OPEN).exclude(reason__in=QuarantinedRow.CHOOSABLE).exists():
        raise Conflict(
            "not_a_version",
            "Only a conflicting duplicate or a stale update can be chosen. Correct any other row.",
        )
    return replay_rows(actor=actor, rows=rows, is_chosen=True)


def replay_rows(*, actor: Actor, rows: Rows, is_chosen: bool = False) -> Counter[str]:
    """Tries open rows again, each with the rest of its order. Counts the statuses they end in."""
    actor.require(Role.OPERATOR)
    groups = _groups_by_import(rows.filter(status=Status.OPEN))
    for source in groups:
        _require_finished(source)
    replay_id, count, chosen_at = uuid.uuid4(), 0, timezone.now() if is_chosen else None
    # Held from the start, so that a worker takes over the rows if this process dies.
    lease = lease_here(REPLAY_JOB, replay_id)
    assert lease is not None
    for source, batch in _in_batches(groups):
        with audited(Lock.SALES):
            lease.confirm()
            taken = batch.filter(status=Status.OPEN).update(
                status=Status.REPLAYING, replay_id=replay_id, chosen_at=chosen_at
            )
            action = "quarantine.chosen" if is_chosen else "quarantine.replay_started"
            record(actor, action, source, rows=taken, replay=str(replay_id))
        count += taken
    if count > REPLAY_AT_ONCE:
        with audited():
            enqueue(REPLAY_JOB, replay_id)
    else:
        carry_out(REPLAY_JOB, lease)
    statuses = QuarantinedRow.objects.filter(replay_id=replay_id).values_list("status")
    return Counter(dict(statuses.annotate(Count("pk"))))


def dismiss_rows(*, actor: Actor, rows: Rows) -> int:
    return _decide(actor, rows, Status.OPEN, Status.DISMISSED, "quarantine.dismissed")


def restore_rows(*, actor: Actor, rows: Rows) -> int:
    """Undoes a dismissal: the rows are open again, and later files no longer leave them out."""
    return _decide(actor, rows, Status.DISMISSED, Status.OPEN, "quarantine.restored")


def _decide(actor: Actor, rows: Rows, was: str, now: str, action: str) -> int:
    """An order's rows go together, or the rest could be replayed as a smaller order."""
    actor.require(Role.OPERATOR)
    count = 0
    for source, batch in _in_batches(_groups_by_import(rows.filter(status=was))):
        with audited(Lock.SALES):
            if now == Status.OPEN:
                source.refresh_from_db()
                _require_finished(source)
            changed = batch.filter(status=was).update(status=now)
            record(actor, action, source, rows=changed)
        count += changed
    return count


def change_orders_of(ids: Collection[int], was: str, now: str) -> None:
    """Changes the status of these rows, and of the rest of their orders, in any store."""
    with every_store():
        rows = QuarantinedRow.objects.filter(any_of("id", ids), status=was)
        for _, batch in _in_batches(_groups_by_import(rows)):
            batch.filter(status=was).update(status=now)


def forget_rows(source: Import) -> None:
    """For an import that starts again."""
    _reopen_superseded(source)
    delete_rows(QuarantinedRow.objects.filter(source=source))


def _reopen_superseded(source: Import) -> None:
    """The rows that this import listed again wait under their latest import that still stands."""
    rows = QuarantinedRow.objects.filter(source=source).exclude(status=Status.SUPERSEDED)
    with every_store():
        while ids := list(filter(None, rows.values_list("repeats", flat=True))):
            earlier = QuarantinedRow.objects.filter(any_of("id", ids))
            rows = earlier.filter(source__status__in=Import.UNDONE)
            standing = earlier.exclude(pk__in=rows).values_list("pk", flat=True)
            change_orders_of(list(standing), Status.SUPERSEDED, Status.OPEN)


def dismiss_unresolved(source: Import, lease: Lease) -> None:
    """For a revert, after which no row of the import may be replayed."""
    with locked(Lock.SALES):
        lease.confirm()
        _reopen_superseded(source)
    unresolved = (Status.OPEN, Status.REPLAYING)
    for _, batch in _in_batches(_groups_by_import(QuarantinedRow.objects.filter(source=source))):
        with locked(Lock.SALES):
            lease.confirm()
            batch.filter(status__in=unresolved).update(status=Status.DISMISSED)


def require_dismissed(row: QuarantinedRow) -> Rows:
    if row.status != Status.DISMISSED:
        raise Conflict("row_not_dismissed", f"This row is {row.status}, not dismissed. Reload it.")
    return QuarantinedRow.objects.filter(pk=row.pk)


def require_open(row: QuarantinedRow) -> Rows:
    """The row as a selection of one, for callers that were asked about exactly this row."""
    if row.status == Status.SUPERSEDED:
        raise Conflict("row_not_open", "A later import has this row again. Decide it there.")
    if row.status != Status.OPEN:
        raise Conflict("row_not_open", f"This row is already {row.status}. Reload it.")
    return QuarantinedRow.objects.filter(pk=row.pk)


def _require_finished(source: Import) -> None:
    if source.status != Import.Status.COMPLETED:
        raise Conflict(
            "import_not_finished",
            f"This import is {source.status}. Only a completed one can have its rows tried again.",
        )


def _sources(ids: Collection[uuid.UUID]) -> list[Import]:
    """A member with store limits may read their rows of a wider import, but not change it."""
    sources = list(Import.objects.filter(pk__in=ids).order_by("created_at"))
    if len(sources) < len(ids):
        raise Forbidden("denied_scope", "This file spans stores. Ask someone with access to all.")
    return sources


def _groups_by_import(rows: Rows) -> dict[Import, set[int]]:
    groups: defaultdict[uuid.UUID, set[int]] = defaultdict(set)
    for source_id, group in rows.order_by().values_list("source", "group").iterator():
        groups[source_id].add(group)
    return {source: groups[source.pk] for source in _sources(groups)}


def _in_batches(groups: Mapping[Import, set[int]]) -> Iterator[tuple[Import, Rows]]:
    """All the rows of those groups, in batches that each hold the write lock only briefly."""
    for source, numbers in groups.items():
        for some in batches(sorted(numbers), BATCH):
            # Without the range, SQLite reads all the tenant's rows for each batch.
            nearby = QuarantinedRow.objects.filter(source=source, group__range=(some[0], some[-1]))
            yield source, nearby.filter(any_of("group", some))


def _replay(lease: Lease) -> None:
    groups = _groups_by_import(QuarantinedRow.objects.filter(replay_id=lease.target))
    for source in groups:
        note_missing_ends(source, pipeline.reopen, lease.keep_alive)
    for source, batch in _in_batches(groups):
        with audited(Lock.SALES):
            lease.confirm()
            source.refresh_from_db()
            rows = list(batch.filter(replay_id=lease.target, status=Status.REPLAYING))
            # A revert may have begun meanwhile, which dismisses the rows.
            if rows and source.status == Import.Status.COMPLETED:
                still_bad = replay_batch(source, rows)
                record(WORKER, "quarantine.replayed", source, rows=len(rows), still_bad=still_bad)
    for source in groups:
        pass_over_rivals(source, lease)
    refresh_summaries(_stores_of(groups), lease.keep_alive)
    match_refunds(_stores_of(groups))
    with audited():
        queue_matching(lease.target)
    rows_loaded.send(Import, store_ids=_stores_of(groups))


def _reopen(replay_id: uuid.UUID) -> None:
    groups = _groups_by_import(QuarantinedRow.objects.filter(replay_id=replay_id))
    for source, batch in _in_batches(groups):
        with audited(Lock.SALES):
            waiting = batch.filter(replay_id=replay_id, status=Status.REPLAYING)
            record(WORKER, "quarantine.reopened", source, rows=waiting.update(status=Status.OPEN))
    refresh_summaries(_stores_of(groups))


def _stores_of(sources: Iterable[Import]) -> set[int]:
    return {pk for source in sources for pk in source.store_ids}


REPLAY_JOB = JobKind("orders.replay_rows", "imports", _replay, give_up=_reopen)
