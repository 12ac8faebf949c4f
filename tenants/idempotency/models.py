from django.db import models
from django.utils import timezone

from tenants.accounts.scoped import Document, TenantModel


class KeyedRequest(TenantModel, Document):
    """The result of a request with an idempotency key. It has none while the request runs."""

    key = models.CharField(max_length=255)
    fingerprint = models.CharField(max_length=64)
    result_id = models.UUIDField(null=True)

    class Meta:
        constraints = (models.UniqueConstraint(fields=("tenant", "key"), name="one_use_a_key"),)

    def __str__(self) -> str:
        return self.key


class FormSubmission(models.Model):
    """A form that a browser has sent. It has no tenant, because signing in is a form too."""

    digest = models.CharField(primary_key=True, max_length=64)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True)
    # This is encrypted with a key that only the same request from the same browser yields.
    response = models.BinaryField(null=True)
