"""Turns the failures of a connector's requests into an answer for each item of a batch."""

from collections.abc import Callable, Mapping, Sequence

from orders.connectors.failures import Declined, Failure, Unavailable
from orders.connectors.instructions import Item
from orders.connectors.outcomes import Finding, NotSent, Outcome, Refused, Unknown
from tenants.base.outbound import NOT_ATTEMPTED

# These failures are not caused by the item, so they do not use up one of its tries.
_NOT_A_TRY = ("throttled", "credentials_refused", *NOT_ATTEMPTED)


def send_each(send: Callable[[Item], Outcome], items: Sequence[Item]) -> Mapping[int, Outcome]:
    """Once an item cannot be sent, the rest are not tried."""
    outcomes: dict[int, Outcome] = {}
    halted: NotSent | None = None
    for item in items:
        try:
            outcomes[item.receipt_id] = halted or send(item)
        except Failure as failure:
            outcome = outcomes[item.receipt_id] = _outcome(failure)
            if isinstance(outcome, NotSent):
                halted = NotSent(outcome.reason, outcome.retry_in, tried=False)
    return outcomes


def find_each(find: Callable[[Item], Finding], items: Sequence[Item]) -> Mapping[int, Finding]:
    findings: dict[int, Finding] = {}
    try:
        for item in items:
            findings[item.receipt_id] = find(item)
    except Failure as failure:
        return {**all_unread(failure, items), **findings}
    return findings


def all_failed(failure: Failure, items: Sequence[Item]) -> Mapping[int, Outcome]:
    return dict.fromkeys((item.receipt_id for item in items), _outcome(failure))


def all_unread(failure: Failure, items: Sequence[Item]) -> Mapping[int, Finding]:
    """An outage does not end the watch on something that the other side is known to have taken."""
    is_outage = isinstance(failure, Unavailable)
    return {
        item.receipt_id: Unknown(
            failure.reason,
            failure.detail,
            item.reference,
            is_pending=is_outage and bool(item.reference),
        )
        for item in items
    }


def _outcome(failure: Failure) -> Outcome:
    if isinstance(failure, Unavailable):
        return NotSent(failure.reason, failure.retry_in, tried=failure.reason not in _NOT_A_TRY)
    if isinstance(failure, Declined):
        return Refused(failure.reason, failure.detail)
    return Unknown(failure.reason, failure.detail)
