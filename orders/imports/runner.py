"""Loads an import a batch at a time. Each commits with its counts, so a kill loses nothing."""

import gc
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from uuid import UUID

from django.db import connection
from django.utils import timezone

from orders.identity.finding import queue_matching
from orders.imports import pipeline
from orders.imports.erasing import without_erased
from orders.imports.loading.base import Batch, Rejected, Tally
from orders.imports.models import Import, QuarantinedRow
from orders.imports.signals import rows_loaded
from orders.returns.claims import match_refunds
from orders.sales.models import Customer, Order, OrderLine
from orders.sales.summaries import refresh_summaries
from tenants.accounts.actors import WORKER
from tenants.audit.services import audited, record, record_refusal
from tenants.base.disk import refusing_full_disk
from tenants.base.refusals import Refusal
from tenants.database.bulk import commit_lazily, insert_rows, plan_for_bulk
from tenants.database.locks import Lock, locked
from tenants.database.pace import Pace
from tenants.database.statistics import refresh_statistics
from tenants.jobs.leases import Lease
from tenants.jobs.services import JobKind

Progress = Callable[[Import], None]


def run_import(lease: Lease, progress: Progress = lambda source: None) -> None:
    source = Import.objects.get(pk=lease.target)
    if source.status not in (Import.Status.QUEUED, Import.Status.RUNNING):
        return
    source.status = Import.Status.RUNNING
    source.save(update_fields=["status"])
    try:
        with (
            refusing_full_disk(),
            _tuned_interpreter(),
            pipeline.prepared(source, pipeline.table_of(source), lease.keep_alive) as prepared,
        ):
            prepared.describe(source)
            _narrow_to_one_store(source, prepared)
            _load(source, prepared, lease, progress)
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


def _load(
    source: Import, prepared: pipeline.PreparedFile, lease: Lease, progress: Progress
) -> None:
    """The next batch is read in a thread, while the database writes and commits this one."""
    pace = Pace(pipeline.BATCH_ROWS, prepared.largest_batch)
    batches = prepared.batches(source.groups_done, lease.keep_alive, may_grow=True, pace=pace)
    upcoming = next(batches, None)
    analyse_at = pipeline.BATCH_ROWS
    written: list[Batch] = []

    def next_batch() -> tuple[int, Batch] | None:
        written.clear()  # Freeing a batch takes a tenth as long as reading one.
        return next(batches, None)

    with ThreadPoolExecutor(max_workers=1) as reader:
        while upcoming:
            groups, batch = upcoming
            read_next = batch.before_writing = cache(partial(reader.submit, next_batch))
            with pace.timing(groups), locked(Lock.SALES):
                lease.confirm()
                plan_for_bulk()
                tally = prepared.loader.load(batch, write=True)
                _quarantine(source, tally)
                source.count(tally)
                source.groups_done += groups
                source.save()
                commit_lazily()
                read_next()
            if tally.duplicates * 2 > tally.rows and connection.vendor == "sqlite":
                pace.start_again()  # After a re-export's quick repeats come its slow changes.
            progress(source)
            upcoming = read_next().result()
            written.append(batch)
            # Plans made for an empty table would get slower with every batch.
            if source.rows >= (analyse_at if upcoming else pipeline.BATCH_ROWS):
                refresh_statistics(Customer, Order, OrderLine)
                analyse_at = source.rows * 8


@contextmanager
def _tuned_interpreter() -> Iterator[None]:
    thresholds, interval = gc.get_threshold(), sys.getswitchinterval()
    # A batch is many small objects without cycles, which the collector would scan in vain.
    gc.set_threshold(1_000_000)
    # By default, each reply of the database would wait 5 ms for the reading thread to yield.
    sys.setswitchinterval(0.0002)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        sys.setswitchinterval(interval)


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


def _narrow_to_one_store(source: Import, prepared: pipeline.PreparedFile) -> None:
    """A file that names no stores concerns only one, so that store's members may see it."""
    if "store" not in prepared.loader.reading.columns:
        source.store = source.default_store


def _quarantine(source: Import, tally: Tally) -> None:
    rows = [row._replace(store_id=source.store_id or row.store_id) for row in tally.rejected]
    insert_rows(
        QuarantinedRow,
        Rejected._fields,
        rows,
        source_id=source.pk,
        status=QuarantinedRow.Status.OPEN,
    )
