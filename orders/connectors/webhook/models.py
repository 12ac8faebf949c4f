from datetime import timedelta

from django.db import models
from django.utils import timezone

from orders.connectors.models import Connection
from tenants.accounts.scoped import StoreModel

DELIVERIES_KEPT_FOR = timedelta(days=30)


class WebhookDelivery(StoreModel):
    """One request, stored before it is sent. Neither its body nor the reply's is kept."""

    class Status(models.TextChoices):
        SENDING = "sending"  # It stays like this if the worker died.
        ACCEPTED = "accepted"
        REFUSED = "refused"
        FAILED = "failed"  # It had no effect, and is worth another try.
        UNKNOWN = "unknown"

    connection = models.ForeignKey(Connection, models.PROTECT, related_name="+", db_index=False)
    webhook_id = models.CharField("webhook-id", max_length=80)
    event = models.CharField(max_length=40)
    origin = models.CharField(max_length=300)
    status = models.CharField(max_length=10, choices=Status.choices, default=Status.SENDING)
    reason = models.CharField("answer", max_length=40, blank=True)
    milliseconds = models.PositiveIntegerField(null=True)
    created_at = models.DateTimeField("sent", default=timezone.now)

    class Meta:
        verbose_name_plural = "webhook deliveries"
        indexes = (models.Index(fields=("connection", "webhook_id"), name="delivery_webhook_id"),)

    def __str__(self) -> str:
        return f"Delivery {self.pk}"
