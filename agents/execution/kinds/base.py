"""What each kind of action adds to approval and to the executor. All run under the audit lock."""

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
from tenants.accounts.actors import Actor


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

    def new_codes(self, count: int) -> Sequence[str]:
        return [""] * count

    def expires_on(self, execution: Execution) -> date | None:
        return None

    def withdrawn(self) -> str:
        """A reason to cancel all that has not been sent."""
        return ""

    @abstractmethod
    def recheck(self, execution: Execution, items: Sequence[Item]) -> Mapping[int, Objection]:
        """Before every send, by receipt id. An exception only delays the work."""

    @abstractmethod
    def instruction(self, execution: Execution) -> Instruction:
        """The same on every try."""

    @abstractmethod
    def settle(self, execution: Execution, items: Sequence[Item]) -> None:
        """These took effect. It runs in the transaction that commits their receipts."""

    def release(self, execution: Execution) -> None:  # noqa: B027
        """Once, when the execution has ended with something left undone."""
