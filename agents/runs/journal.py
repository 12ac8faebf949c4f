"""The harness's journal, kept in the database."""

from collections.abc import Callable
from dataclasses import asdict, dataclass

from agents.harness.types import Entry, Observation, ToolCall, Turn
from agents.runs.models import RUNNING, Run, RunStep
from tenants.accounts.actors import Actor
from tenants.audit.services import audited, record_refusal
from tenants.base.refusals import Refusal
from tenants.jobs.leases import Lease


@dataclass
class StoredJournal:
    run: Run
    actor: Actor
    lease: Lease

    def entries(self) -> list[Entry]:
        return [
            Turn(step.content["text"], tuple(ToolCall(**call) for call in step.content["calls"]))
            if step.kind == RunStep.Kind.TURN
            else Observation(**step.content)
            for step in RunStep.objects.filter(run=self.run)
        ]

    def add_turn(self, turn: Turn) -> None:
        with audited():
            self.lease.confirm()
            self.run.steps += 1
            self._append(RunStep.Kind.TURN, turn)

    def add_observation(self, observe: Callable[[], Observation]) -> None:
        """A tool's effect commits with its record, so a resumed run never repeats it."""
        with audited():
            self.lease.confirm()
            if self.is_cancelled():
                return
            seen = observe()
            self.run.tool_calls += seen.executed
            if seen.error:
                # An unadmitted call's name is the model's own text, which the log must not hold.
                attempt = f"tool {seen.tool}" if seen.executed else "tool call"
                record_refusal(self.actor, attempt, Refusal(seen.error, ""), self.run)
            elif seen.tool == "propose_campaign":
                self.run.proposals.append(seen.data["proposal"])
            self._append(RunStep.Kind.OBSERVATION, seen)

    def is_cancelled(self) -> bool:
        return not Run.objects.filter(pk=self.run.pk, status=RUNNING).exists()

    def _append(self, kind: str, entry: Entry) -> None:
        number = RunStep.objects.filter(run=self.run).count() + 1
        RunStep.objects.create(
            run=self.run, store=self.run.store, number=number, kind=kind, content=asdict(entry)
        )
        self.run.save(update_fields=["steps", "tool_calls", "proposals"])
