import uuid
from typing import Any

from django.apps.registry import Apps
from django.db import migrations, models


def give_each_store_its_own_seed(apps: Apps, schema_editor: object) -> None:
    stores: models.QuerySet[Any] = models.QuerySet(apps.get_model("tenants.Store"))
    for pk in list(stores.values_list("pk", flat=True)):
        stores.filter(pk=pk).update(mail_seed=uuid.uuid4())


class Migration(migrations.Migration):
    dependencies = [("tenants", "0005_store_margin")]

    operations = [
        migrations.AddField(
            model_name="store",
            name="mail_seed",
            field=models.UUIDField(default=uuid.uuid4, editable=False),
        ),
        migrations.RunPython(give_each_store_its_own_seed, migrations.RunPython.noop),
    ]
