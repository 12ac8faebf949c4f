"""Plain types for consent, a contact and an order's content, independent of the database."""

from datetime import datetime
from decimal import Decimal
from typing import Any, NamedTuple

from django.db import models


class Consent(models.TextChoices):
    YES = "yes"
    NO = "no"
    UNKNOWN = "unknown"


class Contact(NamedTuple):
    """What identifies a customer, strongest first. All blank for a guest."""

    external_id: str = ""
    email: str = ""
    phone: str = ""


class Status(models.TextChoices):
    PENDING = "pending"
    FAILED = "failed"
    PARTIALLY_PAID = "partially_paid"
    PAID = "paid"
    PARTIALLY_REFUNDED = "partially_refunded"
    REFUNDED = "refunded"
    CANCELLED = "cancelled"


class LeftOut(models.TextChoices):
    """Why an order is in no figure, whatever its status."""

    TEST = "test"
    TRASHED = "trashed"
    DELETED = "deleted"


# The shop no longer has such an order, so nothing can be done to it.
REMOVED = frozenset({LeftOut.TRASHED.value, LeftOut.DELETED.value})
PAID_STATUSES = frozenset({"partially_paid", "paid", "partially_refunded"})


def is_purchase(status: str, total_minor: int, refunded_minor: int, is_credit_note: bool) -> bool:
    fully_refunded = 0 < total_minor <= refunded_minor
    return status in PAID_STATUSES and not is_credit_note and not fully_refunded


class Line(NamedTuple):
    number: int = 0
    sku: str = ""
    product: str = ""
    variant: str = ""
    quantity: Decimal = Decimal(1)
    gross_minor: int = 0
    discount_minor: int = 0
    on_sale: bool = False
    # These three are None where the source does not state them.
    allocated_discount_minor: int | None = None  # its own discount and its part of the order's
    tax_minor: int | None = None
    taxable: bool | None = None
    category: str = ""


class OrderContent(NamedTuple):
    """The part of an order that a later export may change."""

    currency: str
    total_minor: int
    status: str = "paid"
    refunded_minor: int = 0
    shipping_minor: int = 0
    discount_minor: int = 0
    tax_minor: int = 0
    discount_code: str = ""
    shipped_at: datetime | None = None
    delivered_at: datetime | None = None
    is_credit_note: bool = False
    subtotal_minor: int | None = None  # the goods after every discount, where the source says
    customer_id: int | None = None
    lines: tuple[Line, ...] = ()

    @property
    def is_purchase(self) -> bool:
        return is_purchase(self.status, self.total_minor, self.refunded_minor, self.is_credit_note)

    def to_json(self) -> dict[str, Any]:
        content = self._asdict()
        for name in ("shipped_at", "delivered_at"):
            content[name] = content[name] and content[name].isoformat()
        content["lines"] = [
            {**line._asdict(), "quantity": str(line.quantity)} for line in self.lines
        ]
        return content

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "OrderContent":
        content = dict(stored)
        for name in ("shipped_at", "delivered_at"):
            content[name] = content[name] and datetime.fromisoformat(content[name])
        content["lines"] = tuple(
            Line(**{**line, "quantity": Decimal(line["quantity"])}) for line in content["lines"]
        )
        return cls(**content)
