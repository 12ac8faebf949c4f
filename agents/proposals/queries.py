from collections.abc import Sequence
from typing import Any

from django.db.models import Case, Exists, F, OuterRef, Q, QuerySet, Value, When
from django.utils import timezone

from agents.proposals.models import Proposal, Recipient
from agents.proposals.staleness import is_stale
from tenants.base.digests import digest_of

STATUSES = ("pending", "approved", "rejected", "expired", "stale")
DRAW_COLUMNS = ("customer_id", "held_out", "arm")


def with_status(proposals: QuerySet[Proposal] | None = None) -> QuerySet[Any]:
    return (Proposal.objects.all() if proposals is None else proposals).annotate(  # type: ignore[no-redef]
        status=Case(
            When(~Q(decision=""), then=F("decision")),
            When(expires_at__lte=timezone.now(), then=Value("expired")),
            When(is_stale(), then=Value("stale")),
            default=Value("pending"),
        )
    )


def waiting_proposals() -> QuerySet[Proposal]:
    return with_status(Proposal.objects.filter(decision="")).filter(status="pending")


def lapsed_requests() -> QuerySet[Proposal]:
    """Returns customers' requests that ended undecided, and were not proposed again."""
    newer = Proposal.objects.filter(
        store=OuterRef("store"),
        order_number=OuterRef("order_number"),
        created_at__gt=OuterRef("created_at"),
    )
    undecided = Proposal.objects.filter(~Exists(newer), decision="", snapshot=None)
    return with_status(undecided.exclude(messages=[])).exclude(status="pending")


def compute_digest(proposal: Proposal, recipients: Sequence[tuple[int, bool, int]]) -> str:
    """Covers all that an approver agrees to. `recipients` are rows of `DRAW_COLUMNS`."""
    of_an_order = {"customer": proposal.customer_id, "terms": proposal.terms}
    return digest_of(
        {
            **(of_an_order if proposal.is_return else {}),
            **(_of_a_send(proposal, recipients) if proposal.campaign_id else {}),
            "proposal": str(proposal.pk),
            "tenant": proposal.tenant_id,
            "store": proposal.store_id,
            "action": proposal.action,
            "recipients": sorted(pk for pk, held_out, _ in recipients if not held_out),
            "held_out": sorted(pk for pk, held_out, _ in recipients if held_out),
            "total_minor": proposal.total_minor,
            "currency": proposal.currency,
            "policy_version": proposal.policy.version,
            "expires_at": int(proposal.expires_at.timestamp()),
        }
    )


def _of_a_send(proposal: Proposal, recipients: Sequence[tuple[int, bool, int]]) -> dict[str, Any]:
    return {
        "campaign": [str(proposal.campaign_id), proposal.campaign_version, proposal.send_number],
        "arms": proposal.arms,
        "recipients_by_arm": proposal.recipients_by_arm,
        "assignment": sorted([pk, arm] for pk, held_out, arm in recipients if not held_out),
    }


def digest_as_stored(proposal: Proposal) -> str:
    recipients = Recipient.objects.filter(proposal=proposal)
    return compute_digest(proposal, list(recipients.values_list(*DRAW_COLUMNS)))
