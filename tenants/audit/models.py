from datetime import UTC

from django.db import models

from tenants.accounts.scoped import TenantModel
from tenants.base.digests import digest_of


def _chain_owner() -> "models.ForeignKey":
    """Makes the key to a chain's tenant, which is null for the platform's own chain."""
    return models.ForeignKey(
        "tenants.Tenant",
        models.DO_NOTHING,
        null=True,
        related_name="+",
        editable=False,
        db_constraint=False,
        db_index=False,
    )


class AuditEntry(TenantModel):
    tenant = _chain_owner()
    store = models.ForeignKey("tenants.Store", models.DO_NOTHING, null=True, related_name="+")
    sequence = models.PositiveBigIntegerField("number")
    at = models.DateTimeField("when")
    actor = models.CharField(max_length=60)
    user = models.ForeignKey(
        "tenants.User", models.DO_NOTHING, null=True, related_name="+", db_constraint=False
    )
    via = models.CharField(max_length=60, blank=True)
    action = models.CharField(max_length=60)
    target = models.CharField(max_length=100, blank=True)
    data = models.JSONField(default=dict)
    previous_hash = models.CharField(max_length=64)
    hash = models.CharField(max_length=64)

    store_field = "store_id"

    class Meta:
        verbose_name_plural = "audit log"
        constraints = (
            models.UniqueConstraint(fields=("tenant", "sequence"), name="audit_chain_never_forks"),
        )

    def __str__(self) -> str:
        return f"{self.sequence}: {self.action}"

    @property
    def actor_name(self) -> str:
        """The name is looked up when it is shown, so that the entry holds no address."""
        try:
            return self.user.email if self.user else self.actor
        except models.ObjectDoesNotExist:
            return self.actor

    def compute_hash(self) -> str:
        return digest_of(
            [
                self.previous_hash,
                self.tenant_id,
                self.store_id,
                self.sequence,
                self.at.astimezone(UTC).isoformat(timespec="microseconds"),
                self.actor,
                self.user_id,
                self.via,
                self.action,
                self.target,
                self.data,
            ]
        )


class AuditHead(TenantModel):
    """Records where a chain ends. Without it, deleting the newest entries would go unnoticed."""

    tenant = _chain_owner()
    sequence = models.PositiveBigIntegerField(default=0)
    hash = models.CharField(max_length=64, default="0" * 64)

    class Meta:
        constraints = (models.UniqueConstraint(fields=("tenant",), name="one_audit_head"),)
