from django.db import models
from django.utils import timezone

from tenants.accounts.scoped import Document, TenantModel


class Job(TenantModel, Document):
    """Work that is not finished yet. A Celery message only tells a worker about it."""

    task = models.CharField(max_length=60)
    queue = models.CharField(max_length=20)
    target = models.UUIDField()
    due_at = models.DateTimeField(default=timezone.now)
    sent_at = models.DateTimeField(null=True)
    lease_token = models.UUIDField(null=True)
    lease_until = models.DateTimeField(null=True)
    holder = models.CharField(max_length=300, blank=True)
    # This counts the tries since the work last made progress.
    attempts = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = (models.UniqueConstraint(fields=("task", "target"), name="one_job_a_target"),)

    def __str__(self) -> str:
        return f"{self.task} {self.target}"
