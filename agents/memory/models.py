from django.conf import settings
from django.db import models
from django.utils.text import Truncator

from tenants.accounts.scoped import Document, SharedModel


class Note(SharedModel, Document):
    """Something that a person wants the agent to bear in mind. No model can write one."""

    text = models.CharField(max_length=500)
    author = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    personal = models.BooleanField(default=False)  # only its author's runs get it
    valid_until = models.DateField("last day")

    def __str__(self) -> str:
        return Truncator(self.text).chars(60)

    @property
    def scope(self) -> str:
        return "member" if self.personal else "store" if self.store_id else "tenant"
