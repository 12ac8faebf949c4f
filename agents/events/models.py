from datetime import datetime

from django.db import models

from tenants.accounts.scoped import Document, StoreModel


class Event(StoreModel, Document):
    """News for a store's own systems. It is deleted once their receiver has accepted it."""

    type = models.CharField(max_length=40)
    # The id of the record that it is about. The events of one record are sent in order.
    subject_id = models.UUIDField(db_index=True)
    data = models.JSONField()
    tries = models.PositiveSmallIntegerField(default=0)
    reason = models.CharField(max_length=40, blank=True)  # why the last try failed
    # The time of the next try. It is null once the event has failed, and waits for a person.
    due_at = models.DateTimeField[datetime | None, datetime | None](null=True)

    def __str__(self) -> str:
        return self.type

    @property
    def status(self) -> str:
        return "waiting" if self.due_at else "failed"

    @property
    def webhook_id(self) -> str:
        return f"evt_{self.pk.hex}"
