"""Tells a help desk, by signed event, what it could not learn from the answer to its request."""

from typing import Any

from agents.events.payloads import SupportReplied, SupportStatusChanged
from agents.events.services import emit
from agents.support.models import Conversation, SupportMessage


def tell_of_reply(
    *, message: SupportMessage, in_answer_to: SupportMessage | None, **_: Any
) -> None:
    """The caller already has an immediate answer, and a mailbox delivers its own replies."""
    conversation = message.conversation
    if in_answer_to is None and conversation.channel != Conversation.Channel.MAIL:
        reply = SupportReplied(
            **_about(conversation),
            message=str(message.pk),
            author=message.author,
            reply=message.text,
            actions=message.actions,
        )
        emit(conversation.store, conversation, reply)


def tell_of_status(*, conversation: Conversation, **_: Any) -> None:
    if conversation.ticket:
        change = SupportStatusChanged(**_about(conversation), status=conversation.status)
        emit(conversation.store, conversation, change)


def _about(conversation: Conversation) -> dict[str, Any]:
    customer = conversation.customer
    return {
        "conversation": str(conversation.pk),
        "ticket": conversation.ticket or None,
        "customer": customer.ref if customer else conversation.address or None,
    }
