from django.db import models

from orders.sales.models import Customer
from tenants.accounts.scoped import Document, StoreModel


class Escalation(StoreModel, Document):
    """Something that an agent or the executor has handed to a person. It changes nothing else."""

    class Status(models.TextChoices):
        OPEN = "open"
        RESOLVED = "resolved"

    status = models.CharField(max_length=10, choices=Status.choices, default=Status.OPEN)
    code = models.CharField(max_length=40)
    reason = models.TextField()
    customer = models.ForeignKey(Customer, models.PROTECT, null=True, related_name="+")
    order_number = models.CharField("order", max_length=255, blank=True)
    message = models.TextField(blank=True)  # what the customer wrote
    source = models.CharField(max_length=60, blank=True)  # such as "run:ID" or "execution:ID"
    # Its thread in the inbox. One that has none is given one in the transaction that opens it.
    conversation = models.ForeignKey(
        "agents.Conversation", models.PROTECT, null=True, related_name="escalations"
    )

    resolved_by = models.ForeignKey("tenants.User", models.SET_NULL, null=True, related_name="+")
    resolved_at = models.DateTimeField(null=True)
    resolution = models.CharField(max_length=500, blank=True)

    class Meta:
        indexes = (models.Index(fields=("store", "status"), name="escalation_queue"),)

    def __str__(self) -> str:
        what = self.code.replace("_", " ").capitalize()
        return f"{what}: order {self.order_number}" if self.order_number else what
