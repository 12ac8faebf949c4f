"""What an order's status means. Plugins add their own to WooCommerce's eight."""

import re

from orders.connectors.models import Connection
from orders.connectors.woocommerce.client import Client, Resource
from orders.files.cells import squash
from orders.imports.reading import vocabulary
from orders.sales.rules import Status

TRASH, DRAFT = "trash", "checkout-draft"
CORE = {
    DRAFT: Status.PENDING,
    "pending": Status.PENDING,
    "on-hold": Status.PENDING,
    "failed": Status.FAILED,
    "processing": Status.PAID,
    "completed": Status.PAID,
    "refunded": Status.REFUNDED,
    "cancelled": Status.CANCELLED,
}
_HAS_LEFT = re.compile("shipped|dispatched|delivered|transit|out-for-delivery|picked-up|collected")


def shop_statuses(client: Client) -> dict[str, str]:
    """Their names by slug. Asking for `any` status would leave out some that plugins add."""
    return {each["slug"]: each["name"] for each in client.get("reports/orders/totals")}


def meaning_of(slug: str, connection: Connection) -> str | None:
    """The owner's word comes first. Otherwise a status means what it would mean in a file."""
    if slug in CORE:
        return CORE[slug].value
    for setting, status in (("paid_statuses", Status.PAID), ("unpaid_statuses", Status.PENDING)):
        if slug in connection.settings.get(setting, "").split(", "):
            return status.value
    return vocabulary.statuses().get(squash(slug))


def status_of(order: Resource, connection: Connection) -> str | None:
    """None when only a person can say."""
    is_paid = bool(order["date_paid_gmt"])
    return meaning_of(order["status"], connection) or (Status.PAID.value if is_paid else None)


def has_shipped(slug: str) -> bool:
    return slug == "completed" or bool(_HAS_LEFT.search(slug))
