from argparse import ArgumentParser
from dataclasses import asdict
from typing import Any

from orders.imports.queries import import_is_running
from orders.metrics.queries import DEFAULT_WINDOW_DAYS, repeat_rate
from portal.management.base import Result, TenantCommand, named_store, parse_day


class Command(TenantCommand):
    help = "Prints a store's repeat rate, with its definition and denominator."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--store", required=True, metavar="CODE")
        parser.add_argument(
            "--as-of", metavar="DATE", help="by default, the day that the data runs to"
        )
        parser.add_argument("--window", type=int, default=DEFAULT_WINDOW_DAYS, metavar="DAYS")

    def run_in_tenant(self, **options: Any) -> Result:
        store = named_store(options["store"])
        rate = repeat_rate(store, parse_day(options["as_of"]), options["window"])
        return {**asdict(rate), "import_running": import_is_running(store)}

    def show(self, result: Result) -> None:
        self.console.print(headline(result))
        self.console.print("{definition} ({metric_version})".format(**result))
        self.console.print(f"The data runs to {result['data_runs_to'] or 'no day yet'}.")
        if result["import_running"]:
            self.console.print("An import is still running, so this may change.", style="yellow")


def headline(rate: Result) -> str:
    figure = (
        "no rate yet"
        if rate["rate"] is None
        else "{rate:.1%}, which is {numerator:,} of {denominator:,} customers".format(**rate)
    )
    return f"Store {rate['store']}: {figure}. Too new to count: {rate['not_yet_observed']:,}."
