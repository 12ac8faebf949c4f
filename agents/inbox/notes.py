"""How a channel, such as the mailbox, adds what it knows about each message to the thread."""

from collections.abc import Callable, Mapping, Sequence
from uuid import UUID

from agents.support.models import SupportMessage
from tenants.web.registry import Panel, SiteRequest

# It is given all of a thread's messages, and answers by message id.
Annotator = Callable[[SiteRequest, Sequence[SupportMessage]], Mapping[UUID, Panel]]

annotators: list[Annotator] = []


def note_on_messages(annotator: Annotator) -> Annotator:
    annotators.append(annotator)
    return annotator
