"""An order's status, where a file spreads it over several columns."""

from collections.abc import Mapping
from typing import Any

from orders.sales.rules import PAID_STATUSES

STATUS_FIELDS = ("status", "order_status", "paid", "fully_refunded", "cancelled", "cancelled_at")


def status_of(values: Mapping[str, Any]) -> str | None:
    """A payment that still says `paid` does not outweigh a column that takes the order back."""
    other = values.get("order_status")
    status: str | None = values.get("status") or other
    if values.get("cancelled_at") or values.get("cancelled") or "cancelled" in (status, other):
        return "cancelled"
    if values.get("fully_refunded") or other == "refunded":
        return "refunded"
    if status in PAID_STATUSES and other == "partially_refunded":
        return other
    if (paid := values.get("paid")) is not None and status in (None, "paid"):
        return "paid" if paid else "pending"
    return status
