from celery import shared_task

from agents.support import outcomes


@shared_task(name="agents.tell_outcomes")
def tell_outcomes() -> None:
    outcomes.tell_overdue_outcomes()
