"""A revert notes what it takes back, so that later files can give it again after a restart."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("orders", "0010_plain_foreign_keys")]

    operations = [
        migrations.AddField(
            model_name="retraction", name="footprint", field=models.JSONField(null=True)
        ),
    ]
