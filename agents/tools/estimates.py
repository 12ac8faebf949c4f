"""What a proposal would cost and could show, worked out without saving anything."""

from agents.actions.base import CampaignAction
from agents.campaigns.models import DEFAULT_HOLDOUT_PERCENT
from agents.controls.budgets import require_budget, standing
from agents.controls.policy import current_policy
from agents.harness.context import ECHOES
from agents.proposals.arms import Arm
from agents.proposals.audience import reachable
from agents.proposals.estimates import offers_with_allowance
from agents.proposals.services import require_allowed
from agents.results.planning import plan_campaign
from agents.tools.base import Result
from agents.tools.wording import UNKNOWN, percent, points
from orders.experiments.planning import held_out_of
from orders.sales.people import contact_id
from orders.sales.queries import resolve_as_of
from orders.segments.models import Segment
from orders.segments.queries import Selection
from tenants.base.money import format_money
from tenants.base.refusals import Refusal


def estimate(segment: Segment, offer: CampaignAction, holdout_percent: int) -> Result:
    store, arms, currency = segment.store, [Arm("", offer)], segment.store.currency
    eligible = Selection(segment, resolve_as_of(store)).eligible()
    people, left_out = reachable(store, sorted(eligible.values_list(contact_id(), flat=True)))
    held_out = held_out_of(len(people), holdout_percent)
    recipients = len(people) - held_out
    cost = offer.cost_each_minor * recipients
    is_estimate = offers_with_allowance(store, arms, capped=False)
    left = standing(offer.budget, currency).left_minor
    result: Result = {
        "summary": f"It would cost {'about' if is_estimate else 'at most'} "
        f"{format_money(cost, currency)}, for {recipients:,} customers who agreed to marketing. "
        "Nothing has been proposed.",
        "audience": segment.description,
        "each_gets": offer.describe(currency),
        "reserved_for_each": format_money(offer.cost_each_minor, currency),
        "recipients": recipients,
        "held_out": held_out,
        "left_out": {reason: count for reason, count in left_out.items() if count},
        "budget_left": "unlimited" if left is None else format_money(left, currency),
        **_lift(segment, arms, holdout_percent or DEFAULT_HOLDOUT_PERCENT, len(people)),
        ECHOES: [segment.description, offer.describe(currency), f"{holdout_percent}%"],
    }
    try:
        require_allowed(store, arms, current_policy())
        require_budget(offer.budget, currency, cost)
    except Refusal as refusal:
        result["would_be_refused"] = refusal.detail
    return result


def _lift(segment: Segment, arms: list[Arm], holdout_percent: int, audience: int) -> Result:
    """No lift shows without a holdout, so the usual one is assumed if none was asked for."""
    plan = plan_campaign(segment, arms, holdout_percent, audience)
    (arm,) = plan.arms
    smallest, needed = arm.smallest_detectable_lift, arm.break_even_lift
    return {
        "lift": {
            "with_holdout_of": f"{holdout_percent}%",
            "buy_anyway": UNKNOWN if plan.baseline_is_assumed else percent(plan.baseline),
            "smallest_detectable": UNKNOWN if smallest is None else points(smallest),
            "to_break_even": UNKNOWN if needed is None else points(needed),
            "note": f"A lift is a rise in the share who purchase. {arm.advice}".strip(),
        }
    }
