from typing import Any

from django.db import models

from agents.controls.models import Policy
from agents.proposals.actions import Action, stored_action
from orders.sales.models.customers import CustomerRow
from orders.segments.models import Snapshot
from tenants.accounts.scoped import Document, StoreModel
from tenants.base.money import format_money


class Proposal(StoreModel, Document):
    """Changes nothing, and never changes: only its decision is added later."""

    class Decision(models.TextChoices):
        APPROVED = "approved"
        REJECTED = "rejected"

    snapshot = models.ForeignKey(Snapshot, models.PROTECT, related_name="proposals")
    policy = models.ForeignKey(Policy, models.PROTECT, related_name="+")
    action = models.JSONField()
    recipients = models.PositiveIntegerField()
    holdout_percent = models.PositiveSmallIntegerField(default=0)
    held_out = models.PositiveIntegerField(default=0)
    without_consent = models.PositiveIntegerField(default=0)  # in the snapshot, but left out here
    total_minor = models.BigIntegerField()  # the cost if every coupon is used
    currency = models.CharField(max_length=3)
    digest = models.CharField(max_length=64)
    expires_at = models.DateTimeField("expires")
    proposed_by = models.ForeignKey("tenants.User", models.SET_NULL, null=True, related_name="+")
    proposed_via = models.CharField(max_length=60, blank=True)

    decision = models.CharField(max_length=10, choices=Decision.choices, blank=True)
    decided_by = models.ForeignKey("tenants.User", models.SET_NULL, null=True, related_name="+")
    decided_at = models.DateTimeField(null=True)
    rejection_reason = models.CharField(max_length=500, blank=True)

    # Added by `queries.with_status`, since it depends on the time and on other rows.
    status: str

    def __str__(self) -> str:
        what = (
            self.action.get("tag")
            or f"{format_money(self.action['amount_minor'], self.currency)} coupon"
        )
        return f"{what} for {self.recipients:,} customer{'s' * (self.recipients != 1)}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise TypeError("A proposal never changes. Make a new one.")
        super().save(*args, **kwargs)

    @property
    def parsed_action(self) -> Action:
        return stored_action(self.action)

    @property
    def run_id(self) -> str | None:
        kind, _, identifier = self.proposed_via.partition(":")
        return identifier if kind == "run" else None

    @property
    def is_coupon(self) -> bool:
        return bool(self.action["kind"] == "issue_coupon")

    @property
    def needs_consent(self) -> bool:
        return self.is_coupon or self.snapshot.segment.require_consent

    @property
    def needs_second_person(self) -> bool:
        threshold = self.policy.second_person_above_minor.get(self.currency)
        return threshold is not None and self.total_minor > threshold


class Recipient(CustomerRow):
    proposal = models.ForeignKey(
        Proposal, models.CASCADE, related_name="+", db_constraint=False, db_index=False
    )
    held_out = models.BooleanField(default=False)

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=("proposal", "customer"), name="recipient_once"),
        )
