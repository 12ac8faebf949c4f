from datetime import date
from uuid import UUID

from django.utils import timezone

from agents.controls.policy import current_policy
from agents.harness.loop import Loop
from agents.harness.types import Authority, Effect, Ending, FinalResult
from agents.harness.verifier import verify_figures
from agents.runs.journal import StoredJournal
from agents.runs.models import QUEUED, RUNNING, Run
from agents.runs.playbooks import PLAYBOOKS
from agents.tools.campaigns import CampaignTools
from tenants.accounts.actors import WORKER, Actor, Role
from tenants.accounts.models import Store
from tenants.audit.services import audited, record
from tenants.base.money import DIGITS
from tenants.base.refusals import Conflict, invalid
from tenants.base.scope import tenant_scope
from tenants.jobs.leases import Lease
from tenants.jobs.services import JobKind, carry_out, enqueue, lease_here

DEFAULT_COUPON = 5
_NO_USAGE = {"input_tokens": 0, "output_tokens": 0, "cost_minor": 0}


def start_playbook(
    *,
    actor: Actor,
    store: Store,
    playbook: str,
    as_of: date | None = None,
    amount_minor: int | None = None,
    in_worker: bool = True,
) -> Run:
    actor.require(Role.OPERATOR)
    if playbook not in PLAYBOOKS:
        raise invalid(f"There is no such playbook. Use one of: {', '.join(PLAYBOOKS)}.")
    with audited():
        run = Run.objects.create(
            store=store,
            task="Find who last purchased 30 to 90 days ago, and propose a coupon for them.",
            playbook=playbook,
            inputs={
                "store": store.code,
                "as_of": str(as_of or store.today()),
                "amount_minor": amount_minor or _default_coupon(store),
            },
            started_by_id=actor.user_id,
            usage=_NO_USAGE,
        )
        record(actor, "run.started", run, playbook=playbook)
        if in_worker:
            enqueue(RUN_JOB, run.pk)
            return run
        lease = lease_here(RUN_JOB, run.pk)
    if lease:
        carry_out(RUN_JOB, lease)
    return Run.objects.get(pk=run.pk)


def start_task(*, actor: Actor, store: Store, task: str) -> Run:
    """A task in words needs a model, and a script must never stand in for one."""
    actor.require(Role.OPERATOR)
    raise Conflict(
        "model_not_configured", "No model is available to take a task. Run a playbook instead."
    )


def cancel_run(*, actor: Actor, run: Run) -> None:
    """What the run has already proposed stays, for a person to decide."""
    actor.require(Role.OPERATOR)
    if not _end(actor, run.pk, FinalResult(Ending.CANCELLED, "The run was cancelled.")):
        raise Conflict("run_finished", "This run has already ended.")
    run.refresh_from_db()


def _default_coupon(store: Store) -> int:
    usual: int = DEFAULT_COUPON * 10 ** DIGITS[store.currency]
    return min(usual, current_policy().largest_coupon_minor.get(store.currency) or usual)


def _work(lease: Lease) -> None:
    Run.objects.filter(pk=lease.target, status=QUEUED).update(status=RUNNING)
    run = Run.objects.select_related("store").get(pk=lease.target)
    # Whoever started the run is the proposer, but the run never has more than an operator's role.
    name = f"user:{run.started_by_id}" if run.started_by_id else "agent"
    actor = Actor(name, Role.OPERATOR, run.started_by_id, via=f"run:{run.pk}")
    with tenant_scope(run.tenant_id, [run.store_id]):
        result = Loop(
            model=PLAYBOOKS[run.playbook](**run.inputs),
            tools=CampaignTools(actor).all(),
            authority=Authority(frozenset([run.store.code]), frozenset(Effect)),
            verify=verify_figures,
            journal=StoredJournal(run, actor, lease),
        ).run(run.task)
    _end(WORKER, run.pk, result)


def _end(actor: Actor, run_id: UUID, result: FinalResult) -> bool:
    with audited():
        unfinished = Run.objects.filter(pk=run_id, status__in=(QUEUED, RUNNING))
        if not unfinished.update(
            status=result.ending.value, answer=result.answer, finished_at=timezone.now()
        ):
            return False
        record(actor, f"run.{result.ending}", Run.objects.get(pk=run_id))
    return True


def _give_up(run_id: UUID) -> None:
    _end(WORKER, run_id, FinalResult(Ending.FAILED, "The run kept stopping. See the worker's log."))


RUN_JOB = JobKind("agents.run", "runs", _work, give_up=_give_up)
