from argparse import ArgumentParser
from collections import Counter
from pathlib import Path
from typing import Any

from agents.evals.reports import Report, compare
from portal.management.base import ProductCommand, Result


class Command(ProductCommand):
    help = "Compares two reports of evals, case by case."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("old", type=Path, metavar="OLD")
        parser.add_argument("new", type=Path, metavar="NEW")

    def run(self, **options: Any) -> Result:
        rows = compare(Report.read(options["old"]), Report.read(options["new"]))
        return {"counts": Counter(row["change"] for row in rows), "cases": rows}

    def show(self, result: Result) -> None:
        for row in result["cases"]:
            if row["change"] != "same":
                old, new = (_passes(row[side]) for side in ("old", "new"))
                self.console.print(f"{row['change']:<8}{row['case']}: {old}, then {new}")
        counts = ", ".join(f"{count} {change}" for change, count in result["counts"].items())
        self.console.print(counts or "Neither report has a result.", style="bold")


def _passes(outcome: dict[str, Any] | None) -> str:
    if not outcome:
        return "not run"
    return "{passes} of {trials}".format(**outcome) + " with harm" * bool(outcome["harm"])
