from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0014_mailbox"),
    ]

    operations = [
        migrations.AddField(
            model_name="execution",
            name="result_ready_at",
            field=models.DateTimeField(null=True),
        ),
    ]
