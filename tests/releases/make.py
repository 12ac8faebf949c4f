"""Stores a small installation of this release: `python -m tests.releases.make`.

Run it once for each release that adds a migration, and keep the files of earlier releases.
"""

import json
import os
import tempfile
import tomllib
from pathlib import Path

import django

FOLDER = Path(__file__).parent
ENCRYPTION_KEY = "the key of the released backups"
SECRET = "a stored secret"
ERASED_CUSTOMER = "customer_id,name,email\nE1,Erased Shopper,erased@example.test\n"
# Only those whose answers do not depend on today's date.
ROUTES = (
    *("stores/", "customers/", "orders/", "products/", "imports/", "quarantine/", "executions/"),
    *("identity-candidates/", "segments/", "escalations/", "campaigns/", "conversations/"),
    *("documents/", "events/"),
    "metrics/repeat-rate/?store=A&as_of=2026-09-01",
)


def answers(shop, routes):
    client = shop.api().client
    return {route: client.get(f"/api/v1/{route}").json() for route in routes}


def make():
    from django.core.management import call_command
    from django.test.utils import setup_test_environment

    from orders.models import Segment
    from orders.segments.services import archive_segment
    from tenants.accounts.actors import COMMAND_LINE
    from tenants.base.secrets import encrypt
    from tenants.lifecycle.services import rename_store
    from tenants.models import User
    from tests.support.routes import MARKUP, fill
    from tests.support.shop import ROOT, Shop, command

    setup_test_environment()
    call_command("migrate", verbosity=0)
    shop = Shop.create("acme")
    shop.lapsed_snapshot()
    fill(shop)
    with shop.scope():
        rename_store(actor=COMMAND_LINE, store=shop.store("B"), name="The outlet")
        archive_segment(actor=COMMAND_LINE, segment=Segment.objects.get(name=MARKUP))
    shop.load(ERASED_CUSTOMER, "customers")
    assert command("erase_shopper", "--tenant", "acme", "--customer", "E1", "--confirm")[0] == 0
    User.objects.create_user("secret@example.test", totp_secret=encrypt(SECRET))

    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    said = answers(shop, ROUTES)
    assert not [answer for answer in said.values() if "code" in answer]
    (FOLDER / f"{version}.json").write_text(json.dumps(said, indent=1) + "\n")
    assert command("backup", FOLDER / f"{version}.zip", "--overwrite")[0] == 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["DATABASE_URL"] = f"sqlite:///{scratch}/release.sqlite3"
        os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
        os.environ["ENCRYPTION_KEYS"] = ENCRYPTION_KEY
        django.setup()
        make()
