"""Shopify's sync state moves to tables that every source shares.

The rows are copied and keep their ids, which queued jobs name. Renaming the tables would leave
PostgreSQL's tenant constraints behind under their old names.
"""

import uuid
from typing import Any

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

from tenants.base.scope import all_tenants


def copy_syncs(apps: Any, schema_editor: Any) -> None:
    with all_tenants():
        Freshness, ShopHint, ShopSync, Sync, SyncHint = (
            apps.get_model("orders", name)
            for name in ("Freshness", "ShopHint", "ShopSync", "Sync", "SyncHint")
        )
        synced_at = dict(Freshness.objects.values_list("store", "synced_at"))
        Sync.objects.bulk_create(
            Sync(**row, synced_at=synced_at.get(row["store_id"]))
            for row in ShopSync.objects.values()
        )
        for sync in Sync.objects.filter(connection__disconnected_at=None):
            hints = ShopHint.objects.filter(store_id=sync.store_id)
            SyncHint.objects.bulk_create(
                SyncHint(**row, connection_id=sync.connection_id)
                for row in hints.values("tenant_id", "store_id", "webhook_id", "received_at")
            )
        # PostgreSQL does not alter a table whose deferred checks are still pending.
        if schema_editor.connection.vendor == "postgresql":
            schema_editor.connection.check_constraints()


class Migration(migrations.Migration):
    dependencies = [
        ("orders", "0006_connection_roles"),
        ("tenants", "0002_form_submissions"),
    ]

    operations = [
        migrations.CreateModel(
            name="Sync",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, editable=False, verbose_name="created"
                    ),
                ),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("started_at", models.DateTimeField(null=True)),
                ("synced_at", models.DateTimeField(null=True)),
                ("feeds_left", models.JSONField(default=list)),
                ("positions", models.JSONField(default=dict)),
                ("sees_all_orders", models.BooleanField(null=True)),
                ("active_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("hinted_at", models.DateTimeField(null=True)),
                ("code", models.CharField(blank=True, max_length=40)),
                ("detail", models.TextField(blank=True)),
                (
                    "connection",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="orders.connection",
                    ),
                ),
                (
                    "store",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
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
        migrations.CreateModel(
            name="SyncHint",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("webhook_id", models.CharField(max_length=100)),
                ("received_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "connection",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="orders.connection",
                    ),
                ),
                (
                    "store",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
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
        ),
        migrations.AddConstraint(
            model_name="synchint",
            constraint=models.UniqueConstraint(
                fields=("connection", "webhook_id"), name="sync_hint_once"
            ),
        ),
        migrations.RunPython(copy_syncs),
        migrations.DeleteModel(name="ShopHint"),
        migrations.DeleteModel(name="ShopSync"),
    ]
