from django.db.models import QuerySet

from orders.sales.models import Order


def newest(orders: QuerySet[Order]) -> list[Order]:
    """Returns the newest orders, as many as `orders/purchase_rows.html` shows."""
    return list(orders.select_related("customer").order_by("-placed_at", "-pk")[:100])
