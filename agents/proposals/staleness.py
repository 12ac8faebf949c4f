"""Why an undecided proposal can no longer be approved, for its status, its page and a refusal."""

from dataclasses import dataclass
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from agents.controls.models import Policy
from agents.proposals.models import Proposal
from orders.segments.queries import rests_on_reverted_import
from tenants.base.refusals import Conflict


@dataclass(frozen=True)
class Cause:
    code: str
    detail: str
    holds: Q
    refused_as: str = ""  # where an approval's refusal has another code


# It names the tenant, since the scheduler and the staff site ask about every tenant at once.
_newer_policy = Policy.objects.filter(
    tenant=OuterRef("tenant"), version__gt=OuterRef("policy__version")
)
# Two proposals for one send have much the same people, who must not enter twice.
_approved_for_the_same_send = Proposal.objects.filter(
    campaign=OuterRef("campaign"),
    send_number=OuterRef("send_number"),
    decision=Proposal.Decision.APPROVED,
)

CAUSES = (
    Cause(
        "policy_changed",
        "The policy has changed since this was proposed.",
        Q(Exists(_newer_policy)),
    ),
    Cause(
        "import_reverted",
        "An import that its customers were chosen from has been reverted.",
        Q(rests_on_reverted_import("snapshot__")),
        refused_as="stale_snapshot",
    ),
    Cause(
        "campaign_archived",
        "Its campaign has been archived.",
        Q(campaign__archived_at__isnull=False),
        refused_as="campaign_changed",
    ),
    Cause(
        "campaign_changed",
        "Its campaign has been edited since this was proposed.",
        Q(campaign__archived_at=None, campaign__version__gt=F("campaign_version")),
    ),
    Cause(
        "proposal_superseded",
        "Another proposal for the same send has been approved.",
        Q(Exists(_approved_for_the_same_send)),
    ),
)


def is_stale() -> Q:
    return Q(*(cause.holds for cause in CAUSES), _connector=Q.OR)


def causes_of_each(proposals: QuerySet[Proposal]) -> dict[UUID, list[Cause]]:
    rows = proposals.annotate(**{cause.code: cause.holds for cause in CAUSES})
    return {
        pk: [cause for cause, holds in zip(CAUSES, found, strict=True) if holds]
        for pk, *found in rows.values_list("pk", *(cause.code for cause in CAUSES))
    }


def causes_of(proposal: Proposal) -> list[Cause]:
    return causes_of_each(Proposal.objects.filter(pk=proposal.pk))[proposal.pk]


def require_fresh(proposal: Proposal) -> None:
    """Call it under the audit lock."""
    if causes := causes_of(proposal):
        said = " ".join(cause.detail for cause in causes)
        raise Conflict(causes[0].refused_as or causes[0].code, f"{said} Make a new proposal.")
