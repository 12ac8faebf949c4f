"""Adds categories and the shop's customer tags, and has each connected shop read for them."""

from typing import Any

from django.db import migrations, models
from django.utils import timezone

from tenants.base.scope import all_tenants


def read_customers_and_products_again(apps: Any, schema_editor: Any) -> None:
    with all_tenants():
        syncs = apps.get_model("orders.Sync").objects.filter(connection__disconnected_at=None)
        for sync in list(syncs.filter(connection__kind__in=("shopify", "woocommerce"))):
            for feed in ("customers", "products"):
                sync.positions.pop(feed, None)
            sync.due_at = timezone.now()
            sync.save(update_fields=["positions", "due_at"])


class Migration(migrations.Migration):
    dependencies = [("orders", "0021_customer_value")]

    operations = [
        migrations.AddField("customer", "shop_tags", models.TextField(blank=True, db_default="")),
        migrations.AddField("orderline", "category", models.TextField(blank=True, db_default="")),
        migrations.AddField("product", "category", models.TextField(blank=True, db_default="")),
        migrations.RunPython(read_customers_and_products_again, migrations.RunPython.noop),
    ]
