"""Refunds, exchanges and cancellations. The policy is applied at approval, and before each send."""

from collections.abc import Mapping, Sequence

from agents.controls.models import Purpose
from agents.escalations.services import escalate
from agents.execution.kinds.base import Objection, Steps
from agents.ledger.models import Execution, Receipt
from agents.proposals.lookup import LookupFailed, looking_up
from agents.proposals.returns import require_still_allowed
from orders.connectors.instructions import (
    Cancellation,
    Exchange,
    Instruction,
    Item,
    Refund,
    Replacement,
    Unit,
)
from orders.connectors.outcomes import Refused
from orders.returns import claims
from tenants.accounts.actors import WORKER, Actor
from tenants.base.refusals import Conflict

# A person decided these, or has an escalation about them.
_ALREADY_SEEN = ("approver", "ruled_out_by_a_person", LookupFailed.code)


class ReturnSteps(Steps):
    budget = Purpose.REFUNDS

    @property
    def cost_each_minor(self) -> int:
        return self.proposal.total_minor

    def reserve(self, execution: Execution, actor: Actor) -> None:
        proposal = self.proposal
        facts = require_still_allowed(proposal)
        claims.hold(proposal.pk, proposal.store, proposal.request, facts, proposal.total_minor)

    def recipients(self, after: int, limit: int) -> Sequence[int | None]:
        return [self.proposal.customer_id]

    def recheck(self, execution: Execution, items: Sequence[Item]) -> Mapping[int, Objection]:
        try:
            with looking_up():
                require_still_allowed(self.proposal)
        except LookupFailed as failure:
            self._escalate(execution, failure.code, failure.detail)
            objection = Refused(failure.code, failure.detail)
        except Conflict as refusal:
            objection = Refused(refusal.code, refusal.detail)
        else:
            return {}
        return {item.receipt_id: objection for item in items}

    def instruction(self, execution: Execution) -> Instruction:
        proposal, pieces = self.proposal, self.proposal.parsed_terms.units
        number, currency = proposal.order_number, proposal.currency
        units = tuple(Unit(p.unit, p.line, p.sku, p.paid_minor) for p in pieces)
        if proposal.action["kind"] == Exchange.kind:
            swaps = tuple(map(Replacement, units, (piece.replacement_sku for piece in pieces)))
            return Exchange(number, swaps, sum(unit.amount_minor for unit in units), currency)
        kind = Refund if proposal.action["kind"] == Refund.kind else Cancellation
        return kind(number, units, proposal.total_minor, currency)

    def settle(self, execution: Execution, items: Sequence[Item]) -> None:
        claims.complete(self.proposal.pk, simulated=execution.simulated)

    def release(self, execution: Execution) -> None:
        """The customer may have been told that it is approved, so it must not end unseen."""
        claims.release(self.proposal.pk)
        failed = Receipt.objects.filter(execution=execution, status=Receipt.Status.FAILED).first()
        why = failed.reason if failed else execution.cancelled_for
        if why not in _ALREADY_SEEN:
            kind, detail = self.proposal.action["kind"], failed.detail if failed else ""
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
