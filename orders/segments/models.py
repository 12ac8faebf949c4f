from django.db import models

from orders.sales.models.customers import CustomerRow
from orders.segments import rules
from tenants.accounts.scoped import Document, StoreModel

# A customer who is left out is counted once, under the first of these that holds.
EXCLUSIONS = {
    "no_consent": "without consent to marketing",
    "unknown_purchase": "with no purchase on record",
    "outside_window": "whose last purchase is outside the chosen days",
    "other_rules": "left out by the other rules",
}


class Segment(StoreModel, Document):
    """Its rules never change, so a snapshot's are always those that it was taken with."""

    name = models.CharField(max_length=100)
    rules = models.JSONField()
    require_consent = models.BooleanField(default=True)
    archived_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.name

    @property
    def status(self) -> str:
        return "archived" if self.archived_at else "active"

    @property
    def description(self) -> str:
        return rules.describe(rules.parse_rules(self.rules), self.store.currency)


class Snapshot(StoreModel, Document):
    """Who was in a segment at one moment. Later imports do not change it."""

    segment = models.ForeignKey(Segment, models.PROTECT, related_name="snapshots")
    as_of = models.DateField()
    count = models.PositiveIntegerField("customers")
    total_eligible = models.PositiveIntegerField()
    excluded = models.JSONField()
    data_runs_to = models.DateField(null=True)

    def __str__(self) -> str:
        return f"{self.segment} on {self.as_of}"

    @property
    def truncated(self) -> bool:
        return self.count < self.total_eligible

    @property
    def left_out(self) -> list[tuple[int, str]]:
        counts = [(self.excluded[reason], text) for reason, text in EXCLUSIONS.items()]
        counts.append((self.total_eligible - self.count, "eligible, but over the limit"))
        return [entry for entry in counts if entry[0]]


class SnapshotMember(CustomerRow):
    snapshot = models.ForeignKey(
        Snapshot, models.CASCADE, related_name="members", db_constraint=False, db_index=False
    )

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=("snapshot", "customer"), name="in_snapshot_once"),
        )
