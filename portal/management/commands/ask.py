import sys
from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path
from typing import Any

from agents.harness.types import Ending, Model
from agents.providers.config import configured_limits
from agents.runs.entries import entries_of
from agents.runs.models import Run
from agents.runs.replay import read_transcript
from agents.runs.services import ask
from agents.runs.timeline import moments_of
from agents.runs.trace import trace_of
from portal.management.base import Result, TenantCommand, named_store
from tenants.accounts.actors import COMMAND_LINE
from tenants.base.refusals import Refusal, invalid

_GOOD_ENDINGS = (Ending.COMPLETED, Ending.NEEDS_CLARIFICATION, Ending.ABSTAINED)


class Command(TenantCommand):
    help = "Gives the agent a task, and prints the run however it ends."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("task", metavar="TASK")
        parser.add_argument("--store", required=True, metavar="CODE")
        parser.add_argument("--follows", metavar="RUN", help="go on from this earlier run")
        parser.add_argument("--max-tool-calls", type=int, metavar="N")
        parser.add_argument(
            "--transcript", type=Path, metavar="FILE", help="replay this trace; no model is called"
        )

    def run_in_tenant(self, **options: Any) -> Result:
        limits, calls = configured_limits(), options["max_tool_calls"]
        if calls is not None:
            if calls < 0:
                raise invalid("--max-tool-calls cannot be negative.")
            limits = replace(limits, tool_calls=calls, steps=max(limits.steps, calls + 1))
        run = ask(
            actor=COMMAND_LINE,
            store=named_store(options["store"]),
            task=options["task"],
            follows=Run.objects.find(options["follows"]) if options["follows"] else None,
            limits=limits,
            replay=options["transcript"] and _replay(options["transcript"]),
        )
        self.moments = moments_of(entries_of(run), run.answer)
        return _printable(run)

    def emit(self, result: Result) -> None:
        super().emit(result)
        if result["status"] not in _GOOD_ENDINGS:
            sys.exit(1)

    def show(self, result: Result) -> None:
        say = self.console.print
        say(result["driver"], style="dim")
        for number, moment in enumerate(self.moments, 1):
            status = f" ({moment.status.replace('_', ' ')})" if moment.status else ""
            say(f"{number}. {moment.title}{status}. {moment.summary}".rstrip())
        say(f"\n{result['answer']}", style="bold")
        for cited in result["citations"]:
            say("  “{quote}” ({document})".format(**cited))
        for proposal in result["proposals"]:
            say(f"Proposal {proposal} waits for a person.")
        say(f"\nRun {result['id']}: {result['status']} {result['code']}".rstrip(), style="dim")


def _printable(run: Run) -> Result:
    """A failed run's trace has `code` and `detail`, like a refusal, for scripts to read."""
    trace = trace_of(run)
    return trace if run.status in _GOOD_ENDINGS else {**trace, "detail": trace["answer"]}


def _replay(path: Path) -> Model:
    try:
        return read_transcript(path.read_bytes()).as_model()
    except OSError as error:
        raise Refusal("unreadable_file", f"{path} cannot be read: {error.strerror}.") from None
