from celery import shared_task

from orders.sync import services
from orders.sync.engine import SYNC_JOB
from tenants.jobs.tasks import task_for

run_sync = task_for(SYNC_JOB)


@shared_task(name="orders.queue_due_syncs")
def queue_due_syncs() -> None:
    services.queue_due_syncs()
