from celery import shared_task

from orders.connectors.shopify import sync
from tenants.jobs.tasks import task_for

sync_shop = task_for(sync.SYNC_JOB)


@shared_task(name="orders.queue_due_syncs")
def queue_due_syncs() -> None:
    sync.queue_due_syncs()
