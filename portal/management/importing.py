"""The three import commands differ only in the kind of file that they read."""

import shlex
from argparse import ArgumentParser
from pathlib import Path
from typing import Any, get_args

from rich.console import Console
from rich.progress import Progress

from orders.files.amounts import DECIMAL_MARKS
from orders.files.dates import DATE_ORDERS
from orders.imports import opening, services
from orders.imports.models import Import, carried_in_words
from orders.imports.preview import unknown_statuses
from orders.imports.reading.conventions import (
    CustomerMeaning,
    ImportPlan,
    OrderMeaning,
    options_from,
)
from portal.management.base import Result, TenantCommand, add_file_arguments, named_store
from tenants.accounts.actors import COMMAND_LINE
from tenants.base.money import format_money


class ImportCommand(TenantCommand):
    kind: str

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        add_file_arguments(parser)
        parser.add_argument("--store", help="the store of rows that name none")
        parser.add_argument(
            "--map",
            action="append",
            default=[],
            metavar="FIELD=COLUMN",
            help="read a field from this column; with no column, do not read it",
        )
        parser.add_argument(
            "--status",
            action="append",
            metavar="VALUE=MEANING",
            help="say what a status means: paid, pending, cancelled, refunded, not_a_sale, ...",
        )
        parser.add_argument(
            "--charge",
            action="append",
            metavar="FIELD=order|line",
            help="say whether a charge that each line repeats counts once, or for every line",
        )
        parser.add_argument("--date-order", choices=DATE_ORDERS)
        parser.add_argument("--decimal-mark", choices=DECIMAL_MARKS, metavar="MARK")
        parser.add_argument(
            "--overlap",
            choices=("same", "new"),
            help="whether rows with no order id that match stored orders are the same sales",
        )
        parser.add_argument("--sheet", help="read only this sheet of a workbook")
        parser.add_argument("--dry-run", action="store_true", help="report, but write nothing")

    def run_in_tenant(self, **options: Any) -> Result:
        arguments: dict[str, Any] = {
            "actor": COMMAND_LINE,
            "kind": self.kind,
            "path": Path(options["file"]),
            "store": named_store(options["store"]) if options["store"] else None,
            "options": options_from(options),
        }
        if options["dry_run"]:
            return _report(services.dry_run(**arguments), arguments["path"])
        hidden = not self.progress.is_terminal
        with Progress(console=self.progress, transient=True, disable=hidden) as bar:
            task = bar.add_task("Importing", total=None)
            source = services.import_now(
                **arguments,
                progress=lambda now: bar.update(task, total=now.rows_in_file, completed=now.rows),
            )
        return _report(source, source.path)

    def show(self, result: Result) -> None:
        show_counts(self.console, result)
        detected = result["detected"]
        found = [detected.get(name) for name in ("preset", "packing", "format", "encoding")]
        found += [f"dates {order}" for order in sorted(set(detected["date_orders"].values()))]
        found += ["decimal comma"] * ("," in detected["decimal_marks"].values())
        self.console.print(f"  Read as: {', '.join(filter(None, found))}")
        columns = ", ".join(f"{name}={column}" for name, column in detected["columns"].items())
        self.console.print(f"  Columns: {columns}")
        if detected["unused_columns"]:
            self.console.print(f"  Not used: {', '.join(detected['unused_columns'])}")
        if skipped := [
            f"{count} {kind.replace('_', ' ')}"
            for kind, count in result["skipped"].items()
            if count
        ]:
            self.console.print(f"  Rows that are not data: {', '.join(skipped)}")
        if unknown := result["unknown_statuses"]:
            meanings = get_args(OrderMeaning if self.kind == "orders" else CustomerMeaning)
            self.console.print(f"  Say which of {', '.join(meanings)} each unknown status means:")
            for value in unknown:
                self.console.print(f"    --status {shlex.quote(f'{value}=MEANING')}")
        for note in detected["notes"]:
            self.console.print(f"  {note}", style="yellow")
        self.console.print(f"  Import {result['id']}" if result["id"] else "  Nothing was written.")


def _report(source: Import, path: Path) -> Result:
    """A dry run may have read a pipe, which cannot be read again."""
    unknown = []
    if "unknown_status" in source.reasons and path.is_file():
        reader = opening.reader_for(source, ImportPlan.from_json(source.reading or {}))
        unknown = unknown_statuses(reader, opening.table_of(source, path))
    return source.report() | {"unknown_statuses": unknown}


def show_counts(console: Console, report: Result) -> None:
    console.print(
        "{file}: {rows:,} rows = {accepted:,} accepted + {updated:,} updated + "
        "{duplicates:,} duplicates + {quarantined:,} quarantined".format(**report)
    )
    if report["reasons"]:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in report["reasons"].items())
        console.print(f"  In quarantine: {reasons}", style="yellow")
    if carried := carried_in_words(report.get("carried_over", {})):
        console.print(f"  Rows known from earlier imports: {carried}")
    if report["orders_created"]:
        totals = " and ".join(format_money(v, code) for code, v in report["totals_minor"].items())
        console.print(f"  New orders: {report['orders_created']:,}, worth {totals}")
