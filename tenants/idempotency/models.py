from django.db import models

from tenants.accounts.scoped import Document, TenantModel


class KeyedRequest(TenantModel, Document):
    """What became of a request with an idempotency key. It has no result while in flight."""

    key = models.CharField(max_length=255)
    fingerprint = models.CharField(max_length=64)
    result_id = models.UUIDField(null=True)

    class Meta:
        constraints = (models.UniqueConstraint(fields=("tenant", "key"), name="one_use_a_key"),)

    def __str__(self) -> str:
        return self.key
