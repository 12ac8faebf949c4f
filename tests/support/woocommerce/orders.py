"""The fake's orders. It works out their totals as WooCommerce does, for prices without tax."""

from decimal import ROUND_HALF_UP, Decimal

from tests.support.woocommerce.catalog import BILLING
from tests.support.woocommerce.rest import RestError, listed, route
from tests.support.woocommerce.state import found

INVALID_ID = "woocommerce_rest_shop_order_invalid_id"


def cents(amount):
    return Decimal(amount).quantize(Decimal("0.01"), ROUND_HALF_UP)


def touch(shop, order):
    order |= shop.dated("date_modified")


def set_status(shop, order, status):
    if status not in shop.statuses:
        raise RestError(400, "rest_invalid_param", "Invalid parameter(s): status")
    paid_at = ("completed",) if order["payment_method"] == "cod" else ("processing", "completed")
    if status in paid_at and not order["date_paid"]:
        order |= shop.dated("date_paid")
    if status == "completed" != order["status"]:
        order |= shop.dated("date_completed")
    order["status"] = status
    touch(shop, order)


def _tax(shop, amount, is_taxable=True):
    rates = shop.taxes.values() if is_taxable else ()
    taxes = [{"id": r["id"], "total": str(cents(amount * Decimal(r["rate"]) / 100))} for r in rates]
    return {"total_tax": str(cents(_sum(taxes))), "taxes": taxes}


def _sum(lines, name="total"):
    return sum((Decimal(line[name]) for line in lines), Decimal("0.00"))


def _item(shop, asked):
    product = (shop.products | shop.variations)[asked.get("variation_id") or asked["product_id"]]
    parent = shop.products.get(product.get("parent_id"))
    options = ", ".join(each["option"] for each in product["attributes"] if parent)
    listed_price = Decimal(product["price"]) * asked["quantity"]
    return {
        "id": shop.next_id(),
        "name": f"{parent['name']} - {options}" if parent else product["name"],
        "product_id": (parent or product)["id"],
        "variation_id": product["id"] if parent else 0,
        "sku": product["sku"],
        "quantity": asked["quantity"],
        "subtotal": str(cents(asked.get("subtotal", listed_price))),
        "total": str(cents(asked.get("total", listed_price))),
        "meta_data": [],
    }


def _apply_coupon(shop, items, code, email):
    coupon = next((c for c in shop.coupons.values() if c["code"] == code.lower()), None)
    if (
        not coupon
        or coupon["usage_count"] == coupon["usage_limit"]
        or _sum(items, "subtotal") < Decimal(coupon["minimum_amount"])
        or email.lower() not in (coupon["email_restrictions"] or [email.lower()])
    ):
        raise RestError(400, "woocommerce_rest_invalid_coupon")
    amount, pieces = Decimal(coupon["amount"]), sum(item["quantity"] for item in items)
    before = _sum(items)
    for item in items:
        if coupon["discount_type"] == "percent":
            off = Decimal(item["subtotal"]) * amount / 100
        else:
            off = amount * item["quantity"] / pieces
        item["total"] = str(max(Decimal("0.00"), Decimal(item["total"]) - cents(off)))
    coupon["usage_count"] += 1
    return {"id": shop.next_id(), "code": coupon["code"], "discount": str(before - _sum(items))}


def _charges(shop, asked):
    return [
        {"id": shop.next_id(), **each, "total": str(cents(each["total"]))}
        | _tax(shop, Decimal(each["total"]), each.get("tax_status") != "none")
        for each in asked
    ]


@route("POST", "orders", 201)
def _create_order(shop, request):
    body = request.body
    items = [_item(shop, asked) for asked in body.get("line_items", ())]
    email = body.get("billing", {}).get("email", "")
    coupons = [_apply_coupon(shop, items, c["code"], email) for c in body.get("coupon_lines", ())]
    for item in items:
        is_taxable = shop.products[item["product_id"]]["tax_status"] == "taxable"
        item["subtotal_tax"] = _tax(shop, Decimal(item["subtotal"]), is_taxable)["total_tax"]
        item |= _tax(shop, Decimal(item["total"]), is_taxable)
    shipping, fees = (_charges(shop, body.get(n, ())) for n in ("shipping_lines", "fee_lines"))
    tax = _sum(items + shipping + fees, "total_tax")
    order = shop.add(
        shop.orders,
        {
            "status": "pending",
            "currency": body.get("currency", shop.options["woocommerce_currency"]),
            "prices_include_tax": False,
            "customer_id": 0,
            "billing": BILLING,
            "payment_method": "",
            "transaction_id": "",
            "line_items": items,
            "shipping_lines": shipping,
            "fee_lines": fees,
            "coupon_lines": coupons,
            "refunds": [],
            "meta_data": [],
            "discount_total": str(_sum(items, "subtotal") - _sum(items)),
            "shipping_total": str(_sum(shipping)),
            "shipping_tax": str(_sum(shipping, "total_tax")),
            "total_tax": str(tax),
            "total": str(_sum(items + shipping + fees) + tax),
            **dict.fromkeys(("date_paid", "date_paid_gmt", "date_completed", "date_completed_gmt")),
        },
    )
    order["number"] = str(order["id"])
    return _update_order(shop, request, order["id"])


@route("PUT", "orders/{id}")
def _update_order(shop, request, order_id):
    order, body = found(shop.orders, order_id, INVALID_ID, 400), request.body
    order |= {n: body[n] for n in ("customer_id", "payment_method", "transaction_id") if n in body}
    order["billing"] = order["billing"] | body.get("billing", {})
    order["meta_data"] = shop.meta(body.get("meta_data", ()), order["meta_data"])
    if "status" in body:
        set_status(shop, order, body["status"])
    if body.get("set_paid") and order["status"] in ("pending", "failed", "on-hold"):
        set_status(shop, order, "processing")
    touch(shop, order)
    return order


@route("GET", "orders/{id}")
def _order(shop, request, order_id):
    return found(shop.orders, order_id, INVALID_ID)


@route("DELETE", "orders/{id}")
def _delete_order(shop, request, order_id):
    order = found(shop.orders, order_id, INVALID_ID)
    if request.query.get("force") == "true":
        return shop.orders.pop(order_id)
    order["status"] = "trash"
    touch(shop, order)
    return order


@route("GET", "orders")
def _orders(shop, request):
    wanted = request.values("status") or ["any"]
    if not set(wanted) <= {*shop.statuses, "any", "trash"}:
        raise RestError(400, "rest_invalid_param", "Invalid parameter(s): status")
    # A plugin can keep its own statuses out of `any`.
    statuses = (
        shop.statuses[: shop.statuses.index("checkout-draft") + 1] if "any" in wanted else wanted
    )
    search = request.query.get("search", "")
    orders = [o for o in shop.orders.values() if o["status"] in statuses and search in o["number"]]
    return listed(request, orders)


@route("GET", "reports/orders/totals")
def _totals(shop, request):
    statuses = [order["status"] for order in shop.orders.values()]
    return [{"slug": s, "name": s.capitalize(), "total": statuses.count(s)} for s in shop.statuses]


@route("GET", "refunds")
def _all_refunds(shop, request):
    return listed(request, shop.refunds.values())
