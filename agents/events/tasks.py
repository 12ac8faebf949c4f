from agents.events.services import EVENT_JOB
from tenants.jobs.tasks import task_for

send_event = task_for(EVENT_JOB)
