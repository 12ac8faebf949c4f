from dataclasses import asdict
from datetime import date
from typing import Any
from uuid import UUID

from agents.controls.policy import current_policy
from agents.harness.limits import Limits
from agents.harness.types import Ending, FinalResult, Model, Usage
from agents.providers.config import configured_limits, read_config
from agents.providers.registry import configured_model
from agents.runs.assignments import ANALYST, for_analyst, for_playbook
from agents.runs.conversations import limits_after, reason_not_to_follow
from agents.runs.driving import Assignment, drive, end_run
from agents.runs.entries import storable
from agents.runs.journal import usage_json
from agents.runs.models import Run, Schedule
from agents.runs.playbooks import CAMPAIGN, PLAYBOOKS
from agents.runs.prompting import load_prompt
from orders.sales.queries import resolve_as_of
from tenants.accounts.actors import WORKER, Actor, Role
from tenants.accounts.models import Store
from tenants.audit.services import audited, record
from tenants.base.money import DIGITS
from tenants.base.refusals import Conflict, Refusal, invalid
from tenants.jobs.leases import Lease
from tenants.jobs.services import JobKind, carry_out, enqueue, lease_here

DEFAULT_COUPON = 5
LONGEST_TASK = 4000


def start_playbook(
    *,
    actor: Actor,
    store: Store,
    playbook: str,
    as_of: date | None = None,
    amount_minor: int | None = None,
    in_worker: bool = True,
    schedule: Schedule | None = None,
) -> Run:
    actor.require(Role.OPERATOR)
    require_playbook(playbook)
    task = "Find who last purchased 30 to 90 days ago, and propose a coupon for them."
    inputs = {
        "store": store.code,
        "as_of": str(resolve_as_of(store, as_of)),
        "amount_minor": amount_minor or default_coupon(store),
    }
    with audited():
        run = _open(
            actor, store, task, Limits(), playbook=playbook, inputs=inputs, schedule=schedule
        )
        if in_worker:
            enqueue(RUN_JOB, run.pk)
            return run
        lease = lease_here(RUN_JOB, run.pk)
    if lease:
        carry_out(RUN_JOB, lease)
    return Run.objects.get(pk=run.pk)


def start_send(*, actor: Actor, schedule: Schedule) -> Run:
    """Queues the run that proposes the next send of the schedule's campaign."""
    actor.require(Role.OPERATOR)
    task = f"Propose the next send of the campaign “{schedule.campaign}”."
    inputs = {"campaign": str(schedule.campaign_id)}
    with audited():
        run = _open(
            actor,
            schedule.store,
            task,
            Limits(),
            playbook=CAMPAIGN,
            inputs=inputs,
            schedule=schedule,
        )
        enqueue(RUN_JOB, run.pk)
    return run


def require_playbook(name: str) -> None:
    if name not in PLAYBOOKS:
        raise invalid(f"There is no such playbook. Use one of: {', '.join(PLAYBOOKS)}.")


def start_task(*, actor: Actor, store: Store, task: str, follows: Run | None = None) -> Run:
    """Queues a task for a worker. It needs a configured model."""
    actor.require(Role.OPERATOR)
    config = read_config()
    with audited():
        run = _open(
            actor,
            store,
            task,
            configured_limits(),
            follows,
            source=Run.Source.MODEL,
            model=f"{config.provider}:{config.model}",
            prompt_version=load_prompt(ANALYST).version,
        )
        enqueue(RUN_JOB, run.pk)
    return run


def ask(
    *,
    actor: Actor,
    store: Store,
    task: str,
    follows: Run | None = None,
    limits: Limits | None = None,
    replay: Model | None = None,
) -> Run:
    """Runs a task in this process."""
    actor.require(Role.OPERATOR)
    model = replay or configured_model()
    return run_here(
        actor=actor,
        store=store,
        task=task,
        assignment=for_analyst(model, load_prompt(ANALYST), store, actor.user_id, task),
        follows=follows,
        limits=limits,
        source=Run.Source.REPLAY if replay else Run.Source.MODEL,
    )


def run_here(
    *,
    actor: Actor,
    store: Store,
    task: str,
    assignment: Assignment,
    follows: Run | None = None,
    limits: Limits | None = None,
    source: str = Run.Source.MODEL,
    inputs: dict[str, Any] | None = None,
) -> Run:
    """Call this outside any transaction. If the caller dies, the run fails and is not resumed."""
    actor.require(Role.OPERATOR)
    with audited():
        run = _open(
            actor,
            store,
            task,
            limits or configured_limits(),
            follows,
            source=source,
            inputs=inputs or {},
            model=assignment.model.name,
            prompt_version=assignment.prompt.version if assignment.prompt else "",
        )
        lease = lease_here(ATTENDED_RUN_JOB, run.pk)
    assert lease
    try:
        carry_out(ATTENDED_RUN_JOB, lease, lambda lease: drive(run, assignment, lease))
    except KeyboardInterrupt:
        end_run(actor, run.pk, _CANCELLED)
    return Run.objects.get(pk=run.pk)


def cancel_run(*, actor: Actor, run: Run) -> None:
    """What the run has already proposed stays, for a person to decide."""
    actor.require(Role.OPERATOR)
    if not end_run(actor, run.pk, _CANCELLED):
        raise Conflict("run_finished", "This run has already ended.")
    run.refresh_from_db()


def _open(
    actor: Actor, store: Store, task: str, limits: Limits, follows: Run | None = None, **fields: Any
) -> Run:
    if not 0 < len(task.strip()) <= LONGEST_TASK:
        raise invalid(f"Write the task in 1 to {LONGEST_TASK:,} characters.")
    if follows and (refusal := reason_not_to_follow(follows, actor, store)):
        raise refusal
    run = Run.objects.create(
        store=store,
        task=storable(task.strip()),
        limits=asdict(limits_after(follows, limits) if follows else limits),
        follows=follows,
        started_by_id=actor.user_id,
        usage=usage_json(Usage()),
        **fields,
    )
    record(actor, "run.started", run, playbook=run.playbook, model=run.model)
    return run


def default_coupon(store: Store) -> int:
    usual: int = DEFAULT_COUPON * 10 ** DIGITS[store.currency]
    return min(usual, current_policy().largest_coupon_minor.get(store.currency) or usual)


def _work(lease: Lease) -> None:
    run = Run.objects.select_related("store").get(pk=lease.target)
    if run.finished_at:
        return
    try:
        assignment = for_playbook(run) if run.playbook else _resumed_analyst(run)
    except Refusal as refusal:
        end_run(WORKER, run.pk, FinalResult(Ending.FAILED, refusal.detail, refusal.code))
    else:
        drive(run, assignment, lease)


def _resumed_analyst(run: Run) -> Assignment:
    model = configured_model()
    if model.name != run.model:
        raise Conflict("model_changed", f"The worker has {model.name}, not {run.model}. Ask again.")
    return for_analyst(
        model, load_prompt(run.prompt_version), run.store, run.started_by_id, run.task
    )


def _give_up(run_id: UUID) -> None:
    answer = "The run was interrupted and could not go on. See the log."
    end_run(WORKER, run_id, FinalResult(Ending.FAILED, answer, "interrupted"))


_CANCELLED = FinalResult(Ending.CANCELLED, "The run was cancelled.")
RUN_JOB = JobKind("agents.run", "runs", _work, give_up=_give_up)
ATTENDED_RUN_JOB = JobKind("agents.end_abandoned_run", "runs", lambda lease: _give_up(lease.target))
