"""The ways to start a sync: by a request, by a command, and on the schedule."""

import time

from django.utils import timezone

from orders.connectors.models import ConnectionRole
from orders.connectors.queries import connection_of
from orders.connectors.registry import source_of
from orders.imports.models import Import
from orders.sync.engine import SYNC_JOB, Progress, take_turn
from orders.sync.models import Sync
from orders.sync.queries import live_syncs
from orders.sync.schedule import sync_of
from tenants.accounts.actors import Actor, Role
from tenants.accounts.models import Store
from tenants.audit.services import audited, record
from tenants.base.refusals import Conflict, Refusal, invalid
from tenants.base.scope import all_tenants, tenant_scope
from tenants.jobs.leases import Lease
from tenants.jobs.models import Job
from tenants.jobs.services import carry_out, enqueue, lease_here


def request_sync(*, actor: Actor, store: Store, role: str = ConnectionRole.SHOP) -> Sync:
    """Has a worker read the store's connection in that role."""
    actor.require(Role.OPERATOR)
    with audited():
        sync = _sync_to_start(store, role)
        sync.due_at = timezone.now()
        sync.save(update_fields=["due_at"])
        _enqueue_once(sync)
        record(actor, "sync.requested", sync.connection)
    return sync


def sync_now(
    *,
    actor: Actor,
    store: Store,
    role: str = ConnectionRole.SHOP,
    from_start: bool = False,
    progress: Progress = lambda _: None,
) -> list[Import]:
    """Syncs in this process. A round that was under way is finished first, and another follows."""
    actor.require(Role.OPERATOR)
    sync = _sync_to_start(store, role)
    with audited():
        lease = lease_here(SYNC_JOB, sync.pk)
        if lease is None:
            raise Conflict("sync_running", "A worker is syncing this store. Try again in a minute.")
        record(actor, "sync.requested", sync.connection, from_start=from_start)
        if from_start:
            Sync.objects.filter(pk=sync.pk).update(positions={}, feeds_left=[])
    imports: list[Import] = []
    has_ended = False

    def collect(imported: Import) -> None:
        imports.append(imported)
        progress(imported)

    def work(lease: Lease) -> None:
        nonlocal has_ended
        sync.refresh_from_db()
        rounds = 2 if sync.feeds_left else 1
        while rounds:
            time.sleep(take_turn(sync, lease, actor, collect))
            if sync.code:
                break
            if not sync.feeds_left:
                rounds -= 1
        has_ended = True

    carry_out(SYNC_JOB, lease, work)
    if not has_ended:
        raise Conflict("sync_running", "A worker has taken this sync over.")
    if sync.code:
        raise Refusal(sync.code, sync.detail)
    return imports


def queue_due_syncs() -> None:
    with all_tenants():
        due = live_syncs().filter(due_at__lte=timezone.now(), connection__paused="")
        syncs = list(due.order_by("due_at"))
    for sync in syncs:
        with tenant_scope(sync.tenant_id), audited():
            _enqueue_once(sync)


def _enqueue_once(sync: Sync) -> None:
    """Skips a job that is already queued, since enqueuing again would take its worker's lease."""
    if not Job.objects.filter(task=SYNC_JOB.task, target=sync.pk).exists():
        enqueue(SYNC_JOB, sync.pk)


def _sync_to_start(store: Store, role: str) -> Sync:
    if role not in ConnectionRole.values:
        raise invalid(f"role: use one of {', '.join(ConnectionRole.values)}.")
    connection = connection_of(store, role)
    if connection is None or not source_of(connection):
        raise Conflict(
            "not_a_shop" if role == ConnectionRole.SHOP else "nothing_to_sync",
            f"{store.code} has no {role} connection that can be read. Connect one first.",
        )
    if connection.paused:
        raise Conflict(
            "connection_paused",
            f"The connection is paused ({connection.paused}). Correct it, and then check it.",
        )
    return sync_of(connection)
