"""Loads an import a batch at a time. Each commits with its counts, so a kill loses nothing."""

import gc
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from uuid import UUID

from django.utils import timezone

from orders.identity.finding import queue_matching
from orders.imports import opening, pipeline
from orders.imports.checking.base import Batch, Rejected, Tally
from orders.imports.erasing import without_erased
from orders.imports.file_ends import note_missing_ends
from orders.imports.models import Import, QuarantinedRow
from orders.imports.overlaps import progress_of_rivals
from orders.imports.quarantine import change_orders_of, forget_rows
from orders.imports.revert import end_retraction, retract, undo_import
from orders.imports.signals import rows_loaded
from orders.returns.claims import match_refunds
from orders.sales.models import ConsentEvent, Customer, CustomerTerm, Order, OrderLine, OrderTerm
from orders.sales.summaries import refresh_summaries
from tenants.accounts.actors import WORKER
from tenants.audit.services import audited, record, record_refusal
from tenants.base.disk import refusing_full_disk
from tenants.base.forking import computed_ahead
from tenants.base.refusals import Refusal
from tenants.database.bulk import commit_lazily, insert_rows, plan_for_bulk
from tenants.database.locks import Lock, locked
from tenants.database.pace import Pace
from tenants.database.statistics import refresh_statistics
from tenants.jobs.leases import Lease
from tenants.jobs.services import JobKind

Progress = Callable[[Import], None]

# While they stay quick, a large file's batches grow fourfold, but to no more cells than this.
LARGEST_BATCH_CELLS = 800_000


def run_import(lease: Lease, progress: Progress = lambda source: None) -> None:
    source = Import.objects.get(pk=lease.target)
    if source.status not in (Import.Status.QUEUED, Import.Status.RUNNING):
        return
    source.status = Import.Status.RUNNING
    source.save(update_fields=["status"])
    began_with = source.reading if source.groups_done else None
    try:
        with (
            refusing_full_disk(),
            _rare_garbage_collection(),
            pipeline.staged(source, opening.table_of(source), lease.keep_alive) as file,
        ):
            if "store" not in file.checker.plan.columns:
                # The file concerns only one store, so that store's members may see it.
                source.store = source.default_store
            if began_with and {**began_with, "notes": []} != {**source.reading, "notes": []}:
                _start_again(source, lease)
            _load(source, file, lease, progress)
    except Refusal as refusal:
        _fail(source.pk, refusal)
        return
    refresh_summaries(source.store_ids, lease.keep_alive)
    match_refunds(source.store_ids)
    with without_erased(source, lease.keep_alive), audited():
        lease.confirm()
        source.status, source.finished_at = Import.Status.COMPLETED, timezone.now()
        source.save()
        counts = {name: getattr(source, name) for name in ("rows", "accepted", "quarantined")}
        record(WORKER, "import.completed", source, **counts)
        queue_matching(source.pk)
    rows_loaded.send(Import, store_ids=source.store_ids)


def _start_again(source: Import, lease: Lease) -> None:
    """After an upgrade a file may be read in another way, and its old position means nothing."""
    with locked(Lock.SALES):
        lease.confirm()
        retract(source)
    undo_import(source, lease)
    with audited(Lock.SALES):
        lease.confirm()
        end_retraction(source)
        forget_rows(source)
        source.forget_progress()
        source.save()
        record(WORKER, "import.restarted", source)


def _load(source: Import, file: pipeline.StagedFile, lease: Lease, progress: Progress) -> None:
    note_missing_ends(source, pipeline.reopen, lease.keep_alive)
    merger = pipeline.merger_for(source, file.checker)
    most = min(4 * pipeline.BATCH_ROWS, LARGEST_BATCH_CELLS // len(merger.plan.header))
    pace = Pace(pipeline.BATCH_ROWS, most)
    file.rows.skip(source.groups_done)
    analyse_at = pipeline.BATCH_ROWS
    with closing(_checked_batches(file, pace)) as batches:
        for batch in batches:
            with _locked_once_judged(source, file, lease), pace.timing(len(batch.records)):
                lease.confirm()
                plan_for_bulk()
                tally = file.merge(merger, batch)
                ends = filter(None, (source.ends_at, *tally.newest_orders))
                source.ends_at = max(ends, default=None)
                _quarantine(source, tally)
                source.count(tally)
                source.groups_done += batch.group_count
                source.save()
                commit_lazily()
            progress(source)
            # Plans made for an empty table would get slower with every batch.
            if source.rows >= analyse_at or source.rows == file.rows.count >= pipeline.BATCH_ROWS:
                refresh_statistics(
                    Customer, Order, OrderLine, ConsentEvent, CustomerTerm, OrderTerm
                )
                analyse_at = source.rows * 8


@contextmanager
def _locked_once_judged(source: Import, file: pipeline.StagedFile, lease: Lease) -> Iterator[None]:
    """Judging an overlap is too slow for the lock, so it is repeated if another till got in."""
    must_judge = file.checker.keys_need_conventions and not source.groups_done
    while True:
        if must_judge:
            lease.keep_alive()
            seen = progress_of_rivals(file.checker.reader)
            file.judge_overlap(source)
        with locked(Lock.SALES):
            if not must_judge or seen == progress_of_rivals(file.checker.reader):
                yield
                return


def _checked_batches(file: pipeline.StagedFile, pace: Pace) -> Generator[Batch, None, None]:
    """After the first, each batch is checked in a child process while the one before is merged."""
    if first := file.check_next(pace.size):
        yield first
        if len(first.records) < file.rows.count:
            yield from computed_ahead(file.check_next, lambda: pace.size)


@contextmanager
def _rare_garbage_collection() -> Iterator[None]:
    """A batch is many small objects without cycles, which the collector would scan in vain."""
    thresholds = gc.get_threshold()
    gc.set_threshold(1_000_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def _fail(import_id: UUID, refusal: Refusal | None = None) -> None:
    refusal = refusal or Refusal(
        "import_failed", "The import stopped several times. See the worker's log, then resume it."
    )
    with audited():
        source = Import.objects.get(pk=import_id)
        source.status, source.code, source.detail = (
            Import.Status.FAILED,
            refusal.code,
            refusal.detail,
        )
        source.finished_at = timezone.now()
        source.save()
        record_refusal(WORKER, "import", refusal, source)
    refresh_summaries(source.store_ids)


IMPORT_JOB = JobKind("orders.run_import", "imports", run_import, give_up=_fail)


def _quarantine(source: Import, tally: Tally) -> None:
    rows = [row._replace(store_id=source.store_id or row.store_id) for row in tally.rejected]
    insert_rows(
        QuarantinedRow,
        Rejected._fields,
        rows,
        source_id=source.pk,
        status=QuarantinedRow.Status.OPEN,
    )
    if tally.superseded:
        change_orders_of(
            tally.superseded, QuarantinedRow.Status.OPEN, QuarantinedRow.Status.SUPERSEDED
        )
