import uuid

from django.db import models

from agents.controls.models import Policy
from agents.proposals.arms import Arm
from orders.segments.models import Segment
from tenants.accounts.scoped import Document, StoreModel

DEFAULT_HOLDOUT_PERCENT = 10
DEFAULT_REENTRY_DAYS = 90


class Campaign(StoreModel, Document):
    """An audience, and what its arms get. Each send is a proposal that holds a copy of the arms."""

    name = models.CharField(max_length=100)
    segment = models.ForeignKey(Segment, models.PROTECT, related_name="+")
    arms = models.JSONField()
    holdout_percent = models.PositiveSmallIntegerField(default=DEFAULT_HOLDOUT_PERCENT)
    reentry_days = models.PositiveSmallIntegerField(default=DEFAULT_REENTRY_DAYS)
    # Every change raises it, which ends waiting proposals and any standing approval.
    version = models.PositiveIntegerField(default=1)
    # Whoever knew this could foresee the draw, so no page, route or tool may show it.
    draw_seed = models.UUIDField(default=uuid.uuid4, editable=False)
    created_by = models.ForeignKey("tenants.User", models.SET_NULL, null=True, related_name="+")
    archived_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.name

    @property
    def parsed_arms(self) -> list[Arm]:
        return [Arm.from_stored(arm) for arm in self.arms]

    @property
    def status(self) -> str:
        return "archived" if self.archived_at else "active"


class StandingApproval(StoreModel, Document):
    """An owner's approval, in advance, of a campaign's scheduled sends. It is never edited."""

    campaign = models.ForeignKey(Campaign, models.PROTECT, related_name="standing_approvals")
    # It holds only for the campaign and the policy as they were when it was given.
    campaign_digest = models.CharField(max_length=64)
    policy = models.ForeignKey(Policy, models.PROTECT, related_name="+")
    max_recipients = models.PositiveIntegerField()  # in one send
    monthly_minor = models.PositiveBigIntegerField()
    until = models.DateField()  # its last day, in the store's time zone
    given_by = models.ForeignKey("tenants.User", models.SET_NULL, null=True, related_name="+")
    given_as = models.CharField(max_length=60)  # the actor's name
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        constraints = (
            models.UniqueConstraint(
                fields=("campaign",),
                condition=models.Q(revoked_at=None),
                name="one_standing_approval",
            ),
        )

    def __str__(self) -> str:
        return f"the standing approval of {self.given_by or 'a command or a removed login'}"
