"""A follow-up goes on from an earlier run, and may use what that run observed."""

from collections.abc import Iterator
from dataclasses import asdict
from datetime import timedelta
from itertools import islice

from agents.harness.context import PASSAGES
from agents.harness.grounds import steps_of
from agents.harness.limits import Limits
from agents.harness.types import Ending, Exchange, Step
from agents.knowledge.queries import documents_in_force
from agents.runs.entries import entries_of
from agents.runs.models import Run
from tenants.accounts.actors import Actor
from tenants.accounts.models import Store
from tenants.base.refusals import Conflict, Refusal, invalid

ANSWERED = (Ending.COMPLETED, Ending.NEEDS_CLARIFICATION, Ending.ABSTAINED)
_REMEMBERED = 5
# Figures move, so an older result has to be read again.
_RESULTS_LAST = timedelta(days=1)
# A failed run's answer names the figure that was rejected, so the model is not shown it.
_NO_ANSWER = "I could not give an answer to that."


def reason_not_to_follow(run: Run, actor: Actor, store: Store) -> Refusal | None:
    """Its steps may hold what a personal note said, so only the person who asked may go on."""
    if not run.prompt_version.startswith("analyst"):
        return invalid("Only a task that was given to the agent can be followed up.")
    if run.started_by_id != actor.user_id or run.store_id != store.pk:
        return invalid("A follow-up needs an earlier run of the same person and store.")
    if not run.finished_at:
        return Conflict("run_unfinished", "That run has not ended yet. Wait for it, or cancel it.")
    return None


def limits_after(run: Run, configured: Limits) -> Limits:
    """A follow-up has the earlier run's limits, unless the installation's are now lower."""
    earlier = asdict(Limits(**run.limits))
    lowest = {
        name: min((value for value in (now, earlier[name]) if value is not None), default=None)
        for name, now in asdict(configured).items()
    }
    return Limits(**lowest)  # type: ignore[arg-type]


def runs_before(run: Run) -> list[Run]:
    """The latest runs of the conversation that led to this one, oldest first."""
    return list(islice(_ancestors(run), _REMEMBERED))[::-1]


def exchanges_before(run: Run) -> tuple[Exchange, ...]:
    if not run.follows_id:
        return ()
    in_force = {str(document.pk) for document in documents_in_force(run.store, run.store.today())}

    def exchange(past: Run) -> Exchange:
        is_recent = run.created_at - past.created_at <= _RESULTS_LAST
        steps = steps_of(entries_of(past), str(past.pk)) if is_recent else []
        replied = past.answer if past.status in ANSWERED else _NO_ANSWER
        return Exchange(past.task, replied, tuple(s for s in steps if _still_holds(s, in_force)))

    return tuple(map(exchange, runs_before(run)))


def _ancestors(run: Run) -> Iterator[Run]:
    while run.follows:
        run = run.follows
        yield run


def _still_holds(step: Step, documents_in_force: set[str]) -> bool:
    """A document that has been replaced or withdrawn since must not be quoted again."""
    seen = step.seen
    quoted = {ids["document_id"] for ids in seen.data.get(PASSAGES, ())}
    is_current = quoted <= documents_in_force and bool(quoted) == ("passages" in seen.data)
    return is_current and not (seen.error or seen.conclusion)
