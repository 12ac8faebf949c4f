"""The `data` of each type of event. Only the support events may hold personal data."""

from datetime import date, datetime
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, Field

from agents.results.schemas import Finding, Status
from orders.connectors.webhook import events

CampaignId = Annotated[str | None, Field(description="Null unless it is a send of a campaign")]


class Payload(BaseModel):
    type: ClassVar[str]


class _OfAProposal(Payload):
    proposal: str
    campaign: CampaignId
    kind: Annotated[str, Field(description="The `kind` of the proposal's `action`")]


class ProposalWaiting(_OfAProposal):
    """A proposal waits for a person. Read it at `proposals/{proposal}/`."""

    type = events.PROPOSAL_WAITING

    recipients: int
    total_minor: int
    currency: str
    expires_at: datetime


class ExecutionFinished(_OfAProposal):
    """Every item of an approved proposal has its outcome. Its mails may still be going out."""

    type = events.EXECUTION_FINISHED

    execution: str
    status: Literal["committed", "partly_failed", "failed", "cancelled"]
    counts: dict[str, int]
    simulated: bool


class ResultReady(_OfAProposal):
    """The window has closed, and the orders cover it. Read `proposals/{proposal}/results/`."""

    type = events.RESULT_READY

    execution: str
    first_day: date
    last_day: date
    status: Status
    finding: Annotated[Finding | None, Field(description="For a send, over its whole campaign")]


class SyncFailed(Payload):
    """A connection cannot be read. `syncs/` has the explanation."""

    type = events.SYNC_FAILED

    sync: str
    connection: str
    role: str
    status: Annotated[
        Literal["failed", "paused"],
        Field(description="A failed sync is tried again. A paused one waits for an owner"),
    ]
    code: str
    synced_at: datetime | None


class _OfAConversation(Payload):
    conversation: str
    ticket: str | None
    customer: str | None


class SupportReplied(_OfAConversation):
    """A person has replied, or a proposal has an outcome, in a conversation that is not by mail."""

    type = events.SUPPORT_REPLIED

    message: str
    author: str
    reply: str
    actions: list[dict[str, Any]]


class SupportStatusChanged(_OfAConversation):
    """A conversation with a ticket has changed status."""

    type = events.SUPPORT_STATUS_CHANGED

    status: str


PAYLOADS: tuple[type[Payload], ...] = (
    *(ProposalWaiting, ExecutionFinished, ResultReady, SyncFailed),
    *(SupportReplied, SupportStatusChanged),
)
