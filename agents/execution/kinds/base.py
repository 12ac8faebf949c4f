"""What each kind of action adds to approval and to the executor.

All steps run under the audit lock. `withdrawn` and `without_consent` also run without it, before
each request, so they must be quick and only read.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import ClassVar

from agents.controls.models import Purpose
from agents.ledger.models import Execution
from agents.proposals.models import Proposal, Recipient
from orders.connectors.instructions import Instruction, Item
from orders.connectors.outcomes import Refused
from orders.sales.models import Customer
from orders.sales.people import may_be_contacted
from tenants.accounts.actors import Actor
from tenants.database.bulk import any_of


@dataclass(frozen=True)
class Skipped:
    """The item is no longer wanted, which is no failure."""

    reason: str


Objection = Skipped | Refused


class Steps(ABC):
    # The proposal's total is reserved from this budget at approval.
    budget: ClassVar[Purpose]

    def __init__(self, proposal: Proposal) -> None:
        self.proposal = proposal

    @property
    @abstractmethod
    def cost_each_minor(self) -> int:
        """What one receipt takes from the budget."""

    @abstractmethod
    def reserve(self, execution: Execution, actor: Actor) -> None:
        """In the approval's transaction, which a Refusal rolls back."""

    def recipients(self, after: int, limit: int) -> Sequence[int | None]:
        """The next customer ids, ascending. None stands for the guest of a guest order."""
        rows = Recipient.objects.filter(
            proposal=self.proposal, held_out=False, customer_id__gt=after
        )
        return list(rows.order_by("customer_id").values_list("customer_id", flat=True)[:limit])

    def code_for(self, customer_id: int | None) -> str:
        """The same whenever it is asked, so that a restored backup issues no second code."""
        return ""

    def expires_on(self, execution: Execution) -> date | None:
        return None

    def withdrawn(self) -> str:
        """A reason to cancel all that has not been sent."""
        return ""

    def without_consent(self, items: Sequence[Item]) -> list[Item]:
        """Those whose customer has not agreed to marketing, if the action needs that."""
        if not self.proposal.needs_consent:
            return []
        customers = Customer.objects.filter(any_of("id", customer_ids(items)))
        willing = set(customers.filter(may_be_contacted()).values_list("pk", flat=True))
        return [item for item in items if item.customer_id not in willing]

    @abstractmethod
    def recheck(self, execution: Execution, items: Sequence[Item]) -> Mapping[int, Objection]:
        """Before every batch, by receipt id. An exception only delays the work."""

    @abstractmethod
    def instruction(self, execution: Execution) -> Instruction:
        """The same on every try."""

    @abstractmethod
    def settle(self, execution: Execution, items: Sequence[Item]) -> None:
        """These took effect. It runs in the transaction that commits their receipts."""

    def release(self, execution: Execution) -> None:  # noqa: B027
        """Once, when the execution has ended with something left undone."""


def customer_ids(items: Sequence[Item]) -> list[int]:
    return [item.customer_id for item in items if item.customer_id]
