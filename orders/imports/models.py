import re
from collections import Counter
from pathlib import Path
from typing import Any

from django.db import models

from orders.imports.checking.base import Tally
from orders.imports.reading.conventions import ImportPlan
from orders.sales.consent_rules import NotApplied
from tenants.accounts.scoped import Document, TenantModel
from tenants.lifecycle.services import files_folder

_COUNTS = ("accepted", "updated", "duplicates", "orders_created", "customers_created")
_CARRIED = {
    "fixed": "corrected or chosen as before",
    "status": "with a status that was explained before",
    "dismissed": "dismissed before, and counted among the duplicates",
    "still_open": "already waiting in quarantine, and listed only once",
}


def carried_in_words(counts: dict[str, int]) -> str:
    return "; ".join(f"{counts[name]:,} {how}" for name, how in _CARRIED.items() if name in counts)


def without_flags(advice: str, where: str) -> str:
    """For a page, which has a form where a command has flags."""
    return re.sub(r" with (?:--[a-z]|import_).*", f" {where}.", advice, flags=re.DOTALL)


class Kind(models.TextChoices):
    ORDERS = "orders"
    CUSTOMERS = "customers"
    PRODUCTS = "products"


class Import(TenantModel, Document):
    class Status(models.TextChoices):
        DRAFT = "draft"
        QUEUED = "queued"
        RUNNING = "running"
        COMPLETED = "completed"
        FAILED = "failed"
        REVERTING = "reverting"
        REVERTED = "reverted"

    UNDONE = (Status.REVERTING, Status.REVERTED)

    kind = models.CharField(max_length=10, choices=Kind.choices)
    status = models.CharField(max_length=10, choices=Status.choices, default=Status.DRAFT)
    # Set only when every row goes to this store. Members with store limits see no other import.
    store = models.ForeignKey("tenants.Store", models.PROTECT, null=True, related_name="+")
    default_store = models.ForeignKey("tenants.Store", models.PROTECT, null=True, related_name="+")
    store_ids = models.JSONField(default=list)  # the stores that rows have gone to
    started_by = models.ForeignKey("tenants.User", models.SET_NULL, null=True, related_name="+")
    file_name = models.CharField("file", max_length=255)
    file_sha256 = models.CharField(max_length=64)
    synced_from = models.CharField(max_length=40, blank=True)  # the source's name, for a sync
    is_typed = models.BooleanField(default=False)  # its orders came as JSON, and not as an export
    options = models.JSONField(default=dict)
    reading = models.JSONField(null=True)
    detected = models.JSONField(default=dict)
    skipped = models.JSONField(default=dict)
    ends_at = models.DateTimeField(null=True)  # when the file's newest order was placed
    series = models.CharField(max_length=6, blank=True)  # of orders without ids: see overlaps.py

    rows_in_file = models.PositiveBigIntegerField(null=True)
    groups_done = models.PositiveBigIntegerField(default=0)  # where a killed import resumes
    accepted = models.PositiveBigIntegerField(default=0)
    updated = models.PositiveBigIntegerField(default=0)
    duplicates = models.PositiveBigIntegerField(default=0)
    reasons = models.JSONField(default=dict)
    orders_created = models.PositiveBigIntegerField(default=0)
    customers_created = models.PositiveBigIntegerField(default=0)
    totals_minor = models.JSONField(default=dict)
    yeses_not_applied = models.JSONField(default=dict)  # counts, by reason
    carried_over = models.JSONField(default=dict)  # rows that an earlier import had decided

    code = models.CharField(max_length=40, blank=True)  # why it failed
    detail = models.TextField(blank=True)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    store_field = "store_id"

    def __str__(self) -> str:
        return self.file_name

    @property
    def path(self) -> Path:
        return files_folder(self.tenant_id) / self.file_sha256

    @property
    def plan(self) -> ImportPlan:
        return ImportPlan.from_json(self.reading or {})

    @property
    def quarantined(self) -> int:
        return int(sum(self.reasons.values()))

    @property
    def rows(self) -> int:
        return self.accepted + self.updated + self.duplicates + self.quarantined

    @property
    def notes(self) -> list[str]:
        return [without_flags(note, "on upload") for note in self.detected.get("notes", ())]

    @property
    def advice(self) -> str:
        return without_flags(self.detail, "when you check the columns")

    @property
    def why_yeses_were_not_applied(self) -> list[tuple[int, str]]:
        return [(count, NotApplied(why).label) for why, count in self.yeses_not_applied.items()]

    @property
    def carried(self) -> str:
        return carried_in_words(self.carried_over)

    @property
    def is_under_way(self) -> bool:
        return self.status in UNDER_WAY

    @property
    def can_be_changed(self) -> bool:
        """Whether nothing of it has been loaded, and no worker is about to."""
        return self.status in (self.Status.DRAFT, self.Status.FAILED) and not self.groups_done

    @property
    def percent_done(self) -> int:
        return 100 * self.rows // self.rows_in_file if self.rows_in_file else 0

    def count(self, tally: Tally, *, no_longer_quarantined: Counter[str] | None = None) -> None:
        for name in _COUNTS:
            setattr(self, name, getattr(self, name) + getattr(tally, name))
        reasons = Counter(self.reasons) + Counter(row.reason for row in tally.rejected)
        self.reasons = dict(reasons - (no_longer_quarantined or Counter()))
        self.carried_over = dict(Counter(self.carried_over) + tally.carried_over)
        self.yeses_not_applied = dict(Counter(self.yeses_not_applied) + tally.yeses_not_applied)
        for currency, amount in tally.totals_minor.items():
            self.totals_minor[currency] = self.totals_minor.get(currency, 0) + amount
        self.store_ids = sorted(tally.store_ids.union(self.store_ids))

    def forget_progress(self) -> None:
        for name in (*_COUNTS, "groups_done"):
            setattr(self, name, 0)
        self.reasons, self.totals_minor, self.yeses_not_applied, self.carried_over = {}, {}, {}, {}

    def report(self) -> dict[str, Any]:
        names = "rows accepted updated duplicates quarantined reasons orders_created totals_minor"
        names += " customers_created yeses_not_applied carried_over skipped detected"
        return {
            "id": None if self._state.adding else str(self.pk),
            "status": self.status,
            "kind": self.kind,
            "file": self.file_name,
            **{name: getattr(self, name) for name in names.split()},
        }


UNDER_WAY = (Import.Status.QUEUED, Import.Status.RUNNING, Import.Status.REVERTING)


class QuarantinedRow(TenantModel):
    class Status(models.TextChoices):
        OPEN = "open"
        REPLAYING = "replaying"
        REPLAYED = "replayed"
        DISMISSED = "dismissed"
        SUPERSEDED = "superseded"  # A later import has quarantined the same row.
        PASSED_OVER = "passed_over"  # It was imported, until another row was chosen instead.

    CHOOSABLE = ("conflicting_duplicate", "stale_update")

    source = models.ForeignKey(
        Import, models.CASCADE, related_name="+", db_index=False, verbose_name="import"
    )
    # Null when the row names no known store.
    store = models.ForeignKey(
        "tenants.Store", models.PROTECT, null=True, related_name="+", db_index=False
    )
    status = models.CharField(max_length=12, choices=Status.choices, default=Status.OPEN)
    line_number = models.PositiveBigIntegerField("line")
    group = models.PositiveBigIntegerField()  # the first line of the order that it belongs to
    cells = models.JSONField()  # as it came, for good
    corrected = models.JSONField(null=True)
    reason = models.CharField(max_length=40)
    detail = models.TextField()
    replay_id = models.UUIDField(null=True, db_index=True)
    chosen_at = models.DateTimeField(null=True)  # when a person chose it over another version
    repeats = models.BigIntegerField(null=True)  # the id of the row that it superseded

    store_field = "store_id"
    checked_relations = ("source",)

    class Meta:
        indexes = (
            models.Index(fields=("source", "group"), name="quarantine_group"),
            models.Index(fields=("tenant", "status"), name="quarantine_status"),
        )

    def __str__(self) -> str:
        return f"Line {self.line_number} of {self.source}"

    @property
    def is_malformed(self) -> bool:
        """Whether a row of its order has cells that may stand under the wrong headers."""
        return self.reason == "malformed_row"

    @property
    def is_rival(self) -> bool:
        """Whether it contradicts another row of its own file, and not just what is stored."""
        return self.reason == "conflicting_duplicate" and self.detail.endswith("other content.")

    @property
    def is_bystander(self) -> bool:
        """Whether the fault is on another line of its order."""
        return self.detail.startswith("Held back with line")

    @property
    def current_cells(self) -> list[str]:
        return list(self.corrected or self.cells)

    @property
    def header(self) -> list[str]:
        """A name for each cell, including any that stood beyond the file's last column."""
        names: list[str] = (self.source.reading or {})["header"]
        return [*names, *(f"Extra cell {n + 1}" for n in range(len(self.cells) - len(names)))]


class SavedMapping(TenantModel):
    """The choices made for a file, offered again for the next one with the same headers."""

    kind = models.CharField(max_length=10, choices=Kind.choices)
    header_digest = models.CharField(max_length=64)
    options = models.JSONField()

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=("tenant", "kind", "header_digest"), name="one_mapping"),
        )
