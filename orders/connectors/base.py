"""What the executor needs of any system that it acts on."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import ClassVar, NamedTuple, Protocol

from tenants.accounts.models import Store


@dataclass(frozen=True)
class ApplyTag:
    tag: str


@dataclass(frozen=True)
class IssueCoupon:
    amount_minor: int
    minimum_minor: int
    expires_on: date


Instruction = ApplyTag | IssueCoupon


class Item(NamedTuple):
    """One customer's share of an instruction. All of it is stored before anything is sent."""

    receipt_id: int
    customer_id: int
    code: str


class Connector(Protocol):
    actions: ClassVar[tuple[str, ...]]
    # True when no outside system is changed.
    simulated: ClassVar[bool]

    def perform(
        self, store: Store, instruction: Instruction, items: Sequence[Item]
    ) -> dict[int, str]:
        """Carries the items out. Returns a reason for each receipt id that was refused."""

    def look_up(self, store: Store, instruction: Instruction, items: Sequence[Item]) -> set[int]:
        """After a lost reply: the receipt ids that did take effect."""
