from dataclasses import replace

from django.db import models
from django.utils import timezone

from tenants.accounts.actors import Actor, Role
from tenants.accounts.scoped import Document, TenantModel


class Grant(TenantModel):
    role = models.CharField(max_length=10, choices=Role.choices)
    # Null means every store. A list, even an empty one, is a limit.
    store_ids = models.JSONField(null=True)

    class Meta:
        abstract = True

    def covers(self, other: "Grant") -> bool:
        return Role.values.index(self.role) >= Role.values.index(other.role) and (
            self.store_ids is None
            or (other.store_ids is not None and set(other.store_ids) <= set(self.store_ids))
        )


class Member(Grant):
    class ReportStatus(models.TextChoices):
        SENT = "sent"
        REFUSED = "refused", "Refused by the mail server"
        UNKNOWN = "unknown", "May not have arrived"

    user = models.ForeignKey("tenants.User", models.PROTECT, related_name="+")
    created_at = models.DateTimeField("added", default=timezone.now, editable=False)
    # This is when they were last mailed about a waiting proposal.
    notified_at = models.DateTimeField(null=True, editable=False)
    gets_report = models.BooleanField(default=False, editable=False)
    # This is the month of the last client report that was mailed to them, and what became of it.
    report_month = models.DateField(null=True, editable=False)
    report_status = models.CharField(
        max_length=10, choices=ReportStatus.choices, blank=True, editable=False
    )

    class Meta:
        constraints = (models.UniqueConstraint(fields=("tenant", "user"), name="one_membership"),)

    def __str__(self) -> str:
        return self.user.email

    @property
    def actor(self) -> Actor:
        return Actor.for_user(self.user_id, self.role)


class ApiKey(Grant, Document):
    user = models.ForeignKey("tenants.User", models.PROTECT, related_name="+")
    name = models.CharField(max_length=100, blank=True)
    prefix = models.CharField("starts with", max_length=12)
    # Keys are 256 random bits, so a fast hash is enough.
    secret_hash = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField("expires", null=True)
    revoked_at = models.DateTimeField("revoked", null=True)

    class Meta:
        verbose_name = "API key"

    def __str__(self) -> str:
        return self.name or f"{self.prefix}…"

    @property
    def status(self) -> str:
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at and self.expires_at <= timezone.now() else "active"

    @property
    def actor(self) -> Actor:
        actor = Actor.for_user(self.user_id, self.role, via=f"key:{self.pk}")
        return replace(actor, expires_at=self.expires_at)
