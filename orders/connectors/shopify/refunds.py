"""Refunds exactly the approved amount, to the payments that the order was paid with."""

import re
from decimal import ROUND_DOWN, Decimal

from orders.connectors.instructions import Instruction, Item
from orders.connectors.outcomes import Done, Finding, Outcome, Refused, Repeatable, Unknown
from orders.connectors.shopify.client import Client, Node, user_errors
from orders.connectors.shopify.failures import Declined, InDoubt
from orders.connectors.shopify.marks import is_mark_of, mark_of
from orders.connectors.shopify.rows import amount
from orders.connectors.shopify.shop_order import FAILED, ShopOrder
from tenants.base.money import DIGITS, to_decimal

_CREATE = """
mutation CreateRefund($input: RefundInput!, $key: String!) {
  refundCreate(input: $input) @idempotent(key: $key) {
    refund { id transactions(first: 20) { nodes { status } } }
    userErrors { message }
  }
}"""
# This mutation's errors have no codes.
_ABOUT_THE_KEY = re.compile(r"idempoten|in progress|concurrent", re.IGNORECASE)


def create_refund(client: Client, refund: Instruction, item: Item) -> Outcome:
    order = ShopOrder.find(client, refund.order)
    lines = order.lines()
    # This is read after the lines, so it includes any earlier try that has changed them.
    state = order.read()
    if earlier := _ours(state, item):
        return _outcome(earlier)
    order.require_no_unseen_refund(state)
    request = {
        "orderId": order.id,
        "note": mark_of(item),
        "notify": bool(client.connection.settings.get("notify_customers")),
        "currency": state["presentmentCurrencyCode"],
        "refundLineItems": [
            {"lineItemId": line_id, "quantity": quantity, "restockType": "NO_RESTOCK"}
            for line_id, quantity in order.quantities(refund.units, lines).items()
        ],
        "transactions": _transactions(order.id, state, _in_customers_currency(refund, state)),
    }
    payload = client.mutate(_CREATE, input=request, key=item.key)
    if payload["refund"]:
        return _outcome(payload["refund"])
    words = user_errors(payload["userErrors"])
    if not words or _ABOUT_THE_KEY.search(words):
        raise InDoubt("refund_in_progress", words)
    raise Declined("shop_refused", words)


def find_refund(client: Client, refund: Instruction, item: Item) -> Finding:
    """Looks for the refund on the order, since Shopify forgets an idempotency key after a day."""
    made = _ours(ShopOrder.find(client, refund.order).read(), item)
    return _outcome(made) if made else Repeatable()


def _ours(state: Node, item: Item) -> Node | None:
    return next((made for made in state["refunds"] if is_mark_of(item, made["note"])), None)


def _outcome(made: Node) -> Done | Refused | Unknown:
    """A refund's record does not prove that money moved. Its transactions do."""
    statuses = {transaction["status"] for transaction in made["transactions"]["nodes"]}
    if statuses <= {"SUCCESS"}:
        return Done(made["id"])
    if statuses <= set(FAILED):
        return Refused("refund_failed", "The shop recorded the refund, but its payment failed.")
    if statuses <= {"SUCCESS", *FAILED}:
        detail = "Only some of the refund's payments went through."
        return Unknown("refund_partly_failed", detail, made["id"], final=True)
    return Unknown("refund_pending", "The payment provider has not confirmed it yet.", made["id"])


def _in_customers_currency(refund: Instruction, state: Node) -> Decimal:
    """Converts the total at the rate that the order was paid at, rounding down."""
    due, currency = (
        to_decimal(refund.total_minor, refund.currency),
        state["presentmentCurrencyCode"],
    )
    if currency == refund.currency or not due:
        return due
    total = state["totalPriceSet"]
    if currency not in DIGITS or not amount(total):
        raise Declined("unknown_currency", f"The order was paid in {currency}.")
    converted = due * amount(total, "presentmentMoney") / amount(total)
    return converted.quantize(to_decimal(1, currency), ROUND_DOWN)


def _transactions(order_id: str, state: Node, due: Decimal) -> list[Node]:
    """No payment gets back more than was taken from it. Gift cards are repaid last."""
    payments = [
        t
        for t in state["transactions"]
        if t["kind"] in ("SALE", "CAPTURE") and t["status"] == "SUCCESS"
    ]
    planned = []
    for payment in sorted(payments, key=lambda t: t["gateway"] == "gift_card"):
        if share := min(due, _left_of(payment, state["transactions"])):
            due -= share
            planned.append(
                {
                    "orderId": order_id,
                    "parentId": payment["id"],
                    "gateway": payment["gateway"],
                    "kind": "REFUND",
                    "amount": str(share),
                }
            )
    if due:
        raise Declined("over_refund", "The order's payments have less left than this refund.")
    return planned


def _left_of(payment: Node, transactions: list[Node]) -> Decimal:
    repaid = sum(
        amount(t["amountSet"], "presentmentMoney")
        for t in transactions
        if t["kind"] == "REFUND"
        and t["status"] not in FAILED
        and (t["parentTransaction"] or {}).get("id") == payment["id"]
    )
    return max(amount(payment["amountSet"], "presentmentMoney") - repaid, Decimal(0))
