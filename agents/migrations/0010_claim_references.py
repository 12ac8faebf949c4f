"""Gives each earlier claim its receipt's key and reference, by which the shop's refund is known."""

from typing import Any

from django.db import migrations

from tenants.base.scope import all_tenants


def copy_references(apps: Any, schema_editor: Any) -> None:
    with all_tenants():
        claims = apps.get_model("orders.Claim").objects
        receipts = apps.get_model("agents.Receipt").objects.filter(
            status="committed", execution__proposal__in=claims.values("pk")
        )
        fields = ("execution__proposal", "execution", "customer", "reference")
        for claim, execution, customer, reference in list(receipts.values_list(*fields)):
            key = f"cf_{execution.hex}_{customer or 0}"
            claims.filter(pk=claim).update(key=key, reference=reference)


class Migration(migrations.Migration):
    dependencies = [("agents", "0009_real_costs_and_removals"), ("orders", "0018_synced_refunds")]

    operations = [migrations.RunPython(copy_references, migrations.RunPython.noop)]
