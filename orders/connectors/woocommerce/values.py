"""How WooCommerce writes times, text and meta data."""

import html
from datetime import UTC, datetime

from orders.connectors.woocommerce.client import Resource

# What we create in the shop carries its item's key under this name.
KEY_META = "counterfoil_key"


def time_of(resource: Resource, name: str) -> datetime | None:
    """`name` is such as `date_paid`. Its twin in UTC is read, which states no offset either."""
    text = resource.get(f"{name}_gmt")
    return datetime.fromisoformat(text).replace(tzinfo=UTC) if text else None


def modified_at(resource: Resource) -> datetime:
    moment = time_of(resource, "date_modified") or time_of(resource, "date_created")
    return moment or datetime.fromtimestamp(0, UTC)


def plain(text: str | None) -> str:
    """WordPress stores `Salt & Pepper` as `Salt &amp; Pepper`."""
    return html.unescape(text or "")


def meta_value(resource: Resource, key: str) -> object:
    """None if there is no such key."""
    entries = resource.get("meta_data") or ()
    return next((entry["value"] for entry in entries if entry["key"] == key), None)
