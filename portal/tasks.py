from celery import shared_task

from portal.dashboard.preparing import FIGURES_JOB
from portal.reports import mailing
from tenants.jobs.tasks import task_for

prepare_figures = task_for(FIGURES_JOB)
mail_reports = task_for(mailing.REPORT_JOB)


@shared_task(name="portal.queue_reports")
def queue_reports() -> None:
    mailing.queue_reports()
