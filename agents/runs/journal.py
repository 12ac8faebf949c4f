"""The harness's journal, kept in the database."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

from agents.controls.model_budget import charge, in_cents
from agents.harness.types import Effect, Entry, Observation, Rejection, Turn, Usage
from agents.runs.entries import as_json, entries_of
from agents.runs.models import RUNNING, Run, RunStep
from agents.safety.services import note_refused_call
from tenants.accounts.actors import Actor
from tenants.audit.services import audited
from tenants.jobs.leases import Lease


def usage_json(usage: Usage) -> dict[str, Any]:
    micros = usage.cost_micros
    return {**asdict(usage), "cost_minor": None if micros is None else in_cents(micros)}


@dataclass
class StoredJournal:
    run: Run
    actor: Actor
    lease: Lease
    effects: dict[str, Effect]  # by tool

    def entries(self) -> list[Entry]:
        return entries_of(self.run)

    def add_turn(self, turn: Turn) -> None:
        with audited():
            self.lease.confirm()
            turns = [entry for entry in (*self.entries(), turn) if isinstance(entry, Turn)]
            self.run.steps = len(turns)
            self.run.usage = usage_json(sum((t.usage for t in turns if t.usage), Usage()))
            if turn.usage and turn.usage.cost_micros:
                charge(turn.usage.cost_micros)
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
                tool = seen.tool if seen.tool in self.effects else ""
                note_refused_call(actor=self.actor, tool=tool, code=seen.error, target=self.run)
            elif self.effects[seen.tool] is Effect.PROPOSE and seen.data.get("proposal"):
                self.run.proposals.append(seen.data["proposal"])
            self._append(RunStep.Kind.OBSERVATION, seen)

    def add_rejection(self, rejection: Rejection) -> None:
        with audited():
            self.lease.confirm()
            if not self.is_cancelled():
                self._append(RunStep.Kind.REJECTION, rejection)

    def is_cancelled(self) -> bool:
        return not Run.objects.filter(pk=self.run.pk, status=RUNNING).exists()

    def _append(self, kind: str, entry: Entry) -> None:
        number = RunStep.objects.filter(run=self.run).count() + 1
        RunStep.objects.create(
            run=self.run, store=self.run.store, number=number, kind=kind, content=as_json(entry)
        )
        self.run.save(update_fields=["steps", "tool_calls", "proposals", "usage"])
