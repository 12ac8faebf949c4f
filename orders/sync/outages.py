"""Says when a sync is failing: once for each outage, however often it is tried."""

from datetime import timedelta

from django.utils import timezone

from orders.connectors.models import Connection
from orders.sync.models import Sync
from orders.sync.signals import sync_failed

# A sync that keeps failing and recovering has many outages. One that begins within this time of
# the last report is reported only if it is still going on afterwards.
BETWEEN_REPORTS = timedelta(hours=1)


def report_failure(sync: Sync) -> None:
    """Call this under the audit lock, in the transaction that stores a turn's failure."""
    sync.refresh_from_db(fields=["failure_is_reported", "failure_reported_at"])
    sync.connection.refresh_from_db(fields=["paused", "disconnected_at"])
    if sync.failure_is_reported or sync.connection.status != "connected":
        return
    last = sync.failure_reported_at
    if last is None or timezone.now() - last >= BETWEEN_REPORTS:
        _report(sync)


def report_pause(connection: Connection, **signal: object) -> None:
    """Whatever paused the connection, its sync is not tried again, so this is always reported."""
    if sync := Sync.objects.filter(connection=connection).select_related("connection").first():
        _report(sync)


def _report(sync: Sync) -> None:
    sync.failure_is_reported, sync.failure_reported_at = True, timezone.now()
    sync.save(update_fields=["failure_is_reported", "failure_reported_at"])
    sync_failed.send(Sync, sync=sync)
