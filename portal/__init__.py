# Loaded with Django, so that a web process sends its tasks to the configured broker.
from portal.celery import app as celery_app

__all__ = ["celery_app"]
