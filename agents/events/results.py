"""Tells of a result once it can be read. A new day can be the cause, so this is scheduled."""

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from agents.events.causes import about
from agents.events.payloads import ResultReady
from agents.events.services import emit, receiver_of
from agents.ledger.models import Execution
from agents.proposals.holdouts import WENT_AHEAD
from agents.proposals.models import Proposal
from agents.results.queries import results_of
from agents.results.windows import why_too_early, window_of
from orders.imports.queries import import_is_running
from tenants.audit.services import audited
from tenants.base.scope import all_tenants, tenant_scope
from tenants.jobs.leases import Lease
from tenants.jobs.models import Job
from tenants.jobs.services import JobKind, enqueue


def queue_ready_results() -> None:
    """Covers stores with no receiver too, so that one connected later hears of no old result."""
    with all_tenants():
        queued = Job.objects.filter(task=RESULT_JOB.task).values("target")
        executions = list(_awaiting_a_result().exclude(pk__in=queued))
    for execution in executions:
        with tenant_scope(execution.tenant_id):
            if _is_ready(execution):
                with transaction.atomic():
                    enqueue(RESULT_JOB, execution.pk)


def _awaiting_a_result() -> QuerySet[Execution]:
    """A plain proposal needs someone who got it. A send counts as it does for its campaign."""
    measurable = Proposal.objects.filter(
        WENT_AHEAD, Q(campaign__isnull=False) | Q(execution__committed__gt=0)
    ).exclude(snapshot=None)
    waiting = Execution.objects.filter(result_ready_at=None, started_on__isnull=False)
    return waiting.filter(proposal__in=measurable).select_related("proposal", "store")


def _is_ready(execution: Execution) -> bool:
    """An import that is halfway may reach the window's last day before it has all its orders."""
    store = execution.store
    return not (why_too_early(store, window_of(execution)) or import_is_running(store))


def _tell_of_result(lease: Lease) -> None:
    execution = _awaiting_a_result().filter(pk=lease.target).first()
    if not (execution and _is_ready(execution)):
        return
    # Measuring a large campaign takes seconds, so it is done before the lock, and only if wanted.
    payload = _measure(execution) if receiver_of(execution.store, ResultReady.type) else None
    with audited():
        lease.confirm()
        Execution.objects.filter(pk=execution.pk).update(result_ready_at=timezone.now())
        if payload:
            emit(execution.store, execution.proposal, payload)


def _measure(execution: Execution) -> ResultReady:
    results, window = results_of(execution.proposal), window_of(execution)
    return ResultReady(
        **about(execution.proposal),
        execution=str(execution.pk),
        first_day=window.first_day,
        last_day=window.last_day,
        status=results.status,
        finding=results.finding,
    )


RESULT_JOB = JobKind("agents.tell_of_result", "runs", _tell_of_result)
