"""A lease lets one worker at a time do a job, and lets another take over when it dies."""

import os
import socket
import time
import uuid
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cache
from pathlib import Path

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from tenants.jobs.models import Job

LEASE_TIME = timedelta(seconds=30)
# A request lasts ten seconds at most, which leaves five for clocks that differ.
SENDING_TIME = timedelta(seconds=15)


class LeaseLost(Exception):
    """Another worker has taken the job over. Stop, and write nothing more."""


@dataclass
class Lease:
    job: Job
    renewed: float = field(default_factory=time.monotonic)
    # A request that starts by this Unix time ends before another worker can take the job.
    last_moment_to_send: float = 0

    @property
    def target(self) -> uuid.UUID:
        return self.job.target

    def held_row(self) -> QuerySet[Job]:
        return Job.objects.filter(pk=self.job.pk, lease_token=self.job.lease_token)

    def confirm(self) -> None:
        """Call inside each transaction that makes progress, so a stale worker cannot commit."""
        self._renew(attempts=1)
        self.job.attempts = 1

    def keep_alive(self) -> None:
        """Extends the lease during long work that writes nothing. It is cheap to call often."""
        if time.monotonic() - self.renewed > LEASE_TIME.total_seconds() / 6:
            self._renew()

    def _renew(self, **also: int) -> None:
        now = timezone.now()
        if not self.held_row().update(lease_until=now + LEASE_TIME, **also):
            raise LeaseLost
        self.last_moment_to_send = (now + SENDING_TIME).timestamp()
        self.renewed = time.monotonic()


def unleased() -> Q:
    return Q(lease_until=None) | Q(lease_until__lt=timezone.now())


def claim(job_id: uuid.UUID | str) -> Lease | None:
    """Takes the lease. Returns None if the job is finished or another worker has it."""
    token = uuid.uuid4()
    jobs = Job.objects.filter(pk=job_id)
    release_if_holder_died(jobs)
    jobs.filter(unleased()).update(
        lease_token=token,
        lease_until=timezone.now() + LEASE_TIME,
        holder=f"{_machine()}:{os.getpid()}",
        attempts=F("attempts") + 1,
        sent_at=None,
    )
    job = jobs.filter(lease_token=token).first()
    return Lease(job) if job else None


def release_if_holder_died(jobs: QuerySet[Job]) -> None:
    """Frees the lease at once if its holder ran on this machine and is no longer alive."""
    held_here = jobs.filter(holder__startswith=f"{_machine()}:", lease_until__isnull=False)
    for holder in set(held_here.values_list("holder", flat=True)):
        try:
            os.kill(int(holder.rpartition(":")[2]), 0)  # Signal 0 only asks whether it exists.
        except ProcessLookupError:
            jobs.filter(holder=holder).update(lease_until=None)
        except PermissionError:
            continue


@cache
def _machine() -> str:
    """Identifies this process's PID namespace. A host name would not: containers can share one."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{socket.gethostname()}/{boot}/{Path('/proc/self/ns/pid').stat().st_ino}"
    except OSError:
        return socket.gethostname()
