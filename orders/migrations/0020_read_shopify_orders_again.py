"""Has each Shopify shop's orders read again, since edited and test orders were stored wrongly."""

from typing import Any

from django.db import migrations
from django.db.models import Q
from django.utils import timezone

from tenants.base.scope import all_tenants
from tenants.database.bulk import batches


def read_orders_again(apps: Any, schema_editor: Any) -> None:
    with all_tenants():
        syncs = apps.get_model("orders.Sync").objects.select_related("connection")
        for sync in list(
            syncs.filter(connection__kind="shopify", connection__disconnected_at=None)
        ):
            sync.positions.pop("orders", None)
            sync.due_at = timezone.now()
            sync.save(update_fields=["positions", "due_at"])
            remember_its_orders(apps, sync)


def remember_its_orders(apps: Any, sync: Any) -> None:
    """An order that has been deleted will not be read again, so only this shows that it was here."""
    Import, Order, OrderVersion, SyncedOrder = (
        apps.get_model("orders", name)
        for name in ("Import", "Order", "OrderVersion", "SyncedOrder")
    )
    own = {"tenant_id": sync.tenant_id, "store_id": sync.store_id}
    imports = Import.objects.filter(
        default_store=sync.store_id,
        synced_from="Shopify",
        created_at__gte=sync.connection.created_at,
    ).values("pk")
    versions = OrderVersion.objects.filter(import_id__in=imports).values("order")
    orders = Order.objects.filter(Q(import_id__in=imports) | Q(pk__in=versions), **own)
    for some in batches(orders.values("number", "placed_on").iterator(), 2000):
        SyncedOrder.objects.bulk_create(
            [SyncedOrder(connection_id=sync.connection_id, **own, **order) for order in some],
            ignore_conflicts=True,
        )


class Migration(migrations.Migration):
    dependencies = [("orders", "0019_refund_quotes")]

    operations = [migrations.RunPython(read_orders_again, migrations.RunPython.noop)]
