from celery import shared_task

from agents.execution import voiding
from agents.execution.executor import EXECUTION_JOB
from agents.execution.removal import REMOVAL_JOB
from agents.execution.standing import STANDING_APPROVAL_JOB
from agents.ledger.queries import open_receipts
from orders.connectors.webhook.services import delete_old_deliveries
from tenants.base.scope import all_tenants
from tenants.jobs.tasks import task_for

execute = task_for(EXECUTION_JOB)
remove_codes = task_for(REMOVAL_JOB)
approve_if_covered = task_for(STANDING_APPROVAL_JOB)


@shared_task(name="agents.review_codes")
def review_codes() -> None:
    voiding.review_codes_everywhere()


@shared_task(name="agents.prune_deliveries")
def prune_deliveries() -> None:
    """An open item keeps its deliveries: without them, a look-up would take it for never sent."""
    with all_tenants():
        still_open = open_receipts().select_related("execution")
        delete_old_deliveries(keep_ids=[receipt.key for receipt in still_open])
