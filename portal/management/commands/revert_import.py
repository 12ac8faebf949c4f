from argparse import ArgumentParser
from dataclasses import asdict, fields
from typing import Any

from orders.imports.models import Import
from orders.imports.revert import RevertPreview, preview_revert, revert_import
from portal.management.base import Result, TenantCommand
from tenants.accounts.actors import COMMAND_LINE


class Command(TenantCommand):
    help = "Shows what reverting an import would do. With --yes, does it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("id", help="the id in the import's report")
        parser.add_argument("--yes", action="store_true", help="revert, and do not only preview")

    def run_in_tenant(self, **options: Any) -> Result:
        source = Import.objects.find(options["id"])
        preview = preview_revert(source)
        if options["yes"]:
            revert_import(actor=COMMAND_LINE, source=source, in_worker=False)
        return {"id": str(source.pk), "status": source.status, **asdict(preview)}

    def show(self, result: Result) -> None:
        preview = RevertPreview(**{f.name: result[f.name] for f in fields(RevertPreview)})
        for count, what in preview.effects():
            self.console.print(f"{what}: {count:,}")
        if names := ", ".join(preview.given_again_by):
            self.console.print(f"Whatever these later files also give is kept: {names}")
        if names := ", ".join(preview.import_again):
            self.console.print(
                f"These repeated or contradicted its rows, and cannot be read. "
                f"Import them again: {names}"
            )
        if result["status"] == Import.Status.REVERTED:
            self.console.print("The import has been reverted.")
        elif result["status"] == Import.Status.REVERTING:
            self.console.print("The revert has begun. If no worker is running, --yes finishes it.")
        else:
            self.console.print("This is a preview. Add --yes to revert the import.")
