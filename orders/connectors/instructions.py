"""What a connector can be asked to do. An instruction is the same on every try."""

from dataclasses import dataclass
from datetime import datetime
from types import SimpleNamespace
from typing import NamedTuple

# The kinds that put a single-use code into the shop.
CODE_KINDS = ("issue_coupon", "percent_coupon", "free_shipping")
# The kinds that give back money for some units, for no unit, and for the shipping.
REFUND_KINDS = ("refund", "partial_refund", "shipping_refund")
# The instruction to take such a code out again. It has no values, and each item has its code.
# Its handler must be safe to repeat: it answers `Done` if the code is gone, whoever removed it,
# and `Refused(CODE_USED)` if the shop knows that an order has used it.
VOID_CODE = "void_code"
CODE_USED = "code_used"


class Instruction(SimpleNamespace):
    """A kind of action and its values, as made by the kind's module in `agents.actions`.

    A webhook sends these values as they are, so docs/connectors.md lists them for each kind.
    """

    kind: str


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


class Item(NamedTuple):
    """One customer's share of an instruction, and one receipt. An order's action has one item."""

    receipt_id: int
    customer_id: int | None  # None for a guest order
    code: str  # a coupon's code, stored before anything is sent
    key: str  # It is unique and the same on every try, so it can be an idempotency key.
    reference: str = ""  # An earlier `Unknown` left this for the look-up.
    sent_at: datetime | None = None  # when the batch of its last try began
    arm: int = 0  # All the items of one instruction are in the same arm of their proposal.
    is_begun: bool = False  # A look-up has just said so. See `Repeatable`.
