from django.db.models import QuerySet

from orders.sales.models import Order


def newest(orders: QuerySet[Order]) -> list[Order]:
    """As many as `orders/purchase_rows.html` shows under a figure."""
    return list(orders.select_related("customer").order_by("-placed_at", "-pk")[:100])
