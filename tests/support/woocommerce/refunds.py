"""The fake's refunds and payment gateways. Its steps come in the same order as WooCommerce's."""

from decimal import Decimal

from tests.support.woocommerce.orders import cents, set_status, touch
from tests.support.woocommerce.rest import RestError, listed, route
from tests.support.woocommerce.state import found

CARD = "testcard"
_GATEWAYS = {"bacs": ["products"], "cod": ["products"], CARD: ["products", "refunds"]}
_KINDS = ("line_items", "shipping_lines", "fee_lines")
_NO_ORDER = "woocommerce_rest_invalid_order_id"


def _refusal(message):
    return RestError(500, "woocommerce_rest_cannot_create_order_refund", message)


@route("GET", "payment_gateways")
def _gateways(shop, request):
    return [{"id": name, "method_supports": supports} for name, supports in _GATEWAYS.items()]


def _line(shop, bought, asked):
    """Nothing checks that the line has this much left."""
    taxes = [
        {"id": tax["id"], "total": str(-cents(str(tax["refund_total"])))}
        for tax in asked.get("refund_tax", ())
    ]
    line = {
        "id": shop.next_id(),
        "total": str(-cents(str(asked["refund_total"]))),
        "total_tax": str(sum((Decimal(tax["total"]) for tax in taxes), Decimal("0.00"))),
        "taxes": taxes,
        "meta_data": shop.meta([{"key": "_refunded_item_id", "value": str(bought["id"])}]),
    }
    return line | ({"quantity": -asked.get("quantity", 0)} if "quantity" in bought else {})


def _pay(shop, order, refund):
    if "refunds" not in _GATEWAYS.get(order["payment_method"], ()):
        raise _refusal("The payment gateway for this order does not support automatic refunds.")
    mishap = {meta["key"]: meta["value"] for meta in order["meta_data"]}.get("test_gateway")
    if mishap == "decline":
        raise _refusal("The card issuer declined the refund.")
    shop.payouts.append((order["id"], refund["amount"]))
    if mishap == "timeout":
        raise _refusal("cURL error 28: Operation timed out")
    return mishap != "die_after"


@route("POST", "orders/{id}/refunds", 201)
def _create_refund(shop, request, order_id):
    order, body = found(shop.orders, order_id, _NO_ORDER), request.body
    asked = {line["id"]: line for line in body.get("line_items", ())}
    lines = {
        kind: [_line(shop, line, asked[line["id"]]) for line in order[kind] if line["id"] in asked]
        for kind in _KINDS
    }
    parts = [Decimal(line[n]) for k in _KINDS for line in lines[k] for n in ("total", "total_tax")]
    amount = cents(body.get("amount") or -sum(parts))
    left = Decimal(order["total"]) + sum(Decimal(each["total"]) for each in order["refunds"])
    if amount > left:
        raise _refusal("Invalid refund amount.")
    refund = lines | {"parent_id": order_id, "amount": str(amount), "meta_data": []}
    refund |= {"reason": body.get("reason", ""), "refunded_payment": False}
    through_gateway = body.get("api_refund", True)
    is_alive = not through_gateway or _pay(shop, order, refund)
    refund = shop.add(shop.refunds, refund)
    order["refunds"].insert(
        0, {"id": refund["id"], "reason": refund["reason"], "total": f"-{amount}"}
    )
    if not is_alive:
        raise RestError(500, "internal_server_error", "There has been a critical error.")
    refund |= {
        "refunded_payment": through_gateway,
        "meta_data": shop.meta(body.get("meta_data", ())),
    }
    if amount == left:
        set_status(shop, order, "refunded")
    touch(shop, order)
    return refund


@route("GET", "orders/{id}/refunds")
def _refunds(shop, request, order_id):
    return listed(request, [r for r in shop.refunds.values() if r["parent_id"] == order_id])


@route("DELETE", "orders/{id}/refunds/{id}")
def _delete_refund(shop, request, order_id, refund_id):
    """The order keeps its date and its status."""
    order = found(shop.orders, order_id, _NO_ORDER)
    order["refunds"] = [refund for refund in order["refunds"] if refund["id"] != refund_id]
    return shop.refunds.pop(refund_id)
