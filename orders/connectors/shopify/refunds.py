"""Refunds exactly the approved amount, to the payments that the order was paid with."""

import re
from decimal import ROUND_DOWN, Decimal

from orders.connectors.failures import Declined, InDoubt, Unavailable
from orders.connectors.instructions import Instruction, Item
from orders.connectors.outcomes import Done, Finding, Outcome, Refused, Repeatable, Unknown
from orders.connectors.shipping import require_shipping_left
from orders.connectors.shopify.client import Client, Node, user_errors
from orders.connectors.shopify.marks import is_mark_of, mark_of
from orders.connectors.shopify.sale import amount
from orders.connectors.shopify.shop_order import FAILED, ShopOrder
from orders.returns import quotes
from orders.returns.queries import partly_refunded_minor
from tenants.base.money import DIGITS, format_money, to_decimal

_CREATE = """
mutation CreateRefund($input: RefundInput!, $key: String!) {
  refundCreate(input: $input) @idempotent(key: $key) {
    refund { id transactions(first: 20) { nodes { status } } }
    userErrors { message }
  }
}"""
_SUGGESTED = """
query SuggestedRefund($id: ID!, $lines: [RefundLineItemInput!], $shipping: Boolean) {
  order(id: $id) {
    suggestedRefund(refundLineItems: $lines, refundShipping: $shipping) {
      amountSet { presentmentMoney { amount } }
    }
  }
}"""
# This mutation's errors have no codes.
_ABOUT_THE_KEY = re.compile(r"idempoten|in progress|concurrent", re.IGNORECASE)


def create_refund(client: Client, refund: Instruction, item: Item) -> Outcome:
    order = ShopOrder.find(client, refund.order)
    lines = order.lines() if refund.kind == "refund" else []
    # This is read after the lines, so it includes any earlier try that has changed them.
    state = order.read()
    if earlier := _ours(state, item):
        return _outcome(earlier)
    order.require_no_unseen_refund(state)
    match refund.kind:
        case "refund":
            subject = _for_units(order, state, refund, lines)
        case "shipping_refund":
            subject = _for_shipping(order, state, refund)
        case _:
            subject = {}  # Shopify books money that is for nothing as an adjustment to the order.
    request: Node = {
        "orderId": order.id,
        "note": mark_of(item),
        "notify": bool(client.connection.settings.get("notify_customers")),
        "currency": state["presentmentCurrencyCode"],
        **subject,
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


def _for_units(order: ShopOrder, state: Node, refund: Instruction, lines: list[Node]) -> Node:
    pieces = order.quantities(refund.units, lines)
    asked = [
        {"lineItemId": line_id, "quantity": quantity, "restockType": "NO_RESTOCK"}
        for line_id, quantity in pieces.items()
    ]
    # A line's discount and tax may not divide evenly among its pieces.
    uneven = sum(pieces[line["id"]] for line in lines if line["quantity"] > 1)
    _require_agreement(order, state, refund, asked, uneven)
    return {"refundLineItems": asked}


def _for_shipping(order: ShopOrder, state: Node, refund: Instruction) -> Node:
    theirs = _suggested_minor(order, state, refund, shipping=True)
    is_converted = state["presentmentCurrencyCode"] != refund.currency
    require_shipping_left(refund, theirs, rounding=2 * is_converted)
    return {"shipping": {"fullRefund": True}}


def _suggested_minor(order: ShopOrder, state: Node, refund: Instruction, **subject: object) -> int:
    """The shop's own amount. It is read in the customer's currency, since the shop's is at the
    day's rate."""
    suggested = order.read(_SUGGESTED, **subject)["suggestedRefund"]
    if not suggested:
        raise Unavailable("shop_error")
    return order.minor(amount(suggested["amountSet"], "presentmentMoney") / _rate(refund, state))


def _require_agreement(
    order: ShopOrder, state: Node, refund: Instruction, lines: list[Node], uneven: int
) -> None:
    """Declines unless the shop's own amount is ours, or the approver was shown that it is not."""
    theirs = _suggested_minor(order, state, refund, lines=lines)
    is_converted = state["presentmentCurrencyCode"] != refund.currency
    rounding = uneven + 2 * len(refund.units) * is_converted
    quote = (order.client.store, refund.order, [unit.name for unit in refund.units], theirs)
    least = theirs - partly_refunded_minor(order.client.store, refund.order) - rounding
    if least <= refund.total_minor <= theirs + rounding or quotes.was_approved_knowing(*quote):
        return
    quotes.save_quote(*quote)
    raise Declined(
        "amount_differs",
        f"The shop works it out as {format_money(theirs, refund.currency)}, not "
        f"{format_money(refund.total_minor, refund.currency)}. Nothing was paid. Propose the "
        "refund again, and then approve the shop's amount or enter another.",
    )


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
    detail = "The payment provider has not confirmed it yet."
    return Unknown("refund_pending", detail, made["id"], is_pending=True)


def _in_customers_currency(refund: Instruction, state: Node) -> Decimal:
    """Converts the total at the rate that the order was paid at, rounding down."""
    due = to_decimal(refund.total_minor, refund.currency) * _rate(refund, state)
    cent = to_decimal(1, state["presentmentCurrencyCode"])
    # The rate is not exact, which must not cost a whole cent.
    return round(due, 12).quantize(cent, ROUND_DOWN)


def _rate(refund: Instruction, state: Node) -> Decimal:
    currency, total = state["presentmentCurrencyCode"], state["totalPriceSet"]
    if currency not in DIGITS:
        raise Declined("unknown_currency", f"The order was paid in {currency}.")
    if currency == refund.currency or not amount(total):
        return Decimal(1)
    return amount(total, "presentmentMoney") / amount(total)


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
