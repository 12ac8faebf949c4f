"""Widens two indexes, so that a segment is counted without reading customers' or orders' rows."""

from django.db import migrations, models

_BY_CUSTOMER = "orders_order_customer_id_0b76f6a4"


class Migration(migrations.Migration):
    dependencies = [("orders", "0024_forecasts")]

    operations = [
        migrations.RemoveIndex("customer", "customer_phone"),
        migrations.AddIndex(
            "customer",
            models.Index(
                fields=["store", "phone", "id", "consent", "tenant"], name="customer_phone"
            ),
        ),
        migrations.AddIndex(
            "order",
            models.Index(
                fields=["customer", "placed_on", "is_purchase", "tenant"], name="order_of_customer"
            ),
        ),
        # To alter the field, SQLite would copy every order.
        migrations.RunSQL(
            f"DROP INDEX {_BY_CUSTOMER}",
            f"CREATE INDEX {_BY_CUSTOMER} ON orders_order (customer_id)",
            state_operations=[
                migrations.AlterField(
                    "order",
                    "customer",
                    models.ForeignKey(
                        "orders.customer",
                        models.PROTECT,
                        null=True,
                        related_name="orders",
                        db_constraint=False,
                        db_index=False,
                    ),
                )
            ],
        ),
    ]
