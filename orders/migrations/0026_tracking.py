from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("orders", "0025_indexes_for_segments"),
    ]

    operations = [
        migrations.AddField(
            model_name="order",
            name="tracking",
            field=models.TextField(blank=True, db_default=""),
        ),
    ]
