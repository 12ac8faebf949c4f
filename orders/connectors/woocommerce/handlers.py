"""One handler for each kind of action that WooCommerce can do. It has no tags or exchanges."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from orders.connectors.base import Handler, RemoteConnector
from orders.connectors.batches import all_failed, find_each, send_each
from orders.connectors.failures import Failure
from orders.connectors.instructions import CODE_KINDS, REFUND_KINDS, VOID_CODE, Instruction, Item
from orders.connectors.outcomes import Finding, Outcome
from orders.connectors.signals import sync_wanted
from orders.connectors.woocommerce import cancellations, coupons, refunds
from orders.connectors.woocommerce.client import Client

Send = Callable[[Client, Instruction, Item], Outcome]
Find = Callable[[Client, Instruction, Item], Finding]


def _create_codes(
    connector: RemoteConnector, coupon: Instruction, items: Sequence[Item]
) -> Mapping[int, Outcome]:
    try:
        return coupons.create_codes(Client(connector.connection), coupon, items)
    except Failure as failure:
        return all_failed(failure, items)


def _send(
    send: Send, connector: RemoteConnector, instruction: Instruction, items: Sequence[Item]
) -> Mapping[int, Outcome]:
    return send_each(partial(send, Client(connector.connection), instruction), items)


def _change_order(
    send: Send, connector: RemoteConnector, instruction: Instruction, items: Sequence[Item]
) -> Mapping[int, Outcome]:
    """A sync is asked for afterwards, to read the change."""
    outcomes = _send(send, connector, instruction, items)
    sync_wanted.send(type(connector), connection=connector.connection)
    return outcomes


def _find(
    find: Find, connector: RemoteConnector, instruction: Instruction, items: Sequence[Item]
) -> Mapping[int, Finding]:
    return find_each(partial(find, Client(connector.connection), instruction), items)


HANDLERS = {
    **dict.fromkeys(CODE_KINDS, Handler(_create_codes, partial(_find, coupons.find_code))),
    VOID_CODE: Handler(partial(_send, coupons.remove_code)),
    **dict.fromkeys(
        REFUND_KINDS,
        Handler(partial(_change_order, refunds.create_refund), partial(_find, refunds.find_refund)),
    ),
    "cancellation": Handler(
        partial(_change_order, cancellations.cancel_order),
        partial(_find, cancellations.find_cancellation),
    ),
}
