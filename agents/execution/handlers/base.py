"""What approval and the executor ask about the proposal that they are working on.

There is one handler for campaigns and one for actions on an order, which a goodwill coupon
extends with its code. A kind of action needs no handler of its own here.

Every method runs under the audit lock. `reason_to_cancel` and `without_consent` also run without
it, before each request, so they must be quick and must only read.
"""

import hmac
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from agents.ledger.models import Execution
from agents.proposals.models import Proposal
from orders.connectors.instructions import Instruction, Item
from orders.connectors.outcomes import Refused
from orders.sales.models import Customer
from orders.sales.people import may_be_contacted
from tenants.database.bulk import any_of

# People misread 0, O, 1 and I, so they are left out. 32 divides 256, so there is no bias.
_CODE_CHARACTERS = b"23456789ABCDEFGHJKLMNPQRSTUVWXYZ" * 8
_CODE_LENGTH = 12


@dataclass(frozen=True)
class Skipped:
    """The item is no longer wanted. This does not count as a failure."""

    reason: str


Objection = Skipped | Refused
Instructions = Sequence[tuple[Instruction, Sequence[Item]]]


class ActionHandler(ABC):
    def __init__(self, proposal: Proposal) -> None:
        self.proposal = proposal
        self._connector_kinds = proposal.connector_kinds

    @abstractmethod
    def kind_of(self, arm: int) -> str:
        """The kind of action on this arm's receipts."""

    @abstractmethod
    def cost_each_minor(self, arm: int) -> int:
        """What one receipt of this arm takes from the budget."""

    @abstractmethod
    def reserve(self) -> None:
        """Checks the proposal again, inside the approval's transaction. A Refusal undoes that."""

    @abstractmethod
    def recipients(self, after: int, limit: int) -> Sequence[tuple[int | None, int]]:
        """The next customer ids, ascending, each with its arm. None stands for a guest."""

    def code_for(self, customer_id: int | None, arm: int) -> str:
        """The customer's discount code. It never varies, so a restored backup issues no second."""
        if not (offer := self.proposal.discount_codes.get(arm)):
            return ""
        digest = hmac.digest(self.proposal.code_seed.bytes, str(customer_id).encode(), "sha256")
        return offer.code_start + digest[:_CODE_LENGTH].translate(_CODE_CHARACTERS).decode()

    def expires_on(self, execution: Execution, arm: int) -> date | None:
        return None

    def reason_to_cancel(self) -> str:
        """If this is not empty, everything that has not been sent is cancelled."""
        return ""

    def without_consent(self, items: Sequence[Item]) -> list[Item]:
        """The items whose customer has not agreed to marketing, if the action needs that."""
        if not self.proposal.needs_consent:
            return []
        customers = Customer.objects.filter(any_of("id", customer_ids(items)))
        willing = set(customers.filter(may_be_contacted()).values_list("pk", flat=True))
        return [item for item in items if item.customer_id not in willing]

    def recheck(self, execution: Execution, items: Sequence[Item]) -> dict[int, Objection]:
        """Runs before every batch, and returns by receipt id the items that must not be sent.

        If it raises, the batch is tried again later.
        """
        return {item.receipt_id: Skipped("no_consent") for item in self.without_consent(items)}

    @abstractmethod
    def instruction(self, execution: Execution, arm: int) -> Instruction:
        """What the connector is told. It must be the same on every try."""

    def instructions(self, execution: Execution, items: Sequence[Item]) -> Instructions:
        """One call to the connector for each arm that the items are in."""
        return [(self.instruction(execution, arm), group) for arm, group in by_arm(items).items()]

    def needs_connector(self, item: Item) -> bool:
        return self.kind_of(item.arm) in self._connector_kinds

    @abstractmethod
    def record_effect(self, execution: Execution, items: Sequence[Item]) -> None:
        """Records that the items took effect, in the transaction that commits their receipts."""

    def release(self, execution: Execution) -> None:  # noqa: B027
        """Runs once, if the execution finishes with something left undone."""


def first_day(execution: Execution) -> date:
    """Validity counts from the first send, so time spent held is not taken from the customer."""
    return execution.started_on or execution.store.today()


def by_arm(items: Sequence[Item]) -> dict[int, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[item.arm].append(item)
    return groups


def customer_ids(items: Sequence[Item]) -> list[int]:
    return [item.customer_id for item in items if item.customer_id]
