from datetime import timedelta

from django.db import models
from django.utils import timezone

from orders.connectors.models import Connection
from tenants.accounts.scoped import Document, StoreModel

STALLED_AFTER = timedelta(hours=1)


class ShopSync(StoreModel, Document):
    """How far one connection's shop has been read."""

    connection = models.OneToOneField(Connection, models.CASCADE, related_name="+")
    due_at = models.DateTimeField(default=timezone.now)
    # When the latest round began. A round reads every feed to its end, in one or more turns.
    started_at = models.DateTimeField(null=True)
    feeds_left = models.JSONField(default=list)
    positions = models.JSONField(default=dict)  # by feed: a Position
    sees_all_orders = models.BooleanField(null=True)
    active_at = models.DateTimeField(default=timezone.now)  # when a turn last got anywhere
    hinted_at = models.DateTimeField(null=True)
    code = models.CharField(max_length=40, blank=True)  # why the last turn failed
    detail = models.TextField(blank=True)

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


class ShopHint(StoreModel):
    """A webhook that has been heard, kept for as long as Shopify may send it again."""

    webhook_id = models.CharField(max_length=100)
    received_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = (models.UniqueConstraint(fields=("store", "webhook_id"), name="hint_once"),)
