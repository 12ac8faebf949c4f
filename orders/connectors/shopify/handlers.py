"""One handler for each kind of action that Shopify can do. Each sends one item at a time."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TypeVar

from orders.connectors.base import Handler, RemoteConnector
from orders.connectors.instructions import Instruction, Item
from orders.connectors.outcomes import Finding, NotSent, Outcome, Refused, Unknown
from orders.connectors.shopify import cancellations, exchanges, marketing, refunds
from orders.connectors.shopify.client import Client
from orders.connectors.shopify.failures import Declined, Failure, Unavailable
from orders.connectors.signals import sync_wanted
from tenants.base.outbound import NOT_ATTEMPTED

T = TypeVar("T")
# Reads what the whole batch needs from the shop, and returns the function to call for each item.
Prepare = Callable[[Client, Instruction, Sequence[Item]], Callable[[Item], T]]

# These failures are not caused by the item, so they do not use up one of its tries.
_NOT_A_TRY = ("throttled", "credentials_refused", *NOT_ATTEMPTED)


def _send_each(
    prepare: Prepare[Outcome],
    connector: RemoteConnector,
    instruction: Instruction,
    items: Sequence[Item],
) -> Mapping[int, Outcome]:
    try:
        send = prepare(Client(connector.connection), instruction, items)
    except Failure as failure:
        return dict.fromkeys((item.receipt_id for item in items), _outcome(failure))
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


def _find_each(
    prepare: Prepare[Finding],
    connector: RemoteConnector,
    instruction: Instruction,
    items: Sequence[Item],
) -> Mapping[int, Finding]:
    findings: dict[int, Finding] = {}
    try:
        find = prepare(Client(connector.connection), instruction, items)
        for item in items:
            findings[item.receipt_id] = find(item)
    except Failure as failure:
        for item in items:
            unread = Unknown(failure.reason, failure.detail, item.reference)
            findings.setdefault(item.receipt_id, unread)
    return findings


def _outcome(failure: Failure) -> Outcome:
    if isinstance(failure, Unavailable):
        return NotSent(failure.reason, failure.retry_in, tried=failure.reason not in _NOT_A_TRY)
    if isinstance(failure, Declined):
        return Refused(failure.reason, failure.detail)
    return Unknown(failure.reason, failure.detail)


def _order_handler(
    send: Callable[[Client, Instruction, Item], Outcome],
    find: Callable[[Client, Instruction, Item], Finding],
) -> Handler:
    """For an action that changes an order. A sync is asked for afterwards, to read the change."""

    def unprepared(call: Callable[[Client, Instruction, Item], T]) -> Prepare[T]:
        return lambda client, instruction, _: partial(call, client, instruction)

    def perform(
        connector: RemoteConnector, instruction: Instruction, items: Sequence[Item]
    ) -> Mapping[int, Outcome]:
        outcomes = _send_each(unprepared(send), connector, instruction, items)
        sync_wanted.send(type(connector), connection=connector.connection)
        return outcomes

    return Handler(perform, partial(_find_each, unprepared(find)))


HANDLERS = {
    "issue_coupon": Handler(
        partial(_send_each, marketing.code_sender), partial(_find_each, marketing.code_finder)
    ),
    "apply_tag": Handler(
        partial(_send_each, marketing.tag_sender),
        partial(_find_each, marketing.tag_finder),
        checks_for_repeats=True,
    ),
    "refund": _order_handler(refunds.create_refund, refunds.find_refund),
    "exchange": _order_handler(exchanges.create_exchange, exchanges.find_exchange),
    "cancellation": _order_handler(cancellations.cancel_order, cancellations.find_cancellation),
}
