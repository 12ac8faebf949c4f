from argparse import ArgumentParser
from dataclasses import asdict
from pathlib import Path
from typing import Any

from orders.identity.pair_files import import_pairs
from orders.imports.storage import open_file
from portal.management.base import Result, TenantCommand, add_file_arguments, named_store
from tenants.accounts.actors import COMMAND_LINE


class Command(TenantCommand):
    help = "Adds pairs of customers from a file to the review. It links none."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        add_file_arguments(parser)
        parser.add_argument("--store", help="the store of rows that name none")

    def run_in_tenant(self, **options: Any) -> Result:
        store = named_store(options["store"]) if options["store"] else None
        with open_file(Path(options["file"])) as file:
            encoding = options["encoding"]
            return asdict(
                import_pairs(actor=COMMAND_LINE, file=file, store=store, encoding=encoding)
            )

    def show(self, result: Result) -> None:
        self.console.print(
            "{rows:,} rows = {accepted:,} accepted + {duplicates:,} duplicates + "
            "{refused:,} refused".format(**result)
        )
        for fault in result["faults"]:
            self.console.print("  Line {line}: {detail} ({code})".format(**fault), style="yellow")
