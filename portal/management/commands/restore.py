from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from portal.backups.restore import restore
from portal.management.base import ProductCommand, Result
from tenants.accounts.actors import COMMAND_LINE


class Command(ProductCommand):
    help = "Loads a backup into an empty database, of either kind, and leaves writes stopped."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")
        parser.add_argument(
            "--overwrite", action="store_true", help="replace everything that is stored now"
        )

    def run(self, **options: Any) -> Result:
        return restore(actor=COMMAND_LINE, path=options["file"], overwrite=options["overwrite"])

    def show(self, result: Result) -> None:
        self.console.print(
            "Restored the backup of {made_at:%Y-%m-%d %H:%M} UTC. Tenants: {tenants:,}, "
            "rows: {rows:,}, files: {files:,}.".format(**result)
        )
        self.console.print("\n".join(result["audit_faults"]) or "The audit log is intact.")
        if result["erasures_kept"] or result["opt_outs_kept"] or result["not_kept"]:
            self.console.print(
                "Kept from the data that was replaced: erasures: {erasures_kept:,}, opt-outs: "
                "{opt_outs_kept:,}. Not kept, as the backup has no place for them: "
                "{not_kept:,}.".format(**result)
            )
        if result["secrets_to_enter"]:
            self.console.print(
                "No key here decrypts these secrets. Put the SECRET_KEY or ENCRYPTION_KEYS of the "
                "installation that made the backup into ENCRYPTION_KEYS, or enter them again:"
            )
            for secret in result["secrets_to_enter"]:
                self.console.print("  {what}. {how}".format(**secret))
        self.console.print(
            "Writes are stopped, since the shops may have moved on. Import or sync them, check "
            "what is waiting, and then run: write_stop off"
        )
