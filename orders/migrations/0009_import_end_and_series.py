"""An import notes where its file ends, and how it numbers orders that have no id."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("orders", "0008_import_synced_from"),
    ]

    operations = [
        migrations.AddField(
            model_name="import",
            name="ends_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="import",
            name="series",
            field=models.CharField(blank=True, max_length=6),
        ),
    ]
