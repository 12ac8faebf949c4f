"""Shopify's records as the rows of a file, field for field as in Shopify's own exports."""

from datetime import date, datetime, tzinfo
from decimal import Decimal

from orders.connectors.shopify.client import Node
from orders.connectors.source import Row
from orders.sales.consent_rules import ConsentKind, Statement
from orders.sales.order_book import StoredOrder

_PAID = ("PAID", "PARTIALLY_REFUNDED", "REFUNDED")
_UNSUBSCRIBED = ("UNSUBSCRIBED", "INVALID", "REDACTED")
_ON_ITS_WAY = ("IN_TRANSIT", "OUT_FOR_DELIVERY", "ATTEMPTED_DELIVERY", "NOT_DELIVERED")
_ADDRESS = {
    "address": "address1",
    "address2": "address2",
    "city": "city",
    "postcode": "zip",
    "region": "provinceCode",
    "country": "countryCodeV2",
}


def amount(bag: Node | None, side: str = "shopMoney") -> Decimal:
    return Decimal(bag[side]["amount"]) if bag else Decimal(0)


def days_of(order: Node, zone: tzinfo) -> dict[date, str]:
    """The times that an order may be dated by. They differ when it was entered afterwards."""
    times = (order["createdAt"], order["processedAt"])
    return {datetime.fromisoformat(at).astimezone(zone).date(): at for at in times}


def shipments(order: Node) -> list[Node]:
    return [f for f in order["fulfillments"] if f["status"] in ("SUCCESS", "OPEN", "PENDING")]


def consent_of(customer: Node) -> Statement:
    """Reads consent. A no always gets a time from the shop, so it cannot outrank a later yes."""
    email = customer["defaultEmailAddress"] or {}
    state, at = email.get("marketingState"), email.get("marketingUpdatedAt")
    if state == "SUBSCRIBED":
        return Statement("yes", ConsentKind.ANSWER, at and datetime.fromisoformat(at), "Shopify")
    was_never_asked = state in ("NOT_SUBSCRIBED", "PENDING")
    if state == "INVALID" or not at:
        at = customer["createdAt" if was_never_asked else "updatedAt"]
    kind = ConsentKind.UNSUBSCRIBE if state in _UNSUBSCRIBED else ConsentKind.ANSWER
    return Statement("no", kind, datetime.fromisoformat(at), "Shopify")


def customer_row(customer: Node) -> Row:
    address, consent = customer["defaultAddress"] or {}, consent_of(customer)
    return {
        "customer_id": customer["legacyResourceId"],
        "email": (customer["defaultEmailAddress"] or {}).get("emailAddress"),
        "phone": (customer["defaultPhoneNumber"] or {}).get("phoneNumber"),
        "first_name": customer["firstName"],
        "last_name": customer["lastName"],
        **{ours: address.get(theirs) for ours, theirs in _ADDRESS.items()},
        "consent": "unsubscribed" if consent.kind == ConsentKind.UNSUBSCRIBE else consent.value,
        "consent_at": consent.at and consent.at.isoformat(),
    }


def product_rows(product: Node) -> list[Row]:
    """A variant without a SKU is left out: nothing could name it."""
    return [
        {
            "sku": variant["sku"],
            "product_id": product["handle"],
            "product": product["title"],
            "variant": variant["title"],
            "price": variant["price"],
            "stock": variant["inventoryQuantity"] if variant["inventoryItem"]["tracked"] else None,
        }
        for variant in product["variants"]
        if (variant["sku"] or "").strip()
    ]


def order_rows(order: Node, stored: StoredOrder | None, zone: tzinfo) -> list[Row]:
    """Makes an order's rows. `stored` supplies values that the shop no longer reports."""
    shipped = shipments(order)
    shared: Row = {
        "order_id": order["name"],
        "customer_id": (order["customer"] or {}).get("legacyResourceId"),
        "email": order["email"],
        "phone": order["phone"],
        "placed_at": (stored and days_of(order, zone).get(stored.placed_on))
        or order["processedAt"],
        "updated_at": order["updatedAt"],
        "status": (order["displayFinancialStatus"] or "PENDING").lower(),
        "cancelled_at": order["cancelledAt"],
        "currency": order["currencyCode"],
        "total": _total(order),
        "refunded": amount(order["totalRefundedSet"]),
        "shipping": amount(order["totalShippingPriceSet"]),
        "discount": amount(order["totalDiscountsSet"]),
        "tax": amount(order["totalTaxSet"]),
        "discount_code": ", ".join(order["discountCodes"]),
        "shipped_at": max((shipment["createdAt"] for shipment in shipped), default=None),
        **_delivery(order, stored),
    }
    known = stored.content.lines if stored else ()
    on_sale = {line.sku or line.product for line in known if line.on_sale}
    bought = [line for line in order["lineItems"] if line["id"] not in order["replacements"]]
    return [shared | _line(line, on_sale) for line in bought or [_NO_LINE]]


def _delivery(order: Node, stored: StoredOrder | None) -> Row:
    """Without a carrier's report the column is left out, since a blank means “not delivered”."""
    shipped = shipments(order)
    times = [shipment["deliveredAt"] for shipment in shipped]
    if shipped and all(times) and order["displayFulfillmentStatus"] == "FULFILLED":
        return {"delivered_at": max(times)}
    is_on_its_way = any(shipment["displayStatus"] in _ON_ITS_WAY for shipment in shipped)
    was_delivered = stored and stored.content.delivered_at
    return {"delivered_at": None} if is_on_its_way and not was_delivered else {}


def _total(order: Node) -> Decimal:
    """An exchange adds its replacement to the order's total, though nobody pays for it again."""
    total = amount(order["totalPriceSet"])
    if order["returnStatus"] != "NO_RETURN" and order["displayFinancialStatus"] in _PAID:
        return min(total, amount(order["totalReceivedSet"]) or total)
    return total


_NO_LINE: Node = {
    **dict.fromkeys(("sku", "name", "variant", "originalUnitPriceSet", "totalDiscountSet")),
    "quantity": 0,
    "taxable": False,
    "discountAllocations": (),
    "taxLines": (),
}


def _line(line: Node, known_on_sale: set[str]) -> Row:
    price = amount(line["originalUnitPriceSet"])
    # The compare-at price is today's, so an item stays marked even after its sale has ended.
    was = Decimal((line["variant"] or {}).get("compareAtPrice") or 0)
    return {
        "sku": line["sku"],
        "product": line["name"],
        "quantity": line["quantity"],
        "unit_price": price,
        "line_discount": amount(line["totalDiscountSet"]),
        # Only the allocations hold the line's part of a code or an order-level discount.
        "allocated_discount": sum(
            amount(each["allocatedAmountSet"]) for each in line["discountAllocations"]
        ),
        "line_tax": sum(amount(each["priceSet"]) for each in line["taxLines"]),
        "taxable": "yes" if line["taxable"] else "no",
        "on_sale": "yes" if was > price or (line["sku"] or line["name"]) in known_on_sale else "no",
    }
