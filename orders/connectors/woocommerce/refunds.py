"""Refunds exactly the approved amount, once, although WooCommerce has no idempotency key.

WooCommerce saves the refund with its reason, calls the gateway, notes that it paid, and only then
saves the refund's meta. If anything fails on the way, it deletes the refund, even when the gateway
has paid. So a refund in the shop does not prove that money moved, and a missing one does not prove
that none did.
"""

from orders.connectors.failures import Declined
from orders.connectors.instructions import Instruction, Item
from orders.connectors.outcomes import Absent, Done, Finding, Outcome, Unknown
from orders.connectors.woocommerce.client import Client, Resource
from orders.connectors.woocommerce.failures import ServerError
from orders.connectors.woocommerce.marks import (
    NOT_YET,
    has_meta_of,
    label_of,
    may_still_run,
    meta_of,
)
from orders.connectors.woocommerce.refund_shares import lines_for_shipping, lines_for_units
from orders.connectors.woocommerce.shop_order import ShopOrder
from orders.connectors.woocommerce.statuses import status_of
from orders.returns.models import NO_MONEY_MOVED
from orders.sales.rules import Status
from tenants.base.money import to_decimal

_REFUSED = "woocommerce_rest_cannot_create_order_refund"
_ASK_THE_PROVIDER = "Look at the payment provider's own records to see whether the money went back."


def create_refund(client: Client, refund: Instruction, item: Item) -> Outcome:
    order = ShopOrder.read(client, refund.order)
    if earlier := order.refund_of(item):
        return outcome_of(earlier, item)
    if not order.is_paid:
        raise Declined("not_paid", "The shop shows no payment for this order.")
    if order.state["status"] == "cancelled":
        raise Declined("order_cancelled", "The order has been cancelled in the shop.")
    # A disputed or reversed payment keeps its date, and only the order's status shows it.
    if status_of(order.state, client.connection) not in (Status.PAID, Status.PARTIALLY_REFUNDED):
        raise Declined("order_changed", f"Its status in the shop is now “{order.state['status']}”.")
    order.require_no_unseen_refund()
    match refund.kind:
        case "refund":
            lines = lines_for_units(order, refund.units)
        case "shipping_refund":
            lines = lines_for_shipping(order, refund)
        case _:
            lines = []
    if refund.total_minor > order.left_minor:
        raise Declined("over_refund", f"Only {order.money(order.left_minor)} is left to refund.")
    return send_refund(order, item, refund.total_minor, lines)


def find_refund(client: Client, refund: Instruction, item: Item) -> Finding:
    order = ShopOrder.read(client, refund.order)
    made = order.refund_of(item)
    return outcome_of(made, item) if made else not_found(order, item, refund.total_minor)


def send_refund(
    order: ShopOrder, item: Item, amount_minor: int, lines: list[Resource]
) -> Done | Unknown:
    """The gateway is asked first whether it can refund, so a failure never passes for that."""
    through_gateway = bool(amount_minor and order.gateway_can_refund())
    request = {
        "amount": str(to_decimal(amount_minor, order.stored.content.currency)),
        "reason": label_of(item.key),
        "meta_data": meta_of(item),
        "line_items": lines,
        "api_refund": through_gateway,
        "api_restock": False,
    }
    try:
        return outcome_of(order.client.post(f"{order.path}/refunds", request), item)
    except ServerError as error:
        if error.code != _REFUSED:
            raise
        if not through_gateway:
            raise Declined("shop_refused", error.detail) from None
        # A gateway that declined and one that timed out after paying differ only in their words.
        detail = f"The shop kept no refund. {_ASK_THE_PROVIDER} The shop said: {error.detail}"
        return Unknown("gateway_failed", detail, final=True)


def outcome_of(made: Resource, item: Item) -> Done | Unknown:
    reference = str(made["id"])
    if made["refunded_payment"]:
        return Done(reference)
    if has_meta_of(item, made):
        return Done(reference, NO_MONEY_MOVED if float(made["amount"]) else "")
    return Unknown(
        "refund_unfinished",
        f"The shop has begun refund {reference}, but has not noted a payment. {_ASK_THE_PROVIDER} "
        "If it did not, delete that refund in the shop before sending again.",
        final=not may_still_run(item),
    )


def not_found(order: ShopOrder, item: Item, amount_minor: int) -> Absent | Unknown:
    """Absence is certain only when the request is over, and no gateway can have been called."""
    if may_still_run(item):
        return NOT_YET
    if not amount_minor or order.gateway_can_refund() is False:
        return Absent()
    detail = (
        f"The shop has no such refund, but it keeps none whose gateway failed. {_ASK_THE_PROVIDER}"
    )
    return Unknown("refund_not_found", detail, final=True)
