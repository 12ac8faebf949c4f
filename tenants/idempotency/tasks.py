from celery import shared_task

from tenants.idempotency import submissions


@shared_task(name="tenants.drop_old_submissions")
def drop_old_submissions() -> None:
    submissions.drop_old_submissions()
