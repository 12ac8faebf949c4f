from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone

from orders.connectors.models import Connection
from orders.connectors.shopify.models import ShopSync
from orders.connectors.shopify.schedule import SYNC_EVERY
from orders.sales.queries import synced_at
from tenants.accounts.models import Store

BEHIND_AFTER = 6 * SYNC_EVERY


@dataclass(frozen=True)
class SyncStatus:
    connection: Connection
    status: str  # queued, running, current, behind, failed or paused
    synced_at: datetime | None  # every change that the shop showed by then has been imported
    due_at: datetime
    hinted_at: datetime | None
    sees_all_orders: bool | None
    code: str
    detail: str


def sync_statuses(**filters: object) -> list[SyncStatus]:
    syncs = ShopSync.objects.filter(connection__disconnected_at=None, **filters)
    return [_status(sync) for sync in syncs.select_related("connection__store")]


def sync_status(store: Store) -> SyncStatus | None:
    return next(iter(sync_statuses(store=store)), None)


def _status(sync: ShopSync) -> SyncStatus:
    connection = sync.connection
    at = synced_at(connection.store)
    if connection.paused:
        status = "paused"
    elif sync.code:
        status = "failed"
    elif timezone.now() - sync.active_at > BEHIND_AFTER:
        status = "behind"
    elif sync.feeds_left:
        status = "running"
    else:
        status = "current" if sync.started_at else "queued"
    return SyncStatus(
        connection,
        status,
        at,
        sync.due_at,
        sync.hinted_at,
        sync.sees_all_orders,
        connection.paused or sync.code,
        sync.detail,
    )
