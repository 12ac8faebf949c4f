"""Keeps a store up to date with its shop: on a schedule, or at once for a command."""

import time
from collections.abc import Callable
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from orders.connectors.models import Connection
from orders.connectors.queries import connection_of
from orders.connectors.shopify import hints
from orders.connectors.shopify.client import Client
from orders.connectors.shopify.failures import Declined, Failure, explain
from orders.connectors.shopify.feeds import FEEDS
from orders.connectors.shopify.installation import NEEDED_TO_SYNC, Installation, read_installation
from orders.connectors.shopify.models import ShopSync
from orders.connectors.shopify.polling import Position, poll
from orders.connectors.shopify.schedule import AT_MOST_EVERY, SYNC_EVERY, sync_of
from orders.imports.models import Import
from orders.sales.summaries import note_synced
from tenants.accounts.actors import WORKER, Actor, Role
from tenants.accounts.models import Store
from tenants.audit.services import audited, record, record_refusal
from tenants.base.refusals import Conflict, Refusal
from tenants.base.scope import all_tenants, tenant_scope
from tenants.database.locks import Lock, locked
from tenants.jobs.leases import Lease
from tenants.jobs.models import Job
from tenants.jobs.services import JobKind, Postponed, carry_out, enqueue, lease_here

# After this long, a sync goes to the back of the queue, so that other tenants' imports get a turn.
TURN_SECONDS = 30.0
# Left in Shopify's bucket, so that a refund need not wait for a long sync.
SPARE_POINTS = 200

Progress = Callable[[Import], None]


def request_sync(*, actor: Actor, store: Store) -> ShopSync:
    actor.require(Role.OPERATOR)
    with audited():
        sync = sync_of(_syncable(connection_of(store)))
        sync.due_at = timezone.now()
        sync.save(update_fields=["due_at"])
        _enqueue_once(sync)
        record(actor, "sync.requested", sync.connection)
    return sync


def sync_now(
    *, actor: Actor, store: Store, from_start: bool = False, progress: Progress = lambda _: None
) -> list[Import]:
    """Syncs in this process. A round that was under way is finished first, and another follows."""
    actor.require(Role.OPERATOR)
    sync = sync_of(_syncable(connection_of(store)))
    with audited():
        lease = lease_here(SYNC_JOB, sync.pk)
        if lease is None:
            raise Conflict("sync_running", "A worker is syncing this store. Try again in a minute.")
        record(actor, "sync.requested", sync.connection, from_start=from_start)
        if from_start:
            ShopSync.objects.filter(pk=sync.pk).update(positions={}, feeds_left=[])
    imports: list[Import] = []
    refusals: list[Refusal] = []

    def note(source: Import) -> None:
        imports.append(source)
        progress(source)

    def work(lease: Lease) -> None:
        refusals.append(Conflict("sync_running", "A worker has taken this sync over."))
        sync.refresh_from_db()
        rounds = 2 if sync.feeds_left else 1
        while rounds:
            _take_turn(sync, lease, actor, note)
            if sync.code:
                refusals.append(Refusal(sync.code, sync.detail))
                return
            rounds -= not sync.feeds_left
        refusals.clear()

    carry_out(SYNC_JOB, lease, work)
    if refusals:
        raise refusals[-1]
    return imports


def queue_due_syncs() -> None:
    with all_tenants():
        due = ShopSync.objects.filter(
            due_at__lte=timezone.now(), connection__disconnected_at=None, connection__paused=""
        )
        syncs = list(due.order_by("due_at"))
    for sync in syncs:
        with tenant_scope(sync.tenant_id), audited():
            _enqueue_once(sync)


def _work(lease: Lease) -> None:
    sync = ShopSync.objects.select_related("connection__store").get(pk=lease.target)
    if sync.connection.status != "connected":
        return
    _take_turn(sync, lease, WORKER)
    if sync.feeds_left and not sync.code:
        raise Postponed(timedelta())


def _give_up(sync_id: object) -> None:
    stopped = Refusal("sync_failed", "The sync stopped several times. See the worker's log.")
    _fail(ShopSync.objects.find(sync_id), stopped)


SYNC_JOB = JobKind("orders.sync_shop", "imports", _work, give_up=_give_up)


def _take_turn(
    sync: ShopSync, lease: Lease, actor: Actor, progress: Progress = lambda _: None
) -> None:
    until = time.monotonic() + TURN_SECONDS
    client = Client(sync.connection, spare_points=SPARE_POINTS, keep_alive=lease.keep_alive)
    try:
        installation = read_installation(client)
        if missing := [scope for scope in NEEDED_TO_SYNC if scope not in installation.scopes]:
            raise Declined("missing_scope", ", ".join(missing))
        _begin(sync, lease, installation)
        feeds = {feed.kind: feed(client, installation) for feed in FEEDS}
        while sync.feeds_left:
            kind = sync.feeds_left[0]
            position = Position.model_validate(sync.positions.get(kind, {}))
            stretch = poll(feeds[kind], position, actor=actor, until=until)
            # Saved only once the import has committed, so a kill reads again and loses nothing.
            sync.positions[kind] = stretch.position.model_dump(mode="json")
            sync.feeds_left = sync.feeds_left[stretch.is_last :]
            _save_progress(sync, lease)
            for source in stretch.imports:
                progress(source)
            if stretch.failure:
                raise stretch.failure
            if time.monotonic() >= until:
                break
        if not sync.feeds_left:
            hints.subscribe(client)
    except Failure as failure:
        _fail(sync, Refusal(failure.reason, explain(failure)))
    except Refusal as refusal:
        _fail(sync, refusal)
    else:
        sync.code = sync.detail = ""
        with transaction.atomic():
            sync.save(update_fields=["code", "detail"])


def _begin(sync: ShopSync, lease: Lease, installation: Installation) -> None:
    changed = ["sees_all_orders", "positions"]
    if installation.sees_all_orders and not sync.sees_all_orders:
        sync.positions.pop("orders", None)  # The older orders have just come into view.
    sync.sees_all_orders = installation.sees_all_orders
    if not sync.feeds_left:
        sync.started_at, sync.feeds_left = timezone.now(), [feed.kind for feed in FEEDS]
        sync.due_at = sync.started_at + SYNC_EVERY
        changed += ["started_at", "feeds_left", "due_at"]
    with transaction.atomic():
        lease.confirm()
        sync.save(update_fields=changed)
        hints.forget_old(sync)


def _save_progress(sync: ShopSync, lease: Lease) -> None:
    with locked(Lock.SALES):
        lease.confirm()
        sync.active_at = timezone.now()
        sync.save(update_fields=["positions", "feeds_left", "active_at"])
        if not sync.feeds_left and sync.started_at:
            note_synced(sync.store, sync.started_at)


def _fail(sync: ShopSync, refusal: Refusal) -> None:
    """A fault that lasts is audited once, and tried less often."""
    with audited():
        is_news = sync.code != refusal.code
        sync.code, sync.detail = refusal.code, refusal.detail
        sync.due_at = timezone.now() + (AT_MOST_EVERY if is_news else SYNC_EVERY)
        sync.save(update_fields=["code", "detail", "due_at"])
        if is_news:
            record_refusal(WORKER, "sync", refusal, sync.connection)


def _enqueue_once(sync: ShopSync) -> None:
    """Enqueuing again would take the lease from a worker that is at it."""
    if not Job.objects.filter(task=SYNC_JOB.task, target=sync.pk).exists():
        enqueue(SYNC_JOB, sync.pk)


def _syncable(connection: Connection | None) -> Connection:
    if connection is None or connection.kind != "shopify" or connection.disconnected_at:
        raise Conflict("not_a_shop", "This store is not connected to Shopify. Connect it first.")
    if connection.paused:
        raise Conflict(
            "connection_paused",
            f"The connection is paused ({connection.paused}). Correct it, and then check it.",
        )
    return connection
