"""Before a send: the smallest lift that each arm could show, and the lift that it needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from agents.actions.percent_coupon import PercentCoupon
from agents.proposals.arms import Arm, window_days_of
from agents.proposals.models import Proposal
from orders.experiments.contrasts import comparisons_among
from orders.experiments.margin import margin_of
from orders.experiments.planning import (
    baseline_of,
    baseline_share,
    break_even_lift,
    smallest_lifts,
    split_of,
)
from orders.sales.queries import resolve_as_of
from orders.segments.models import Segment
from tenants.accounts.models import Store
from tenants.base.money import format_money


@dataclass(frozen=True)
class ArmPlan:
    """Each lift is a rise in the share who purchase. Where one is None, `advice` says why."""

    name: str
    customers: int
    smallest_detectable_lift: float | None
    break_even_lift: float | None
    advice: str

    @property
    def in_points(self) -> list[str]:
        lifts = (self.smallest_detectable_lift, self.break_even_lift)
        return ["" if lift is None else f"+{lift * 100:.1f} points" for lift in lifts]


@dataclass(frozen=True)
class CampaignPlan:
    store: Store
    audience: int
    held_out: int
    window_days: int
    comparisons: int
    baseline: float
    baseline_is_assumed: bool
    baseline_period: str
    spend_minor: int | None  # what a purchaser spent in that period
    arms: list[ArmPlan]


def plan_campaign(
    segment: Segment, arms: Sequence[Arm], holdout_percent: int, audience: int
) -> CampaignPlan:
    """For one send. Nothing is saved, and the segment need not be."""
    store = segment.store
    baseline = baseline_of(segment, resolve_as_of(store), window_days_of(arms))
    held_out, sizes = split_of(audience, holdout_percent, [arm.weight for arm in arms])
    return _plan(store, baseline, arms, sizes, held_out)


def plan_of(proposal: Proposal) -> CampaignPlan | None:
    """The same for a proposal, with its groups as they were drawn."""
    if proposal.baseline is None:
        return None
    arms, sizes = proposal.parsed_arms, proposal.arm_counts
    return _plan(proposal.store, proposal.baseline, arms, sizes, proposal.held_out)


def _plan(
    store: Store, baseline: dict[str, Any], arms: Sequence[Arm], sizes: Sequence[int], held_out: int
) -> CampaignPlan:
    share, is_assumed = baseline_share(baseline)
    margin, spend = margin_of(store), baseline.get("spend_minor")

    def break_even(arm: Arm) -> tuple[float | None, str]:
        if not arm.action.cost_each_minor:
            return 0, "It costs nothing, so any lift pays."
        if margin is None:
            return None, "The lift to break even needs the store's margin."
        if is_assumed or not spend:
            return None, "There is too little history to say what it needs to break even."
        cost = arm.action.cost_each_minor
        if isinstance(arm.offer, PercentCoupon):
            cost = round(spend * arm.offer.percent / 100)
        if (lift := break_even_lift(share, spend * margin, cost)) is None:
            costs, earns = (format_money(round(m), store.currency) for m in (cost, spend * margin))
            return None, f"No lift would pay: a code costs {costs}, and a buyer earns you {earns}."
        return lift, ""

    def plan_arm(arm: Arm, size: int, smallest: float | None) -> ArmPlan:
        needed, advice = break_even(arm)
        if not held_out:
            advice += " Nobody is held out, so no lift can be measured."
        elif smallest is None:
            advice += " The groups are too small to show any lift."
        elif needed and needed < smallest:
            advice += " It could pay and still not show. More sends or a larger holdout would help."
        elif needed:
            advice += " A lift that is large enough to pay would show."
        return ArmPlan(arm.name, size, smallest, needed, advice.strip())

    smallest = smallest_lifts(share, sizes, held_out)
    return CampaignPlan(
        store=store,
        audience=sum(sizes) + held_out,
        held_out=held_out,
        window_days=window_days_of(arms),
        comparisons=comparisons_among(len(arms) + bool(held_out)),
        baseline=share,
        baseline_is_assumed=is_assumed,
        baseline_period=baseline["period"],
        spend_minor=spend,
        arms=list(map(plan_arm, arms, sizes, smallest)),
    )
