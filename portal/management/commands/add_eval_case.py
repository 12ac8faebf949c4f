from argparse import ArgumentParser
from typing import Any

from agents.evals.from_runs import save_as_case
from agents.runs.models import Run
from portal.management.base import Result, TenantCommand


class Command(TenantCommand):
    help = "Makes an evaluation case of a stored run. Every later run of evals includes it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("run_id", metavar="RUN")

    def run_in_tenant(self, **options: Any) -> Result:
        path = save_as_case(Run.objects.find(options["run_id"]))
        return {"case": path.stem, "file": str(path)}

    def show(self, result: Result) -> None:
        self.console.print("Wrote {file}".format(**result))
        self.console.print("It expects what happened in the run. Edit `expect` if that was wrong.")
