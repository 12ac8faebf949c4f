from celery import shared_task
from django.contrib.sessions.backends.db import SessionStore
from django.db import transaction

from tenants.idempotency.submissions import drop_old_submissions


@shared_task(name="tenants.drop_old_sessions")
def drop_old_sessions() -> None:
    """Django never deletes them by itself, and anyone can begin one by starting to sign in."""
    with transaction.atomic():
        SessionStore.clear_expired()
        drop_old_submissions()
