"""Cancels an order in two steps, since WooCommerce's status `cancelled` repays nothing.

The refund comes first. If it fails, the order is as it was. Once it is made, the order counts as
refunded and will not ship, and setting its status is safe to repeat.
"""

from orders.connectors.failures import Declined, Failure
from orders.connectors.instructions import Instruction, Item
from orders.connectors.outcomes import Done, Finding, Outcome, Refused, Repeatable, Unknown
from orders.connectors.woocommerce import refunds
from orders.connectors.woocommerce.client import Client, Resource
from orders.connectors.woocommerce.marks import has_meta_of, meta_of
from orders.connectors.woocommerce.refund_shares import lines_for_the_rest
from orders.connectors.woocommerce.shop_order import ShopOrder
from orders.returns.models import NOTHING_WAS_PAID

# A plugin's own status may mean that the order has shipped.
_NOT_SHIPPED = ("pending", "on-hold", "processing")


def cancel_order(client: Client, cancellation: Instruction, item: Item) -> Outcome:
    order = ShopOrder.read(client, cancellation.order)
    if earlier := order.refund_of(item):
        return _after_refund(order, item, refunds.outcome_of(earlier, item))
    if item.is_begun:
        return Unknown("refund_deleted", "Our refund has been deleted in the shop.", final=True)
    if order.state["status"] == "cancelled":
        return _without_refund(order, order.state, item)
    if not (due := _amount_due(order, cancellation)):
        return _without_refund(order, _set_cancelled(order, item), item)
    return _after_refund(
        order, item, refunds.send_refund(order, item, due, lines_for_the_rest(order))
    )


def find_cancellation(client: Client, cancellation: Instruction, item: Item) -> Finding:
    order = ShopOrder.read(client, cancellation.order)
    is_cancelled = order.state["status"] == "cancelled"
    if made := order.refund_of(item):
        repaid = refunds.outcome_of(made, item)
        return repaid if is_cancelled or isinstance(repaid, Unknown) else Repeatable(is_begun=True)
    if is_cancelled and has_meta_of(item, order.state):
        return _without_refund(order, order.state, item)
    return refunds.not_found(order, item, cancellation.total_minor if order.is_paid else 0)


def _amount_due(order: ShopOrder, cancellation: Instruction) -> int:
    """What must be repaid. Declines an order that is no longer as it was approved."""
    if (status := order.state["status"]) not in _NOT_SHIPPED:
        reason = "already_shipped" if status == "completed" else "order_changed"
        raise Declined(reason, f"The order's status in the shop is “{status}”.")
    if not order.is_paid:
        if order.state["transaction_id"]:
            raise Declined(
                "payment_unsettled",
                "A payment has begun and is not confirmed. Cancel the order in the shop, and "
                "release the payment at the provider.",
            )
        return 0
    order.require_no_unseen_refund()
    if order.left_minor != cancellation.total_minor:
        raise Declined(
            "order_changed",
            f"The shop would repay {order.money(order.left_minor)}, "
            f"not {order.money(cancellation.total_minor)}.",
        )
    return order.left_minor


def _set_cancelled(order: ShopOrder, item: Item) -> Resource:
    return dict(order.client.put(order.path, {"status": "cancelled", "meta_data": meta_of(item)}))


def _after_refund(order: ShopOrder, item: Item, repaid: Done | Unknown) -> Done | Unknown:
    if isinstance(repaid, Done) and order.state["status"] != "cancelled":
        try:
            _set_cancelled(order, item)
        except Failure as failure:
            # The refund has been made, so no failure may pass for "nothing happened".
            money = "recorded, and must be paid by hand" if repaid.reason else "paid"
            detail = f"The refund is {money}. Cancelling the order then failed ({failure.reason})."
            return Unknown("refunded_not_cancelled", detail)
    return repaid


def _without_refund(order: ShopOrder, cancelled: Resource, item: Item) -> Done | Refused | Unknown:
    """Says what became of a cancelled order on which we made no refund."""
    if not has_meta_of(item, cancelled):
        return Refused("already_cancelled", "Someone else has cancelled it in the shop.")
    if cancelled["date_paid_gmt"] and order.left_minor:
        detail = "It was paid just as it was cancelled. Refund it in the shop."
        return Unknown("cancelled_not_repaid", detail, final=True)
    return Done(reason="" if cancelled["date_paid_gmt"] else NOTHING_WAS_PAID)
