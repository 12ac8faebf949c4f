from django.db import models

from orders.sales.consent_rules import ConsentKind
from orders.sales.rules import Consent
from tenants.accounts.scoped import BulkStoreModel


class Customer(BulkStoreModel):
    """One store's record of a shopper. Only a person may say that two records are one shopper."""

    # Null, not blank, so that the unique index admits many customers without one.
    external_id = models.CharField("shop's id", max_length=255, null=True)  # noqa: DJ001
    email = models.CharField("e-mail", max_length=255, blank=True)
    phone = models.CharField(max_length=255, blank=True)
    name = models.TextField(blank=True)
    address = models.TextField(blank=True)
    address2 = models.TextField(blank=True)
    city = models.TextField(blank=True)
    postcode = models.TextField(blank=True)
    region = models.TextField(blank=True)
    country = models.TextField(blank=True)
    shop_tags = models.TextField(blank=True, db_default="")  # with commas between them
    # These three are derived from consent events, by `orders/sales/consent.py`.
    consent = models.CharField(max_length=7, choices=Consent.choices, default=Consent.UNKNOWN)
    consent_at = models.DateTimeField(null=True)
    consent_source = models.CharField(max_length=100, blank=True)
    import_id = models.UUIDField(null=True)  # the import that created the record

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=("store", "external_id"), name="customer_external_id"),
        )
        indexes = (
            models.Index(fields=("store", "email"), name="customer_email"),
            # With the last three, a segment is counted from this index and not from the records.
            models.Index(
                fields=("store", "phone", "id", "consent", "tenant"), name="customer_phone"
            ),
        )

    def __str__(self) -> str:
        return self.name or self.ref

    @property
    def ref(self) -> str:
        return self.external_id or self.email or self.phone


class CustomerRow(BulkStoreModel):
    """A row about one customer. With PROTECT, it keeps the record when an import is undone."""

    customer = models.ForeignKey(Customer, models.CASCADE, related_name="+", db_constraint=False)

    checked_relations = ("customer",)

    class Meta:
        abstract = True


class ConsentEvent(CustomerRow):
    """A yes or a no to marketing. A no also covers every record of the store with its `email`."""

    customer = models.ForeignKey(
        Customer, models.PROTECT, related_name="consent_events", db_constraint=False
    )
    value = models.CharField(max_length=7, choices=Consent.choices)
    kind = models.CharField(max_length=11, choices=ConsentKind.choices, default=ConsentKind.ANSWER)
    at = models.DateTimeField(null=True)
    holds_until = models.DateTimeField(null=True)  # for a no that is dated by day alone
    source = models.CharField(max_length=100)
    email = models.CharField(max_length=255, blank=True)  # always blank for a yes
    by_address = models.BooleanField(default=False)  # nothing but the address said who gave it
    is_carried = models.BooleanField(default=False)  # a copy of a no, for the record's new address
    import_id = models.UUIDField(null=True)

    class Meta:
        indexes = (models.Index(fields=("store", "email"), name="consent_event_email"),)


class CustomerChange(CustomerRow):
    """What an import changed on a record, so that it can be undone."""

    customer = models.ForeignKey(Customer, models.PROTECT, related_name="+", db_constraint=False)
    import_id = models.UUIDField(db_index=True)
    before = models.JSONField()
    after = models.JSONField()
