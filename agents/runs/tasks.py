from celery import shared_task

from agents.runs import schedules
from agents.runs.services import ATTENDED_RUN_JOB, RUN_JOB
from tenants.jobs.tasks import task_for

run_agent = task_for(RUN_JOB)
end_abandoned_run = task_for(ATTENDED_RUN_JOB)


@shared_task(name="agents.start_due_playbooks")
def start_due_playbooks() -> None:
    schedules.start_due_playbooks()
