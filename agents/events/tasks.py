from celery import shared_task

from agents.events import results
from agents.events.services import EVENT_JOB
from tenants.jobs.tasks import task_for

send_event = task_for(EVENT_JOB)
tell_of_result = task_for(results.RESULT_JOB)


@shared_task(name="agents.queue_ready_results")
def queue_ready_results() -> None:
    results.queue_ready_results()
