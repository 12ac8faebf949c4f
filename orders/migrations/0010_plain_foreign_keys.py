"""Drops the triggers that stood in for five foreign keys. `migrate` then installs the keys."""

from typing import Any

from django.db import migrations

_KEYS = (
    "orders_customer_store_same_tenant",
    "orders_order_customer_same_tenant",
    "orders_orderline_order_same_tenant",
    "orders_orderversion_order_same_tenant",
    "orders_purchasesummary_customer_same_tenant",
)


def drop_triggers(apps: Any, editor: Any) -> None:
    if editor.connection.vendor == "postgresql":
        for key in _KEYS:
            editor.execute(f"DROP FUNCTION IF EXISTS {key}(), {key}_at_once() CASCADE")


class Migration(migrations.Migration):
    dependencies = [("orders", "0009_import_end_and_series")]

    operations = [migrations.RunPython(drop_triggers, migrations.RunPython.noop)]
