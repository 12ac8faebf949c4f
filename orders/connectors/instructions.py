"""What a connector can be asked to do. An instruction is the same on every try."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import ClassVar, NamedTuple


@dataclass(frozen=True)
class ApplyTag:
    kind: ClassVar[str] = "apply_tag"

    tag: str


@dataclass(frozen=True)
class IssueCoupon:
    """In the store's currency. Each item has its own single-use code."""

    kind: ClassVar[str] = "issue_coupon"

    amount_minor: int
    minimum_minor: int
    expires_on: date  # the last day on which it is valid, in the store's time zone


@dataclass(frozen=True)
class Unit:
    """One purchased piece."""

    name: str  # ORDER-LINE-N
    line: int  # the line's number in the order, from 1
    sku: str
    amount_minor: int  # what was paid for it, after its share of discount and tax


@dataclass(frozen=True)
class Replacement:
    unit: Unit
    sku: str  # of the piece to send in its place


@dataclass(frozen=True)
class Refund:
    kind: ClassVar[str] = "refund"

    order: str  # the shop's order id, as it was imported
    units: tuple[Unit, ...]
    total_minor: int
    currency: str


@dataclass(frozen=True)
class Exchange:
    """No money moves. The total is what was paid for the units that come back."""

    kind: ClassVar[str] = "exchange"

    order: str
    replacements: tuple[Replacement, ...]
    total_minor: int
    currency: str


@dataclass(frozen=True)
class Cancellation:
    """Cancels the whole order. The total is what goes back to the customer, shipping included."""

    kind: ClassVar[str] = "cancellation"

    order: str
    units: tuple[Unit, ...]
    total_minor: int
    currency: str


Instruction = ApplyTag | IssueCoupon | Refund | Exchange | Cancellation

ALL_ACTIONS = (IssueCoupon.kind, ApplyTag.kind, Refund.kind, Exchange.kind, Cancellation.kind)


class Item(NamedTuple):
    """One customer's share of an instruction, and one receipt. An order's action has one item."""

    receipt_id: int
    customer_id: int | None  # None for a guest order
    code: str  # a coupon's code, stored before anything is sent
    key: str  # the same on every try and unique everywhere: fit to be an idempotency key
    reference: str = ""  # what an earlier `Unknown` left for the look-up
    sent_at: datetime | None = None  # when the batch of its last try began
