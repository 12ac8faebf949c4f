"""Cancels an order. Shopify does it in a job of its own, and repays all that is left."""

import time

from orders.connectors.failures import Declined, Failure, InDoubt
from orders.connectors.instructions import Instruction, Item
from orders.connectors.outcomes import Done, Finding, Outcome, Refused, Unknown
from orders.connectors.shopify.client import Client, Node, user_errors
from orders.connectors.shopify.marks import is_mark_of, mark_of, not_found
from orders.connectors.shopify.rows import shipments
from orders.connectors.shopify.sale import amount
from orders.connectors.shopify.shop_order import ShopOrder, is_pending

_CANCEL = """
mutation CancelOrder($id: ID!, $note: String!, $notify: Boolean!) {
  orderCancel(
    orderId: $id, reason: CUSTOMER, restock: true, staffNote: $note, notifyCustomer: $notify,
    refundMethod: {originalPaymentMethodsRefund: true}
  ) {
    job { id }
    orderCancelUserErrors { code message }
  }
}"""
_JOB = "query CancellationJob($id: ID!) { job(id: $id) { done } }"
_RUNNING = "cancellation_running"
# Most jobs end within these waits, so the customer need not wait for the first look-up.
POLL_AFTER_SECONDS = (0.2, 1, 2)


def cancel_order(client: Client, cancellation: Instruction, item: Item) -> Outcome:
    order = ShopOrder.find(client, cancellation.order)
    state = order.read()
    if state["cancelledAt"]:
        return _outcome(order, state, item)
    if shipments(state):
        raise Declined("already_shipped", "The shop has shipped this order.")
    if (left := order.minor(amount(state["netPaymentSet"]))) != cancellation.total_minor:
        more = "more" if left > cancellation.total_minor else "less"
        raise Declined("order_changed", f"The shop would repay {more} than was approved.")

    notify = bool(client.connection.settings.get("notify_customers"))
    payload = client.mutate(_CANCEL, id=order.id, note=mark_of(item), notify=notify)
    if errors := payload["orderCancelUserErrors"]:
        is_unsure = any(error["code"] == "INTERNAL_ERROR" for error in errors)
        raise (InDoubt if is_unsure else Declined)("shop_refused", user_errors(errors))
    job = payload["job"]["id"]
    for seconds in POLL_AFTER_SECONDS:
        time.sleep(seconds)
        try:
            if outcome := _after_job(order, job, item):
                return outcome
        except Failure:
            break  # It has been sent, so a failed read must not pass for a failed cancellation.
    return Unknown(_RUNNING, reference=job)


def find_cancellation(client: Client, cancellation: Instruction, item: Item) -> Finding:
    order = ShopOrder.find(client, cancellation.order)
    if "/Job/" in item.reference:
        return _after_job(order, item.reference, item) or Unknown(
            _RUNNING, reference=item.reference
        )
    state = order.read()
    # An order can be cancelled only once, so asking again cannot repay it twice.
    return _outcome(order, state, item) if state["cancelledAt"] else not_found(item)


def _after_job(order: ShopOrder, job_id: str, item: Item) -> Done | Refused | Unknown | None:
    job = order.client.query(_JOB, id=job_id)["job"]
    if job and not job["done"]:
        return None
    state = order.read()
    if state["cancelledAt"]:
        return _outcome(order, state, item)
    if job:
        return Refused("cancellation_failed", "Shopify's job ended without cancelling the order.")
    return None


def _outcome(order: ShopOrder, state: Node, item: Item) -> Done | Refused | Unknown:
    """Says, of a cancelled order, whether we cancelled it and whether it has been repaid."""
    if not is_mark_of(item, (state["cancellation"] or {}).get("staffNote")):
        return Refused("already_cancelled", "Someone else has cancelled it in the shop.")
    if is_pending(each for each in state["transactions"] if each["kind"] == "REFUND"):
        detail = "It is cancelled; the refund is not confirmed."
        return Unknown("refund_pending", detail, order.id, is_pending=True)
    if amount(state["netPaymentSet"], "presentmentMoney") > 0:
        return Unknown("cancelled_not_repaid", "It is cancelled, but not repaid in full.", order.id)
    return Done(order.id)
