from argparse import ArgumentParser
from datetime import timedelta
from typing import Any

from django.utils import timezone

from portal.management.base import Result
from portal.management.commands.add_member import GrantCommand
from tenants.access.services import create_key
from tenants.base.refusals import invalid


class Command(GrantCommand):
    help = "Creates an API key, and the member if need be. The key is shown once."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--name", default="", help="what the key is for")
        parser.add_argument("--expires-in-days", type=int, metavar="DAYS")

    def run_in_tenant(self, **options: Any) -> Result:
        days = options["expires_in_days"]
        if days is not None and not 1 <= days <= 3650:
            raise invalid("A key can last from 1 to 3650 days.")
        key, secret = create_key(
            **self.grant(options),
            name=options["name"],
            expires_at=timezone.now() + timedelta(days) if days else None,
        )
        return {"key": secret, "id": key.pk, "role": key.role, "expires_at": key.expires_at}

    def show(self, result: Result) -> None:
        self.progress.print(f"Key {result['id']}. Keep it now, since it cannot be shown again:")
        self.console.print(result["key"])
