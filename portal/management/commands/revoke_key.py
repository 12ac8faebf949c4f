from argparse import ArgumentParser
from typing import Any

from portal.management.base import Result, TenantCommand
from tenants.access.models import ApiKey
from tenants.access.services import revoke_key
from tenants.accounts.actors import COMMAND_LINE


class Command(TenantCommand):
    help = "Revokes an API key at once."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("id", help="the key's id, not the key itself")

    def run_in_tenant(self, **options: Any) -> Result:
        key = ApiKey.objects.find(options["id"])
        revoke_key(actor=COMMAND_LINE, key=key)
        return {"id": key.pk, "status": "revoked"}

    def show(self, result: Result) -> None:
        self.console.print(f"Key {result['id']} is revoked.")
