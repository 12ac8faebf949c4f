from celery import shared_task

from agents.notices import services
from tenants.jobs.tasks import task_for

send_notices = task_for(services.NOTICE_JOB)


@shared_task(name="agents.queue_notices")
def queue_notices() -> None:
    services.queue_notices()
