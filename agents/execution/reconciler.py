"""Reads the other system to learn what became of items whose reply was lost."""

from collections.abc import Sequence

from django.utils import timezone

from agents.execution.ledger import ExecutionLedger, State
from agents.execution.outcomes import (
    MAX_TRIES,
    by_answer,
    call_connector,
    commit_done,
    counter_of,
    record_objection,
    record_unknown,
)
from orders.connectors.base import RemoteConnector
from orders.connectors.instructions import Item
from orders.connectors.outcomes import Absent, Refused, Repeatable, Unknown
from tenants.jobs.leases import Lease

# Seconds to wait after each look-up but the last. After that, a person decides.
LOOK_WAITS = (15, 60, 300, 900)
# A payment provider can take days to confirm a refund, so that is looked up hourly for a week.
PENDING_WAITS = LOOK_WAITS + (3600,) * (7 * 24)


def mark_in_flight_as_unknown(
    ledger: ExecutionLedger, connector: RemoteConnector, lease: Lease
) -> None:
    """A receipt that a new holder of the lease finds `sending` may or may not have gone out."""
    if ledger.receipts(State.SENDING).exists():
        with ledger.transaction(lease):
            items = ledger.items(ledger.receipts(State.SENDING))
            record_unknown(
                ledger, items, Unknown("worker_lost"), connector.in_flight_seconds, looks=0
            )


def reconcile(ledger: ExecutionLedger, connector: RemoteConnector, lease: Lease) -> list[Item]:
    """Looks up one batch. Returns the items that are still unknown, but safe to send again now."""
    due = ledger.receipts(State.UNKNOWN).filter(due_at__lte=timezone.now()).order_by("due_at", "pk")
    if not due.exists():
        return []
    with ledger.transaction(lease):
        items = ledger.items(due[: connector.batch_size])
        connector.connection.refresh_from_db()
        if connector.connection.disconnected_at:
            ledger.keep_open(items, State.UNKNOWN, reason="disconnected")
            return []
        instructions = ledger.handler.instructions(ledger.execution, items)

    findings = call_connector(connector.look_up, instructions, lease)

    repeatable: list[Item] = []
    with ledger.transaction(lease):
        for finding, group in by_answer(commit_done(ledger, items, findings), findings).items():
            if isinstance(finding, Refused):
                record_objection(ledger, group, finding)
            elif isinstance(finding, Unknown):
                _look_again_later(ledger, group, finding)
            elif isinstance(finding, Absent):
                left, spent = _by_tries_left(group)
                ledger.keep_open(left, State.WAITING, 0, reason="not_received")
                ledger.close(spent, State.FAILED, "not_received")
            elif isinstance(finding, Repeatable):
                left, spent = (
                    ([], group) if ledger.execution.cancelled_for else _by_tries_left(group)
                )
                # They stay unknown, and are looked up again if they cannot go at once:
                # the other side may remember a key for only so long.
                ledger.keep_open(left, State.UNKNOWN, 0)
                ledger.keep_open(spent, State.UNKNOWN)
                repeatable += [item._replace(is_begun=finding.is_begun) for item in left]
    return repeatable


def _look_again_later(ledger: ExecutionLedger, items: Sequence[Item], unknown: Unknown) -> None:
    waits = PENDING_WAITS if unknown.is_pending else LOOK_WAITS
    for looks, group in by_answer(items, counter_of("looks", items)).items():
        wait = waits[looks] if looks < len(waits) else None
        record_unknown(ledger, group, unknown, wait, looks + 1)


def _by_tries_left(items: Sequence[Item]) -> tuple[list[Item], list[Item]]:
    tries = counter_of("tries", items)
    left = [item for item in items if tries[item.receipt_id] < MAX_TRIES]
    return left, [item for item in items if tries[item.receipt_id] >= MAX_TRIES]
