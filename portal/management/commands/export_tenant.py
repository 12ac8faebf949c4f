from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from portal.backups.tenant_export import export_tenant
from portal.management.base import Result, TenantCommand
from tenants.accounts.actors import COMMAND_LINE


class Command(TenantCommand):
    help = "Writes one tenant's records and uploads to a zip file, without any credentials."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("file", type=Path, metavar="FILE")
        parser.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")

    def run_in_tenant(self, **options: Any) -> Result:
        return export_tenant(
            actor=COMMAND_LINE, path=options["file"], overwrite=options["overwrite"]
        )

    def show(self, result: Result) -> None:
        self.console.print("Wrote {file}. Rows: {rows:,}, files: {files:,}.".format(**result))
