from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from orders.experiments.tables import did_in_file
from portal.management.base import Result
from portal.management.estimating import EstimateCommand, figure, uncertainty


class Command(EstimateCommand):
    help = "Difference in differences: the treated group's change, less the comparison group's."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--treated", required=True, metavar="COLUMN", help="1 or 0")
        parser.add_argument("--after", required=True, metavar="COLUMN", help="1 or 0")
        parser.add_argument(
            "--unit", metavar="COLUMN", help="what is measured more than once, such as a store"
        )

    def run(self, **options: Any) -> Result:
        names = ("treated", "after", "outcome", "unit", "decimal_mark", "encoding")
        return did_in_file(Path(options["file"]), **{name: options[name] for name in names})

    def show(self, result: Result) -> None:
        self.console.print(f"Mean of {result['outcome']}")
        for cell in result["cells"]:
            self.console.print(
                f"  {cell['group']}, {cell['period']}: {figure(cell['mean'])} in {cell['n']:,} rows"
            )
        self.console.print(
            f"Difference in differences: {figure(result['estimate'], '+')} ({uncertainty(result)})"
        )
        if error := result["standard_error"]:
            kind = f"clustered by {result['units']:,} units" if result["units"] else "HC1"
            self.console.print(f"Standard error: {figure(error)} ({kind})")
        if result["caution"]:
            self.console.print(result["caution"], style="yellow")
        self.console.print(f"The assumption: {result['assumption']}")
        self.show_rows(result)
