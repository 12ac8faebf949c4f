"""Reads the other system to learn what became of items whose reply was lost."""

from collections.abc import Sequence

from django.utils import timezone

from agents.execution.books import Books, State
from agents.execution.outcomes import (
    MAX_TRIES,
    ask,
    by_answer,
    commit_done,
    counted,
    record_doubt,
    record_objection,
)
from orders.connectors.base import RemoteConnector
from orders.connectors.instructions import Item
from orders.connectors.outcomes import Absent, Refused, Repeatable, Unknown
from tenants.jobs.leases import Lease

# Seconds to wait after each look-up but the last. After that, a person decides.
LOOK_WAITS = (15, 60, 300, 900)


def doubt_what_was_in_flight(books: Books, connector: RemoteConnector, lease: Lease) -> None:
    """A receipt that a new holder of the lease finds `sending` may or may not have gone out."""
    if books.receipts(State.SENDING).exists():
        with books.opened(lease):
            items = books.items(books.receipts(State.SENDING))
            record_doubt(books, items, Unknown("worker_lost"), connector.settle_seconds, looks=0)


def reconcile(books: Books, connector: RemoteConnector, lease: Lease) -> list[Item]:
    """Looks up one batch. Returns the items that are still unknown, but safe to send again now."""
    due = books.receipts(State.UNKNOWN).filter(due_at__lte=timezone.now()).order_by("due_at", "pk")
    if not due.exists():
        return []
    with books.opened(lease):
        items = books.items(due[: connector.batch_size])
        connector.connection.refresh_from_db()
        if connector.connection.disconnected_at:
            books.keep_open(items, State.UNKNOWN, reason="disconnected")
            return []
        instruction = books.steps.instruction(books.execution)

    findings = ask(connector.look_up, instruction, items, lease)

    repeatable: list[Item] = []
    with books.opened(lease):
        for finding, group in by_answer(commit_done(books, items, findings), findings).items():
            if isinstance(finding, Refused):
                record_objection(books, group, finding)
            elif isinstance(finding, Unknown):
                _look_again_later(books, group, finding)
            elif isinstance(finding, Absent):
                left, spent = _by_tries_left(group)
                books.keep_open(left, State.WAITING, 0, reason="not_received")
                books.close(spent, State.FAILED, "not_received")
            elif isinstance(finding, Repeatable):
                left, spent = (
                    ([], group) if books.execution.cancelled_for else _by_tries_left(group)
                )
                # They stay unknown, and are looked up again if they cannot go at once:
                # the other side may remember a key for only so long.
                books.keep_open(left, State.UNKNOWN, 0)
                books.keep_open(spent, State.UNKNOWN)
                repeatable += left
    return repeatable


def _look_again_later(books: Books, items: Sequence[Item], doubt: Unknown) -> None:
    for looks, group in by_answer(items, counted("looks", items)).items():
        wait = LOOK_WAITS[looks] if looks < len(LOOK_WAITS) else None
        record_doubt(books, group, doubt, wait, looks + 1)


def _by_tries_left(items: Sequence[Item]) -> tuple[list[Item], list[Item]]:
    tries = counted("tries", items)
    left = [item for item in items if tries[item.receipt_id] < MAX_TRIES]
    return left, [item for item in items if tries[item.receipt_id] >= MAX_TRIES]
