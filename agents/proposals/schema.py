"""Describes, for the OpenAPI schema, the JSON that campaigns and proposals store."""

from typing import Annotated, Any, Union

from pydantic import BaseModel, Field

from agents.actions.message import Message
from agents.actions.registry import AnyCampaignAction, campaign_kinds, order_kinds
from agents.proposals.arms import Send

_ACTIONS: Any = Union[Send, *campaign_kinds().values(), *order_kinds().values()]
ProposedAction = Annotated[_ACTIONS, Field(discriminator="kind")]


class CampaignArm(BaseModel):
    name: str
    offer: AnyCampaignAction | None
    message: Message | None
    weight: int


class ProposalArm(CampaignArm):
    recipients: int
    total_minor: int
