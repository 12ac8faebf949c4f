from celery import shared_task
from django.contrib.sessions.backends.db import SessionStore
from django.db import transaction


@shared_task(name="tenants.drop_old_sessions")
def drop_old_sessions() -> None:
    """Django never deletes expired sessions, and anyone can create one by starting to sign in."""
    with transaction.atomic():
        SessionStore.clear_expired()
