"""What a person does from a thread, where it takes more than one step of the support desk."""

from agents.inbox.queries import assignees_for
from agents.proposals.lookup import order_of
from agents.proposals.models import Proposal
from agents.proposals.returns import propose_return
from agents.support import conversations
from agents.support.models import Conversation, SupportMessage
from orders.returns.requests import ReturnRequest
from tenants.accounts.actors import Actor, Role
from tenants.audit.services import audited
from tenants.base.refusals import Conflict
from tenants.database.locks import Lock


def reply(
    *, actor: Actor, conversation: Conversation, text: str, after: str | None
) -> SupportMessage:
    """With `after`, two colleagues cannot both answer, and a repeated request sends nothing."""
    actor.require(Role.OPERATOR)
    with audited():
        _require_read(conversation, after)
        return conversations.send_reply(actor=actor, conversation=conversation, text=text)


def close(*, actor: Actor, conversation: Conversation, note: str, after: str | None) -> None:
    """With `after`, a message that has just come is not closed unread."""
    actor.require(Role.OPERATOR)
    with audited():
        _require_read(conversation, after)
        conversations.close(actor=actor, conversation=conversation, note=note)


def _require_read(conversation: Conversation, after: str | None) -> None:
    """`after` is the id of the last message that the person has seen, or blank if none."""
    last = conversation.messages.last()
    if after is not None and after != (str(last.pk) if last else ""):
        raise Conflict("conversation_changed", "There is a newer message. Read it first.")


def propose(
    *, actor: Actor, conversation: Conversation, request: ReturnRequest, exception_reason: str = ""
) -> Proposal:
    """Only the shopper's own orders can be named. The outcome is told in the conversation."""
    actor.require(Role.OPERATOR)
    order = order_of(conversation.customer, request.order)
    with audited(Lock.SALES):
        proposal = propose_return(
            actor=actor, order=order, request=request, exception_reason=exception_reason
        )
        conversations.attach_proposal(actor=actor, conversation=conversation, proposal=proposal)
    return proposal


def assign(*, actor: Actor, conversation: Conversation, email: str) -> None:
    """A blank address leaves it with nobody."""
    actor.require(Role.OPERATOR)
    user = next((u for u in assignees_for(conversation) if u.email == email.lower()), None)
    if email and user is None:
        raise Conflict("unknown_assignee", "No member with this address may work in this store.")
    conversations.assign(actor=actor, conversation=conversation, user=user)
