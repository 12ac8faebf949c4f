"""A tag on a customer's record. The customer does not see it, and it costs nothing."""

from collections.abc import Collection
from typing import Literal

from django import forms

from agents.actions.base import CampaignAction, FormFields, register
from agents.controls.models import Policy
from orders.sales import offers
from tenants.base.refusals import Refusal
from tenants.base.schemas import Name


@register
class ApplyTag(CampaignAction):
    kind: Literal["apply_tag"]
    tag: Name

    noun = "a tag"
    position = 4
    needs_consent = False  # It is still checked if the segment requires it.
    is_offer = False
    skip_repeats_as = "already_tagged"
    cost_note = "A tag costs nothing."

    @property
    def cost_each_minor(self) -> int:
        return 0

    def title(self, currency: str) -> str:
        return f"Tag “{self.tag}”"

    def describe(self, currency: str) -> str:
        return f"the tag “{self.tag}”"

    def check_limits(self, policy: Policy, currency: str) -> None:
        if self.tag not in policy.allowed_tags:
            allowed = ", ".join(policy.allowed_tags) or "none"
            raise Refusal(
                "tag_not_allowed",
                f"The policy allows these tags: {allowed}. Use one, or ask an owner to add yours.",
            )

    def already_given_to(self, customer_ids: Collection[int]) -> set[int]:
        return offers.tagged(customer_ids, self.tag)

    @classmethod
    def form_fields(cls, currency: str, policy: Policy) -> FormFields:
        tag = forms.ChoiceField(
            choices=[(tag, tag) for tag in policy.allowed_tags],
            help_text="An owner can allow more in the policy.",
        )
        return {"tag": tag}
