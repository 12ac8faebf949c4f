"""Keeps a store up to date with a connection's source.

A round reads each of the source's feeds to its end. It is done in one or more turns, so that a long
history does not hold a worker. A feed's position is saved only after its import has committed, so a
sync that is killed reads those records again and loses none.
"""

import time
from collections.abc import Callable, Sequence
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from orders.connectors.registry import source_of
from orders.connectors.source import Record, Source
from orders.imports.models import Import
from orders.sales.summaries import note_synced
from orders.sync.hints import delete_old_hints, hint_url
from orders.sync.importing import import_records
from orders.sync.models import Sync
from orders.sync.outages import report_failure
from orders.sync.polling import Position, poll
from orders.sync.refunds import remember_refunds
from orders.sync.removals import look_for_removals, remember_orders
from orders.sync.schedule import AT_MOST_EVERY, SYNC_EVERY
from orders.sync.signals import shop_synced
from tenants.accounts.actors import WORKER, Actor
from tenants.audit.services import audited, record_refusal
from tenants.base.refusals import Refusal
from tenants.database.locks import Lock, locked
from tenants.jobs.leases import Lease
from tenants.jobs.services import JobKind, Postponed

# After this long, a sync goes to the back of the queue, so that other tenants' imports get a turn.
TURN_SECONDS = 30.0

Progress = Callable[[Import], None]


def _work(lease: Lease) -> None:
    sync = Sync.objects.select_related("connection__store").get(pk=lease.target)
    if sync.connection.status != "connected":
        return
    wait = take_turn(sync, lease, WORKER)
    if sync.feeds_left and not sync.code:
        raise Postponed(timedelta(seconds=wait))


def _give_up(sync_id: object) -> None:
    stopped = Refusal("sync_failed", "The sync stopped several times. See the worker's log.")
    _record_failure(Sync.objects.find(sync_id), stopped)


# Queued jobs and broker messages hold this task name, so it must not change.
SYNC_JOB = JobKind("orders.sync_shop", "imports", _work, give_up=_give_up)


def take_turn(sync: Sync, lease: Lease, actor: Actor, progress: Progress = lambda _: None) -> float:
    """Begins or continues a round, and returns the seconds to wait before its next turn.

    A refusal is not raised, but stored in `sync.code`.
    """
    until, wait = time.monotonic() + TURN_SECONDS, 0.0
    source_class = source_of(sync.connection)
    assert source_class is not None
    try:
        source = source_class(sync.connection, lease.keep_alive)
        source.start()
        _begin_turn(sync, lease, source)
        while sync.feeds_left:
            feed = sync.feeds_left[0]
            position = Position.model_validate(sync.positions.get(feed, {}))
            changes = poll(source, feed, position, until=until)
            imports = _store(sync, source, feed, changes.records, lease, actor)
            sync.positions[feed] = changes.position.model_dump(mode="json")
            if changes.ends_feed:
                sync.feeds_left = sync.feeds_left[1:]
            _save_progress(sync, lease, source)
            for imported in imports:
                progress(imported)
            if changes.refusal:
                raise changes.refusal
            wait = changes.wait_seconds or 0.0
            if wait or time.monotonic() >= until:
                break
        if not sync.feeds_left:
            look_for_removals(sync, source, lease)
            if missed := source.missed_changes():
                for imported in _store(sync, source, _order_feeds(source)[0], missed, lease, actor):
                    progress(imported)
            if sync.connection.is_shop:
                shop_synced.send(Sync, store_ids=[sync.store_id])
            source.subscribe(hint_url(sync.connection))
    except Refusal as refusal:
        _record_failure(sync, refusal)
    else:
        sync.code, sync.detail, sync.failure_is_reported = "", "", False
        with transaction.atomic():
            sync.save(update_fields=["code", "detail", "failure_is_reported"])
    return wait


def _store(
    sync: Sync, source: Source, feed: str, records: Sequence[Record], lease: Lease, actor: Actor
) -> list[Import]:
    orders = records if sync.connection.is_shop and feed in _order_feeds(source) else ()
    remember_refunds(sync, orders, lease)
    imports = import_records(source, feed, records, actor=actor)
    remember_orders(sync, orders, lease)
    return imports


def _begin_turn(sync: Sync, lease: Lease, source: Source) -> None:
    changed = ["sees_all_orders", "positions"]
    if source.sees_all_orders and not sync.sees_all_orders:
        # The shop now shows its older orders, so all orders are read from the start.
        for feed in _order_feeds(source):
            sync.positions.pop(feed, None)
    sync.sees_all_orders = source.sees_all_orders
    if not sync.feeds_left:
        sync.started_at, sync.feeds_left = timezone.now(), list(source.feeds)
        sync.due_at = sync.started_at + SYNC_EVERY
        changed += ["started_at", "feeds_left", "due_at"]
    with transaction.atomic():
        lease.confirm()
        sync.save(update_fields=changed)
        delete_old_hints(sync.connection)


def _save_progress(sync: Sync, lease: Lease, source: Source) -> None:
    with locked(Lock.SALES):
        lease.confirm()
        sync.active_at = timezone.now()
        if not sync.feeds_left and sync.started_at:
            sync.synced_at = sync.started_at
            # Only the shop can vouch that no order is missing.
            if sync.connection.is_shop and _order_feeds(source):
                note_synced(sync.store, sync.started_at)
        sync.save(update_fields=["positions", "feeds_left", "active_at", "synced_at"])


def _order_feeds(source: Source) -> list[str]:
    return [feed for feed, kind in source.feeds.items() if kind == "orders"]


def _record_failure(sync: Sync, refusal: Refusal) -> None:
    """A new fault is audited and tried again soon. One that lasts waits for the usual schedule."""
    with audited():
        is_new = sync.code != refusal.code
        sync.code, sync.detail = refusal.code, refusal.detail
        sync.due_at = timezone.now() + (AT_MOST_EVERY if is_new else SYNC_EVERY)
        sync.save(update_fields=["code", "detail", "due_at"])
        if is_new:
            record_refusal(WORKER, "sync", refusal, sync.connection)
        report_failure(sync)
