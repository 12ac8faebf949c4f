"""Orders dated more than a day after their import no longer say how far a store's data runs."""

from datetime import timedelta
from uuid import uuid4
from zoneinfo import ZoneInfo

import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models
from django.db.models.functions import Coalesce

from tenants.base.scope import all_tenants


def mark_misdated_orders(apps: Apps, schema_editor: object) -> None:
    with all_tenants():
        _mark(apps)


def _mark(apps: Apps) -> None:
    Freshness, Import, MisdatedOrder, Order = (
        apps.get_model("orders", name) for name in ("Freshness", "Import", "MisdatedOrder", "Order")
    )
    imports = Import.objects.annotate(at=Coalesce("started_at", "created_at"))
    imported_at = models.Subquery(imports.filter(pk=models.OuterRef("import_id")).values("at"))
    misdated = Order.objects.filter(placed_at__gt=imported_at + timedelta(days=1))
    MisdatedOrder.objects.bulk_create(
        MisdatedOrder(order_id=pk, store_id=store, tenant_id=tenant)
        for pk, store, tenant in misdated.values_list("pk", "store", "tenant")
    )

    sound = Order.objects.exclude(pk__in=MisdatedOrder.objects.values("order"))
    for freshness in Freshness.objects.filter(store__in=MisdatedOrder.objects.values("store")):
        store = freshness.store
        days = [
            sound.filter(store=store).aggregate(day=models.Max("placed_on"))["day"],
            freshness.synced_at and freshness.synced_at.astimezone(ZoneInfo(store.timezone)).date(),
        ]
        if any(days):
            freshness.newest_order_on, freshness.revision = max(filter(None, days)), uuid4()
            freshness.save()
        else:
            freshness.delete()


class Migration(migrations.Migration):
    dependencies = [
        ("orders", "0002_line_discount_and_tax"),
        ("tenants", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="MisdatedOrder",
            fields=[
                (
                    "order",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="orders.order",
                    ),
                ),
                (
                    "store",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="tenants.store",
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        editable=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="tenants.tenant",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.RunPython(mark_misdated_orders, migrations.RunPython.noop),
    ]
