from datetime import date

from django.db.models import QuerySet

from agents.ledger.models import Execution, Receipt
from tenants.base.refusals import NotFound
from tenants.idempotency.services import result_of


def open_receipts() -> QuerySet[Receipt]:
    """Returns the receipts that are sending, waiting or unknown."""
    return Receipt.objects.filter(open_since__isnull=False)


def receipts_to_decide() -> QuerySet[Receipt]:
    return open_receipts().filter(status=Receipt.Status.UNKNOWN, due_at=None)


def live_codes(execution: Execution) -> QuerySet[Receipt]:
    return Receipt.objects.filter(
        execution=execution, status=Receipt.Status.COMMITTED, voided_at=None
    ).exclude(code="")


def last_valid_day(execution: Execution) -> date | None:
    """All of an execution's codes expire together. None when it has no live code."""
    return live_codes(execution).values_list("expires_on", flat=True).order_by("customer").first()


def execution_for_key(key: str) -> Execution:
    execution_id = result_of(key)
    executions = Execution.objects.select_related("proposal")
    if execution_id and (execution := executions.filter(pk=execution_id).first()):
        return execution
    raise NotFound("unknown_request", "Nothing was done under this key. It is safe to send again.")
