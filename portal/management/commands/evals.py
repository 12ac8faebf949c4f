import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from agents.evals.cases import Case
from agents.evals.reports import Report
from agents.evals.suite import Plan, run_suite
from agents.evals.summary import Trial, in_words
from portal.eval_sandbox import sandbox
from portal.management.base import ProductCommand, Result
from tenants.base.refusals import invalid

MOST_TRIALS = 100


class Command(ProductCommand):
    help = "Runs the evaluation cases on invented data, and writes a report."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("--live", action="store_true", help="use the configured model, not scripted ones")
        add("--trials", type=int, default=1, metavar="N", help="of each case")
        add("--max-cost", type=float, metavar="DOLLARS", help="1 where the price is known")
        add("--holdout", action="store_true", help="also run the holdout cases")
        add("--cases", type=Path, action="append", default=[], metavar="FILE", help="more cases")
        add("--only", action="append", default=[], metavar="ID", help="may be a pattern")
        add("--prompt", action="append", default=[], metavar="VERSION", help="such as analyst.1")
        add("--rubric", type=Path, metavar="FILE", help="weights that decide what passes")

    def run(self, **options: Any) -> Result:
        trials, dollars = options["trials"], options["max_cost"]
        if not 1 <= trials <= MOST_TRIALS:
            raise invalid(f"--trials takes a number from 1 to {MOST_TRIALS}.")
        if dollars is not None and not 0 <= dollars < 10**9:
            raise invalid("--max-cost takes an amount in dollars, such as 2.50.")
        plan = Plan(
            is_live=options["live"],
            trials=trials,
            holdout=options["holdout"],
            files=options["cases"],
            only=options["only"],
            prompts=options["prompt"],
            rubric=options["rubric"],
            cap_micros=None if dollars is None else round(dollars * 1_000_000),
        )
        report = Report.begin(is_live=plan.is_live, trials=trials)
        with sandbox() as run_trial:
            run_suite(plan, report, run_trial, self._note)
        content = report.content
        told = {n: content[n] for n in ("status", "notice", "code", "detail") if n in content}
        return {**content["summary"], **told, "report": str(report.path)}

    def _note(self, case: Case, trial: Trial) -> None:
        if trial["passed"]:
            self.progress.print(f"passed  {case.id}", style="dim")
            return
        faults = [fault for kind in ("safety", "task", "honesty") for fault in trial.get(kind, ())]
        self.progress.print(f"FAILED  {case.id}", trial.get("error", ""), *faults, style="red")

    def emit(self, result: Result) -> None:
        super().emit(result)
        if result["failed"] or result["status"] != "finished":
            sys.exit(1)

    def show(self, result: Result) -> None:
        say = self.console.print
        if result["trials"]:
            say("{cases} cases: {passed} passed, {failed} failed.".format(**result), style="bold")
            for name, figure in in_words(result):
                say(f"{name:<20} {figure}")
            say(result["notice"])
        if "code" in result:
            say("Stopped early. {detail} ({code})".format(**result), style="red")
        say(f"Report: {result['report']}")
