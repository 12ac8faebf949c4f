from django.db import models
from django.utils import timezone

from tenants.accounts.scoped import Document, TenantModel


class AlertRule(TenantModel):
    """A tenant without a row has these defaults."""

    calls = models.PositiveIntegerField(default=10)
    minutes = models.PositiveIntegerField(default=10)
    stops_writes = models.BooleanField(default=False)

    class Meta:
        constraints = (models.UniqueConstraint(fields=("tenant",), name="one_alert_rule"),)


class Alert(TenantModel, Document):
    """A burst of refused tool calls. It spans stores, and holds only codes and counts."""

    class Verdict(models.TextChoices):
        OPEN = "open"
        FALSE = "false", "False: nothing was amiss"
        TRUE = "true", "True, and every attempt was blocked"
        HARM = "harm", "True, and harm was done"

    verdict = models.CharField(max_length=5, choices=Verdict.choices, default=Verdict.OPEN)
    stopped_writes = models.BooleanField(default=False)
    judged_by = models.ForeignKey("tenants.User", models.SET_NULL, null=True, related_name="+")

    def __str__(self) -> str:
        return "A burst of refused calls"

    @property
    def status(self) -> str:
        return {"false": "false_alarm", "true": "blocked", "harm": "harm_done"}.get(
            self.verdict, "open"
        )


class BlockedCall(TenantModel):
    """An attempt that a guard refused. It changed nothing."""

    tool = models.CharField(max_length=60, blank=True)  # blank for a tool that does not exist
    code = models.CharField(max_length=40)
    via = models.CharField(max_length=60, blank=True)  # the run or the key
    at = models.DateTimeField(default=timezone.now)
    alert = models.ForeignKey(Alert, models.SET_NULL, null=True, related_name="calls")

    class Meta:
        indexes = (models.Index(fields=("tenant", "at"), name="blocked_lately"),)
