"""Taking a file in and starting its import: in a worker, or at once for a command."""

import hashlib
import tempfile
from pathlib import Path
from typing import IO

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from orders.imports import opening, pipeline
from orders.imports.models import Import, SavedMapping
from orders.imports.queries import header_digest, saved_options
from orders.imports.reading.conventions import Options
from orders.imports.runner import IMPORT_JOB, Progress, run_import
from orders.imports.storage import copy_file, keep_file, open_file
from tenants.accounts.actors import Actor, Role
from tenants.accounts.models import Store
from tenants.audit.services import audited, record
from tenants.base.refusals import Conflict, Refusal, invalid
from tenants.base.scope import current_scope, current_tenant_id, tenant_scope
from tenants.jobs.leases import Lease
from tenants.jobs.services import carry_out, enqueue, lease_here


def upload(
    *,
    actor: Actor,
    kind: str,
    file: IO[bytes],
    name: str,
    store: Store | None,
    options: Options | None = None,
) -> Import:
    """Keeps the file, unchanged, as a draft. Without `options`, any saved for its headers apply."""
    actor.require(Role.OPERATOR)
    source = _draft(actor, kind, name, store, options or Options())
    source.file_sha256 = keep_file(file)
    if options is None and (saved := saved_options(source)):
        source.options = saved.model_dump()
    return _save_draft(actor, source)


def change_draft(
    *, actor: Actor, source: Import, kind: str, options: Options, store: Store | None
) -> None:
    actor.require(Role.OPERATOR)
    changed = _draft(actor, kind, source.file_name, store, options)
    with audited():
        _require_changeable(source)
        source.options, source.default_store = changed.options, changed.default_store
        source.kind, source.store = kind, changed.store
        source.save()
        record(actor, "import.changed", source)


def discard_draft(*, actor: Actor, source: Import) -> None:
    actor.require(Role.OPERATOR)
    with audited():
        _require_changeable(source)
        record(actor, "import.discarded", source)
        source.delete()
        with tenant_scope(source.tenant_id):
            is_shared = Import.objects.filter(file_sha256=source.file_sha256).exists()
        if not is_shared:
            transaction.on_commit(lambda: source.path.unlink(missing_ok=True))


def start_import(*, actor: Actor, source: Import, remember: bool = False) -> None:
    """Queues a draft. An import that failed may be started again, and goes on where it stopped."""
    actor.require(Role.OPERATOR)
    digest = header_digest(source) if remember else None
    with audited():
        source.refresh_from_db()
        if source.status not in (Import.Status.DRAFT, Import.Status.FAILED):
            raise _already_started()
        if digest:
            SavedMapping.objects.update_or_create(
                kind=source.kind,
                header_digest=digest,
                # Next month's file has the same headers, but other sheets and other sales.
                defaults={"options": {**source.options, "sheet": None, "overlap": None}},
            )
        _mark_queued(actor, source)
        enqueue(IMPORT_JOB, source.pk)


def import_now(
    *,
    actor: Actor,
    kind: str,
    path: Path,
    store: Store | None,
    options: Options,
    progress: Progress = lambda source: None,
    synced_from: str = "",
) -> Import:
    """Imports in this process. The same import, if it stopped part-way, is finished instead."""
    actor.require(Role.OPERATOR)
    source = _draft(actor, kind, path.name, store, options)
    source.synced_from = synced_from
    with open_file(path) as file:
        source.file_sha256 = keep_file(file)
    with audited():
        lease = _lease_unfinished(actor, source)
        if lease is None:
            _mark_queued(actor, _save_draft(actor, source))
            lease = lease_here(IMPORT_JOB, source.pk)
    assert lease is not None
    carry_out(IMPORT_JOB, lease, lambda lease: run_import(lease, progress))
    source = Import.objects.get(pk=lease.target)
    if source.status == Import.Status.FAILED:
        raise Refusal(source.code, source.detail)
    return source


def dry_run(
    *, actor: Actor, kind: str, path: Path, store: Store | None, options: Options
) -> Import:
    """The report that importing would give, as an unsaved import. Nothing is written."""
    actor.require(Role.OPERATOR)
    source = _draft(actor, kind, path.name, store, options)
    with open_file(path) as file, tempfile.NamedTemporaryFile() as copy:
        if path.is_file():
            source.file_sha256 = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
        else:  # A pipe can be read only once.
            source.file_sha256 = copy_file(file, copy)
            path = Path(copy.name)
        pipeline.dry_run(source, opening.table_of(source, path))
    source.status = "dry_run"
    return source


def _draft(actor: Actor, kind: str, name: str, store: Store | None, options: Options) -> Import:
    if store is None and len(stores := Store.objects.all()[:2]) == 1:
        store = stores[0]
    is_limited = current_scope().store_ids is not None
    if is_limited and store is None:
        raise invalid("Name the store that this file is for.")
    return Import(
        tenant_id=current_tenant_id(),
        kind=kind,
        file_name="".join(filter(str.isprintable, name))[-255:],
        store=store if is_limited else None,
        default_store=store,
        started_by_id=actor.user_id,
        options=options.model_dump(),
    )


def _save_draft(actor: Actor, source: Import) -> Import:
    with audited():
        source.save()
        record(actor, "import.uploaded", source, kind=source.kind, sha256=source.file_sha256)
    return source


def _mark_queued(actor: Actor, source: Import) -> None:
    source.status, source.code, source.detail = Import.Status.QUEUED, "", ""
    source.finished_at = None
    source.started_at = source.started_at if source.groups_done else timezone.now()
    source.save()
    record(actor, "import.started", source)


def _lease_unfinished(actor: Actor, wanted: Import) -> Lease | None:
    unfinished = Import.objects.filter(
        Q(status__in=(Import.Status.QUEUED, Import.Status.RUNNING))
        | Q(status=Import.Status.FAILED, groups_done__gt=0),
        kind=wanted.kind,
        file_sha256=wanted.file_sha256,
        default_store=wanted.default_store,
    )
    for source in unfinished:
        is_same = Options(**source.options) == Options(**wanted.options)
        if is_same and (lease := lease_here(IMPORT_JOB, source.pk)):
            lease.confirm()
            if source.status == Import.Status.FAILED:
                _mark_queued(actor, source)
            return lease
    return None


def _require_changeable(source: Import) -> None:
    source.refresh_from_db()
    if not source.can_be_changed:
        raise _already_started()


def _already_started() -> Conflict:
    return Conflict("already_started", "This import has been started. Reload its page.")
