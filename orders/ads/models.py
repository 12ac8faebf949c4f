from datetime import date
from decimal import Decimal
from pathlib import Path

from django.db import models

from tenants.accounts.scoped import BulkStoreModel, Document, StoreModel
from tenants.base.money import round_to_minor
from tenants.lifecycle.services import files_folder

# Platforms report fractions of a cent and of a conversion, so figures are kept in millionths.
MICROS = 10**6


class Platform(models.TextChoices):
    GOOGLE = "google", "Google Ads"
    META = "meta", "Meta"


class Figures(models.Model):
    """Null is a figure that the file does not give, which is not the same as zero."""

    spend_micros = models.BigIntegerField()
    impressions = models.BigIntegerField(null=True)
    clicks = models.BigIntegerField(null=True)
    conversions_micros = models.BigIntegerField(null=True)
    purchases_micros = models.BigIntegerField(null=True)
    value_micros = models.BigIntegerField(null=True)  # of all conversions
    purchase_value_micros = models.BigIntegerField(null=True)

    class Meta:
        abstract = True

    @property
    def conversions(self) -> float | None:
        return None if self.conversions_micros is None else self.conversions_micros / MICROS

    @property
    def purchases(self) -> float | None:
        return None if self.purchases_micros is None else self.purchases_micros / MICROS


class AdReport(StoreModel, Document, Figures):
    """One download. Its figures never change, but a person may complete its definition."""

    platform = models.CharField(max_length=10, choices=Platform.choices)
    file_name = models.CharField(max_length=255)
    file_sha256 = models.CharField(max_length=64)
    rows = models.PositiveIntegerField()
    skipped = models.JSONField(default=dict)
    notes = models.JSONField(default=list)

    first_day = models.DateField[date | None, date | None](null=True)
    last_day = models.DateField[date | None, date | None](null=True)
    timezone = models.CharField(max_length=64, blank=True)
    # It is the store's until the file or a person gives one.
    currency = models.CharField(max_length=3)
    attribution_windows = models.JSONField(default=list)
    conversion_kinds = models.JSONField(default=list)
    # Who gave each part of the definition: "file" or "person". A part that is missing is asked for.
    sources = models.JSONField(default=dict)

    class Meta(StoreModel.Meta):
        constraints = (
            models.UniqueConstraint(fields=("store", "file_sha256"), name="ad_file_once"),
        )

    def __str__(self) -> str:
        return f"{self.get_platform_display()}, {self.period or self.file_name}"

    @property
    def period(self) -> str:
        return f"{self.first_day} to {self.last_day}" if self.first_day else ""

    @property
    def conversions(self) -> float | None:
        """This is None for conversions of mixed kinds, such as purchases and people reached."""
        return None if len(self.conversion_kinds) > 1 else super().conversions

    @property
    def path(self) -> Path:
        return files_folder(self.tenant_id) / f"ad-report-{self.pk}"

    @property
    def spend_minor(self) -> int:
        return self.minor(self.spend_micros)

    def minor(self, micros: int) -> int:
        return round_to_minor(Decimal(micros) / MICROS, self.currency)


class AdRow(BulkStoreModel, Figures):
    report = models.ForeignKey(AdReport, models.CASCADE, related_name="lines", db_constraint=False)
    line = models.PositiveIntegerField()
    campaign = models.TextField(blank=True)
    detail = models.TextField(blank=True)  # its ad group, ad or keyword
    day = models.DateField[date | None, date | None](null=True)
    attribution_window = models.TextField(blank=True)
    conversion_kind = models.TextField(blank=True)

    checked_relations = ("report",)

    @property
    def spend_minor(self) -> int:
        return self.report.minor(self.spend_micros)
