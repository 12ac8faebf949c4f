from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("orders", "0026_tracking"),
        ("tenants", "0006_store_mail_seed"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="customerforecast",
            index=models.Index(
                condition=models.Q(("days_overdue__gt", 0)),
                fields=["forecast", "at_risk_minor", "customer"],
                name="overdue_by_amount",
            ),
        ),
    ]
