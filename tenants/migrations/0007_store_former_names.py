from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tenants", "0006_store_mail_seed"),
    ]

    operations = [
        migrations.AddField(
            model_name="store",
            name="former_names",
            field=models.JSONField(default=list, editable=False),
        ),
    ]
