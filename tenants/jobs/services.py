"""The database is the queue's memory: any message may be delivered twice, or never."""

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
    """Call inside the transaction that creates the target. Unsent, it waits for the sweeper."""
    now = timezone.now()
    # A job left from an earlier try starts afresh, and its holder can no longer delete it.
    fresh = {"due_at": now, "sent_at": now, "lease_token": None, "lease_until": None, "attempts": 0}
    job, _ = Job.objects.update_or_create(
        task=kind.task, queue=kind.queue, target=target, defaults=fresh
    )
    if send:
        transaction.on_commit(lambda: _send(job))
    return job


def lease_here(kind: JobKind, target: UUID) -> Lease | None:
    """For commands, which do the work themselves. A worker takes over only if they die."""
    job, _ = Job.objects.get_or_create(task=kind.task, target=target, queue=kind.queue)
    return claim(job.pk)


def deliver(kind: JobKind, tenant_id: int, job_id: str) -> None:
    """The body of every Celery task."""
    note_ids(tenant_id=tenant_id, job_id=job_id)
    with tenant_scope(tenant_id):
        if lease := claim(job_id):
            note_ids(target_id=lease.target)
            carry_out(kind, lease)


def carry_out(kind: JobKind, lease: Lease, work: Callable[[Lease], None] | None = None) -> None:
    try:
        if kind.give_up and lease.job.attempts > MAX_ATTEMPTS:
            kind.give_up(lease.target)
        else:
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
    waiting = Job.objects.filter(unleased(), attempts=0, due_at__gt=timezone.now())
    jobs = list(waiting)
    waiting.update(due_at=timezone.now(), sent_at=timezone.now())
    for job in jobs:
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
    lease.held_row().update(
        lease_token=None,
        lease_until=None,
        holder="",
        attempts=attempts,
        due_at=timezone.now() + retry_in,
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
                queue=job.queue,
                headers={"request_id": current_ids().get("request_id")},
                connection=broker,
                retry=False,
            )
    except Exception as error:
        # The work is safely stored, so the request that asked for it has succeeded.
        logger.warning("The broker is unreachable; job %s waits for the sweeper: %s", job.pk, error)
