import logging
import os
from typing import Any

from celery import Celery, signals

from tenants.base.log_ids import forget_ids, note_ids

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "portal.settings")

app = Celery("counterfoil")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()


@signals.setup_logging.connect
def _keep_djangos_logging(**_: Any) -> None:
    """Celery replaces Django's logging unless this signal has a receiver."""
    logging.captureWarnings(True)


@signals.task_prerun.connect
def _note_task(task: Any, **_: Any) -> None:
    forget_ids()
    note_ids(task=task.name, request_id=task.request.get("request_id"))


@signals.task_postrun.connect
def _forget_task(**_: Any) -> None:
    forget_ids()
