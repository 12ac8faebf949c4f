from portal.dashboard.preparing import FIGURES_JOB
from tenants.jobs.tasks import task_for

prepare_figures = task_for(FIGURES_JOB)
