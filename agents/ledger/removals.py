from datetime import datetime

from django.db import models

from agents.ledger.models import Execution, Receipt
from tenants.accounts.scoped import BulkStoreModel


class CodeRemoval(BulkStoreModel):
    """A code that someone voided, but whose budget is still held. Releasing it deletes the row."""

    class Status(models.TextChoices):
        WAITING = "waiting"
        NEEDS_A_PERSON = "needs_a_person"
        # The shop knows of a use that no imported order shows yet, so the code is not voided.
        USED = "used"

    receipt = models.OneToOneField(Receipt, models.CASCADE, related_name="removal")
    execution = models.ForeignKey(Execution, models.CASCADE, related_name="removals")
    status = models.CharField(max_length=15, choices=Status.choices)
    reason = models.CharField(max_length=40, blank=True)  # This code explains the status.
    tries = models.PositiveSmallIntegerField(default=0)
    due_at = models.DateTimeField[datetime, datetime]()
