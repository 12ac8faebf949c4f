"""Reads a draft through the forms of each step, and saves it as a campaign."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from agents.builder.audiences import saved_segment
from agents.builder.drafts import Draft, usual_name
from agents.builder.forms import AudienceForm, MessageForm, OfferForm, StepForm
from agents.campaigns.models import Campaign
from agents.campaigns.queries import approved_proposals
from agents.campaigns.services import change_campaign, create_campaign, require_active
from agents.controls.policy import current_policy
from agents.proposals.arms import Arm
from orders.segments.models import Segment
from tenants.accounts.actors import Actor
from tenants.audit.services import audited
from tenants.base.refusals import Conflict

STEPS = ("audience", "offer", "message", "review")


class Steps:
    """A step's forms may be read only once the steps before it are valid. See `reachable`."""

    def __init__(self, draft: Draft, campaign: Campaign | None) -> None:
        self.draft, self.campaign = draft, campaign
        # Once a campaign has sent, only the wording of its arms can change.
        has_sent = campaign and approved_proposals(campaign).exists()
        self.frozen_arms = campaign.parsed_arms if campaign and has_sent else []

    def reachable(self, wanted: str) -> str:
        """The wanted step, or the first one before it that has a fault."""
        for step in STEPS[: STEPS.index(wanted)]:
            if not all(form.is_valid() for form in self.forms_of(step)):
                return step
        return wanted

    def forms_of(self, step: str) -> Sequence[StepForm]:
        if step == "audience":
            return [self.audience]
        return self.offers if step == "offer" else self.messages if step == "message" else []

    def take(self, step: str, posted: Mapping[str, str]) -> None:
        """Copies a step's fields into the draft. The forms are out of date afterwards.

        A message that still has its default text is not kept, so that it follows the offer.
        """
        parts = [self.draft.audience] if step == "audience" else self.draft.arms
        for typed, form in zip(parts, self.forms_of(step), strict=False):
            if not any(form.add_prefix(name) in posted for name in form.fields):
                continue  # The arm was added in another tab, and was not on this page.
            for name, field in form.fields.items():
                value = posted.get(form.add_prefix(name), "").replace("\r\n", "\n")
                if step == "message" and value == field.initial:
                    typed.pop(name, None)
                elif not field.disabled:
                    typed[name] = value

    @cached_property
    def audience(self) -> AudienceForm:
        return AudienceForm(self.draft.audience, self.campaign, bool(self.frozen_arms))

    @property
    def segment(self) -> Segment:
        assert self.audience.segment
        return self.audience.segment

    @cached_property
    def offers(self) -> list[OfferForm]:
        if self.frozen_arms:
            return []
        store, policy, names = self.segment.store, current_policy(), set()
        forms = [
            OfferForm(arm, f"arm{index}", store, policy)
            for index, arm in enumerate(self.draft.arms)
        ]
        for form in forms:
            if form.is_valid() and (name := form.cleaned_data["name"].casefold()):
                if name in names:
                    form.add_error("name", "Another variation has this name.")
                names.add(name)
        return forms

    @cached_property
    def offered_arms(self) -> list[Arm]:
        """The arms as far as the offer step decides them."""
        if self.frozen_arms:
            return self.frozen_arms
        taken, arms = {form.cleaned_data["name"].casefold() for form in self.offers}, []
        for form in self.offers:
            if not (name := form.cleaned_data["name"]):
                name = usual = usual_name(form.offer, self.segment.store.currency)
                number = 1
                while name.casefold() in taken:
                    number += 1
                    name = f"{usual} ({number})"
                taken.add(name.casefold())
            arms.append(Arm(name, form.offer, None, form.cleaned_data["weight"]))
        return arms

    @cached_property
    def messages(self) -> list[MessageForm]:
        return [
            MessageForm(
                typed, f"arm{index}", has_offer=bool(arm.offer), must_mail=self._must_mail(arm)
            )
            for index, (typed, arm) in enumerate(
                zip(self.draft.arms, self.offered_arms, strict=False)
            )
        ]

    @cached_property
    def unsaved(self) -> Campaign:
        """The campaign as it would be saved. Every step must be valid."""
        given = self.audience.cleaned_data
        pairs = zip(self.offered_arms, self.messages, strict=False)
        campaign = Campaign(
            store=self.segment.store,
            segment=self.segment,
            name=given["name"] or self.segment.name,
            arms=[replace(arm, message=form.message).to_stored() for arm, form in pairs],
            holdout_percent=given["holdout_percent"],
            reentry_days=given["reentry_days"],
        )
        if self.campaign:
            campaign.pk = self.campaign.pk
        return campaign

    def save(self, actor: Actor) -> Campaign:
        new = self.unsaved
        with audited():
            values = {
                "actor": actor,
                "name": new.name,
                "segment": saved_segment(actor, self.segment),
                "arms": new.parsed_arms,
                "holdout_percent": new.holdout_percent,
                "reentry_days": new.reentry_days,
            }
            if not self.campaign:
                return create_campaign(**values)  # type: ignore[arg-type]
            require_active(self.campaign)
            if self.campaign.version != self.draft.version:
                raise Conflict(
                    "campaign_changed",
                    "The campaign has been changed since you opened this form, and saving would "
                    "undo that. Open the campaign, and edit it again.",
                )
            return change_campaign(campaign=self.campaign, **values)  # type: ignore[arg-type]

    def _must_mail(self, arm: Arm) -> bool | None:
        if self.frozen_arms:
            return bool(arm.message)
        return None if arm.offer else True
