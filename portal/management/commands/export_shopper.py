from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from portal.backups.archive import new_file
from portal.management.base import Result
from portal.management.shoppers import ShopperCommand
from portal.privacy.export import export_shopper
from tenants.accounts.actors import COMMAND_LINE


class Command(ShopperCommand):
    help = "Writes everything that is stored about one shopper to a JSON file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("file", type=Path, metavar="FILE")
        parser.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")

    def run_in_tenant(self, **options: Any) -> Result:
        shopper = self.shopper(options)
        with new_file(options["file"], overwrite=options["overwrite"]) as file:
            file.write(export_shopper(actor=COMMAND_LINE, shopper=shopper))
        return {"file": str(options["file"]), "records": len(shopper.records)}

    def show(self, result: Result) -> None:
        self.console.print("Wrote {file}. Customer records: {records}.".format(**result))
