from agents.execution.executor import EXECUTION_JOB
from tenants.jobs.tasks import task_for

execute = task_for(EXECUTION_JOB)
