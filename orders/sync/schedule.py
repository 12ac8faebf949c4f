"""When a source is next read."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from orders.connectors.models import Connection
from orders.connectors.registry import source_of
from orders.sync.models import Sync

SYNC_EVERY = timedelta(minutes=10)
# The least time between two rounds, however many webhooks a busy shop sends.
AT_MOST_EVERY = timedelta(minutes=1)


def sync_of(connection: Connection) -> Sync:
    return Sync.objects.get_or_create(connection=connection, store_id=connection.store_id)[0]


def sync_soon(connection: Connection, **signal: object) -> None:
    """Brings the next round forward, even during a round, which may have passed the change."""
    if not source_of(connection):
        return
    with transaction.atomic():
        sync, now = sync_of(connection), timezone.now()
        due_at = max(now, sync.started_at + AT_MOST_EVERY) if sync.started_at else now
        Sync.objects.filter(pk=sync.pk, due_at__gt=due_at).update(due_at=due_at)
