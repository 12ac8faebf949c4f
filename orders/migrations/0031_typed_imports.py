from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("orders", "0030_search"),
    ]

    operations = [
        migrations.AddField(
            model_name="import",
            name="is_typed",
            field=models.BooleanField(default=False),
        ),
    ]
