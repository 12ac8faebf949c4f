"""Refunds, exchanges and cancellations. The policy is applied at approval, and before each send."""

from collections.abc import Sequence

from agents.escalations.services import escalate
from agents.execution.handlers.base import ActionHandler, Objection
from agents.ledger.models import Execution, Receipt
from agents.proposals.lookup import LookupFailed, looking_up
from agents.proposals.returns import require_still_allowed
from orders.connectors.instructions import Instruction, Item
from orders.connectors.outcomes import Refused
from orders.returns import claims
from orders.returns.models import NO_MONEY_MOVED
from tenants.accounts.actors import WORKER
from tenants.base.refusals import Conflict

# No escalation is opened for these reasons: a person decided, or there is one already.
_ALREADY_SEEN = ("approver", "ruled_out_by_a_person", LookupFailed.code)


class ReturnHandler(ActionHandler):
    def kind_of(self, arm: int) -> str:
        return self.proposal.kind.kind_name()

    def cost_each_minor(self, arm: int) -> int:
        return self.proposal.total_minor

    def reserve(self) -> None:
        proposal = self.proposal
        facts = require_still_allowed(proposal)
        claims.hold(proposal.pk, proposal.store, proposal.request, facts, proposal.total_minor)

    def recipients(self, after: int, limit: int) -> Sequence[tuple[int | None, int]]:
        return [(self.proposal.customer_id, 0)]

    def recheck(self, execution: Execution, items: Sequence[Item]) -> dict[int, Objection]:
        if all(item.is_begun for item in items):
            return {}
        try:
            with looking_up():
                require_still_allowed(self.proposal)
        except LookupFailed as failure:
            self._escalate(execution, failure.code, failure.detail)
            objection = Refused(failure.code, failure.detail)
        except Conflict as refusal:
            objection = Refused(refusal.code, refusal.detail)
        else:
            return super().recheck(execution, items)
        return {item.receipt_id: objection for item in items}

    def instruction(self, execution: Execution, arm: int) -> Instruction:
        proposal = self.proposal
        return proposal.order_kind.instruction(
            proposal.order_number, proposal.parsed_terms, proposal.total_minor, proposal.currency
        )

    def record_effect(self, execution: Execution, items: Sequence[Item]) -> None:
        receipt = Receipt.objects.get(execution=execution)
        claims.complete(
            self.proposal.pk,
            receipt.amount_minor,
            simulated=execution.simulated,
            is_paid_by_hand=receipt.reason == NO_MONEY_MOVED,
            key=receipt.key,
            reference=receipt.reference,
        )

    def release(self, execution: Execution) -> None:
        """Escalates, because the customer may have been told that it was approved."""
        claims.release(self.proposal.pk)
        failed = Receipt.objects.filter(execution=execution, status=Receipt.Status.FAILED).first()
        why = failed.reason if failed else execution.cancelled_for
        if why not in _ALREADY_SEEN:
            kind = self.proposal.action["kind"].replace("_", " ")
            detail = failed.detail if failed else ""
            reason = f"The approved {kind} was not carried out ({why}). {detail}".strip()
            self._escalate(execution, "not_carried_out", reason)

    def _escalate(self, execution: Execution, code: str, reason: str) -> None:
        proposal = self.proposal
        escalate(
            actor=WORKER,
            store=proposal.store,
            code=code,
            reason=reason,
            customer=proposal.customer,
            order_number=proposal.order_number,
            message=proposal.message,
            source=f"execution:{execution.pk}",
        )
