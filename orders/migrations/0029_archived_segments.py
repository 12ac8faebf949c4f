from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("orders", "0028_reported_sync_failures"),
    ]

    operations = [
        migrations.AddField(
            model_name="segment",
            name="archived_at",
            field=models.DateTimeField(null=True),
        ),
    ]
