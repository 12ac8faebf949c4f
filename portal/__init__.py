from portal.own_packages import require_own_packages

require_own_packages()

# This loads with Django, so that a web process sends its tasks to the configured broker.
from portal.celery import app as celery_app  # noqa: E402

__all__ = ["celery_app"]
