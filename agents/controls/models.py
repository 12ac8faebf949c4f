from datetime import timedelta

from django.db import models
from django.utils import timezone

from tenants.accounts.scoped import TenantModel


class Policy(TenantModel):
    """One version of a tenant's rules. A change is a new version, never an edit."""

    version = models.PositiveIntegerField()
    allowed_tags = models.JSONField()
    # Both are by currency. A currency missing from the first allows no coupon at all, and one
    # missing from the second never needs a second person.
    largest_coupon_minor = models.JSONField()
    second_person_above_minor = models.JSONField(default=dict)
    largest_percent = models.PositiveSmallIntegerField(default=30)
    snapshot_lifetime = models.DurationField()
    proposal_lifetime = models.DurationField()
    # A send may be proposed by a schedule on a Friday, and must outlast the weekend.
    campaign_proposal_lifetime = models.DurationField(default=timedelta(days=3))
    recent_offer_days = models.PositiveSmallIntegerField(default=30)
    allow_overlapping_offers = models.BooleanField(default=True)
    created_at = models.DateTimeField("published", default=timezone.now)

    class Meta:
        verbose_name_plural = "policy"
        constraints = (
            models.UniqueConstraint(fields=("tenant", "version"), name="policy_version"),
        )

    def __str__(self) -> str:
        return f"Version {self.version}"


class Purpose(models.TextChoices):
    OFFERS = "offers"
    REFUNDS = "refunds"
    MODEL = "model"


class Budget(TenantModel):
    """A monthly limit. Null is unlimited."""

    purpose = models.CharField(max_length=10, choices=Purpose.choices)
    currency = models.CharField(max_length=3)
    limit_minor = models.BigIntegerField(null=True)

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=("tenant", "purpose", "currency"), name="one_budget"),
        )

    def __str__(self) -> str:
        return f"{self.get_purpose_display()} in {self.currency}"


class BudgetMonth(TenantModel):
    """Money is reserved on approval, and then either spent or released."""

    budget = models.ForeignKey(Budget, models.PROTECT, related_name="months")
    month = models.DateField()  # This is the month's first day.
    reserved_minor = models.PositiveBigIntegerField(default=0)
    spent_minor = models.PositiveBigIntegerField(default=0)
    # One model call costs a fraction of a cent, so that budget is also kept in millionths.
    spent_micros = models.PositiveBigIntegerField(default=0)
    # The budget's limit at the month's last approval.
    approved_limit_minor = models.PositiveBigIntegerField(default=0)
    # This is set when the real cost of codes takes the month past its limit.
    is_overrun = models.BooleanField(default=False)

    class Meta:
        constraints = (models.UniqueConstraint(fields=("budget", "month"), name="one_row_a_month"),)


class Switch(models.Model):
    stopped = models.BooleanField(default=False)
    reason = models.CharField(max_length=500, blank=True)
    changed_at = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True


class WriteStop(TenantModel, Switch):
    class Meta:
        verbose_name = verbose_name_plural = "write-stop"
        constraints = (models.UniqueConstraint(fields=("tenant",), name="one_write_stop"),)


class PlatformWriteStop(Switch):
    class Meta:
        verbose_name = verbose_name_plural = "platform write-stop"
        constraints = (models.CheckConstraint(condition=models.Q(id=1), name="one_platform_stop"),)
