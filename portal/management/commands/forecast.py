from argparse import ArgumentParser
from pathlib import Path
from shutil import copyfileobj
from typing import Any

from orders.forecast.definitions import DEFAULT_DAYS
from orders.forecast.exports import customers_file
from orders.forecast.report import report_of
from orders.forecast.services import forecast_for, require_history
from orders.imports.queries import import_is_running
from portal.backups.archive import new_file
from portal.management.base import Result, TenantCommand, named_store, parse_day
from tenants.accounts.actors import COMMAND_LINE
from tenants.base.money import format_money

_SOURCES = {"predicted": "Forecast", "last_period": "As last period", "actual": "Actual"}


class Command(TenantCommand):
    help = "Forecasts a store's purchasers, and shows how the forecast did on the latest period."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--store", required=True, metavar="CODE")
        parser.add_argument(
            "--as-of", metavar="DATE", help="by default, the day that the data runs to"
        )
        parser.add_argument("--days", type=int, default=DEFAULT_DAYS, help="how far to look ahead")
        parser.add_argument(
            "--output", type=Path, metavar="FILE", help="write each purchaser's forecast as CSV"
        )
        parser.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")

    def run_in_tenant(self, **options: Any) -> Result:
        store = named_store(options["store"])
        as_of = parse_day(options["as_of"])
        forecast = require_history(forecast_for(store, as_of, options["days"]))
        if options["output"]:
            with (
                new_file(options["output"], overwrite=options["overwrite"]) as file,
                customers_file(actor=COMMAND_LINE, forecast=forecast)[0] as rows,
            ):
                copyfileobj(rows, file)
        return {**report_of(forecast), "import_running": import_is_running(store)}

    def show(self, result: Result) -> None:
        tested, currency, say = result["backtest"], result["currency"], self.console.print
        say(
            "Store {store}, in the {days} days after {as_of}: {expected_buyers:,.0f} of "
            "{customers:,} customers should make {expected_purchases:,.0f} purchases, worth "
            "{0}. Overdue: {overdue:,}.".format(
                format_money(result["expected_spend_minor"], currency), **result
            )
        )
        say("{definition} ({metric_version})".format(**result))
        say(
            "\nIts record, on {customers:,} customers in the {days} days after {as_of}:".format(
                **tested
            )
        )
        for source, name in _SOURCES.items():
            totals = tested[source]
            spend = format_money(totals["spend_minor"], currency)
            say(
                "  {0}: {buyers:,.0f} buyers, {purchases:,.0f} purchases, {1}".format(
                    name, spend, **totals
                )
            )
        ours, rule = (tested["scores"][source]["rmse"] for source in ("predicted", "last_period"))
        say(f"Its error in each customer's purchases was {ours:.3f}, and the rule's {rule:.3f}.")
        if tested["beats_rule"]:
            say("Customer by customer, it beat the rule “as last period”.")
        else:
            say(
                "It did not beat the rule “as last period”, so campaigns do not use it.",
                style="yellow",
            )
        if result["import_running"]:
            say("An import is still running, so this may change.", style="yellow")
