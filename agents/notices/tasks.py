from celery import shared_task

from agents.notices import schedules, services
from tenants.jobs.tasks import task_for

send_notices = task_for(services.NOTICE_JOB)
send_problem_notices = task_for(schedules.PROBLEM_JOB)


@shared_task(name="agents.queue_notices")
def queue_notices() -> None:
    services.queue_notices()
    schedules.queue_problem_notices()
