"""What an execution's page says of its redeemed codes, and of those that are being removed."""

from collections.abc import Iterator

from django.db.models import Count, Sum

from agents.controls.write_stop import stop_state
from agents.ledger.models import Execution, Receipt
from agents.ledger.queries import removal_counts
from agents.ledger.removals import CodeRemoval
from tenants.accounts.actors import Role
from tenants.web.registry import Panel, SiteRequest, extend_page_of

_REASONS = {
    "disconnected": "The shop has been disconnected.",
    "unsupported_action": "The connection is not set up to remove codes.",
    "code_taken": "The discount has been changed in the shop.",
}


@extend_page_of(Execution)
def codes_panel(request: SiteRequest, execution: Execution) -> Iterator[Panel]:
    if not execution.proposal.is_coupon:
        return
    counts = removal_counts(execution)
    redeemed = Receipt.objects.filter(execution=execution, cost_minor__isnull=False).aggregate(
        count=Count("pk"), cost=Sum("cost_minor"), set_aside=Sum("amount_minor")
    )
    left = CodeRemoval.objects.filter(execution=execution, status=CodeRemoval.Status.NEEDS_A_PERSON)
    reasons = [
        _REASONS.get(reason, f"The last try ended with {reason}.")
        for reason in left.values_list("reason", flat=True).distinct()
    ]
    if redeemed["count"] or any(counts.values()):
        context = {
            "execution": execution,
            "counts": counts,
            "redeemed": redeemed,
            "reasons": reasons,
            "held": stop_state().stopped,
            "may_confirm": request.actor.has(Role.APPROVER),
        }
        yield Panel("agents/codes.html", context)
