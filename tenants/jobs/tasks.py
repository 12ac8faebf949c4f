from typing import Any

from celery import shared_task

from tenants.jobs.services import JobKind, deliver, sweep


def task_for(kind: JobKind) -> Any:
    @shared_task(name=kind.task)
    def task(tenant_id: int, job_id: str, due_at: str | None = None) -> None:
        deliver(kind, tenant_id, job_id, due_at)

    return task


@shared_task(name="tenants.sweep_jobs")
def sweep_jobs() -> None:
    sweep()
