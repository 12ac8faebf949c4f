from django.db.models import QuerySet

from agents.campaigns.models import Campaign
from agents.proposals.holdouts import WENT_AHEAD
from agents.proposals.models import Proposal


def approved_proposals(campaign: Campaign) -> QuerySet[Proposal]:
    return Proposal.objects.filter(campaign=campaign, decision=Proposal.Decision.APPROVED)


def sends_of(campaign: Campaign) -> QuerySet[Proposal]:
    """The sends that count as an entry for everyone in them, oldest first."""
    sends = approved_proposals(campaign).filter(WENT_AHEAD)
    return sends.select_related("execution").order_by("send_number")
