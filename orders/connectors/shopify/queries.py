from django.db.models import QuerySet

from orders.connectors.shopify.models import ShopSync


def live_syncs() -> QuerySet[ShopSync]:
    syncs = ShopSync.objects.filter(connection__disconnected_at=None)
    return syncs.select_related("connection", "store")
