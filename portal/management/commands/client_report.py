from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from portal.backups.archive import new_file
from portal.management.base import Result, TenantCommand, named_store
from portal.reports.rendering import RenderedReport
from portal.reports.report import last_month, parse_month


class Command(TenantCommand):
    help = "Writes a month's client report as one HTML file, with no personal data."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("file", type=Path, metavar="FILE")
        parser.add_argument("--month", metavar="YYYY-MM", help="by default, last month")
        parser.add_argument("--store", metavar="CODE", help="by default, every store")
        parser.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")

    def run_in_tenant(self, **options: Any) -> Result:
        month = last_month() if options["month"] is None else parse_month(options["month"])
        store = named_store(options["store"]) if options["store"] else None
        with new_file(options["file"], overwrite=options["overwrite"]) as file:
            rendered = RenderedReport(month, store)
            file.write(rendered.as_file().encode())
        return {
            "file": str(options["file"]),
            "month": f"{month:%Y-%m}",
            "stores": [
                {
                    "store": part.store.code,
                    "complete": part.is_complete,
                    "has_figures": part.has_figures,
                    "data_runs_to": part.period.data_runs_to,
                }
                for part in rendered.report.stores
            ],
        }

    def show(self, result: Result) -> None:
        self.console.print("Wrote {file}, the report for {month}.".format(**result))
        for store in result["stores"]:
            if not store["complete"]:
                covered = "only part" if store["has_figures"] else "none"
                said = f"The data of the store {store['store']} covers {covered} of that month."
                self.console.print(said, style="yellow")
