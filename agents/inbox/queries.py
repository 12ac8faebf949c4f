"""What the inbox lists, and what a thread holds besides its messages."""

import re
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet

from agents.escalations.models import Escalation
from agents.proposals.models import Proposal
from agents.proposals.queries import waiting_proposals, with_status
from agents.support.actions import NO_MODEL
from agents.support.models import Conversation, ConversationRequest, SupportMessage
from orders.returns.models import Claim
from orders.returns.queries import find_order
from orders.sales.models import Order
from tenants.access.models import Member
from tenants.accounts.actors import Role
from tenants.accounts.models import User

# What a conversation may need of a person, in the order in which they would see to it.
NEEDS = {
    "decision": "A decision",
    "shop": "To do in the shop",
    "escalation": "Handed over",
    "reply": "A reply",
}
_ORDERS_SHOWN = 5


def with_needs(conversations: QuerySet[Conversation]) -> QuerySet[Conversation]:
    """Adds `needs_decision` and the like, one for each of `NEEDS`."""
    own = Q(conversation=OuterRef("pk"))
    requests = ConversationRequest.objects.filter(own)
    to_do = Claim.objects.filter(pk=OuterRef("proposal"), status=Claim.Status.TO_DO)
    waiting = waiting_proposals().filter(pk=OuterRef("proposal"))
    handed_over = Escalation.objects.filter(own, status=Escalation.Status.OPEN)
    unanswered = SupportMessage.objects.filter(own, needs_answer=True)
    return conversations.annotate(
        needs_decision=Exists(requests.filter(Exists(waiting))),
        needs_shop=Exists(requests.filter(Exists(to_do))),
        needs_escalation=Exists(handed_over.exclude(code=NO_MODEL)),
        needs_reply=Exists(unanswered) | Exists(handed_over.filter(code=NO_MODEL)) | ~Q(draft=""),
    )


def needs_of(conversation: Conversation) -> list[str]:
    """Takes a conversation from `with_needs`."""
    if conversation.status != Conversation.Status.OPEN:
        return []
    return [need for need in NEEDS if getattr(conversation, f"needs_{need}")]


def needing(conversations: QuerySet[Conversation], need: str) -> QuerySet[Conversation]:
    return conversations.filter(status=Conversation.Status.OPEN, **{f"needs_{need}": True})


def proposals_of(conversation: Conversation) -> QuerySet[Proposal]:
    proposals = with_status().filter(pk__in=conversation.requests.values("proposal"))
    return proposals.select_related("store", "policy", "execution").order_by("created_at")


def thread_about(proposal_id: UUID) -> Conversation | None:
    asked = Conversation.objects.filter(requests__proposal=proposal_id)
    return asked.order_by("requests__asked_at").last()


def orders_of(conversation: Conversation, asked_for: str = "") -> list[Order]:
    """The order that a person asked for, those that it is about, and the shopper's newest."""
    orders = Order.objects.filter(store=conversation.store_id).select_related("store")
    orders = orders.order_by("-placed_at")
    numbers = {
        *conversation.requests.values_list("proposal__order_number", flat=True),
        *conversation.escalations.values_list("order_number", flat=True),
    }
    found = [asked_for and find_order(orders, asked_for), *orders.filter(number__in=numbers)]
    if conversation.customer_id:
        theirs = orders.filter(customer=conversation.customer_id)
        found += theirs.filter(number__in=_numbers_named(conversation))[:_ORDERS_SHOWN]
        found += theirs[:_ORDERS_SHOWN]
    return [order for order in dict.fromkeys(found) if order]


def _numbers_named(conversation: Conversation) -> list[str]:
    """The spellings of each word with a digit that the shopper wrote, newest message first."""
    written = conversation.messages.filter(author=SupportMessage.Author.SHOPPER).reverse()
    text = " ".join([conversation.subject, *written.values_list("text", flat=True)[:10]])
    words = [word for word in re.findall(r"[\w-]+", text) if re.search(r"\d", word)][:50]
    return [spelling for word in words for spelling in (word, word.upper(), f"#{word}")]


def assignees_for(conversation: Conversation) -> list[User]:
    """The members who may work in its store."""
    members = Member.objects.filter(user__is_active=True).exclude(role=Role.VIEWER)
    return [
        member.user
        for member in members.select_related("user").order_by("user__email")
        if member.store_ids is None or conversation.store_id in member.store_ids
    ]
