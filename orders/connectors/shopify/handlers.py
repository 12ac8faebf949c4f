"""One handler for each kind of action that Shopify can do. Each sends one item at a time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from orders.connectors.base import Handler, RemoteConnector
from orders.connectors.batches import all_failed, all_unread, find_each, send_each
from orders.connectors.failures import Failure
from orders.connectors.instructions import REFUND_KINDS, VOID_CODE, Instruction, Item
from orders.connectors.outcomes import Finding, Outcome
from orders.connectors.shopify import cancellations, discounts, exchanges, marketing, refunds
from orders.connectors.shopify.client import Client
from orders.connectors.signals import sync_wanted

T = TypeVar("T")
# Reads what the whole batch needs from the shop, and returns the function to call for each item.
Prepare = Callable[[Client, Instruction, Sequence[Item]], Callable[[Item], T]]


def _send_each(
    prepare: Prepare[Outcome],
    connector: RemoteConnector,
    instruction: Instruction,
    items: Sequence[Item],
) -> Mapping[int, Outcome]:
    try:
        return send_each(prepare(Client(connector.connection), instruction, items), items)
    except Failure as failure:
        return all_failed(failure, items)


def _find_each(
    prepare: Prepare[Finding],
    connector: RemoteConnector,
    instruction: Instruction,
    items: Sequence[Item],
) -> Mapping[int, Finding]:
    try:
        return find_each(prepare(Client(connector.connection), instruction, items), items)
    except Failure as failure:
        return all_unread(failure, items)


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


_CODES = Handler(
    partial(_send_each, discounts.code_sender), partial(_find_each, discounts.code_finder)
)

HANDLERS = {
    "issue_coupon": _CODES,
    "percent_coupon": _CODES,
    "free_shipping": replace(_CODES, caps_allowance=True),
    VOID_CODE: Handler(partial(_send_each, discounts.code_remover)),
    "apply_tag": Handler(
        partial(_send_each, marketing.tag_sender),
        partial(_find_each, marketing.tag_finder),
        checks_for_repeats=True,
    ),
    **dict.fromkeys(REFUND_KINDS, _order_handler(refunds.create_refund, refunds.find_refund)),
    "exchange": _order_handler(exchanges.create_exchange, exchanges.find_exchange),
    "cancellation": _order_handler(cancellations.cancel_order, cancellations.find_cancellation),
}
