from datetime import timedelta

from django.db import models
from django.utils import timezone

from orders.connectors.models import Connection
from orders.sales.rules import LeftOut
from tenants.accounts.scoped import Document, StoreModel

STALLED_AFTER = timedelta(hours=1)


class Sync(StoreModel, Document):
    """How far one connection's source has been read. `engine.py` explains rounds and turns."""

    connection = models.OneToOneField(Connection, models.CASCADE, related_name="+")
    due_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True)  # when the latest round began
    synced_at = models.DateTimeField(null=True)  # when the latest complete round began
    feeds_left = models.JSONField(default=list)
    positions = models.JSONField(default=dict)  # a `Position` for each feed
    sees_all_orders = models.BooleanField(null=True)
    active_at = models.DateTimeField(default=timezone.now)  # when progress was last saved
    hinted_at = models.DateTimeField(null=True)
    looked_up_to = models.BigIntegerField(default=0)  # the last `SyncedOrder` in the rotation
    code = models.CharField(max_length=40, blank=True)  # why the last turn failed
    detail = models.TextField(blank=True)
    failure_is_reported = models.BooleanField(default=False)  # A turn that succeeds clears it.
    failure_reported_at = models.DateTimeField(null=True)

    @property
    def is_stalled(self) -> bool:
        return bool(self.connection.paused) or timezone.now() - self.active_at > STALLED_AFTER

    @property
    def status(self) -> str:
        if self.connection.paused:
            return "paused"
        if self.code:
            return "failed"
        if self.is_stalled:
            return "behind"
        if self.feeds_left:
            return "running"
        return "queued" if self.due_at <= timezone.now() else "current"


class SyncedOrder(StoreModel):
    """An order that a connection has given, and whether its shop says that it counts."""

    connection = models.ForeignKey(Connection, models.CASCADE, related_name="+")
    number = models.CharField("order", max_length=255)
    placed_on = models.DateField("day")
    record_id = models.CharField(max_length=255, blank=True)  # blank if 0.1.0 synced it
    left_out = models.CharField(max_length=10, choices=LeftOut, blank=True)

    class Meta:
        constraints = (
            models.UniqueConstraint(
                fields=("connection", "number", "placed_on"), name="synced_order_once"
            ),
        )
        indexes = (
            models.Index(
                fields=("connection",), condition=~models.Q(left_out=""), name="synced_left_out"
            ),
        )


class SyncHint(StoreModel):
    """A webhook that has arrived, kept for a day so that a repeat of it is ignored."""

    connection = models.ForeignKey(Connection, models.CASCADE, related_name="+", db_index=False)
    webhook_id = models.CharField(max_length=100)
    received_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=("connection", "webhook_id"), name="sync_hint_once"),
        )
