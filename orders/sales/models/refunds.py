from django.db import models

from tenants.accounts.scoped import StoreModel


class RefundEntry(StoreModel):
    """A refund that a file gave as a row of its own. Its sale may be stored before or after it."""

    order_number = models.CharField("order", max_length=255)
    # The refund's own id, or else its minute. A blank one stands for all refunds up to that time.
    key = models.CharField(max_length=255, blank=True)
    amount_minor = models.BigIntegerField()
    currency = models.CharField(max_length=3)
    refunded_at = models.DateTimeField()
    import_id = models.UUIDField()  # Each import that gives the refund has an entry.

    class Meta:
        indexes = (models.Index(fields=("store", "order_number"), name="refunds_of_order"),)
