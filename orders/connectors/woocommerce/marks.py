"""What we create in a shop carries the item's key, so that a look-up can find it."""

from datetime import timedelta
from hashlib import sha256

from django.utils import timezone

from orders.connectors.instructions import Item
from orders.connectors.outcomes import Unknown
from orders.connectors.woocommerce.client import Resource
from orders.connectors.woocommerce.values import KEY_META, meta_value

# PHP goes on after its connection has broken, and a busy host may queue a request for minutes.
SURELY_OVER_AFTER = timedelta(minutes=5)
NOT_YET = Unknown("may_still_arrive", "The shop does not show it yet.")


def meta_of(item: Item) -> list[Resource]:
    """WooCommerce saves this last, so a record that has it is complete."""
    return [{"key": KEY_META, "value": item.key}]


def has_meta_of(item: Item, record: Resource) -> bool:
    return meta_value(record, KEY_META) == item.key


def label_of(key: str) -> str:
    """For a field that is saved first. A shopper may see it, so it is only a short reference."""
    return f"CF-{sha256(key.encode()).hexdigest()[:12].upper()}"


def may_still_run(item: Item) -> bool:
    return bool(item.sent_at and timezone.now() - item.sent_at < SURELY_OVER_AFTER)
