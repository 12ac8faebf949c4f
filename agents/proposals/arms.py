"""An arm is what one group of a proposal's recipients gets: an offer, a message, or both.

A plain proposal has one arm, whose offer is its action. An arm is known by its place in the list.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from agents.actions import registry
from agents.actions.base import Action, CampaignAction, FormFields
from agents.actions.codes import DiscountCode
from agents.actions.message import Message
from agents.controls.models import Policy


class Send(Action):
    """The `action` of a campaign's proposal. What each recipient gets is in its arms."""

    kind: Literal["campaign"] = "campaign"
    name: str

    noun = "a campaign"


class NoOffer(CampaignAction):
    """The action of an arm that has only a message. It costs nothing, and no shop hears of it."""

    kind: Literal["message"] = "message"

    noun = "a message"
    is_offer = False
    cost_note = "A message costs nothing."

    @property
    def cost_each_minor(self) -> int:
        return 0

    def describe(self, currency: str) -> str:
        return "a message with no offer"

    @classmethod
    def form_fields(cls, currency: str, policy: Policy) -> FormFields:
        return {}


@dataclass(frozen=True)
class Arm:
    name: str
    offer: CampaignAction | None = None
    message: Message | None = None
    weight: int = 1

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "Arm":
        """The message is not checked again, since erasure may have made it longer."""
        offer, message = stored["offer"], stored["message"]
        return cls(
            stored["name"],
            offer and registry.parse_campaign_action(offer),
            message and Message.model_construct(**message),
            stored["weight"],
        )

    def to_stored(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "offer": self.offer and self.offer.model_dump(),
            "message": self.message and self.message.model_dump(),
            "weight": self.weight,
        }

    @property
    def action(self) -> CampaignAction:
        return self.offer or NoOffer()

    @property
    def has_codes(self) -> bool:
        return isinstance(self.offer, DiscountCode)

    def describe(self, currency: str) -> str:
        """Completes the sentence "They each get ..."."""
        with_message = ", with a message" if self.offer and self.message else ""
        return self.action.describe(currency) + with_message


def window_days_of(arms: Sequence[Arm]) -> int:
    """All arms are measured over the same days: those of the offer that lasts longest."""
    return max((arm.offer.window_days for arm in arms if arm.offer), default=NoOffer().window_days)


def has_offer(arms: Sequence[Arm]) -> bool:
    return any(arm.action.is_offer for arm in arms)
