from celery import shared_task

from orders.forecast import refreshing
from tenants.jobs.tasks import task_for

refresh_forecast = task_for(refreshing.FORECAST_JOB)


@shared_task(name="orders.queue_outdated_forecasts")
def queue_outdated_forecasts() -> None:
    refreshing.queue_outdated_forecasts()
