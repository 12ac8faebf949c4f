from datetime import date
from typing import Any

from django.db.models import Count, Max, Q, QuerySet

from agents.ledger.models import Execution, Receipt
from agents.ledger.removals import CodeRemoval
from tenants.base.refusals import NotFound
from tenants.idempotency.services import result_of

# Of a receipt: its code is not voided, or has yet to be removed from the shop.
MAY_STILL_WORK = Q(voided_at=None) | Q(removal__isnull=False)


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
    """The day on which the last of an execution's live codes expires, if it has any."""
    last_day: date | None = live_codes(execution).aggregate(last=Max("expires_on"))["last"]
    return last_day


def removal_counts(execution: Execution) -> dict[str, int]:
    """How many codes were to be voided and are still charged, by what has become of them."""
    removals = CodeRemoval.objects.filter(execution=execution)
    counts = dict(removals.values_list("status").annotate(Count("pk")))
    return {status: counts.get(status, 0) for status in CodeRemoval.Status.values}


def execution_for_key(key: str) -> Execution:
    execution_id = result_of(key)
    executions = Execution.objects.select_related("proposal")
    if execution_id and (execution := executions.filter(pk=execution_id).first()):
        return execution
    raise NotFound("unknown_request", "Nothing was done under this key. It is safe to send again.")


def outcomes_by_arm(execution: Execution) -> list[dict[str, Any]]:
    """For a campaign's send, each arm with its recipients and its receipts by status."""
    proposal = execution.proposal
    arms: list[dict[str, Any]] = [
        {"name": arm.name, "gets": arm.describe(proposal.currency), "recipients": count}
        for arm, count in zip(proposal.parsed_arms, proposal.recipients_by_arm, strict=False)
    ]
    counts = execution.receipts.values_list("arm", "status").annotate(Count("pk"))
    for arm, status, count in counts if arms else ():
        arms[arm][status] = count
    return arms
