"""Decisions about quarantined rows carry over to later files."""

from typing import Any

from django.db import migrations, models

from orders.files.cells import clean, is_blank, squash
from orders.imports.reading.vocabulary import statuses
from tenants.base.scope import all_tenants


def recover_statuses(apps: Any, schema_editor: Any) -> None:
    """Only the audit log shows that a status was replaced throughout a file, and not in one row."""
    Import, Row = (apps.get_model("orders", name) for name in ("Import", "QuarantinedRow"))
    with all_tenants():
        entries = apps.get_model("tenants", "AuditEntry").objects
        fixes = entries.filter(action="quarantine.corrected")
        of_many = fixes.filter(target__startswith="import:").values_list("target", "data__column")
        for target, column in set(of_many):
            source = Import.objects.filter(pk=target.removeprefix("import:")).first()
            if not source or source.reading["columns"].get("status") != column - 1:
                continue
            of_one = set(fixes.filter(tenant=source.tenant_id).values_list("target", flat=True))
            meanings = {}
            rows = Row.objects.filter(source=source, corrected__isnull=False)
            for pk, cells, now in rows.values_list("pk", "cells", "corrected").iterator():
                old, new = cells[column - 1], statuses().get(squash(now[column - 1]))
                is_unknown = not is_blank(old) and squash(old) not in statuses()
                if is_unknown and new and f"quarantinedrow:{pk}" not in of_one:
                    meanings[clean(old)[:500]] = new
            options = {**source.options, "statuses": dict(list(meanings.items())[:200])}
            Import.objects.filter(pk=source.pk).update(options=options)


class Migration(migrations.Migration):
    dependencies = [
        ("orders", "0012_refund_entries"),
    ]

    operations = [
        migrations.AddField(
            model_name="import",
            name="carried_over",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="orderversion",
            name="is_passed_over",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="orderversion",
            name="placed_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="orderversion",
            name="placed_on",
            field=models.DateField(null=True),
        ),
        migrations.AddField(
            model_name="quarantinedrow",
            name="chosen_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="quarantinedrow",
            name="repeats",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AlterField(
            model_name="quarantinedrow",
            name="status",
            field=models.CharField(
                choices=[
                    ("open", "Open"),
                    ("replaying", "Replaying"),
                    ("replayed", "Replayed"),
                    ("dismissed", "Dismissed"),
                    ("superseded", "Superseded"),
                    ("passed_over", "Passed Over"),
                ],
                default="open",
                max_length=12,
            ),
        ),
        migrations.RunPython(recover_statuses, migrations.RunPython.noop),
    ]
