"""What `lift` and `did` share. They read a file, and need no tenant and no database."""

from argparse import ArgumentParser

from orders.files.amounts import DECIMAL_MARKS
from portal.management.base import ProductCommand, Result, add_file_arguments


class EstimateCommand(ProductCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        add_file_arguments(parser)
        parser.add_argument("--outcome", required=True, metavar="COLUMN")
        parser.add_argument("--decimal-mark", choices=DECIMAL_MARKS, metavar="MARK")

    def show_rows(self, result: Result) -> None:
        if left_out := result["incomplete_rows"]:
            warning = f"Left out for a blank cell: {left_out:,} of {result['rows']:,} rows."
            self.console.print(warning, style="yellow")
        if skipped := [f"{count} {kind}" for kind, count in result["skipped"].items()]:
            self.console.print(f"Rows that are not data: {', '.join(skipped)}")


def figure(value: float, sign: str = "") -> str:
    return f"{value:{sign},.2f}" if abs(value) >= 1000 else f"{value:{sign}.5g}"


def uncertainty(estimate: Result) -> str:
    if not estimate["ci95"]:
        return "no interval"
    low, high = (figure(end, "+") for end in estimate["ci95"])
    return f"95% interval {low} to {high}, p = {estimate['p_value']:.2g}"
