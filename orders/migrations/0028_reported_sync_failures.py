from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("orders", "0027_overdue_by_amount"),
    ]

    operations = [
        migrations.AddField(
            model_name="sync",
            name="failure_is_reported",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="sync",
            name="failure_reported_at",
            field=models.DateTimeField(null=True),
        ),
    ]
