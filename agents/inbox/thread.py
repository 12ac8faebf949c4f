"""What the page of a thread shows."""

from datetime import timedelta
from typing import Any
from urllib.parse import urlencode

from django.utils import timezone

from agents.escalations.models import Escalation
from agents.events.models import Event
from agents.events.services import receiver_of
from agents.inbox.notes import annotators
from agents.inbox.queries import assignees_for, orders_of, proposals_of
from agents.ledger.models import Execution
from agents.proposals.admin import decision_context
from agents.proposals.lookup import read_facts
from agents.proposals.models import Proposal
from agents.proposals.return_pages import kinds_offered
from agents.support.actions import NO_MODEL
from agents.support.models import Conversation
from agents.support.queries import shop_tasks, work_left
from orders.connectors.webhook.events import SUPPORT_REPLIED
from orders.sales.models import Order
from tenants.web.filters import page_url
from tenants.web.pages import OPERATOR
from tenants.web.registry import Link, SiteRequest

# The page reloads itself for this long after an approval. Any longer, and it would cost a reply
# that someone has begun to type.
_WATCH_FOR = timedelta(seconds=5)


def thread_context(request: SiteRequest, conversation: Conversation) -> dict[str, Any]:
    messages = list(conversation.messages.select_related("user"))
    notes = [annotator(request, messages) for annotator in annotators]
    proposals = list(proposals_of(conversation))
    escalations = conversation.escalations.exclude(code=NO_MODEL).order_by("created_at")
    asked_for = request.GET.get("order", "").replace("\0", "").strip()
    orders = orders_of(conversation, asked_for)
    may_work = OPERATOR.allows(request)
    just_approved = Execution.objects.filter(
        proposal__in=proposals, finished_at=None, created_at__gt=timezone.now() - _WATCH_FOR
    )
    return {
        "turns": [(each, [n[each.pk] for n in notes if each.pk in n]) for each in messages],
        "last_message": messages[-1].pk if messages else "",
        "escalations": [_escalation(each) for each in escalations],
        "proposals": [_proposal(request, each) for each in proposals],
        "shop_tasks": shop_tasks(conversation).prefetch_related("units"),
        "orders": [_order(request, conversation, each) for each in orders],
        "asked_for": asked_for,
        "is_found": any(order.number in (asked_for, f"#{asked_for}") for order in orders),
        "undelivered": Event.objects.filter(subject_id=conversation.pk, type=SUPPORT_REPLIED),
        "may_work": may_work,
        "may_reply": may_work and bool(conversation.customer_id or conversation.address),
        "has_help_desk": receiver_of(conversation.store, SUPPORT_REPLIED) is not None,
        "assignees": assignees_for(conversation) if may_work else [],
        "work_left": work_left(conversation),
        "refresh": just_approved.exists(),
    }


def _escalation(escalation: Escalation) -> dict[str, Any]:
    kind, _, identifier = escalation.source.partition(":")
    has_page = kind in ("run", "execution")
    return {
        "record": escalation,
        "source": has_page
        and {"noun": kind, "view": f"tenant:agents_{kind}_change", "id": identifier},
    }


def _proposal(request: SiteRequest, proposal: Proposal) -> dict[str, Any]:
    if proposal.status == "pending":
        return {"record": proposal, **decision_context(request, proposal)}
    return {"record": proposal, "execution": getattr(proposal, "execution", None)}


def _order(request: SiteRequest, conversation: Conversation, order: Order) -> dict[str, Any]:
    facts = read_facts(order)
    is_theirs = order.customer_id and order.customer_id == conversation.customer_id
    url = page_url(conversation, "propose")
    return {
        "record": order,
        "facts": facts,
        "is_theirs": is_theirs,
        "links": [
            Link(kind.button, f"{url}?{urlencode({'order': order.pk, 'kind': kind.kind_name()})}")
            for kind in (kinds_offered(request.actor, order, facts) if is_theirs else ())
        ],
    }
