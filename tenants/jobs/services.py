"""Queues and runs jobs. Each is a database row, so its message may arrive twice or never."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from uuid import UUID

from celery import current_app
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from tenants.base.isolation import heartbeat
from tenants.base.log_ids import current_ids, note_ids
from tenants.base.scope import all_tenants, tenant_scope
from tenants.jobs.leases import Lease, LeaseLost, claim, release_if_holder_died, unleased
from tenants.jobs.models import Job

logger = logging.getLogger(__name__)

MAX_ATTEMPTS = 5
RESEND_AFTER = timedelta(seconds=20)


class Postponed(Exception):
    """Raised by work that cannot go on yet. It is tried again later, or when woken.

    With no wait at all, it only goes to the back of its queue.
    """

    def __init__(self, wait: timedelta = RESEND_AFTER) -> None:
        super().__init__(wait)
        self.wait = wait


@dataclass(frozen=True)
class JobKind:
    task: str
    queue: str
    work: Callable[[Lease], None]
    # Tells the target that it has failed for good. Without it, the job is tried for ever.
    give_up: Callable[[UUID], None] | None = None


def enqueue(kind: JobKind, target: UUID, *, send: bool = True) -> Job:
    """Call this in the transaction that creates the target. The sweeper sends any unsent job."""
    now = timezone.now()
    # A job left from an earlier try starts afresh, and its holder can no longer delete it.
    fresh = {"due_at": now, "sent_at": now, "lease_token": None, "lease_until": None, "attempts": 0}
    job, _ = Job.objects.update_or_create(
        task=kind.task, queue=kind.queue, target=target, defaults={**fresh, "holder": ""}
    )
    if send:
        transaction.on_commit(lambda: _send(job))
    return job


def lease_here(kind: JobKind, target: UUID) -> Lease | None:
    """Lets a command do a job itself. A worker takes over only if the command dies."""
    job, _ = Job.objects.get_or_create(task=kind.task, target=target, queue=kind.queue)
    return claim(job.pk)


def deliver(kind: JobKind, tenant_id: int, job_id: str, due_at: str | None = None) -> None:
    """The body of every Celery task. `due_at` names the turn that the message was sent for."""
    # A dead worker's job has already waited, so it does not go to the back of the queue.
    if _take_turn(kind, tenant_id, job_id, due_at) and (orphan := _first_orphan(kind)):
        _take_turn(kind, orphan.tenant_id, str(orphan.pk), orphan.due_at.isoformat())


def _take_turn(kind: JobKind, tenant_id: int, job_id: str, due_at: str | None) -> bool:
    note_ids(tenant_id=tenant_id, job_id=job_id)
    with tenant_scope(tenant_id):
        # Each turn sends the message for the next, so a duplicate message must be dropped here or
        # it would repeat for ever.
        if due_at and not Job.objects.filter(pk=job_id, due_at=due_at).exists():
            return False
        if lease := claim(job_id):
            note_ids(target_id=lease.target)
            carry_out(kind, lease)
    return lease is not None


def _first_orphan(kind: JobKind) -> Job | None:
    with all_tenants():
        held = Job.objects.filter(task=kind.task).exclude(holder="")
        release_if_holder_died(held)
        return held.filter(unleased()).order_by("due_at").first()


def carry_out(kind: JobKind, lease: Lease, work: Callable[[Lease], None] | None = None) -> None:
    try:
        if kind.give_up and lease.job.attempts > MAX_ATTEMPTS:
            kind.give_up(lease.target)
        else:
            with heartbeat(lease.keep_alive):
                (work or kind.work)(lease)
    except LeaseLost:
        logger.warning("Job %s was taken over by another worker", lease.job.pk)
    except Postponed as postponed:
        _release(lease, retry_in=postponed.wait, attempts=0)
    except BaseException:
        backoff = timedelta(seconds=2 ** min(lease.job.attempts, 8))
        _release(lease, retry_in=backoff, attempts=lease.job.attempts)
        raise
    else:
        lease.held_row().delete()
        logger.info("Job finished")


def wake_jobs() -> None:
    """Sends the postponed jobs in scope now, instead of when they are next due."""
    now = timezone.now()
    waiting = Job.objects.filter(unleased(), attempts=0, due_at__gt=now)
    jobs = list(waiting)
    waiting.update(due_at=now, sent_at=now)
    for job in jobs:
        job.due_at = now
        transaction.on_commit(partial(_send, job))


def sweep() -> int:
    """Sends again every job whose message was lost or whose worker died."""
    now = timezone.now()
    with all_tenants():
        release_if_holder_died(Job.objects.all())
        forgotten = Job.objects.filter(
            unleased(), Q(sent_at=None) | Q(sent_at__lt=now - RESEND_AFTER), due_at__lte=now
        )
        jobs = list(forgotten.order_by("created_at")[:500])
        for job in jobs:
            Job.objects.filter(pk=job.pk).update(sent_at=now)
            _send(job)
    return len(jobs)


def _release(lease: Lease, *, retry_in: timedelta, attempts: int) -> None:
    lease.job.due_at = timezone.now() + retry_in
    lease.held_row().update(
        lease_token=None,
        lease_until=None,
        holder="",
        attempts=attempts,
        due_at=lease.job.due_at,
        sent_at=None if retry_in else timezone.now(),
    )
    if not retry_in:
        sweep()  # The scheduler's own message can expire behind many jobs that take turns.
        _send(lease.job)


def _send(job: Job) -> None:
    try:
        with current_app.connection_for_write() as broker:
            broker.ensure_connection(max_retries=0)
            current_app.send_task(
                job.task,
                args=[job.tenant_id, str(job.pk)],
                kwargs={"due_at": job.due_at.isoformat()},
                queue=job.queue,
                headers={"request_id": current_ids().get("request_id")},
                connection=broker,
                retry=False,
            )
    except Exception as error:
        # The work is safely stored, so the request that asked for it has succeeded.
        logger.warning("The broker is unreachable; job %s waits for the sweeper: %s", job.pk, error)
