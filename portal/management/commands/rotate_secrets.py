from typing import Any

from portal.management.base import ProductCommand, Result
from tenants.accounts.actors import COMMAND_LINE
from tenants.lifecycle.rotation import rotate_secrets


class Command(ProductCommand):
    help = "Encrypts every stored secret again with the first of ENCRYPTION_KEYS."

    def run(self, **options: Any) -> Result:
        return {"rotated": rotate_secrets(actor=COMMAND_LINE)}

    def show(self, result: Result) -> None:
        self.console.print(
            f"Secrets encrypted again: {result['rotated']:,}. Older keys are now needed only "
            "to restore older backups."
        )
