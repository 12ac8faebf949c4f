import hmac
import uuid
from typing import Any

from django.apps.registry import Apps
from django.db import migrations, models


def seed_stored_proposals(apps: Apps, schema_editor: object) -> None:
    """Gives each proposal its own seed, and the same one each time that a backup is restored.

    The first login's salted password hash is the secret: it is in every earlier backup, it does
    not depend on the installation's keys, and no page or route shows it.
    """
    users: models.QuerySet[Any] = models.QuerySet(apps.get_model("tenants.User"))
    hashes = users.exclude(password="").order_by("pk").values_list("password", flat=True)
    secret = hashes.first() or uuid.uuid4().hex
    proposals: models.QuerySet[Any] = models.QuerySet(apps.get_model("agents.Proposal"))
    for pk in list(proposals.values_list("pk", flat=True)):
        seed = hmac.digest(secret.encode(), pk.bytes, "sha256")[:16]
        proposals.filter(pk=pk).update(code_seed=uuid.UUID(bytes=seed))


class Migration(migrations.Migration):
    dependencies = [("agents", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="proposal",
            name="code_seed",
            field=models.UUIDField(default=uuid.uuid4, editable=False),
        ),
        migrations.RunPython(seed_stored_proposals, migrations.RunPython.noop),
    ]
