"""What a person may decide about approved work."""

from typing import Literal

from agents.execution.books import Books, State
from agents.ledger.models import Execution, Receipt
from tenants.accounts.actors import Actor, Role
from tenants.audit.services import record
from tenants.base.refusals import Conflict
from tenants.jobs.services import wake_jobs

Decision = Literal["happened", "did_not_happen", "send_again"]


def cancel_execution(*, actor: Actor, execution: Execution) -> None:
    """Drops what has not been sent, and releases its budget. What is in flight is not recalled."""
    actor.require(Role.APPROVER)
    books = Books(execution, actor)
    with books.opened():
        if execution.finished_at:
            raise Conflict("execution_finished", "This has ended. Its unused codes can be voided.")
        books.cancel("approver")
        record(actor, "execution.rest_cancelled", execution)
        wake_jobs()


def decide_outcome(*, actor: Actor, receipt: Receipt, decision: Decision, note: str = "") -> None:
    """Settles an item that the reconciler could not, on the word of someone who has looked."""
    actor.require(Role.APPROVER)
    books = Books(receipt.execution, actor)
    with books.opened():
        items = books.items(books.receipts(State.UNKNOWN).filter(pk=receipt.pk, due_at=None))
        if not items:
            raise Conflict(
                "nothing_to_decide", "This is settled, or still being looked up. Read it again."
            )
        if decision == "happened":
            books.close(items, State.COMMITTED, "confirmed_by_a_person", note)
        elif decision == "did_not_happen":
            books.close(items, State.FAILED, "ruled_out_by_a_person", note)
        elif books.execution.cancelled_for:
            raise Conflict(
                "execution_cancelled", "Nothing more is sent for this. Say whether it happened."
            )
        else:
            books.keep_open(items, State.WAITING, 0, reason="sent_again_by_a_person", tries=0)
        record(actor, "receipt.decided", receipt, decision=decision)
        wake_jobs()
    receipt.refresh_from_db()
