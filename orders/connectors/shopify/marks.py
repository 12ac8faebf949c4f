"""What we create in a shop carries the item's key in a note, so that a look-up can find it."""

from datetime import timedelta

from django.utils import timezone

from orders.connectors.instructions import Item
from orders.connectors.outcomes import Absent, Unknown

_PREFIX = "Counterfoil "
# Shopify may go on working on a request after its connection has broken.
SURELY_OVER_AFTER = timedelta(minutes=2)


def mark_of(item: Item) -> str:
    return f"{_PREFIX}{item.key}"


def is_mark_of(item: Item, note: str | None) -> bool:
    return item.key in (note or "").split()


def is_ours(note: str | None) -> bool:
    return (note or "").startswith(_PREFIX)


def key_in(note: str | None) -> str:
    return (note or "").removeprefix(_PREFIX).partition(" ")[0][:100] if is_ours(note) else ""


def not_found(item: Item) -> Absent | Unknown:
    """A mutation with no idempotency key counts as absent only once it cannot still arrive."""
    if item.sent_at and timezone.now() - item.sent_at < SURELY_OVER_AFTER:
        return Unknown("may_still_arrive", "The shop does not show it yet.")
    return Absent()
