from datetime import timedelta

from django.db.models import Q, QuerySet

from agents.escalations.models import Escalation
from agents.ledger.models import Execution
from agents.proposals.models import Proposal
from agents.proposals.queries import waiting_proposals, with_status
from agents.support.models import Conversation, SupportMessage
from orders.returns.mentions import orders_in
from orders.returns.models import Claim
from orders.sales.models import Customer, Order

RECENT = timedelta(days=30)
_REMEMBERED = 6


def recent_messages(message: SupportMessage) -> list[SupportMessage]:
    """Returns what the shopper wrote lately before this message, oldest first.

    Anyone could have written a message that nobody vouched for, so it never backs one that is.
    """
    thread = message.conversation
    theirs = Q(conversation__customer=thread.customer_id) if thread.customer_id else Q()
    earlier = SupportMessage.objects.filter(
        theirs or Q(conversation=thread),
        Q(is_vouched=True) if message.is_vouched else Q(),
        author=SupportMessage.Author.SHOPPER,
        created_at__gt=message.created_at - RECENT,
        created_at__lte=message.created_at,
    ).exclude(pk=message.pk)
    earlier = earlier.select_related("answer", "conversation", "run")
    return list(earlier.order_by("-created_at")[:_REMEMBERED])[::-1]


def as_written(message: SupportMessage) -> str:
    """The subject of a mail is part of the message that began its thread."""
    thread = message.conversation
    has_subject = thread.channel == Conversation.Channel.MAIL and not (
        " ".join(message.text.split()).startswith(thread.subject.rstrip("…"))
    )
    if has_subject and thread.messages.first() == message:
        return f"{thread.subject}\n{message.text}"
    return message.text


def names_several_orders(message: SupportMessage) -> bool:
    if not (customer_id := message.conversation.customer_id):
        return False
    numbers = list(Order.objects.filter(customer=customer_id).values_list("number", flat=True))
    return len(orders_in(as_written(message), numbers).own) > 1


def is_shared_address(conversation: Conversation) -> bool:
    """Whether the sender has no record only because several records have their address."""
    records = Customer.objects.filter(store=conversation.store_id, email=conversation.address)
    return not conversation.customer_id and records[1:2].exists()


def live_proposals(customer: Customer | None) -> list[Proposal]:
    """Returns the proposals that wait for a person or hold their units, oldest first."""
    if customer is None:
        return []
    is_live = Q(status="pending") | Q(pk__in=Claim.objects.values("pk"))
    return list(with_status().filter(is_live, customer=customer).order_by("created_at"))


def shop_tasks(conversation: Conversation) -> QuerySet[Claim]:
    requests = conversation.requests.values("proposal")
    return Claim.objects.filter(pk__in=requests, status=Claim.Status.TO_DO)


def work_left(conversation: Conversation) -> str:
    """Says what must be done before the conversation can be closed, if anything."""
    if waiting_proposals().filter(pk__in=conversation.requests.values("proposal")).exists():
        return "A request still waits for a decision. Approve or reject it first."
    if shop_tasks(conversation).exists():
        return "Something is still to be done in the shop. Do it, and mark it done first."
    return ""


def needs_a_person(conversation: Conversation) -> bool:
    return (
        conversation.messages.filter(needs_answer=True).exists()
        or conversation.escalations.filter(status=Escalation.Status.OPEN).exists()
        or bool(work_left(conversation))
    )


def is_being_carried_out(conversation: Conversation) -> bool:
    requests = conversation.requests.values("proposal")
    return Execution.objects.filter(proposal__in=requests, finished_at=None).exists()
