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
from agents.execution.books import Books, State
from agents.execution.outcomes import ask, by_answer, record_objection, record_outcomes
from agents.execution.reconciler import doubt_what_was_in_flight, reconcile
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
    books, turn_ends = Books(execution), time.monotonic() + (turn_seconds or TURN_SECONDS)
    remote = connector_of(execution.connection) if execution.connection else None
    if remote:
        doubt_what_was_in_flight(books, remote, lease)
    while True:
        went_on = _remote_batch(books, remote, lease) if remote else _local_batch(books, lease)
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


def _local_batch(books: Books, lease: Lease) -> bool:
    connector = LocalConnector(books.execution.store)
    with books.opened(lease):
        if not _may_send(books, connector):
            return False
        if items := _rechecked(books, books.begin(connector.batch_size)):
            instruction = books.steps.instruction(books.execution)
            record_outcomes(books, items, connector.perform(instruction, items))
    return True


def _remote_batch(books: Books, connector: RemoteConnector, lease: Lease) -> bool:
    """False when nothing can be sent for now."""
    repeats = reconcile(books, connector, lease)
    with books.opened(lease):
        if not _may_send(books, connector):
            return False
        if not (batch := repeats or _next_items(books, connector.batch_size)):
            return False
        if not (items := _rechecked(books, batch, repeated=bool(repeats))):
            return True
        books.keep_open(items, State.SENDING, reason="", detail="", sent_at=timezone.now())
        books.receipts(State.SENDING).update(tries=F("tries") + 1)
        instruction = books.steps.instruction(books.execution)

    with sending_while(lambda: _batch_may_go_on(books, items)):
        outcomes = ask(connector.perform, instruction, items, lease)

    with books.opened(lease):
        record_outcomes(
            books, items, outcomes, settle_seconds=connector.settle_seconds, repeated=bool(repeats)
        )
    return True


def _may_send(books: Books, connector: Connector) -> bool:
    execution = books.execution
    if execution.finished_at:
        return False
    execution.held_for = "write_stop" if stop_state().stopped else ""
    if isinstance(connector, RemoteConnector):
        connection = connector.connection
        connection.refresh_from_db()
        if connection.disconnected_at:
            books.cancel("disconnected")
        elif execution.proposal.action["kind"] not in connector.actions_with(connection.settings):
            books.cancel("unsupported_action")
        else:
            execution.held_for = execution.held_for or connector.reason_to_hold()
    if reason := books.steps.withdrawn():
        books.cancel(reason)
    if execution.not_before and execution.not_before <= timezone.now():
        execution.not_before = None
    return not (execution.held_for or execution.cancelled_for or execution.not_before)


def _batch_may_go_on(books: Books, items: Sequence[Item]) -> bool:
    """What is withheld waits for the next batch, whose checks then hold, skip or send each item."""
    still_wanted = Execution.objects.filter(
        pk=books.execution.pk, cancelled_for="", connection__disconnected_at=None
    )
    return (
        still_wanted.exists()
        and not books.steps.withdrawn()
        and not books.steps.without_consent(items)
        and not stop_state().stopped
    )


def _next_items(books: Books, limit: int) -> list[Item]:
    due = books.receipts(State.WAITING).filter(due_at__lte=timezone.now())
    if retries := books.items(due.order_by("due_at", "pk")[:limit]):
        return retries
    return books.begin(limit) if books.may_begin_more() else []


def _rechecked(books: Books, items: Sequence[Item], *, repeated: bool = False) -> list[Item]:
    objections = books.steps.recheck(books.execution, items) if items else {}
    for objection, group in by_answer(items, objections).items():
        if repeated:  # It must not go now, but it may have gone before.
            books.keep_open(group, State.UNKNOWN, reason=objection.reason)
        else:
            record_objection(books, group, objection)
    return [item for item in items if item.receipt_id not in objections]


def _time_to_wait(execution: Execution) -> timedelta:
    """Whatever changes in the meantime also wakes the job."""
    if execution.held_for:
        return RESEND_AFTER
    due_at = (
        execution.not_before
        or open_receipts().filter(execution=execution).aggregate(first=Min("due_at"))["first"]
    )
    wait = due_at - timezone.now() if due_at else RESEND_AFTER
    return max(timedelta(), min(wait, RESEND_AFTER))
