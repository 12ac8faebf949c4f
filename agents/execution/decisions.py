"""Lets a person cancel approved work, or decide an unknown outcome."""

from typing import Literal

from agents.execution.ledger import ExecutionLedger, State
from agents.execution.signals import cancelled_by_a_person
from agents.ledger.models import Execution, Receipt
from tenants.accounts.actors import Actor, Role
from tenants.audit.services import record
from tenants.base.refusals import Conflict
from tenants.jobs.services import wake_jobs

Decision = Literal["happened", "did_not_happen", "send_again"]


def cancel_execution(*, actor: Actor, execution: Execution) -> None:
    """Drops what has not been sent, mails too, and releases its budget.

    What is in flight is not recalled.
    """
    actor.require(Role.APPROVER)
    ledger = ExecutionLedger(execution, actor)
    with ledger.transaction():
        later_steps = cancelled_by_a_person.send(Execution, execution=execution, actor=actor)
        if not execution.finished_at:
            ledger.cancel("approver")
        elif not any(had_work for _, had_work in later_steps):
            raise Conflict("execution_finished", "This has ended. Its unused codes can be voided.")
        record(actor, "execution.rest_cancelled", execution)
        wake_jobs()


def nothing_to_decide(is_unknown: bool) -> Conflict:
    why = "This is still being looked up." if is_unknown else "The outcome is not in doubt."
    return Conflict("nothing_to_decide", f"{why} Read it again.")


def decide_outcome(*, actor: Actor, receipt: Receipt, decision: Decision, note: str = "") -> None:
    """Records what a person found out about an item that the reconciler could not resolve."""
    actor.require(Role.APPROVER)
    ledger = ExecutionLedger(receipt.execution, actor)
    with ledger.transaction():
        items = ledger.items(ledger.receipts(State.UNKNOWN).filter(pk=receipt.pk, due_at=None))
        if not items:
            raise nothing_to_decide(ledger.receipts(State.UNKNOWN).filter(pk=receipt.pk).exists())
        if decision == "happened":
            ledger.close(items, State.COMMITTED, "confirmed_by_a_person", note)
        elif decision == "did_not_happen":
            ledger.close(items, State.FAILED, "ruled_out_by_a_person", note)
        elif ledger.execution.cancelled_for:
            raise Conflict(
                "execution_cancelled", "Nothing more is sent for this. Say whether it happened."
            )
        else:
            ledger.keep_open(items, State.WAITING, 0, reason="sent_again_by_a_person", tries=0)
        record(actor, "receipt.decided", receipt, decision=decision)
        wake_jobs()
    receipt.refresh_from_db()
