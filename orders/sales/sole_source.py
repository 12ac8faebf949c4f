"""Knows when an import is the only source of a store's orders, and so need not look for repeats."""

from uuid import UUID

from orders.sales.models import Freshness, Order


class SoleSource:
    """For a loader that gives each order number once. Use it under the sales lock."""

    def __init__(self) -> None:
        # What each store's revision must still be. Whatever changes orders renews it.
        self._left_at: dict[int, UUID | None] = {}

    def holds_for(self, store_id: int) -> bool:
        if store_id in self._left_at:
            left_at = self._left_at[store_id]
            holds = left_at is not None and left_at == _revision(store_id)
        else:
            holds = not Order.objects.filter(store_id=store_id).order_by("number")[:1]
        self._left_at[store_id] = None
        return holds

    def note_written(self, store_id: int) -> None:
        """Call at the end of a batch for which it held."""
        self._left_at[store_id] = _revision(store_id)


def _revision(store_id: int) -> UUID | None:
    return Freshness.objects.filter(store_id=store_id).values_list("revision", flat=True).first()
