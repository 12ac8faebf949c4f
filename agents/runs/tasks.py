from agents.runs.services import RUN_JOB
from tenants.jobs.tasks import task_for

run_agent = task_for(RUN_JOB)
