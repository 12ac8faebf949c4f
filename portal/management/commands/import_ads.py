from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from orders.ads.api import AdReportSerializer
from orders.ads.definitions import TITLES, Answers
from orders.ads.models import Platform
from orders.ads.services import import_ads
from orders.files.amounts import DECIMAL_MARKS
from orders.files.dates import DATE_ORDERS
from orders.imports.storage import open_file
from portal.management.base import Result, TenantCommand, add_file_arguments, named_store, parse_day
from tenants.accounts.actors import COMMAND_LINE
from tenants.base.money import format_money


class Command(TenantCommand):
    help = "Imports a report of Google Ads or Meta, as downloaded. Run it again to add answers."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        add_file_arguments(parser)
        parser.add_argument("--store", required=True, metavar="CODE")
        parser.add_argument("--date-order", choices=DATE_ORDERS)
        parser.add_argument("--decimal-mark", choices=DECIMAL_MARKS, metavar="MARK")
        answers = parser.add_argument_group("what the file does not say")
        answers.add_argument("--first-day", metavar="DATE")
        answers.add_argument("--last-day", metavar="DATE")
        answers.add_argument("--timezone", help="the ad account's, such as Europe/London")
        answers.add_argument("--currency")
        answers.add_argument("--attribution-window", metavar="TEXT", help="such as '30-day click'")
        answers.add_argument("--conversion", choices=("purchase", "other"))

    def run_in_tenant(self, **options: Any) -> Result:
        path, store = Path(options["file"]), named_store(options["store"])
        given = {name: options[name] for name in Answers.model_fields}
        given.update({name: parse_day(given[name]) for name in ("first_day", "last_day")})
        with open_file(path) as file:
            report, is_new = import_ads(
                actor=COMMAND_LINE,
                store=store,
                file=file,
                name=path.name,
                answers=Answers(**{n: value for n, value in given.items() if value is not None}),
                **{name: options[name] for name in ("date_order", "decimal_mark", "encoding")},
            )
        return {**AdReportSerializer(report).data, "already_imported": not is_new}

    def show(self, result: Result) -> None:
        spend = format_money(result["spend_minor"], result["currency"])
        platform = Platform(result["platform"]).label
        self.console.print(f"{platform}: {spend} spent, in {result['rows']:,} rows")
        for name, part in result["definition"].items():
            if part["value"]:
                self.console.print(f"  {TITLES[name]}: {part['value']}")
        for note in result["notes"]:
            self.console.print(f"  {note}")
        for name, question in result["questions"].items():
            flags = "--first-day, --last-day" if name == "period" else f"--{name.replace('_', '-')}"
            self.console.print(f"  {question} ({flags})", style="yellow")
        again = ", which was imported before" * result["already_imported"]
        self.console.print(f"  Report {result['id']}{again}")
