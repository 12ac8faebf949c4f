from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from orders.experiments.tables import lift_in_file
from portal.management.base import Result
from portal.management.estimating import EstimateCommand, figure, uncertainty

_METHODS = {
    "welch": "Welch's intervals, for means",
    "newcombe": "Newcombe's intervals, for shares",
}


class Command(EstimateCommand):
    help = "Compares each arm of a randomised test with its control. One row for each person."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--arm", required=True, metavar="COLUMN")
        parser.add_argument("--control", required=True, metavar="VALUE")
        parser.add_argument(
            "--control-share",
            type=float,
            metavar="SHARE",
            help="the share that was planned for the control, such as 0.1, to check the split",
        )

    def run(self, **options: Any) -> Result:
        names = ("arm", "control", "outcome", "control_share", "decimal_mark", "encoding")
        return lift_in_file(Path(options["file"]), **{name: options[name] for name in names})

    def show(self, result: Result) -> None:
        control = result["control"]
        self.console.print(f"Mean of {result['outcome']}")
        self.console.print(
            f"  {control['arm']} (control): {figure(control['mean'])} in {control['n']:,} rows"
        )
        for arm in result["arms"]:
            self.console.print(
                f"  {arm['arm']}: {figure(arm['mean'])} in {arm['n']:,} rows, "
                f"{figure(arm['difference'], '+')} against the control ({uncertainty(arm)})"
            )
            if (wider := arm.get("ci95_if_skewed")) and wider[0] < 0 < arm["ci95"][0]:
                self.console.print(
                    "    If a few values are very large, as with spend, this could be chance: "
                    f"{figure(wider[0], '+')} to {figure(wider[1], '+')}."
                )
        self.console.print(
            f"{_METHODS[result['method']]}. "
            "A difference is an effect only if the arms were assigned at random."
        )
        if len(result["arms"]) > 1:
            self.console.print("Each interval stands alone: none allows for the other arms.")
        if split := result["split"]:
            verdict = "fits the plan" if split["passed"] else "does not fit the plan: find out why"
            self.console.print(f"The control's size {verdict} (p = {split['p_value']:.2g}).")
        self.show_rows(result)
