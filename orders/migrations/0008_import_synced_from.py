"""An import says which source's sync made it. Until now only its file's name showed that."""

from typing import Any

from django.db import migrations, models

from tenants.base.scope import all_tenants

SYNC_FILE = r"^Shopify (customers|products|orders) [0-9-]{10} [0-9.]{8}( part [0-9]+)?\.csv$"


def mark_synced_imports(apps: Any, schema_editor: Any) -> None:
    with all_tenants():
        imports = apps.get_model("orders.Import").objects
        imports.filter(file_name__regex=SYNC_FILE, options__decimal_mark=".").update(
            synced_from="Shopify"
        )


class Migration(migrations.Migration):
    dependencies = [("orders", "0007_sync_for_every_source")]

    operations = [
        migrations.AddField(
            model_name="import",
            name="synced_from",
            field=models.CharField(blank=True, max_length=40),
        ),
        migrations.RunPython(mark_synced_imports, migrations.RunPython.noop),
    ]
