"""Carries out an approved proposal, a batch at a time, and never sends an item twice blindly.

For each batch: check again, record the intent and commit, call the connector, record the outcomes.
With no outside system to call, all of that is one transaction. Otherwise the write-stop and consent
are also checked before each request, and a change ends the batch there.
"""

import time
from collections.abc import Sequence
from datetime import timedelta

from django.db.models import F, Min
from django.utils import timezone

from agents.controls.write_stop import stop_state
from agents.execution.ledger import ExecutionLedger, State
from agents.execution.outcomes import by_answer, call_connector, record_objection, record_outcomes
from agents.execution.reconciler import mark_in_flight_as_unknown, reconcile
from agents.ledger.models import Execution
from agents.ledger.queries import open_receipts
from orders.connectors.base import Connector, RemoteConnector
from orders.connectors.instructions import Item
from orders.connectors.local.connector import LocalConnector
from orders.connectors.registry import connector_of
from tenants.base.outbound import sending_while
from tenants.jobs.leases import Lease
from tenants.jobs.services import RESEND_AFTER, JobKind, Postponed, carry_out, lease_here

# After this long a campaign goes to the back of the queue, so that a refund need not wait for it.
TURN_SECONDS = 3.0


def _execute(lease: Lease, turn_seconds: float | None = None) -> None:
    executions = Execution.objects.select_related("store", "proposal", "connection")
    execution = executions.get(pk=lease.target)
    ledger, turn_ends = (
        ExecutionLedger(execution),
        time.monotonic() + (turn_seconds or TURN_SECONDS),
    )
    remote = connector_of(execution.connection) if execution.connection else None
    if remote:
        mark_in_flight_as_unknown(ledger, remote, lease)
    while True:
        went_on = _remote_batch(ledger, remote, lease) if remote else _local_batch(ledger, lease)
        if execution.finished_at:
            return
        if not went_on:
            raise Postponed(_time_to_wait(execution))
        if time.monotonic() > turn_ends:
            raise Postponed(timedelta())


EXECUTION_JOB = JobKind("agents.execute", "executions", _execute)


def execute_here(execution: Execution) -> None:
    """Does what can be done at once, outside any transaction. A worker does the rest."""
    if lease := lease_here(EXECUTION_JOB, execution.pk):
        carry_out(EXECUTION_JOB, lease, lambda lease: _execute(lease, turn_seconds=60))
    execution.refresh_from_db()


def _local_batch(ledger: ExecutionLedger, lease: Lease) -> bool:
    connector = LocalConnector(ledger.execution.store)
    with ledger.transaction(lease):
        if not _may_send(ledger, connector):
            return False
        items = _to_send(ledger, ledger.begin(connector.batch_size))
        for instruction, group in ledger.handler.instructions(ledger.execution, items):
            record_outcomes(ledger, group, connector.perform(instruction, group))
    return True


def _remote_batch(ledger: ExecutionLedger, connector: RemoteConnector, lease: Lease) -> bool:
    """Sends one batch. Returns False when nothing can be sent for now."""
    repeats = reconcile(ledger, connector, lease)
    with ledger.transaction(lease):
        if not _may_send(ledger, connector):
            return False
        if not (batch := repeats or _next_items(ledger, connector.batch_size)):
            return False
        if not (items := _to_send(ledger, batch, repeated=bool(repeats))):
            return True
        ledger.keep_open(items, State.SENDING, reason="", detail="", sent_at=timezone.now())
        ledger.receipts(State.SENDING).update(tries=F("tries") + 1)
        instructions = ledger.handler.instructions(ledger.execution, items)

    with sending_while(lambda: _batch_may_go_on(ledger, items)):
        outcomes = call_connector(connector.perform, instructions, lease)

    with ledger.transaction(lease):
        record_outcomes(
            ledger,
            items,
            outcomes,
            in_flight_seconds=connector.in_flight_seconds,
            repeated=bool(repeats),
        )
    return True


def _may_send(ledger: ExecutionLedger, connector: Connector) -> bool:
    execution = ledger.execution
    if execution.finished_at:
        return False
    execution.held_for = "write_stop" if stop_state().stopped else ""
    if isinstance(connector, RemoteConnector):
        connection = connector.connection
        connection.refresh_from_db()
        if connection.disconnected_at:
            ledger.cancel("disconnected")
        elif not execution.proposal.connector_kinds.issubset(connector.supported_actions):
            ledger.cancel("unsupported_action")
        else:
            execution.held_for = execution.held_for or connector.reason_to_hold()
    if reason := ledger.handler.reason_to_cancel():
        ledger.cancel(reason)
    if execution.not_before and execution.not_before <= timezone.now():
        execution.not_before = None
    return not (execution.held_for or execution.cancelled_for or execution.not_before)


def _batch_may_go_on(ledger: ExecutionLedger, items: Sequence[Item]) -> bool:
    """Runs before each request. If it says no, the unsent items are fully checked again."""
    still_wanted = Execution.objects.filter(
        pk=ledger.execution.pk, cancelled_for="", connection__disconnected_at=None
    )
    return (
        still_wanted.exists()
        and not ledger.handler.reason_to_cancel()
        and not ledger.handler.without_consent(items)
        and not stop_state().stopped
    )


def _next_items(ledger: ExecutionLedger, limit: int) -> list[Item]:
    due = ledger.receipts(State.WAITING).filter(due_at__lte=timezone.now())
    if retries := ledger.items(due.order_by("due_at", "pk")[:limit]):
        return retries
    return ledger.begin(limit) if ledger.may_begin_more() else []


def _to_send(
    ledger: ExecutionLedger, items: Sequence[Item], *, repeated: bool = False
) -> list[Item]:
    """Closes the items that must not be sent, and those of an arm with nothing for the shop."""
    objections = ledger.handler.recheck(ledger.execution, items) if items else {}
    for objection, group in by_answer(items, objections).items():
        if repeated:  # It must not go now, but it may have gone before.
            ledger.keep_open(group, State.UNKNOWN, reason=objection.reason)
        else:
            record_objection(ledger, group, objection)
    wanted = [item for item in items if item.receipt_id not in objections]
    needs_connector = ledger.handler.needs_connector
    if mail_only := [item for item in wanted if not needs_connector(item)]:
        ledger.close(mail_only, State.COMMITTED)
    return [item for item in wanted if needs_connector(item)]


def _time_to_wait(execution: Execution) -> timedelta:
    """How long the job sleeps. Lifting a write-stop or a pause wakes it sooner."""
    if execution.held_for:
        return RESEND_AFTER
    due_at = (
        execution.not_before
        or open_receipts().filter(execution=execution).aggregate(first=Min("due_at"))["first"]
    )
    wait = due_at - timezone.now() if due_at else RESEND_AFTER
    return max(timedelta(), min(wait, RESEND_AFTER))
