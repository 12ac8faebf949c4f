from typing import Any, ClassVar, Self

from django.conf import settings
from django.db import models
from django.utils import timezone

from orders.identity import rules
from orders.sales.models import Customer
from tenants.accounts.scoped import (
    BulkStoreModel,
    ScopedManager,
    ScopedQuerySet,
    TenantModel,
    in_stores,
)


class _InBothStores(ScopedManager[Any]):
    def get_queryset(self) -> ScopedQuerySet[Any]:
        return super().get_queryset().filter(in_stores("right_store_id"))


class Candidate(BulkStoreModel):
    """Two records that may be one person. `left` is the older, and `store` is its store."""

    class Status(models.TextChoices):
        PENDING = "pending"
        CONFIRMED = "confirmed"
        REJECTED = "rejected"

    class Source(models.TextChoices):
        MATCHER = "matcher"
        FILE = "file"

    left = models.ForeignKey(
        Customer, models.CASCADE, related_name="+", db_constraint=False, db_index=False
    )
    right = models.ForeignKey(Customer, models.CASCADE, related_name="+", db_constraint=False)
    right_store = models.ForeignKey(
        "tenants.Store", models.DO_NOTHING, related_name="+", db_constraint=False, db_index=False
    )
    score = models.FloatField()
    # This orders pairs by score and is unique, as cursor paging needs. See `rules.rank`.
    rank = models.BigIntegerField()
    findings = models.JSONField()  # a `Finding` for each of `rules.FIELDS`
    household = models.BooleanField("possible household")
    bridged = models.BooleanField()
    same_email = models.BooleanField()
    same_phone = models.BooleanField()
    same_name = models.BooleanField()
    same_address = models.BooleanField()
    source = models.CharField(max_length=7, choices=Source.choices)
    imported_score = models.FloatField(null=True)
    status = models.CharField(max_length=9, choices=Status.choices)
    created_at = models.DateTimeField(default=timezone.now)
    decided_at = models.DateTimeField(null=True)
    decided_by = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.DO_NOTHING,
        null=True,
        related_name="+",
        db_constraint=False,
        db_index=False,
    )

    checked_relations = ("left", "right")

    objects: ClassVar[ScopedManager[Self]] = _InBothStores()

    class Meta:
        base_manager_name = "objects"
        verbose_name = "possible match"
        verbose_name_plural = "possible matches"
        constraints = (models.UniqueConstraint(fields=("left", "right"), name="candidate_once"),)
        indexes = (
            models.Index(fields=("tenant", "rank"), name="candidate_rank"),
            models.Index(fields=("tenant", "status", "rank"), name="candidate_queue"),
        )

    def __str__(self) -> str:
        return f"{self.left} and {self.right}"

    @property
    def pair(self) -> tuple[int, int]:
        return self.left_id, self.right_id

    @property
    def spans_stores(self) -> bool:
        """A pair that spans stores has audit entries that need access to every store."""
        return self.store_id != self.right_store_id

    @property
    def evidence(self) -> list[dict[str, Any]]:
        return rules.explain(self.findings, household=self.household, bridged=self.bridged)


class LastMatching(TenantModel):
    """A fingerprint of the customers at the last matching. If it still holds, none is needed."""

    fingerprint = models.JSONField()
    finished_at = models.DateTimeField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=("tenant",), name="one_last_matching"),)
