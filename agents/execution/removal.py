"""Takes voided codes out of a connected shop, and only then releases their budget.

A second removal does no harm, so after a lost reply or a crash the code is simply sent again. What
the shop cannot remove waits for a person, with its budget still held.
"""

import time
from collections.abc import Mapping, Sequence
from datetime import timedelta

from django.db.models import Min, QuerySet
from django.utils import timezone

from agents.controls.write_stop import stop_state
from agents.execution import charges
from agents.execution.executor import TURN_SECONDS
from agents.execution.outcomes import LONGEST_PAUSE, MAX_TRIES, RETRY_WAITS, call_connector
from agents.ledger.models import Execution, Receipt
from agents.ledger.removals import CodeRemoval
from orders.connectors.instructions import CODE_USED, VOID_CODE, Instruction, Item
from orders.connectors.outcomes import Done, NotSent, Outcome, Refused, Unknown
from orders.connectors.registry import connector_of
from tenants.accounts.actors import WORKER, Actor, Role
from tenants.audit.services import audited, record
from tenants.base.outbound import sending_while
from tenants.base.refusals import Conflict
from tenants.database.bulk import any_of, insert_rows
from tenants.jobs.leases import Lease
from tenants.jobs.services import RESEND_AFTER, JobKind, Postponed, enqueue

Status = CodeRemoval.Status


def obstacle_to_removal(execution: Execution) -> str:
    """Why the shop that got these codes cannot be asked to remove them, if it cannot."""
    assert execution.connection
    execution.connection.refresh_from_db()
    if execution.connection.disconnected_at:
        return "disconnected"
    is_supported = VOID_CODE in connector_of(execution.connection).supported_actions
    return "" if is_supported else "unsupported_action"


def begin_removal(execution: Execution, receipts: QuerySet[Receipt]) -> None:
    """From now on nobody is mailed these codes. Those that were given up on get another try."""
    ids, now = list(receipts.values_list("pk", flat=True)), timezone.now()
    Receipt.objects.filter(any_of("id", ids)).update(voided_at=now)
    fresh = {"status": Status.WAITING, "reason": "", "tries": 0, "due_at": now}
    _removals(execution, Status.NEEDS_A_PERSON).update(**fresh)
    owners = {"store_id": execution.store_id, "execution_id": execution.pk}
    insert_rows(CodeRemoval, ["receipt_id"], [(pk,) for pk in ids], **owners, **fresh)
    if obstacle := obstacle_to_removal(execution):
        _leave_to_a_person(execution, _removals(execution, Status.WAITING), obstacle)
    else:
        enqueue(REMOVAL_JOB, execution.pk)


def confirm_removal(*, actor: Actor, execution: Execution) -> None:
    """A person says that they have removed the codes that the shop could not."""
    actor.require(Role.APPROVER)
    with audited():
        receipts = Receipt.objects.filter(removal__in=_removals(execution, Status.NEEDS_A_PERSON))
        if not receipts.exists():
            raise Conflict("nothing_to_confirm", "No voided code waits to be removed by hand.")
        charges.release(actor, execution, receipts, "codes.removed_by_hand")


def _remove(lease: Lease) -> None:
    executions = Execution.objects.select_related("store", "proposal", "connection")
    execution, turn_ends = executions.get(pk=lease.target), time.monotonic() + TURN_SECONDS
    assert execution.connection
    while items := _next_batch(execution, lease):
        with sending_while(lambda: not (stop_state().stopped or obstacle_to_removal(execution))):
            perform = connector_of(execution.connection).perform
            outcomes = call_connector(perform, [(Instruction(kind=VOID_CODE), items)], lease)
        with audited():
            lease.confirm()
            _record(execution, outcomes)
        if time.monotonic() > turn_ends:
            raise Postponed(timedelta())


REMOVAL_JOB = JobKind("agents.remove_codes", "executions", _remove)


def _next_batch(execution: Execution, lease: Lease) -> list[Item]:
    """Returns nothing once no code is waiting, and postpones the job while none may go."""
    assert execution.connection
    waiting, now = _removals(execution, Status.WAITING), timezone.now()
    with audited():
        lease.confirm()
        if obstacle := obstacle_to_removal(execution):
            _leave_to_a_person(execution, waiting, obstacle)
        if not (due_at := waiting.aggregate(first=Min("due_at"))["first"]):
            return []
    connector = connector_of(execution.connection)
    if stop_state().stopped or connector.reason_to_hold():
        raise Postponed
    if due_at > now:
        raise Postponed(min(due_at - now, RESEND_AFTER))
    due = waiting.filter(due_at__lte=now).order_by("due_at", "pk")
    due = due.select_related("receipt__execution")
    if not (receipts := [removal.receipt for removal in due[: connector.batch_size]]):
        raise Postponed(timedelta())  # They were released just now.
    return [
        Item(each.pk, each.customer_id, each.code, f"{each.key}_void", each.reference)
        for each in receipts
    ]


def _record(execution: Execution, outcomes: Mapping[int, Outcome]) -> None:
    """An import may have shown meanwhile that a code was used, so it reads the rows again."""
    waiting, now = _removals(execution, Status.WAITING), timezone.now()
    removed, used = [], []
    for removal in waiting.filter(any_of("receipt_id", outcomes)):
        outcome, row = outcomes[removal.receipt_id], waiting.filter(pk=removal.pk)
        if isinstance(outcome, Done):
            removed.append(removal.receipt_id)
        elif isinstance(outcome, Refused) and outcome.reason == CODE_USED:
            used.append(removal.receipt_id)
        elif isinstance(outcome, NotSent) and not outcome.tried:
            row.update(reason=outcome.reason)
        elif isinstance(outcome, Refused) or removal.tries + 1 >= MAX_TRIES:
            _leave_to_a_person(execution, row, outcome.reason)
        else:
            due_at = now + timedelta(seconds=RETRY_WAITS[removal.tries])
            row.update(reason=outcome.reason, tries=removal.tries + 1, due_at=due_at)
    gone = Receipt.objects.filter(any_of("id", removed))
    charges.release(WORKER, execution, gone, "codes.removed")
    if used:
        waiting.filter(any_of("receipt_id", used)).update(status=Status.USED, reason=CODE_USED)
        Receipt.objects.filter(any_of("id", used)).update(voided_at=None)
        record(WORKER, "codes.found_used", execution, count=len(used))
    if pause := _pause_after(list(outcomes.values())):
        until = now + timedelta(seconds=pause)
        waiting.filter(due_at__lt=until).update(due_at=until)


def _pause_after(outcomes: Sequence[Outcome]) -> float:
    """All codes wait when the shop names a time, or when it has dealt with none of a batch."""
    named = max((each.retry_in for each in outcomes if isinstance(each, NotSent)), default=0)
    is_failing = all(isinstance(each, NotSent | Unknown) for each in outcomes)
    return min(max(named, RETRY_WAITS[0] * is_failing), LONGEST_PAUSE)


def _leave_to_a_person(execution: Execution, removals: QuerySet[CodeRemoval], reason: str) -> None:
    if count := removals.update(status=Status.NEEDS_A_PERSON, reason=reason):
        record(WORKER, "codes.not_removed", execution, count=count, reason=reason)
        charges.tell_someone(
            execution,
            "codes_not_removed",
            "Voided codes may still work in the shop, so their budget is still held. Remove them "
            "there, and then confirm that under Campaigns › Carried out.",
        )


def _removals(execution: Execution, status: str) -> QuerySet[CodeRemoval]:
    return CodeRemoval.objects.filter(execution=execution, status=status)
