from datetime import timedelta

from django.utils import timezone

from orders.sync.models import Sync
from orders.sync.services import queue_due_syncs, sync_now
from tenants.accounts.actors import COMMAND_LINE
from tests.support.shop import work

SOCKS = ("WS", "Wool Socks", 2, "12.50")
SHIRT = ("LS-M", "Linen Shirt - M", 1, "40.00")


def sync(shop, **options):
    """The counts of each kind of import that it made, as (accepted, updated, duplicates)."""
    counts = {}
    for source in sync_now(actor=COMMAND_LINE, store=shop.store(), **options):
        assert source.reasons == {}
        own = (source.accepted, source.updated, source.duplicates)
        counts[source.kind] = tuple(
            map(sum, zip(own, counts.get(source.kind, (0, 0, 0)), strict=True))
        )
    return counts


def tick(minutes=0):
    """What the scheduler and a worker do, so many minutes later."""
    for state in Sync.objects.all():
        state.due_at -= timedelta(minutes=minutes)
        state.started_at = state.started_at and state.started_at - timedelta(minutes=minutes)
        state.save()
    queue_due_syncs()
    work()


def days_ago(days):
    return timezone.now() - timedelta(days=days)
