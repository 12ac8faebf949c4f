"""Makes the stored customers and orders searchable, and records when each order last changed.

Stored orders count as changed now, so that `updated_since` misses none of them.
"""

from typing import Any

from django.db import migrations, models
from django.utils import timezone

from orders.sales.models.search import BytewiseCharField
from orders.sales.search_index import fill_indexes


def _key(to: str, on_delete: Any = models.DO_NOTHING, **more: Any) -> Any:
    return models.ForeignKey(
        to, on_delete, related_name="+", db_constraint=False, db_index=False, **more
    )


def _owners() -> list[Any]:
    return [("tenant", _key("tenants.tenant", editable=False)), ("store", _key("tenants.store"))]


def _terms_of(name: str) -> migrations.CreateModel:
    return migrations.CreateModel(
        f"{name}Term",
        [
            ("pk", models.CompositePrimaryKey("record", "term", serialize=False)),
            *_owners(),
            ("record", _key(f"orders.{name.lower()}", models.CASCADE)),
            ("term", BytewiseCharField(max_length=64)),
            ("block", models.IntegerField()),
            ("is_shown", models.BooleanField()),
        ],
        options={"abstract": False},
    )


class Migration(migrations.Migration):
    dependencies = [("orders", "0029_archived_segments")]

    operations = [
        migrations.AddField("order", "changed_at", models.DateTimeField(default=timezone.now)),
        migrations.CreateModel(
            "RemovedOrder",
            [
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                *_owners(),
                ("number", models.CharField(max_length=255)),
                ("changed_at", models.DateTimeField()),
            ],
        ),
        *(
            migrations.AddIndex(
                model, models.Index(fields=["changed_at", "id", "tenant"], name=name)
            )
            for model, name in (("order", "order_changes"), ("removedorder", "order_removals"))
        ),
        _terms_of("Customer"),
        _terms_of("Order"),
        *(
            migrations.AddIndex(
                model,
                models.Index(
                    fields=["block", "tenant", "term", "record", "store", "is_shown"],
                    name=f"{model}_lookup",
                ),
            )
            for model in ("customerterm", "orderterm")
        ),
        migrations.RunPython(lambda apps, _: fill_indexes(apps), migrations.RunPython.noop),
    ]
