from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from portal.backups.backup import back_up
from portal.management.base import ProductCommand, Result
from tenants.accounts.actors import COMMAND_LINE


class Command(ProductCommand):
    help = (
        "Writes every tenant, login, upload and encrypted secret to one file, while all else runs."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")
        parser.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")

    def run(self, **options: Any) -> Result:
        return back_up(actor=COMMAND_LINE, path=options["file"], overwrite=options["overwrite"])

    def show(self, result: Result) -> None:
        self.console.print(
            "Wrote {file}. Tenants: {tenants:,}, rows: {rows:,}, files: {files:,}.\n"
            "It holds customers' details, so keep it as safe as the server. It holds no key: to "
            "restore connections and second factors too, keep SECRET_KEY and any ENCRYPTION_KEYS "
            "somewhere else.".format(**result)
        )
        if lost := result["unreadable_secrets"]:
            self.console.print(f"Secrets that no key here decrypts, copied as they are: {lost}.")
