from django.db import models
from django.utils.text import Truncator

from agents.runs.models import Run
from orders.sales.models import Customer
from tenants.accounts.scoped import Document, StoreModel


class SupportMessage(StoreModel, Document):
    """One message of a customer, and what it was answered."""

    customer = models.ForeignKey(Customer, models.PROTECT, null=True, related_name="+")
    text = models.TextField()
    reply = models.TextField()
    actions = models.JSONField(default=list)
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")

    def __str__(self) -> str:
        return Truncator(self.text).chars(60)
