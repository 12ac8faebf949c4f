import json

from django.db import models

from tenants.accounts.scoped import Document, StoreModel
from tenants.base.secrets import EncryptedField, decrypt

_SPELLINGS = {"smtp": "SMTP", "woocommerce": "WooCommerce"}


class ConnectionRole(models.TextChoices):
    """What an outside system is to a store. Approved actions go to its shop."""

    SHOP = "shop"
    MAIL = "mail"
    SUPPORT = "support"
    EVENTS = "events"


class Connection(StoreModel, Document):
    """A store's link to an outside system. It is kept after it ends, since receipts name it."""

    kind = models.CharField(max_length=40)
    role = models.CharField(max_length=10, choices=ConnectionRole, default=ConnectionRole.SHOP)
    settings = models.JSONField(default=dict)
    encrypted_secrets = EncryptedField(blank=True, editable=False)
    # Why nothing is sent for now, as a code. Saving the settings or a good check clears it.
    paused = models.CharField(max_length=40, blank=True)
    failures_in_a_row = models.PositiveSmallIntegerField(default=0, db_default=0)  # of mails
    checked_at = models.DateTimeField("checked", null=True)
    remarks = models.JSONField(default=list)  # from the last check, or about a later pause
    disconnected_at = models.DateTimeField("disconnected", null=True)

    class Meta:
        constraints = (
            models.UniqueConstraint(
                fields=("store", "role"),
                condition=models.Q(disconnected_at=None),
                name="one_connection_a_role",
            ),
        )

    def __str__(self) -> str:
        name = f"{_SPELLINGS.get(self.kind) or self.kind.capitalize()} for {self.store}"
        return name if self.is_shop else f"{name} ({self.role})"

    @property
    def is_shop(self) -> bool:
        return self.role == ConnectionRole.SHOP

    @property
    def status(self) -> str:
        if self.disconnected_at:
            return "disconnected"
        return "paused" if self.paused else "connected"

    def secrets(self) -> dict[str, str]:
        return json.loads(decrypt(self.encrypted_secrets)) if self.encrypted_secrets else {}
