import uuid
from functools import cached_property
from typing import Any

from django.db import models

from agents.actions import registry
from agents.actions.base import Action, OrderAction
from agents.actions.codes import DiscountCode
from agents.actions.goodwill_coupon import GoodwillCoupon
from agents.actions.terms import Terms
from agents.controls.models import Policy
from agents.proposals.arms import Arm, Send, has_offer, window_days_of
from orders.experiments.planning import LiftPlan, plan_lift
from orders.returns.requests import ReturnRequest
from orders.sales.models.customers import Customer, CustomerRow
from orders.segments.models import Snapshot
from tenants.accounts.scoped import Document, StoreModel
from tenants.base.money import format_money

# The approver's name when the returns policy approves a request without a person.
THE_POLICY = "policy"
# The same, when a standing approval covers a scheduled send.
THE_STANDING_APPROVAL = "standing_approval"

# The place of a recipient's arm in the list of arms, or None for the holdout.
Group = int | None

# Why a consenting member of the snapshot is not in a campaign. The first reason that holds counts.
LEFT_OUT = {
    "same_person": "linked with another of these customers",
    "in_holdout": "in the holdout of a campaign that is still being measured",
    "same_address": "with the e-mail address of another of these customers",
    "recently_offered": "who had a coupon lately",
}
# These reasons apply only to the sends of a campaign.
_LEFT_OUT_OF_A_SEND = {
    "entered_lately": "who entered this campaign too recently to enter again",
    "holds_code": "who still hold a valid code",
}


def describe_left_out(counts: dict[str, int]) -> list[tuple[int, str]]:
    reasons = LEFT_OUT | _LEFT_OUT_OF_A_SEND
    return [(counts[reason], text) for reason, text in reasons.items() if counts.get(reason)]


class Proposal(StoreModel, Document):
    """An action that waits for approval. Once saved, only its decision is ever written."""

    class Decision(models.TextChoices):
        APPROVED = "approved"
        REJECTED = "rejected"

    # A campaign has a snapshot. A refund, exchange or cancellation has the four fields after it.
    snapshot = models.ForeignKey(Snapshot, models.PROTECT, null=True, related_name="proposals")
    customer = models.ForeignKey(Customer, models.PROTECT, null=True, related_name="+")
    order_number = models.CharField(max_length=255, blank=True, db_index=True)
    terms = models.JSONField(null=True)
    messages = models.JSONField(default=list)  # the customer's own, oldest first

    # A send of a campaign has these four. Its arms are a copy, with each exact message.
    campaign = models.ForeignKey(
        "agents.Campaign", models.PROTECT, null=True, related_name="proposals"
    )
    campaign_version = models.PositiveIntegerField(null=True)
    send_number = models.PositiveIntegerField(null=True)  # Only one of each number is approved.
    arms = models.JSONField(default=list)

    policy = models.ForeignKey(Policy, models.PROTECT, related_name="+")
    action = models.JSONField()
    recipients = models.PositiveIntegerField()
    recipients_by_arm = models.JSONField(default=list)  # It is empty unless there are `arms`.
    holdout_percent = models.PositiveSmallIntegerField(default=0)
    held_out = models.PositiveIntegerField(default=0)
    baseline = models.JSONField(null=True)  # This is how often such an audience purchased before.
    # These members of the snapshot were left out.
    without_consent = models.PositiveIntegerField(default=0)
    # This counts the others who were left out, by reason.
    left_out = models.JSONField(default=dict)
    skip_recently_offered = models.BooleanField(default=False)
    overlapping = models.PositiveIntegerField(default=0)  # recipients who had a recent offer
    total_minor = models.BigIntegerField()  # the cost if every coupon is used
    currency = models.CharField(max_length=3)
    digest = models.CharField(max_length=64)
    # Its coupon codes are derived from this secret, so no page, route or tool may show it.
    code_seed = models.UUIDField(default=uuid.uuid4, editable=False)
    expires_at = models.DateTimeField("expires")
    proposed_by = models.ForeignKey("tenants.User", models.SET_NULL, null=True, related_name="+")
    proposed_via = models.CharField(max_length=60, blank=True)

    decision = models.CharField(max_length=10, choices=Decision.choices, blank=True)
    decided_by = models.ForeignKey("tenants.User", models.SET_NULL, null=True, related_name="+")
    decided_as = models.CharField(max_length=60, blank=True)  # the actor's name
    decided_at = models.DateTimeField(null=True)
    rejection_reason = models.CharField(max_length=500, blank=True)

    # The standing approval that judged a scheduled send, and why it left it to a person, if it did.
    standing_approval = models.ForeignKey(
        "agents.StandingApproval", models.PROTECT, null=True, related_name="+"
    )
    not_covered_because = models.CharField(max_length=500, blank=True)

    # Added by `queries.with_status`, since it depends on the time and on other rows.
    status: str

    def __str__(self) -> str:
        if self.is_return:
            return self._fill_in(self.order_kind.title)
        if self.campaign_id:
            what = f"{self.action['name']}, send {self.send_number},"
        else:
            what = self.parsed_arms[0].action.title(self.currency)
        return f"{what} for {self.recipients:,} customer{'s' * (self.recipients != 1)}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise TypeError("A proposal never changes. Make a new one.")
        super().save(*args, **kwargs)

    @property
    def kind(self) -> type[Action]:
        return Send if self.campaign_id else registry.kind_named(self.action["kind"])

    @property
    def is_return(self) -> bool:
        """Whether it acts on one order, as a refund does, and is not a campaign."""
        return issubclass(self.kind, OrderAction)

    @cached_property
    def parsed_arms(self) -> list[Arm]:
        """A plain proposal has one arm, and an action on an order has none."""
        if self.campaign_id or self.is_return:
            return [Arm.from_stored(arm) for arm in self.arms]
        return [Arm("", registry.parse_campaign_action(self.action))]

    @property
    def arm_counts(self) -> list[int]:
        return self.recipients_by_arm or [self.recipients]

    @property
    def connector_kinds(self) -> set[str]:
        """The kinds of action that the store's connector is asked for."""
        if self.is_return:
            return {self.order_kind.connector_kind()}
        return {arm.offer.kind for arm in self.parsed_arms if arm.offer}

    @property
    def order_kind(self) -> type[OrderAction]:
        return registry.order_kinds()[self.action["kind"]]

    @property
    def request(self) -> ReturnRequest:
        return registry.parse_request(self.action)

    @property
    def parsed_terms(self) -> Terms:
        return Terms.model_validate(self.terms)

    @property
    def message(self) -> str:
        return str(self.messages[-1]) if self.messages else ""

    @property
    def description(self) -> str:
        """What each recipient gets."""
        if self.is_return:
            return self._fill_in(self.order_kind.description)
        first, *others = self.parsed_arms
        if others:
            return f"one of the {len(others) + 1} variations of “{self.action['name']}”"
        return first.describe(self.currency)

    def description_of(self, arm: int) -> str:
        """What a recipient in this arm gets."""
        return self.description if self.is_return else self.parsed_arms[arm].describe(self.currency)

    def _fill_in(self, words: str) -> str:
        amount = format_money(self.total_minor, self.currency)
        return words.format(amount=amount, order=self.order_number)

    @property
    def price_note(self) -> str:
        return self.order_kind.price_note(self.parsed_terms, self.currency)

    @property
    def decider(self) -> str:
        if self.decided_as == THE_POLICY:
            return "the returns policy"
        if self.decided_as == THE_STANDING_APPROVAL:
            return str(self.standing_approval)
        return str(self.decided_by or "a command or a removed login")

    @property
    def campaign_snapshot(self) -> Snapshot:
        if self.snapshot is None:
            raise TypeError("Only a campaign has a snapshot.")
        return self.snapshot

    @property
    def window_days(self) -> int:
        return window_days_of(self.parsed_arms)

    @property
    def lift_plan(self) -> LiftPlan | None:
        if self.baseline is None:
            return None
        audience = self.recipients + self.held_out
        weights = [arm["weight"] for arm in self.arms]
        return plan_lift(
            self.baseline, audience=audience, holdout_percent=self.holdout_percent, weights=weights
        )

    @property
    def run_id(self) -> str | None:
        kind, _, identifier = self.proposed_via.partition(":")
        return identifier if kind == "run" else None

    @cached_property
    def discount_codes(self) -> dict[int, DiscountCode]:
        """The kind of code that each arm gets, for the arms that get one."""
        if self.kind is GoodwillCoupon:
            return {0: GoodwillCoupon.model_validate(self.action).coupon}
        offers = enumerate(arm.offer for arm in self.parsed_arms)
        return {arm: offer for arm, offer in offers if isinstance(offer, DiscountCode)}

    @property
    def is_coupon(self) -> bool:
        return bool(self.discount_codes)

    @property
    def is_offer(self) -> bool:
        return has_offer(self.parsed_arms)

    @property
    def needs_consent(self) -> bool:
        return self.kind.needs_consent or bool(
            self.snapshot and self.snapshot.segment.require_consent
        )

    @property
    def needs_second_person(self) -> bool:
        threshold = self.policy.second_person_above_minor.get(self.currency)
        return threshold is not None and self.total_minor > threshold


class Recipient(CustomerRow):
    proposal = models.ForeignKey(
        Proposal, models.CASCADE, related_name="+", db_constraint=False, db_index=False
    )
    held_out = models.BooleanField(default=False)
    arm = models.PositiveSmallIntegerField(db_default=0)  # It means nothing if they are held out.

    # Otherwise, reverting an import and importing it again would empty a holdout.
    keeps_record_if = models.Q(proposal__decision=Proposal.Decision.APPROVED)

    class Meta:
        constraints = (
            models.UniqueConstraint(fields=("proposal", "customer"), name="recipient_once"),
        )
