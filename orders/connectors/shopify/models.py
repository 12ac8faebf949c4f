from django.db import models
from django.utils import timezone

from orders.connectors.models import Connection
from tenants.accounts.scoped import Document, StoreModel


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


class ShopHint(StoreModel):
    """A webhook that has been heard, kept for as long as Shopify may send it again."""

    webhook_id = models.CharField(max_length=100)
    received_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = (models.UniqueConstraint(fields=("store", "webhook_id"), name="hint_once"),)
