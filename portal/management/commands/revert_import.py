from argparse import ArgumentParser
from dataclasses import asdict
from typing import Any

from orders.imports.models import Import
from orders.imports.revert import preview_revert, revert_import
from portal.management.base import Result, TenantCommand
from tenants.accounts.actors import COMMAND_LINE


class Command(TenantCommand):
    help = "Shows what reverting an import would do. With --yes, does it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("id", help="the id in the import's report")
        parser.add_argument("--yes", action="store_true")

    def run_in_tenant(self, **options: Any) -> Result:
        source = Import.objects.find(options["id"])
        preview = preview_revert(source)
        if options["yes"]:
            revert_import(actor=COMMAND_LINE, source=source, in_worker=False)
        return {"id": str(source.pk), "status": source.status, **asdict(preview)}

    def show(self, result: Result) -> None:
        for name, count in result.items():
            if isinstance(count, int):
                self.console.print(f"{name.replace('_', ' ').capitalize()}: {count:,}")
        if result["import_again"]:
            names = ", ".join(result["import_again"])
            self.console.print(f"These repeated some rows, so import them again: {names}")
        if result["status"] in (Import.Status.REVERTED, Import.Status.REVERTING):
            self.console.print(f"The import is {result['status']}.")
        else:
            self.console.print("This is a preview. Add --yes to revert the import.")
