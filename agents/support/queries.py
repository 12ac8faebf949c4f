from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from agents.proposals.models import Proposal
from agents.proposals.queries import with_status
from agents.support.models import SupportMessage
from orders.returns.models import Claim
from orders.sales.models import Customer

RECENT = timedelta(days=30)
_REMEMBERED = 6


def recent_messages(customer: Customer | None) -> list[SupportMessage]:
    """Returns the customer's recent messages, oldest first."""
    if customer is None:
        return []
    own = SupportMessage.objects.filter(customer=customer, created_at__gt=timezone.now() - RECENT)
    return list(own.order_by("-created_at")[:_REMEMBERED])[::-1]


def live_proposals(customer: Customer | None) -> list[Proposal]:
    """Returns the proposals that wait for a person or hold their units, oldest first."""
    if customer is None:
        return []
    is_live = Q(status="pending") | Q(pk__in=Claim.objects.values("pk"))
    return list(with_status().filter(is_live, customer=customer).order_by("created_at"))
