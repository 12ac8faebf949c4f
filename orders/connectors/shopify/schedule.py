"""When a shop is next read."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from orders.connectors.models import Connection
from orders.connectors.shopify.models import ShopSync

SYNC_EVERY = timedelta(minutes=10)
# However many webhooks a busy shop sends.
AT_MOST_EVERY = timedelta(minutes=1)


def sync_of(connection: Connection) -> ShopSync:
    return ShopSync.objects.get_or_create(connection=connection, store_id=connection.store_id)[0]


def sync_soon(connection: Connection) -> None:
    """During a round too: what it has already passed is then read by the next."""
    with transaction.atomic():
        sync, now = sync_of(connection), timezone.now()
        due_at = max(now, sync.started_at + AT_MOST_EVERY) if sync.started_at else now
        ShopSync.objects.filter(pk=sync.pk, due_at__gt=due_at).update(due_at=due_at)
