"""Pricing, proposing and drafting campaigns. None of it reaches a customer without a person."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, ValidationError

from agents.actions.message import PLACEHOLDERS, Message
from agents.campaigns.models import DEFAULT_HOLDOUT_PERCENT, Campaign
from agents.campaigns.sending import propose_send
from agents.campaigns.services import MAX_ARMS, create_campaign
from agents.harness.admission import Precondition
from agents.harness.context import ECHOES, WAITS
from agents.harness.types import Effect, Observation
from agents.proposals.arms import Arm
from agents.proposals.services import HoldoutPercent, propose_campaign
from agents.tools.arguments import Limit, Offer, Rules, offer_of, segment_of
from agents.tools.audiences import saved, snapshot_of
from agents.tools.base import Result, tool
from agents.tools.estimates import estimate
from agents.tools.results import about_proposal
from agents.tools.wording import page_of
from orders.segments.models import Segment, Snapshot
from tenants.accounts.actors import Actor
from tenants.accounts.models import Store
from tenants.accounts.queries import store_by_code
from tenants.base.refusals import NotFound, Refusal, invalid, invalid_fields
from tenants.base.schemas import Name, StrictSchema

_PROPOSED = "Proposed {action}, for {recipients:,}, {total} in all."
_NO_OFFER = ("none", "no offer", "")


class EstimateArguments(StrictSchema):
    store: Name
    rules: Rules
    action: Offer
    holdout_percent: HoldoutPercent = 0


class CampaignArguments(StrictSchema):
    store: Name | None = None
    rules: Rules | None = None
    snapshot: Annotated[Name | None, Field(description="An id, in place of rules.")] = None
    action: Offer
    holdout_percent: HoldoutPercent = 0
    skip_recently_offered: bool = False
    limit: Limit = 0


class DraftArm(StrictSchema):
    offer: Annotated[
        str, Field(max_length=200, description='As `action` in propose_campaign, or "none".')
    ]
    subject: str
    body: Annotated[
        str, Field(description="May use " + ", ".join("{{" + n + "}}" for n in PLACEHOLDERS))
    ]

    @property
    def has_offer(self) -> bool:
        return self.offer.strip().casefold() not in _NO_OFFER


class DraftArguments(StrictSchema):
    store: Name
    name: Name
    rules: Rules
    arms: Annotated[
        list[DraftArm],
        Field(min_length=1, max_length=MAX_ARMS, description="One, or one for each variant."),
    ]
    holdout_percent: HoldoutPercent = DEFAULT_HOLDOUT_PERCENT


class SendArguments(StrictSchema):
    campaign: Name


def _is_a_new_proposal(arguments: CampaignArguments, earlier: Sequence[Observation]) -> bool:
    try:
        segment, _ = _audience(arguments)
        asked = segment.description, offer_of(segment.store, arguments.action).kind
    except Refusal:
        return True  # The tool will meet the same refusal, and say how to correct the call.
    return asked not in [(seen.data.get("audience"), seen.data.get("kind")) for seen in earlier]


def _is_a_new_draft(arguments: DraftArguments, earlier: Sequence[Observation]) -> bool:
    try:
        audience = segment_of(store_by_code(arguments.store), arguments.rules).description
    except Refusal:
        return True
    return not any(seen.data.get("drafted_for") == audience for seen in earlier)


_ALREADY = "already_proposed", "This run has already done that. Give your answer."


@dataclass(frozen=True)
class CampaignTools:
    actor: Actor

    @tool(Effect.READ, summary="{summary}")
    def estimate_campaign(self, arguments: EstimateArguments) -> Result:
        """What an offer would cost, and the smallest lift that it could show. Proposes nothing."""
        store = store_by_code(arguments.store)
        segment, offer = segment_of(store, arguments.rules), offer_of(store, arguments.action)
        return estimate(segment, offer, arguments.holdout_percent)

    @tool(Effect.PROPOSE, Precondition(*_ALREADY, _is_a_new_proposal), summary=_PROPOSED)
    def propose_campaign(self, arguments: CampaignArguments) -> Result:
        """Proposes a coupon or a tag for customers. Nothing happens until a person approves."""
        segment, snapshot = _audience(arguments)
        offer = offer_of(segment.store, arguments.action)
        proposal = propose_campaign(
            actor=self.actor,
            snapshot=snapshot or snapshot_of(self.actor, segment, None, arguments.limit),
            action=offer,
            holdout_percent=arguments.holdout_percent,
            skip_recently_offered=arguments.skip_recently_offered,
        )
        about = about_proposal(proposal)
        return {
            "summary": f"Proposed {about['action']}, for {proposal.recipients:,} customers. It "
            f"would cost {'about' if 'note' in about else 'at most'} {about['total']}, and waits "
            "for a person to approve it.",
            **about,
            "audience": segment.description,
            "kind": offer.kind,
            ECHOES: [segment.description, about["action"]],
            WAITS: True,
        }

    @tool(Effect.PROPOSE, Precondition(*_ALREADY, _is_a_new_draft), summary="{summary}")
    def draft_campaign(self, arguments: DraftArguments) -> Result:
        """Drafts a campaign with an e-mail that you write, for a person to review."""
        store = store_by_code(arguments.store)
        arms = [_arm(store, place, arm) for place, arm in enumerate(arguments.arms)]
        campaign = create_campaign(
            actor=self.actor,
            name=arguments.name,
            segment=saved(self.actor, segment_of(store, arguments.rules)),
            arms=arms,
            holdout_percent=arguments.holdout_percent,
        )
        audience, holdout = campaign.segment.description, f"{campaign.holdout_percent}%"
        offers = [arm.describe(store.currency) for arm in arms]
        # The name and the message are the model's own words, which must not become evidence.
        return {
            "summary": "The draft is saved. It waits for a person to review and propose it.",
            "campaign": str(campaign.pk),
            "drafted_for": audience,
            "arms": offers,
            "holdout": holdout,
            ECHOES: [audience, *offers, holdout, f"{len(arms)} arms"],
            WAITS: True,
            **page_of(campaign),
        }


@dataclass(frozen=True)
class ScheduleTools:
    """No model is given these."""

    actor: Actor

    @tool(Effect.PROPOSE, summary=_PROPOSED)
    def propose_send(self, arguments: SendArguments) -> Result:
        """Proposes a campaign's next send."""
        campaign = Campaign.objects.find(arguments.campaign)
        return about_proposal(propose_send(actor=self.actor, campaign=campaign))


def _audience(arguments: CampaignArguments) -> tuple[Segment, Snapshot | None]:
    store = store_by_code(arguments.store) if arguments.store else None
    if store and arguments.rules is not None and not arguments.snapshot:
        return segment_of(store, arguments.rules), None
    if not arguments.snapshot or arguments.rules is not None or arguments.limit:
        raise invalid("Say who it is for with `store` and `rules`, or with `snapshot` alone.")
    try:
        snapshot = Snapshot.objects.find(arguments.snapshot)
    except NotFound as refusal:
        # If it is told only to check the id, a small model sends the same invented one again.
        advice = "There is no such snapshot. Give `store` and `rules`, or ask who it is for."
        raise NotFound(refusal.code, advice) from None
    if store and store != snapshot.store:
        raise invalid("That snapshot belongs to another store.")
    return snapshot.segment, snapshot


def _arm(store: Store, place: int, drafted: DraftArm) -> Arm:
    offer = offer_of(store, drafted.offer) if drafted.has_offer else None
    try:
        message = Message(subject=drafted.subject, body=drafted.body)
    except ValidationError as error:
        raise invalid_fields(error) from None
    title = offer.title(store.currency) if offer else "No discount"
    return Arm(f"{chr(ord('A') + place)}: {title}"[:100], offer, message)
