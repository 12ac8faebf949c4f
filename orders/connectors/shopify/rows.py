"""Shopify's records as the rows of a file, field for field as in Shopify's own exports."""

from datetime import date, datetime, tzinfo
from decimal import Decimal

from orders.connectors.shopify.client import Node
from orders.connectors.shopify.sale import Sale, SoldLine, amount
from orders.connectors.source import Row
from orders.sales.consent_rules import ConsentKind, Statement
from orders.sales.order_book import StoredOrder

_UNSUBSCRIBED = ("UNSUBSCRIBED", "INVALID", "REDACTED")
_ON_ITS_WAY = (
    *("CARRIER_PICKED_UP", "IN_TRANSIT", "DELAYED"),
    *("OUT_FOR_DELIVERY", "ATTEMPTED_DELIVERY", "NOT_DELIVERED"),
)
_ADDRESS = {
    "address": "address1",
    "address2": "address2",
    "city": "city",
    "postcode": "zip",
    "region": "provinceCode",
    "country": "countryCodeV2",
}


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
        "shop_tags": ", ".join(customer["tags"]),
        "consent": "unsubscribed" if consent.kind == ConsentKind.UNSUBSCRIBE else consent.value,
        "consent_at": consent.at and consent.at.isoformat(),
    }


def product_rows(product: Node, variants: list[Node]) -> list[Row]:
    """A variant without a SKU is left out: nothing could name it."""
    return [
        {
            "sku": variant["sku"],
            "product_id": product["handle"],
            "product": product["title"],
            "variant": variant["title"],
            "category": (product["category"] or {}).get("fullName"),
            "category2": product["productType"],
            "price": variant["price"],
            "stock": variant["inventoryQuantity"] if variant["inventoryItem"]["tracked"] else None,
        }
        for variant in variants
        if (variant["sku"] or "").strip()
    ]


def order_rows(order: Node, sale: Sale, stored: StoredOrder | None, zone: tzinfo) -> list[Row]:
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
        "status": sale.status,
        "cancelled_at": order["cancelledAt"],
        "currency": order["currencyCode"],
        "total": sale.total,
        "refunded": sale.refunded,
        "shipping": amount(order["totalShippingPriceSet"]),
        "discount": sale.discount,
        "tax": sale.tax,
        "discount_code": ", ".join(order["discountCodes"]),
        "shipped_at": max((shipment["createdAt"] for shipment in shipped), default=None),
        "tracking": ", ".join(_tracking(shipped)),
        **_delivery(order, stored),
    }
    known = stored.content.lines if stored else ()
    on_sale = {line.sku or line.product for line in known if line.on_sale}
    return [shared | _line(line, on_sale) for line in sale.lines or [_NO_LINE]]


def _tracking(shipped: list[Node]) -> list[str]:
    parcels = (parcel for shipment in shipped for parcel in shipment["trackingInfo"])
    return [" ".join(filter(None, (each["number"], each["url"]))) for each in parcels]


def _delivery(order: Node, stored: StoredOrder | None) -> Row:
    """Without a carrier's report the column is left out, since a blank means “not delivered”."""
    shipped = shipments(order)
    was_delivered = stored and stored.content.delivered_at
    # A parcel that was collected may have no date of delivery. Its latest change stands in for
    # one, but a later change does not move it.
    times = [
        each["deliveredAt"]
        or (each["displayStatus"] == "PICKED_UP" and not was_delivered and each["updatedAt"])
        for each in shipped
    ]
    if shipped and all(times) and order["displayFulfillmentStatus"] == "FULFILLED":
        return {"delivered_at": max(times)}
    is_on_its_way = any(shipment["displayStatus"] in _ON_ITS_WAY for shipment in shipped)
    return {"delivered_at": None} if is_on_its_way and not was_delivered else {}


_NO_LINE = SoldLine(
    dict.fromkeys(("sku", "name", "variant", "originalUnitPriceSet", "taxable")),
    0,
    *[Decimal(0)] * 3,
)


def _line(sold: SoldLine, known_on_sale: set[str]) -> Row:
    line = sold.node
    price = amount(line["originalUnitPriceSet"])
    # The compare-at price is today's, so an item stays marked even after its sale has ended.
    was = Decimal((line["variant"] or {}).get("compareAtPrice") or 0)
    return {
        "sku": line["sku"],
        "product": line["name"],
        "quantity": sold.quantity,
        "unit_price": price,
        "line_discount": sold.own_discount,
        "allocated_discount": sold.allocated_discount,
        "line_tax": sold.tax,
        "taxable": "yes" if line["taxable"] else "no",
        "on_sale": "yes" if was > price or (line["sku"] or line["name"]) in known_on_sale else "no",
    }
