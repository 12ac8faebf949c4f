from orders.identity.finding import MATCHING_JOB
from tenants.jobs.tasks import task_for

find_matches = task_for(MATCHING_JOB)
