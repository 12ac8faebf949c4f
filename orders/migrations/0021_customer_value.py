"""Takes credit notes off each customer's total spend, and lets the list be sorted by value."""

from typing import Any

from django.db import migrations, models
from django.db.models import F, Max, Q, Sum
from django.db.models.functions import Coalesce

from tenants.base.scope import all_tenants

_DEDUCT = """
    UPDATE orders_purchasesummary SET spent_minor = spent_minor + %s, credited_on = %s
    WHERE customer_id = %s
"""


def deduct_credit_notes(apps: Any, schema_editor: Any) -> None:
    notes = apps.get_model("orders.Order").objects.filter(
        is_credit_note=True,
        status__in=("paid", "partially_paid", "partially_refunded", "refunded"),
        left_out="",
        customer__isnull=False,
    )
    people = notes.values(person=Coalesce("customer__linked__lead", "customer")).annotate(
        total=Sum("total_minor", filter=Q(currency=F("store__currency")), default=0),
        day=Max("placed_on"),
    )
    with all_tenants(), schema_editor.connection.cursor() as cursor:
        cursor.executemany(_DEDUCT, list(people.values_list("total", "day", "person")))


class Migration(migrations.Migration):
    dependencies = [("orders", "0020_read_shopify_orders_again")]

    operations = [
        migrations.AddField("purchasesummary", "credited_on", models.DateField(null=True)),
        *(
            migrations.AddIndex(
                "purchasesummary", models.Index(fields=["store", column, "customer"], name=name)
            )
            for column, name in (
                ("last_on", "summary_last_purchase"),
                ("purchases", "summary_purchases"),
                ("spent_minor", "summary_spend"),
            )
        ),
        migrations.RunPython(deduct_credit_notes),
    ]
