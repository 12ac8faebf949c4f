"""Opens a return with replacements. The shop's staff process it when the goods are back."""

from collections import Counter
from decimal import Decimal

from orders.connectors.failures import Declined, InDoubt
from orders.connectors.instructions import Instruction, Item
from orders.connectors.outcomes import Done, Finding, Outcome
from orders.connectors.shopify.client import Client, Node, quoted, user_errors
from orders.connectors.shopify.marks import is_mark_of, mark_of, not_found
from orders.connectors.shopify.sale import amount
from orders.connectors.shopify.shop_order import ShopOrder

_RETURNS = """
query OrderReturns($id: ID!, $after: String) {
  order(id: $id) {
    returns(first: 20, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes { id returnLineItems(first: 1) { nodes { returnReasonNote } } }
    }
  }
}"""
_RETURNABLE = """
query Returnable($id: ID!, $after: String) {
  returnableFulfillments(orderId: $id, first: 3, after: $after) {
    pageInfo { hasNextPage endCursor }
    nodes {
      returnableFulfillmentLineItems(first: 100) {
        nodes { quantity fulfillmentLineItem { id lineItem { id } } }
      }
    }
  }
}"""
_VARIANTS = """
query FindVariant($search: String!) {
  productVariants(first: 100, query: $search) {
    nodes { id sku price inventoryQuantity inventoryItem { tracked } }
  }
}"""
_REASON = """
query ReturnReason {
  returnReasonDefinitions(first: 1, handles: ["other-reason"]) { nodes { id } }
}"""
_CREATE = """
mutation CreateReturn($input: ReturnInput!) {
  returnCreate(returnInput: $input) { return { id } userErrors { code message } }
}"""


def create_exchange(client: Client, exchange: Instruction, item: Item) -> Outcome:
    order = ShopOrder.find(client, exchange.order)
    if earlier := _ours(order, item):
        return earlier
    lines, state = order.lines(), order.read()
    order.require_no_unseen_refund(state)
    coming_back = order.quantities((each.unit for each in exchange.replacements), lines)
    wanted = Counter(each.sku for each in exchange.replacements)
    variants = {sku: _variant(client, sku, quantity) for sku, quantity in wanted.items()}
    request = {
        "orderId": order.id,
        "returnLineItems": _return_lines(order, coming_back, item),
        "exchangeLineItems": [
            _replacement(variants[each.sku], order.line_of(each.unit, lines), state)
            for each in exchange.replacements
        ],
    }
    payload = client.mutate(_CREATE, input=request)
    if payload["return"]:
        return Done(payload["return"]["id"])
    errors = payload["userErrors"]
    is_unsure = not errors or any(error["code"] == "INTERNAL_ERROR" for error in errors)
    raise (InDoubt if is_unsure else Declined)("shop_refused", user_errors(errors))


def find_exchange(client: Client, exchange: Instruction, item: Item) -> Finding:
    return _ours(ShopOrder.find(client, exchange.order), item) or not_found(item)


def _ours(order: ShopOrder, item: Item) -> Done | None:
    first = order.read(_RETURNS)["returns"]
    for made in order.client.all_nodes(first, _RETURNS, ("order", "returns"), id=order.id):
        if any(is_mark_of(item, n["returnReasonNote"]) for n in made["returnLineItems"]["nodes"]):
            return Done(made["id"])
    return None


def _variant(client: Client, sku: str, quantity: int) -> Node:
    found = client.query(_VARIANTS, search=f"sku:{quoted(sku)}")["productVariants"]["nodes"]
    same = [variant for variant in found if (variant["sku"] or "").strip() == sku]
    if len(same) != 1:
        raise Declined("variant_not_in_shop", f"The shop has {len(same)} variants with SKU {sku}.")
    variant: Node = same[0]
    if variant["inventoryItem"]["tracked"] and (variant["inventoryQuantity"] or 0) < quantity:
        raise Declined("out_of_stock", f"The shop has too few of {sku} left.")
    return variant


def _return_lines(order: ShopOrder, coming_back: Counter[str], item: Item) -> list[Node]:
    """Spreads the units over the shipments, since one line may have left in several."""
    path = ("returnableFulfillments",)
    first = order.client.query(_RETURNABLE, id=order.id)[path[0]]
    # Shopify refuses a return with no reason. “Other” is the one that goes with a note.
    reasons = order.client.query(_REASON)["returnReasonDefinitions"]["nodes"]
    if not reasons:
        raise Declined("shop_refused", "The shop does not offer the return reason “Other”.")
    left, lines = coming_back.copy(), []
    for shipment in order.client.all_nodes(first, _RETURNABLE, path, id=order.id):
        for returnable in shipment["returnableFulfillmentLineItems"]["nodes"]:
            shipped = returnable["fulfillmentLineItem"]
            if quantity := min(left[shipped["lineItem"]["id"]], returnable["quantity"]):
                left[shipped["lineItem"]["id"]] -= quantity
                lines.append(
                    {
                        "fulfillmentLineItemId": shipped["id"],
                        "quantity": quantity,
                        "returnReasonDefinitionId": reasons[0]["id"],
                        "returnReasonNote": mark_of(item),
                    }
                )
    if left.total():
        raise Declined("not_returnable", "The shop has not shipped it, or it is in another return.")
    return lines


def _replacement(variant: Node, line: Node, state: Node) -> Node:
    """A dearer variant is discounted to what was paid, or Shopify would bill the difference."""
    replacement: Node = {"variantId": variant["id"], "quantity": 1}
    price = Decimal(variant["price"])
    difference = price - amount(line["discountedUnitPriceAfterAllDiscountsSet"])
    if difference > 0:
        value: Node = {"amount": {"amount": str(difference), "currencyCode": state["currencyCode"]}}
        if state["presentmentCurrencyCode"] != state["currencyCode"]:
            value = {"percentage": float(100 * difference / price)}
        replacement["appliedDiscount"] = {"description": "Even exchange", "value": value}
    return replacement
